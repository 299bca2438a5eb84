package parquetfile

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

const (
	// batchBytes is the usual size of a batch of carried columns, unless that leaves a column under leastColumnBytes.
	batchBytes       = 1 << 20
	leastColumnBytes = 4 << 10
	maxBatchRows     = 32 << 10
	streamBuffer     = 32 << 10
)

// Records streams columns of any type.
func (Format) Records(ctx context.Context, req table.Request) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		r := &records{req: req, row: req.Row}
		defer r.close()
		for r.row < req.Row+req.Rows {
			batch, err := r.next(ctx)
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

// arrayReader reads one column of one row group.
type arrayReader interface {
	// Next returns at least one row and at most this many. It stops early where values are long.
	Next(rows int64) (arrow.Array, error)
	Close()
}

// records reads a request a row group at a time. Its arrays are in Go's memory, and need no release.
type records struct {
	req    table.Request
	footer *footer
	schema *arrow.Schema

	segment table.Segment
	readers []arrayReader
	// pending holds, for each column, the rows that have been read but not yet given out.
	pending        []arrow.Array
	row, batchRows int64
}

func (r *records) open(ctx context.Context) (err error) {
	r.footer, err = openFooter(ctx, r.req.Source, &r.req)
	if err != nil {
		return err
	}
	r.footer.prefetch(&r.req, r.req.Columns, table.ReadSize)
	written := r.footer.writtenTimes()
	fields := make([]arrow.Field, len(r.req.Columns))
	for i, column := range r.req.Columns {
		t, _ := r.footer.arrowType(column.Index)
		if t == nil || r.footer.fields[column.Index].leaves.len() == 0 {
			return fault.Data.Errorf("column %q has a type that cannot be read", column.Name)
		}
		fields[i] = arrow.Field{Name: column.Name, Type: restore(t, written[column.Index]), Nullable: true}
	}
	r.schema, r.pending = arrow.NewSchema(fields, nil), make([]arrow.Array, len(fields))
	return nil
}

func (r *records) next(ctx context.Context) (_ arrow.RecordBatch, err error) {
	defer table.Recover(&err)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if r.footer == nil {
		if err := r.open(ctx); err != nil {
			return nil, err
		}
	}
	if r.row >= r.segment.Row+r.segment.Rows {
		if err := r.enterSegment(ctx); err != nil {
			return nil, err
		}
	}
	most := min(r.batchRows, r.segment.Row+r.segment.Rows-r.row, r.req.Row+r.req.Rows-r.row)
	rows := most
	for i, reader := range r.readers {
		if r.pending[i] == nil {
			r.pending[i], err = reader.Next(most)
			if err != nil {
				return nil, r.damaged(i, err)
			}
		}
		rows = min(rows, int64(r.pending[i].Len()))
	}
	arrays := make([]arrow.Array, len(r.readers))
	for i, column := range r.pending {
		arrays[i], r.pending[i] = column, nil
		if length := int64(column.Len()); length > rows {
			arrays[i], r.pending[i] = array.NewSlice(column, 0, rows), array.NewSlice(column, rows, length)
		}
	}
	r.row += rows
	if r.req.Coded {
		return array.NewRecordBatch(schemaOfArrays(r.schema, arrays), arrays, rows), nil
	}
	return array.NewRecordBatch(r.schema, arrays, rows), nil
}

func (r *records) damaged(column int, err error) error {
	return fault.Data.Errorf("column %q, row group %d: %w", r.req.Columns[column].Name, r.segment.Index, err)
}

func (r *records) enterSegment(ctx context.Context) error {
	r.closeReaders()
	r.segment, r.req.Segments = r.req.Segments[0], r.req.Segments[1:]
	columns := int64(len(r.req.Columns))
	size := max(batchBytes, leastColumnBytes*columns)
	var rowBytes, wantedDictionaries int64
	for _, column := range r.req.Columns {
		rowBytes += r.meanBytes(column)
		wantedDictionaries += column.Footprint.Dictionary
	}
	r.batchRows = min(max(size/rowBytes, 1), maxBatchRows)
	pages := &pager{fetcher: &r.footer.fetcher}
	for i, column := range r.req.Columns {
		// The footer gives only the mean size of a value, so each column also stops at a number of bytes.
		maxBytes := int(size/columns + r.batchRows*r.meanBytes(column))
		dictionaryShare := float64(column.Footprint.Dictionary) / float64(max(wantedDictionaries, 1))
		if err := r.startColumn(ctx, pages, i, maxBytes, int64(dictionaryShare*float64(r.req.Memory))); err != nil {
			return r.damaged(i, err)
		}
	}
	return nil
}

// meanBytes guesses the size of a column's value in the current segment.
func (r *records) meanBytes(column table.Column) (bytes int64) {
	for _, leaf := range r.footer.leavesOf([]table.Column{column}) {
		c := r.footer.chunk(r.segment.Index, leaf)
		bytes += min(max(c.uncompressed/r.segment.Rows, c.slots/r.segment.Rows*8, 1), batchBytes)
	}
	return bytes
}

// startColumn adds the reader of one of the request's columns, at the current row.
func (r *records) startColumn(ctx context.Context, pages *pager, i, maxBytes int, dictionaryBytes int64) error {
	field, group, row := r.req.Columns[i].Index, r.segment.Index, r.row-r.segment.Row
	own, err := r.footer.schemaOf(field)
	if err != nil {
		return err
	}
	t := r.schema.Field(i).Type
	if text, ok := t.(arrow.BinaryDataType); ok && r.footer.isStreamedText(field, group) {
		c := r.footer.chunk(group, r.footer.fields[field].leaves.from)
		reader := newTextReader(pages, c, own.Column(0).MaxDefinitionLevel() > 0, text, maxBytes, dictionaryBytes)
		if r.req.Coded {
			r.readers = append(r.readers, &codedReader{textReader: reader})
		} else {
			r.readers = append(r.readers, reader)
		}
		return reader.skip(row)
	}
	reader := &libraryReader{dataType: t, maxBytes: uint64(maxBytes)}
	r.readers = append(r.readers, reader)
	return reader.start(ctx, r.footer, own, field, group, row)
}

func (r *records) closeReaders() {
	for _, reader := range r.readers {
		reader.Close()
	}
	r.readers = r.readers[:0]
}

func (r *records) close() {
	r.closeReaders()
	if r.footer != nil {
		r.footer.close()
	}
}
