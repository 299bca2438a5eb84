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
	"github.com/apache/arrow-go/v18/parquet/schema"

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

// records reads a request through pqarrow, a row group at a time. All its memory is Go's, and needs no release.
type records struct {
	req    table.Request
	footer *footer
	schema *arrow.Schema

	readers       []*pqarrow.ColumnReader
	segment       table.Segment
	row, stepRows int64
}

func (r *records) open() (err error) {
	if r.footer, err = openFooter(r.req.Source, &r.req); err != nil {
		return err
	}
	r.footer.expect(r.req.Columns, r.req.Segments)
	written := r.footer.writtenTimes()
	fields := make([]arrow.Field, len(r.req.Columns))
	for i, column := range r.req.Columns {
		t, _ := r.footer.arrowType(column.Index)
		if t == nil || r.footer.fields[column.Index].leaves.len() == 0 {
			return fault.Data.Errorf("column %q has a type that cannot be read", column.Name)
		}
		fields[i] = arrow.Field{Name: column.Name, Type: restore(t, written[column.Index]), Nullable: true}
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
	r.readers = r.readers[:0]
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
		reader, err := r.readerAt(ctx, column.Index, r.row-r.segment.Row)
		if err != nil {
			return r.damaged(i, err)
		}
		r.readers = append(r.readers, reader)
	}
	return nil
}

// readerAt starts reading a field at a row of the current segment.
func (r *records) readerAt(ctx context.Context, field int, row int64) (*pqarrow.ColumnReader, error) {
	own, err := r.footer.schemaOf(field)
	if err != nil {
		return nil, err
	}
	// arrow-go's seek takes the values of a version 1 page for rows, so it is wrong for lists.
	seek := row > 0 && own.NumColumns() == 1 && own.Column(0).MaxRepetitionLevel() == 0
	if seek {
		if row, err = r.footer.dropPagesBefore(r.segment.Index, r.footer.fields[field].leaves.from, row); err != nil {
			return nil, err
		}
	}
	reader, err := r.footer.arrowReader(ctx, own, field, r.segment.Index)
	if err != nil {
		return nil, err
	}
	if seek {
		return reader, reader.SeekToRow(row)
	}
	for ; row > 0; row -= r.stepRows {
		if _, err := readArray(reader, min(row, r.stepRows), reader.Field().Type); err != nil {
			return nil, err
		}
	}
	return reader, nil
}

// dropPagesBefore makes the data of a chunk without lists begin at the page that holds a row, and returns the row's
// place in that page. arrow-go would decompress every page on the way, and miss a dictionary that the footer omits.
func (f *footer) dropPagesBefore(group, leaf int, row int64) (int64, error) {
	c, meta := f.chunk(group, leaf), f.meta.RowGroups[group].Columns[leaf].MetaData
	pages := pager{fetcher: &f.fetcher}
	meta.DictionaryPageOffset = nil
	for offset := c.from; offset < c.to; {
		p, err := pages.header(offset)
		switch {
		case err != nil:
			return 0, err
		case p.kind == file.PageTypeDictionaryPage:
			meta.DictionaryPageOffset = new(offset)
		case p.isData() && int64(p.slots) <= row:
			row -= int64(p.slots)
		case p.isData():
			meta.DataPageOffset = offset
			meta.TotalCompressedSize = c.to - f.chunk(group, leaf).from
			return row, nil
		}
		offset = p.body.to
	}
	return 0, errShortChunk
}

// readArray reads exactly so many rows.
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

func (r *records) close() {
	if r.footer != nil {
		r.footer.fetcher.close()
	}
}

// arrowReader shows pqarrow a file of one field and one row group, so that no other column can get in its way.
func (f *footer) arrowReader(ctx context.Context, own *schema.Schema, field, group int) (*pqarrow.ColumnReader, error) {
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
		// arrow-go allocates by these sizes without checking them. The first is only a hint, and the indexes are not needed.
		column.MetaData.TotalUncompressedSize = 0
		column.ColumnIndexOffset, column.ColumnIndexLength = nil, nil
		column.OffsetIndexOffset, column.OffsetIndexLength = nil, nil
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
