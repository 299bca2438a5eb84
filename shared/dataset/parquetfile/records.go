package parquetfile

import (
	"context"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

const (
	// A batch of carried columns has about batchBytes, within these numbers of rows.
	batchBytes                 = 4 << 20
	minBatchRows, maxBatchRows = 16, 32 << 10
	streamBuffer               = 32 << 10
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

// records reads a request through pqarrow, a row group at a time.
type records struct {
	req    table.Request
	footer *footer
	schema *arrow.Schema

	readers       []*pqarrow.ColumnReader
	segment       table.Segment
	row, stepRows int64
}

func (r *records) open() (err error) {
	if r.footer, err = openFooter(r.req.Source); err != nil {
		return err
	}
	r.footer.expect(r.req.Columns, r.req.Segments)
	written := r.footer.writtenTypes()
	fields := make([]arrow.Field, len(r.req.Columns))
	for i, column := range r.req.Columns {
		t, _ := r.footer.arrowType(column.Index)
		if t == nil {
			return fault.Data.Errorf("column %q has a type that cannot be read", column.Name)
		}
		fields[i] = arrow.Field{Name: column.Name, Type: restore(t, written, column.Index), Nullable: true}
	}
	r.schema = arrow.NewSchema(fields, nil)
	return nil
}

func (r *records) next(ctx context.Context) (_ arrow.RecordBatch, err error) {
	defer table.Recover(&err)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if r.footer == nil {
		if err := r.open(); err != nil {
			return nil, err
		}
	}
	if r.row >= r.segment.Row+r.segment.Rows {
		if err := r.enterSegment(ctx); err != nil {
			return nil, err
		}
	}
	rows := min(r.stepRows, r.segment.Row+r.segment.Rows-r.row, r.req.Row+r.req.Rows-r.row)
	arrays := make([]arrow.Array, len(r.readers))
	for i, reader := range r.readers {
		if arrays[i], err = readArray(reader, rows, r.schema.Field(i).Type); err != nil {
			return nil, r.damaged(i, err)
		}
	}
	r.row += rows
	return array.NewRecordBatch(r.schema, arrays, rows), nil
}

func (r *records) damaged(column int, err error) error {
	return fault.Data.Errorf("column %q, row group %d: %w", r.req.Columns[column].Name, r.segment.Index, err)
}

func (r *records) enterSegment(ctx context.Context) error {
	r.releaseReaders()
	r.segment, r.req.Segments = r.req.Segments[0], r.req.Segments[1:]
	rowBytes := int64(1)
	for _, column := range r.req.Columns {
		leaves := r.footer.fields[column.Index].leaves
		for leaf := leaves.from; leaf < leaves.to; leaf++ {
			c := r.footer.chunk(r.segment.Index, leaf)
			rowBytes += min(max(c.uncompressed/r.segment.Rows, c.slots/r.segment.Rows*8, 0), batchBytes)
		}
	}
	r.stepRows = min(max(batchBytes/rowBytes, minBatchRows), maxBatchRows)
	for i, column := range r.req.Columns {
		reader, err := r.footer.arrowReader(ctx, column.Index, r.segment.Index)
		if err != nil {
			return r.damaged(i, err)
		}
		r.readers = append(r.readers, reader)
		if err := r.skipTo(reader, r.row-r.segment.Row); err != nil {
			return r.damaged(i, err)
		}
	}
	return nil
}

func (r *records) skipTo(reader *pqarrow.ColumnReader, row int64) error {
	// arrow-go's seek takes the values of a version 1 page for rows, so it is wrong for lists.
	if _, nested := reader.Field().Type.(arrow.NestedType); row > 0 && !nested && reader.Field().Type.ID() != arrow.EXTENSION {
		return reader.SeekToRow(row)
	}
	for ; row > 0; row -= r.stepRows {
		if _, err := readArray(reader, min(row, r.stepRows), reader.Field().Type); err != nil {
			return err
		}
	}
	return nil
}

// readArray reads exactly so many rows. Their memory is Go's, and needs no release.
func readArray(reader *pqarrow.ColumnReader, rows int64, t arrow.DataType) (arrow.Array, error) {
	chunks, err := reader.NextBatch(rows)
	if err != nil {
		return nil, err
	}
	if int64(chunks.Len()) != rows {
		return nil, errShortChunk
	}
	whole := chunks.Chunk(0)
	if len(chunks.Chunks()) > 1 {
		if whole, err = array.Concatenate(chunks.Chunks(), memory.DefaultAllocator); err != nil {
			return nil, err
		}
	}
	if id := t.ID(); id != arrow.DURATION && id != arrow.TIMESTAMP {
		return whole, nil
	}
	data := whole.Data()
	return array.MakeFromData(array.NewData(t, data.Len(), data.Buffers(), nil, data.NullN(), data.Offset())), nil
}

func (r *records) releaseReaders() {
	for _, reader := range r.readers {
		reader.Release()
	}
	r.readers = r.readers[:0]
}

func (r *records) close() {
	r.releaseReaders()
	if r.footer != nil {
		r.footer.fetcher.close()
	}
}

// arrowReader shows pqarrow a file of one field and one row group, so that no other column can get in its way.
func (f *footer) arrowReader(ctx context.Context, field, group int) (*pqarrow.ColumnReader, error) {
	own, err := f.schemaOf(field)
	if err != nil {
		return nil, err
	}
	size, leaves := f.fetcher.src.Size, f.fields[field].leaves
	rowGroup := *f.meta.RowGroups[group]
	rowGroup.Columns = rowGroup.Columns[leaves.from:leaves.to]

	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled, properties.BufferSize = true, streamBuffer
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = size, trustedPage
	included := map[int]bool{}
	for i, column := range rowGroup.Columns {
		included[i] = true
		properties.MaxUncompressedPageSize = max(properties.MaxUncompressedPageSize, column.MetaData.TotalUncompressedSize)
		// arrow-go allocates by these sizes without checking them. The first is only a hint.
		column.MetaData.TotalUncompressedSize = 0
		column.ColumnIndexOffset, column.ColumnIndexLength = nil, nil
		if leaves.len() > 1 || int64(column.GetOffsetIndexLength()) > size {
			column.OffsetIndexOffset, column.OffsetIndexLength = nil, nil
		}
	}

	meta := &metadata.FileMetaData{FileMetaData: fresh(f.meta.FileMetaData), Schema: own}
	meta.NumRows, meta.CreatedBy = rowGroup.NumRows, f.meta.CreatedBy
	meta.RowGroups = append(meta.RowGroups, &rowGroup)
	meta.SetSourceFileSize(size)
	source, err := file.NewParquetReader(io.NewSectionReader(&f.fetcher, 0, size), file.WithMetadata(meta), file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	reader, err := pqarrow.NewFileReader(source, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	return reader.GetFieldReader(ctx, 0, included, []int{0})
}
