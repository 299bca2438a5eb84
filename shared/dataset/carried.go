package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/store"
)

const (
	// copyBytes is about the most that a batch takes once it is copied to a part.
	copyBytes       = 2 << 20
	usualValueBytes = 8
)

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
		// A table's column keeps its type even if none of the chosen files has it.
		if t.ID() == arrow.NULL && col.field().TableType != nil {
			t = col.field().TableType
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

var (
	errStopped  = errors.New("the consumer stopped")
	errRowCount = errors.New("damaged file: its columns do not have the number of rows that it states")
)

// ReadCarried streams a shard's id and kept columns in row order, with CarriedSchema. A batch is valid until
// the next is asked for.
func (p *Plan) ReadCarried(ctx context.Context, st store.Reader, shard int) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		c := carrier{schema: p.CarriedSchema(), yield: yield}
		memory := p.grantedMemory().dictionaries
		isStored := func(field Field) bool { return field.Origin == Stored }
		carry := func(file *File, src table.Source, piece Piece) error {
			c.file, c.fields = file, p.Bindings[file.Binding].Carried
			return c.carry(ctx, file.request(src, piece, memory))
		}
		var err error
		if slices.ContainsFunc(p.Bindings, func(b Binding) bool { return slices.ContainsFunc(b.Carried, isStored) }) {
			err = p.eachPiece(ctx, st, shard, carry)
		} else {
			for _, piece := range p.Shards[shard].Pieces {
				if err = carry(&p.Files[piece.File], table.Source{}, piece); err != nil {
					break
				}
			}
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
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

func (c *carrier) carry(ctx context.Context, req table.Request) error {
	req.Columns = storedColumns(c.fields)
	if len(req.Columns) == 0 {
		return c.emit(ctx, nil, req.Rows)
	}
	// Pulling keeps the consumer's code out from under the guard, which would blame its panics on the file.
	next, stop := iter.Pull2(c.file.reader().Records(ctx, req))
	defer stop()
	for left := req.Rows; left > 0; {
		var batch arrow.RecordBatch
		err := c.file.guard(ctx, func() (err error) {
			var ok bool
			batch, err, ok = next()
			if err == nil && (!ok || batch.NumRows() > left) {
				return errRowCount
			}
			return err
		})
		if err != nil {
			return err
		}
		left -= batch.NumRows()
		if err := c.emit(ctx, batch.Columns(), batch.NumRows()); err != nil {
			return err
		}
	}
	return nil
}

// emit yields this many rows, given their stored columns. It divides them into batches of about copyBytes.
func (c *carrier) emit(ctx context.Context, stored []arrow.Array, rows int64) error {
	rowBytes := int64(usualValueBytes * len(c.fields))
	for _, column := range stored {
		rowBytes += int64(column.Data().SizeInBytes())/max(rows, 1) + longestSharedValue(column.Data())
	}
	step := max(copyBytes/max(rowBytes, 1), 1)
	for from := int64(0); from < rows; from += step {
		to := min(from+step, rows)
		var batch arrow.RecordBatch
		err := c.file.guard(ctx, func() (err error) {
			part := stored
			if step < rows {
				part = make([]arrow.Array, len(stored))
				for i, column := range stored {
					part[i] = array.NewSlice(column, from, to)
				}
			}
			batch, err = c.assemble(part, int(to-from))
			return err
		})
		if err != nil {
			return err
		}
		more := c.yield(batch, nil)
		batch.Release()
		if !more {
			return errStopped
		}
	}
	return nil
}

// longestSharedValue is the size of the largest value that an array may store once for many rows, as a dictionary
// does. The copy of the array holds it once for each of them.
func longestSharedValue(data arrow.ArrayData) (bytes int64) {
	var shared arrow.ArrayData
	switch data.DataType().ID() {
	case arrow.DICTIONARY:
		shared = data.Dictionary()
	case arrow.RUN_END_ENCODED:
		shared = data.Children()[1]
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		shared = data
	default:
		for _, child := range data.Children() {
			bytes += longestSharedValue(child) * int64(max(child.Len()/max(data.Len(), 1), 1))
		}
		return bytes
	}
	text, ok := array.MakeFromData(shared).(interface{ ValueLen(int) int })
	if !ok {
		return int64(shared.SizeInBytes()) / int64(max(shared.Len(), 1))
	}
	for i := range shared.Len() {
		bytes = max(bytes, int64(text.ValueLen(i)))
	}
	return bytes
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
			case field.isConstant() && !field.Empty:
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
