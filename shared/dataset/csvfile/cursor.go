package csvfile

import (
	"context"
	"errors"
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
	if r.Packed {
		r.scanner, err = openPacked(req.Source, first.Offset)
	} else {
		r.scanner = openRange(req.Source, first.Offset, last.Offset+last.Size)
	}
	if err != nil {
		return nil, err
	}
	r.scanner.sep, r.scanner.line = r.Separator, int64(first.Index)
	for r.row < req.Row {
		if _, err := r.next(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *rowReader) next() (row, error) {
	r.row++
	return r.scanner.next()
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
	// bare is the mark of the fast path, which is outside quotes, so that a separator is no decimal mark.
	mark, bare mark
	// dim is the column's place in a row of features, or -1.
	dim            int
	wanted, weight bool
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
		c.want(*req.Weights).weight = true
	}
	return c, nil
}

func (c *cursor) want(column table.Column) *field {
	for len(c.fields) <= column.Index {
		c.fields = append(c.fields, field{mark: c.Marks[len(c.fields)], dim: -1})
	}
	f := &c.fields[column.Index]
	f.name, f.wanted, f.bare = column.Name, true, f.mark
	if f.mark == assumed {
		f.bare = point
	}
	if f.bare == mark(c.Separator) {
		f.bare = unknown
	}
	return f
}

func (c *cursor) Read32(dst []float32, weights []float64) error { return read(c, dst, weights) }

func (c *cursor) Read64(dst, weights []float64) error { return read(c, dst, weights) }

func (c *cursor) Close() {}

func read[F table.Float](c *cursor, dst []F, weights []float64) error {
	sep := c.Separator
	for n := range len(dst) / c.dims {
		r, err := c.next()
		if err != nil {
			return err
		}
		rest, features := r.text, dst[n*c.dims:][:c.dims]
		for i := range c.fields {
			f := &c.fields[i]
			if !f.wanted {
				_, rest, _ = sep.cut(rest)
				continue
			}
			// A plain number is read before its cell is cut, since it ends where the cell does.
			value, length := f.bare.plain(rest)
			switch {
			case length > 0 && length < len(rest) && rest[length] == byte(sep):
				rest = rest[length+1:]
			case length > 0 && length == len(rest):
				rest = nil
			default:
				var text cell
				text, rest, _ = sep.cut(rest)
				if value, err = f.mark.read(text.text); err != nil {
					return fault.Data.Errorf("%w", &table.RowError{Column: f.name, Row: c.row - 1, Line: r.line, Err: err})
				}
			}
			if f.dim >= 0 {
				features[f.dim] = F(value)
			}
			if f.weight {
				weights[n] = value
			}
		}
	}
	return nil
}

func isCellError(err error) bool {
	_, is := errors.AsType[*table.RowError](err)
	return is
}
