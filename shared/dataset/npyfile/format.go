// Package npyfile reads a two-dimensional NumPy array, saved as .npy, as one column of vectors.
// It may import table.
package npyfile

import (
	"bytes"
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// ColumnName is the name of a file's one column.
const ColumnName = "vector"

// Format is the .npy format.
type Format struct{}

var _ table.Format = Format{}

// Inspect reads the header, which becomes the Detail. A row's place follows from its number, so the file is one
// segment that can be cut anywhere.
func (Format) Inspect(_ context.Context, src table.Source) (*table.Info, error) {
	detail, err := readHeaderBytes(src)
	if err != nil {
		return nil, err
	}
	h, err := parseHeader(detail, src.Size)
	if err != nil {
		return nil, err
	}
	buffer := 2 * min(src.Size, max(stripeBytes(h, src), h.rowBytes()))
	return &table.Info{
		Columns:  table.Describe(h.schema(ColumnName)),
		Segments: []table.Segment{{Rows: h.rows, Cut: table.Seek, Buffer: buffer}},
		Detail:   bytes.Clone(detail),
	}, nil
}

func (h *header) schema(name string) *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: name, Type: arrow.FixedSizeListOf(int32(h.dims), h.element), Nullable: true}}, nil)
}

// Open starts reading numbers.
func (Format) Open(ctx context.Context, req table.Request) (table.Cursor, error) {
	c, err := newCursor(ctx, req)
	if err != nil {
		return nil, err
	}
	if int64(req.Dims) != c.dims {
		return nil, table.WrongLength(req.Columns[0].Name, req.Row, int(c.dims), req.Dims)
	}
	return c, nil
}

// Records streams the vectors as they are stored.
func (Format) Records(ctx context.Context, req table.Request) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		c, err := newCursor(ctx, req)
		if err != nil {
			yield(nil, err)
			return
		}
		schema := c.schema(req.Columns[0].Name)
		for c.next < c.end {
			if err := c.loadStripe(); err != nil {
				yield(nil, err)
				return
			}
			rows := c.stripe.Len() / int(c.dims)
			data := array.NewData(schema.Field(0).Type, rows, []*memory.Buffer{nil}, []arrow.ArrayData{c.stripe.Data()}, 0, 0)
			if !yield(array.NewRecordBatch(schema, []arrow.Array{array.MakeFromData(data)}, int64(rows)), nil) {
				return
			}
		}
	}
}
