package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/store"
)

// constantRows is the size of a batch none of whose columns is read from a file.
const constantRows = 64 << 10

// carriedSchema gives each column a type that holds its values from every file.
func carriedSchema(columns []*column) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, col := range columns {
		t := plain(col.field().Type)
		for _, field := range col.fields {
			if field != nil {
				t = unify(t, plain(field.Type))
			}
		}
		fields[i] = arrow.Field{Name: col.name, Type: t, Nullable: true}
	}
	return arrow.NewSchema(fields, nil)
}

func (p *Plan) setCarriedSchema(schema *arrow.Schema) error {
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close(); err != nil {
		return fmt.Errorf("encode the types of the id and kept columns: %w", err)
	}
	p.CarriedTypes = stream.Bytes()
	return nil
}

// CarriedSchema gives the names and types of the id and kept columns.
func (p *Plan) CarriedSchema() *arrow.Schema {
	reader, err := ipc.NewReader(bytes.NewReader(p.CarriedTypes))
	if err != nil {
		panic(fmt.Sprintf("the plan was not made by Open: %v", err))
	}
	defer reader.Release()
	return reader.Schema()
}

var errStopped = errors.New("the consumer stopped")

// ReadCarried streams a shard's id and kept columns in row order, with CarriedSchema. A batch is valid until
// the next is asked for.
func (p *Plan) ReadCarried(ctx context.Context, st store.Reader, shard int) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		schema := p.CarriedSchema()
		for _, piece := range p.Shards[shard].Pieces {
			file := &p.Files[piece.File]
			c := carrier{file: file, fields: p.Bindings[file.Binding].Carried, schema: schema, yield: yield}
			if err := c.carry(ctx, st, piece); err != nil {
				if !errors.Is(err, errStopped) {
					yield(nil, err)
				}
				return
			}
		}
	}
}

// carrier gives one file's carried columns the plan's schema.
type carrier struct {
	file   *File
	fields []Field
	schema *arrow.Schema
	yield  func(arrow.RecordBatch, error) bool
}

func (c *carrier) carry(ctx context.Context, st store.Reader, piece Piece) error {
	columns := storedColumns(c.fields)
	if len(columns) == 0 {
		return c.emit(ctx, piece.Rows, func(left int64) ([]arrow.Array, int64, error) {
			return nil, min(left, constantRows), nil
		})
	}
	return c.file.use(ctx, st, func(src table.Source) error {
		req := c.file.request(src, piece)
		req.Columns = columns
		// Pulling keeps the consumer's code out from under the guard, which would blame its panics on the file.
		next, stop := iter.Pull2(formats[c.file.Format].Records(ctx, req))
		defer stop()
		return c.emit(ctx, piece.Rows, func(left int64) ([]arrow.Array, int64, error) {
			batch, err, ok := next()
			if err != nil {
				return nil, 0, err
			}
			if !ok || batch.NumRows() > left {
				return nil, 0, errors.New("damaged file: its columns do not have the number of rows that it states")
			}
			return batch.Columns(), batch.NumRows(), nil
		})
	})
}

// emit yields batches until there have been this many rows. next gives the stored columns of each.
func (c *carrier) emit(ctx context.Context, rows int64, next func(left int64) ([]arrow.Array, int64, error)) error {
	for rows > 0 {
		var batch arrow.RecordBatch
		err := c.file.guard(ctx, func() error {
			stored, n, err := next(rows)
			if err == nil {
				batch, err = c.assemble(stored, int(n))
			}
			return err
		})
		if err != nil {
			return err
		}
		rows -= batch.NumRows()
		more := c.yield(batch, nil)
		batch.Release()
		if !more {
			return errStopped
		}
	}
	return nil
}

func (c *carrier) assemble(stored []arrow.Array, rows int) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, len(c.fields))
	for i, field := range c.fields {
		want := c.schema.Field(i).Type
		if field.Origin == Stored && arrow.TypeEqual(stored[0].DataType(), want) {
			columns[i], stored = stored[0], stored[1:]
			continue
		}
		builder := array.NewBuilder(memory.DefaultAllocator, want)
		builder.Reserve(rows)
		for row := range rows {
			var err error
			switch {
			case field.Origin == Stored:
				err = appendValue(builder, stored[0], row)
			case field.Origin == Partition && !field.Empty:
				err = appendText(builder, c.file.Partition[field.Index])
			default:
				builder.AppendNull()
			}
			if err != nil {
				return nil, fmt.Errorf("column %q cannot be copied as %s: %w", field.Name, want, err)
			}
		}
		if field.Origin == Stored {
			stored = stored[1:]
		}
		columns[i] = builder.NewArray()
	}
	return array.NewRecordBatch(c.schema, columns, int64(rows)), nil
}
