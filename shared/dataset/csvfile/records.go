package csvfile

import (
	"context"
	"iter"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

const batchBytes = 1 << 20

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
			err = ctx.Err()
			if err == nil {
				err = appendBatch(builder, rows, req)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			batch := builder.NewRecordBatch()
			more := yield(batch, nil)
			batch.Release()
			if !more {
				return
			}
		}
	}
}

// appendBatch copies the request's cells from about batchBytes of text.
func appendBatch(builder *array.RecordBuilder, rows *rowReader, req table.Request) error {
	width := 0
	for _, column := range req.Columns {
		width = max(width, column.Index+1)
	}
	cells := make([]cell, width)
	for size := 0; size < batchBytes && rows.row < req.Row+req.Rows; {
		r, err := rows.next()
		if err != nil {
			return err
		}
		size += len(r.text)
		for i := range cells {
			cells[i], r.text, _ = rows.Syntax.cut(r.text)
		}
		for i, column := range req.Columns {
			values := builder.Field(i).(*array.StringBuilder)
			text := cells[column.Index].unescaped()
			switch {
			case len(text) == 0:
				values.AppendNull()
			case utf8.Valid(text):
				values.BinaryBuilder.Append(text)
			default:
				return rows.badCell(column.Name, r, table.BadCell{Quoted: excerpt(text), Why: "is not UTF-8", Advice: adviceOnEncoding})
			}
		}
	}
	return nil
}
