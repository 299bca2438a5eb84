// Package csvfile reads tables of delimited text, plain or gzipped. It may import table and fault.
//
// Inspect works out the dialect and the header from the head of a file, and refuses a file that can be read in
// two ways. It then surveys the whole file: it counts the rows, checks their width and notes where they can be
// cut, and parses only as many cells as it takes to learn each column's kind. Cursors parse the ranges between
// the cuts in parallel.
//
// encoding/csv is not used. It is several times slower (see BenchmarkAgainstLibrary), and it knows neither CR
// line ends nor runs of spaces.
package csvfile

import (
	"context"

	"github.com/fxamacker/cbor/v2"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

const (
	// maxRowBytes leaves 256 bytes for each of table.MaxDims cells.
	maxRowBytes = 16 << 20
	// maxColumns leaves room for as many other columns as there can be features.
	maxColumns = 2 * table.MaxDims
)

// Format is the table.Format of CSV, TSV and the like. Its fields matter only to Inspect, which passes on what
// cursors need of them.
type Format struct {
	Options Options
	// InputBytes is the size of all the files that are inspected together, or 0 for a file on its own. They
	// share the memory for planning, and the room in the plan, by their sizes.
	InputBytes int64
}

// dialect is what it takes to read a file's rows. It travels as table.Info.Detail.
type dialect struct {
	Storage storage
	Syntax  syntax
	Missing missingWords
	// Marks has the decimal mark of each column.
	Marks []mark
}

// Inspect implements table.Format.
func (f Format) Inspect(ctx context.Context, src table.Source) (*table.Info, error) {
	inputBytes := max(f.InputBytes, src.Size, 1)
	text, err := openText(src, f.Options.Encoding, inputBytes)
	if err != nil {
		return nil, err
	}
	h, err := readHead(text.scanner, f.Options)
	if err != nil {
		return nil, err
	}
	if len(h.rows) == 0 {
		return &table.Info{}, checkBlank(text.scanner)
	}
	shape, err := h.findShape(f.Options.Header)
	if err != nil {
		return nil, err
	}
	v := newSurvey(h, shape)
	if text.isPlain() {
		err = v.scanInParallel(ctx, src, readersFor(src.Size, inputBytes))
	} else {
		err = v.scanInOrder(ctx, text)
	}
	if err != nil {
		return nil, err
	}

	d := dialect{Storage: text.storage, Syntax: h.syntax, Missing: h.missing, Marks: v.marks(f.Options.Decimal)}
	info := &table.Info{Columns: v.columns(d.Marks), Segments: v.segments}
	info.Detail, err = cbor.Marshal(d)
	if err != nil {
		return nil, err
	}
	err = refuseTotals(ctx, src, info, h, v.last)
	if err != nil {
		return nil, err
	}
	return info, h.refuseSubtotals(shape.start.line)
}
