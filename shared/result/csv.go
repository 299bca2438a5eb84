package result

import (
	"bufio"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// csvPart encodes assignments as CSV, where a null is an empty cell.
type csvPart struct {
	origin  *origin
	columns PartColumns
	line    csvLine
	// put takes the line of the i-th row, and flush follows the last.
	put   func(labels *Labels, i int, line []byte) error
	flush func() error
}

func newCSVPart(w io.Writer, from *origin, columns PartColumns) (*csvPart, error) {
	out := bufio.NewWriterSize(w, writeBuffer)
	_, err := out.Write(csvHeader(fieldNames(columns.fields(from.fields))))
	return &csvPart{origin: from, columns: columns, flush: out.Flush, put: func(_ *Labels, _ int, line []byte) error {
		_, err := out.Write(line)
		return err
	}}, err
}

func (p *csvPart) write(labels Labels) (int, error) {
	carried, err := p.origin.carried(len(labels.Cluster))
	if err != nil {
		return 0, err
	}
	i, line := 0, &p.line
	for _, run := range p.origin.places(carried.rows) {
		file := string(line.quote(run.file))
		for row := range run.rows {
			p.addLabel(&labels, i)
			line.plain(file)
			line.integers(run.sourceRow(row))
			for _, column := range carried.columns {
				line.carried(column, i)
			}
			p.addOptional(&labels, i)
			if err := p.put(&labels, i, line.end()); err != nil {
				return 0, err
			}
			i++
		}
	}
	return carried.rows, nil
}

// addLabel adds a row's cluster, unless its folder names that, and its distance.
func (p *csvPart) addLabel(labels *Labels, i int) {
	if labels.Cluster[i] < 0 {
		p.line.empty(1 + count(!p.columns.InFolders))
		return
	}
	if !p.columns.InFolders {
		p.line.integers(labels.Cluster[i])
	}
	p.line.floats(labels.Distance[i])
}

// addOptional adds the cells after the carried ones.
func (p *csvPart) addOptional(labels *Labels, i int) {
	c, line := &p.columns, &p.line
	if labels.Cluster[i] < 0 {
		line.empty(2*count(c.Outliers) + count(c.Groups) + c.Memberships + 2*c.Nearest)
	} else {
		if c.Outliers {
			line.floats(labels.Score[i])
			line.plain(strconv.FormatBool(labels.Outlier[i]))
		}
		if c.Groups {
			line.integers(labels.Group[i])
		}
		line.floats(labels.Memberships[i*c.Memberships:][:c.Memberships]...)
		line.integers(labels.NearestClusters[i*c.Nearest:][:c.Nearest]...)
		line.floats(labels.NearestDistances[i*c.Nearest:][:c.Nearest]...)
	}
	if c.Duplicates {
		line.duplicate(labels.Duplicates[i])
	}
}

func count(present bool) int {
	if present {
		return 1
	}
	return 0
}

func (l *csvLine) carried(column arrow.Array, i int) {
	switch id := column.DataType().ID(); {
	case id == arrow.NULL || column.IsNull(i):
		l.empty(1)
	case arrow.IsInteger(id) || arrow.IsFloating(id):
		l.plain(column.ValueStr(i))
	default:
		l.text(column.ValueStr(i))
	}
}

func (p *csvPart) finish() error { return p.flush() }
