package csvfile

import (
	"context"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// rowReader gives the rows of a request. Inspect has checked their width.
type rowReader struct {
	dialect
	scanner *scanner
	// row is the number of the next row.
	row int64
}

func openRows(req table.Request) (*rowReader, error) {
	first, last := req.Segments[0], req.Segments[len(req.Segments)-1]
	r := &rowReader{row: first.Row}
	err := cbor.Unmarshal(req.Detail, &r.dialect)
	if err != nil {
		return nil, fmt.Errorf("reading the CSV dialect: %w", err)
	}
	r.scanner, err = r.Storage.open(req.Source, first.Offset, last.Offset+last.Size)
	if err != nil {
		return nil, err
	}
	r.Storage.AccessPoints = nil // They can be megabytes, and are not needed again.
	r.scanner.syntax, r.scanner.line = r.Syntax, int64(first.Index)
	for r.row < req.Row && err == nil {
		_, err = r.next()
	}
	return r, err
}

func (r *rowReader) next() (row, error) {
	r.row++
	return r.scanner.next()
}

// badCell gives the error for a cell of the row that next gave last.
func (r *rowReader) badCell(column string, in row, err error) error {
	return fault.Data.Errorf("%w", &table.RowError{Column: column, Row: r.row - 1, Line: in.line, Err: err})
}

// cursor parses the cells of some columns where they lie in the scanner's buffer.
type cursor struct {
	*rowReader
	dims int
	// fields has the file's columns up to the last that is wanted.
	fields []field
}

type field struct {
	name string
	// mark is the column's decimal mark. fastMark is that of the fast path, which is outside quotes, so that a
	// delimiter is no decimal mark.
	mark, fastMark mark
	// dim is the column's place in a row of features, or -1.
	dim              int
	wanted, isWeight bool
	// One of these is set if the column is wanted.
	isNumber, isVector, isBoolean bool
}

// Open implements table.Format.
func (Format) Open(_ context.Context, req table.Request) (table.Cursor, error) {
	rows, err := openRows(req)
	if err != nil {
		return nil, err
	}
	c := &cursor{rowReader: rows, dims: req.Dims}
	for dim, column := range req.Columns {
		c.want(column).dim = dim
	}
	if req.Weights != nil {
		c.want(*req.Weights).isWeight = true
	}
	return c, nil
}

func (c *cursor) want(column table.Column) *field {
	for len(c.fields) <= column.Index {
		c.fields = append(c.fields, field{mark: c.Marks[len(c.fields)], dim: -1})
	}
	f := &c.fields[column.Index]
	f.name, f.wanted, f.fastMark = column.Name, true, f.mark
	if f.mark == assumed {
		f.fastMark = point
	}
	if f.fastMark == mark(c.Syntax.Delimiter) {
		f.fastMark = unknown
	}
	f.isVector, f.isBoolean = column.Kind == table.Vector, column.Unit == 1
	f.isNumber = !f.isVector && !f.isBoolean
	return f
}

func (c *cursor) Read32(dst []float32, weights []float64) error { return read(c, dst, weights) }

func (c *cursor) Read64(dst, weights []float64) error { return read(c, dst, weights) }

func (c *cursor) Close() {}

func read[F table.Float](c *cursor, dst []F, weights []float64) error {
	for n := range len(dst) / c.dims {
		r, err := c.next()
		if err != nil {
			return err
		}
		rest, features := r.text, dst[n*c.dims:][:c.dims]
		for i := range c.fields {
			f := &c.fields[i]
			var number float64
			var length int
			if f.isNumber {
				// A plain number is read before its cell is cut, since it ends where the cell does.
				number, length = f.fastMark.plain(rest)
			}
			switch {
			case length > 0 && length < len(rest) && rest[length] == c.Syntax.Delimiter:
				rest = rest[length+1:]
			case length > 0 && length == len(rest):
				rest = nil
			default:
				var current cell
				current, rest, _ = c.Syntax.cut(rest)
				switch {
				case !f.wanted:
				case f.isVector:
					err = readList(features, current.text, c.Missing)
				case f.isBoolean:
					number, err = readBoolean(current.text, c.Missing)
				default:
					number, err = f.mark.read(current.text, c.Missing)
				}
				if err != nil {
					return c.badCell(f.name, r, err)
				}
			}
			if f.dim >= 0 && !f.isVector {
				features[f.dim] = F(number)
			}
			if f.isWeight {
				weights[n] = number
			}
		}
	}
	return nil
}
