package csvfile

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// Records implements table.Format. Every cell is a string as it was typed, and an empty one is null.
func (Format) Records(ctx context.Context, req table.Request) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		rows, err := openRows(req)
		if err != nil {
			yield(nil, err)
			return
		}
		fields := make([]arrow.Field, len(req.Columns))
		for i, column := range req.Columns {
			fields[i] = arrow.Field{Name: column.Name, Type: arrow.BinaryTypes.String, Nullable: true}
		}
		builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
		defer builder.Release()
		for rows.row < req.Row+req.Rows {
			if err = ctx.Err(); err == nil {
				err = appendBatch(builder, rows, req)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			batch := builder.NewRecordBatch()
			more := yield(batch, nil)
			if batch.Release(); !more {
				return
			}
		}
	}
}

// appendBatch copies the request's cells from about segmentBytes of text.
func appendBatch(builder *array.RecordBuilder, rows *rowReader, req table.Request) error {
	width := 0
	for _, column := range req.Columns {
		width = max(width, column.Index+1)
	}
	cells := make([]cell, width)
	for size := 0; size < segmentBytes && rows.row < req.Row+req.Rows; {
		r, err := rows.next()
		if err != nil {
			return err
		}
		size += len(r.text)
		for i := range cells {
			cells[i], r.text, _ = rows.Separator.cut(r.text)
		}
		for i, column := range req.Columns {
			values := builder.Field(i).(*array.StringBuilder)
			if c := cells[column.Index]; len(c.text) == 0 {
				values.AppendNull()
			} else {
				values.BinaryBuilder.Append(c.typed())
			}
		}
	}
	return nil
}
