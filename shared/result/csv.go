package result

import (
	"bufio"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
)

var signedNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^ *[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)? *$`)
})

// asText puts an apostrophe before a cell that a spreadsheet would run as a formula.
func asText(cell string) string {
	start := strings.TrimLeft(cell, " \t\r\n")
	if start == "" || !strings.Contains("=+-@", start[:1]) || signedNumber().MatchString(cell) {
		return cell
	}
	return "'" + cell
}

// appendFloats adds the shortest cells that read back as the same bits.
func appendFloats(record []string, values ...float64) []string {
	for _, value := range values {
		record = append(record, strconv.FormatFloat(value, 'g', -1, 64))
	}
	return record
}

func startCSV(w io.Writer, names []string) (*csv.Writer, error) {
	header := make([]string, len(names))
	for i, name := range names {
		header[i] = asText(name)
	}
	out := csv.NewWriter(bufio.NewWriterSize(w, writeBuffer))
	return out, out.Write(header)
}

// recordWriter is the part of a csv.Writer that a csvPart uses.
type recordWriter interface {
	Write(record []string) error
	Flush()
	Error() error
}

// csvPart writes assignments as CSV, where a null is an empty cell.
type csvPart struct {
	out     recordWriter
	origin  *origin
	columns PartColumns
	record  []string
}

func newCSVPart(w io.Writer, from *origin, columns PartColumns) (*csvPart, error) {
	names := fieldNames(columns.fields(from.fields))
	out, err := startCSV(w, names)
	return &csvPart{out, from, columns, make([]string, len(names))}, err
}

func (p *csvPart) write(labels Labels) (int, error) {
	carried, err := p.origin.carried(len(labels.Cluster))
	if err != nil {
		return 0, err
	}
	i := 0
	for _, run := range p.origin.places(carried.rows) {
		file := asText(run.file)
		for row := range run.rows {
			clear(p.record)
			p.record[2], p.record[3] = file, strconv.FormatInt(run.sourceRow(row), 10)
			for c, column := range carried.columns {
				p.record[len(standardFields)+c] = carriedCell(column, i)
			}
			if labels.Cluster[i] >= 0 {
				p.label(&labels, i)
			}
			if p.columns.Duplicates {
				setDuplicateCells(p.record, labels.Duplicates[i])
			}
			if err := p.out.Write(p.record); err != nil {
				return 0, err
			}
			i++
		}
	}
	return carried.rows, nil
}

// label fills in the cells that a skipped row leaves empty. Its appends write into p.record.
func (p *csvPart) label(labels *Labels, i int) {
	record := appendFloats(append(p.record[:0], strconv.Itoa(int(labels.Cluster[i]))), labels.Distance[i])
	record = record[:len(standardFields)+len(p.origin.fields)]
	if p.columns.Outliers {
		record = append(appendFloats(record, labels.Score[i]), strconv.FormatBool(labels.Outlier[i]))
	}
	if p.columns.Groups {
		record = append(record, strconv.Itoa(int(labels.Group[i])))
	}
	record = appendFloats(record, labels.Memberships[i*p.columns.Memberships:][:p.columns.Memberships]...)
	n := p.columns.Nearest
	for _, cluster := range labels.NearestClusters[i*n:][:n] {
		record = append(record, strconv.Itoa(int(cluster)))
	}
	appendFloats(record, labels.NearestDistances[i*n:][:n]...)
}

func carriedCell(column arrow.Array, i int) string {
	switch id := column.DataType().ID(); {
	case id == arrow.NULL || column.IsNull(i):
		return ""
	case arrow.IsInteger(id) || arrow.IsFloating(id):
		return column.ValueStr(i)
	}
	return asText(column.ValueStr(i))
}

func (p *csvPart) finish() error {
	p.out.Flush()
	return p.out.Error()
}
