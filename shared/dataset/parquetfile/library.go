package parquetfile

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// unevenStep is how many rows are read at a time of a column whose values differ in size.
const unevenStep = 32

// libraryReader reads a column of any type through pqarrow.
type libraryReader struct {
	reader   *pqarrow.ColumnReader
	dataType arrow.DataType
	// step is the most rows that are read before their size is compared with maxBytes.
	step     int64
	maxBytes uint64
}

// start moves to a row of a field's chunks, given the field's own schema.
func (r *libraryReader) start(ctx context.Context, f *footer, own *schema.Schema, field, group int, row int64) (err error) {
	r.step = maxBatchRows
	for _, column := range own.Columns() {
		if column.MaxRepetitionLevel() > 0 || column.PhysicalType() == parquet.Types.ByteArray {
			r.step = unevenStep
		}
	}
	// arrow-go's seek takes the values of a version 1 page for rows, so it is wrong for lists.
	seek := row > 0 && own.NumColumns() == 1 && own.Column(0).MaxRepetitionLevel() == 0
	if seek {
		row, err = f.dropPagesBefore(group, f.fields[field].leaves.from, row)
		if err != nil {
			return err
		}
	}
	r.reader, err = f.arrowReader(ctx, own, field, group)
	if err != nil {
		return err
	}
	if seek {
		return r.reader.SeekToRow(row)
	}
	for ; row > 0 && err == nil; row -= r.step {
		_, err = r.read(min(row, r.step))
	}
	return err
}

// Next implements arrayReader.
func (r *libraryReader) Next(rows int64) (_ arrow.Array, err error) {
	var parts []arrow.Array
	for size := uint64(0); rows > 0 && size < r.maxBytes; rows -= r.step {
		more, err := r.read(min(rows, r.step))
		if err != nil {
			return nil, err
		}
		for _, part := range more {
			size += part.Data().SizeInBytes()
		}
		parts = append(parts, more...)
	}
	whole := parts[0]
	if len(parts) > 1 {
		whole, err = array.Concatenate(parts, memory.DefaultAllocator)
		if err != nil {
			return nil, err
		}
	}
	if id := r.dataType.ID(); id != arrow.DURATION && id != arrow.TIMESTAMP {
		return whole, nil
	}
	data := whole.Data()
	return array.MakeFromData(array.NewData(r.dataType, data.Len(), data.Buffers(), nil, data.NullN(), data.Offset())), nil
}

// read reads exactly so many rows.
func (r *libraryReader) read(rows int64) ([]arrow.Array, error) {
	chunks, err := r.reader.NextBatch(rows)
	if err != nil {
		return nil, err
	}
	if int64(chunks.Len()) != rows {
		return nil, errShortChunk
	}
	return chunks.Chunks(), nil
}

func (r *libraryReader) Close() {}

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
			pages.pass(&p)
		case p.isData():
			meta.DataPageOffset = offset
			meta.TotalCompressedSize = c.to - f.chunk(group, leaf).from
			return row, nil
		}
		offset = p.body.to
	}
	return 0, errShortChunk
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
