package result

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

const parquetMagic = "PAR1"

// parquetPart writes assignments as Parquet.
//
// The library's file writer visits every value, which for the standard columns would cost more than finding the
// labels did, and it does not accept finished pages. So the file is put together here: the standard columns and
// the lists from pages.go, and the others, which may have any type, from a file that the library writes in memory
// for each row group.
type parquetPart struct {
	out     *sink
	origin  *origin
	columns PartColumns
	buffers *buffers
	footer  *metadata.FileMetaDataBuilder

	// others has the columns that the library writes. The last trailing of them come after the lists.
	others      *arrow.Schema
	trailing    int
	othersProps *parquet.WriterProperties
	othersFile  bytes.Buffer
}

// sink is a buffered writer that knows its position.
type sink struct {
	buffer   *bufio.Writer
	position int64
}

func (s *sink) Tell() int64 { return s.position }

func (s *sink) Write(data []byte) (int, error) {
	s.position += int64(len(data))
	return s.buffer.Write(data)
}

func newParquetPart(w io.Writer, from *origin, columns PartColumns, reused *buffers) (*parquetPart, error) {
	fields := columns.fields(from.fields)
	props := parquet.NewWriterProperties()
	schema, err := pqarrow.ToParquet(arrow.NewSchema(fields, nil), props, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	others, trailing := slices.Clone(fields[len(standardFields):]), 0
	if columns.Duplicates {
		trailing = len(duplicateFields)
	}
	listCount := min(columns.Memberships, 1) + 2*min(columns.Nearest, 1)
	others = slices.Delete(others, len(others)-trailing-listCount, len(others)-trailing)
	p := &parquetPart{
		out:      &sink{buffer: bufio.NewWriterSize(w, writeBuffer)},
		origin:   from,
		columns:  columns,
		buffers:  reused,
		footer:   metadata.NewFileMetadataBuilder(schema, props, nil),
		others:   arrow.NewSchema(others, nil),
		trailing: trailing,
		othersProps: parquet.NewWriterProperties(append(slices.Clone(plainColumns),
			parquet.WithCompression(compress.Codecs.Snappy),
			parquet.WithCompressionFor(scoreColumn, compress.Codecs.Uncompressed))...),
	}
	_, err = io.WriteString(p.out, parquetMagic)
	return p, err
}

// write writes one row group.
func (p *parquetPart) write(labels Labels) (rows int, err error) {
	rows = len(labels.Cluster)
	var chunks []chunk
	if p.others.NumFields() > 0 {
		chunks, rows, err = p.encodeOthers(labels)
		if err != nil {
			return 0, err
		}
	}
	labels = p.columns.Slice(labels, 0, rows)
	group, valid, leading := p.footer.AppendRowGroup(), labelled(labels.Cluster), len(chunks)-p.trailing
	pages := pageWriter{out: p.out, group: group, page: p.buffers.page}
	pages.standardColumns(labels.Cluster, labels.Distance, valid, p.origin.places(rows))
	pages.copyChunks(chunks[:leading])
	pages.lists(labels.Memberships, rows, valid)
	pages.lists(labels.NearestClusters, rows, valid)
	pages.lists(labels.NearestDistances, rows, valid)
	pages.copyChunks(chunks[leading:])
	p.buffers.page = pages.page
	if pages.err != nil {
		return 0, pages.err
	}
	group.SetNumRows(rows)
	return rows, group.Finish(0, 0)
}

// encodeOthers has the library write its columns, for as many rows as fit a row group.
func (p *parquetPart) encodeOthers(labels Labels) (chunks []chunk, rows int, err error) {
	withoutLists := p.columns
	withoutLists.Memberships, withoutLists.Nearest = 0, 0
	p.othersFile.Reset()
	out, err := pqarrow.NewFileWriter(p.others, &p.othersFile, p.othersProps, pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, 0, err
	}
	for done, size := 0, 0; done < len(labels.Cluster) && size < groupSize(p.others.NumFields()); {
		carried, err := p.origin.carried(len(labels.Cluster) - done)
		if err != nil {
			return nil, 0, err
		}
		columns := withoutLists.otherColumns(p.others.Fields(), carried, p.columns.Slice(labels, done, done+carried.rows))
		if err := out.WriteBuffered(array.NewRecordBatch(p.others, columns, int64(carried.rows))); err != nil {
			return nil, 0, err
		}
		done, size = done+carried.rows, size+carried.bytes
	}
	if err := out.Close(); err != nil {
		return nil, 0, err
	}
	footer, err := out.FileMetadata()
	if err != nil {
		return nil, 0, err
	}
	for _, column := range footer.RowGroups[0].Columns {
		data := p.othersFile.Bytes()[column.MetaData.DataPageOffset:][:column.MetaData.TotalCompressedSize]
		chunks = append(chunks, chunk{data, func(into *metadata.ColumnChunkMetaDataBuilder, offset int64) {
			column.FileOffset, column.MetaData.DataPageOffset = offset, offset
			*into.Contents() = *column
		}})
	}
	return chunks, int(footer.NumRows), nil
}

// otherColumns returns the columns after the standard ones, whose fields are given.
func (c PartColumns) otherColumns(fields []arrow.Field, carried cells, labels Labels) (columns []arrow.Array) {
	for i, column := range carried.columns {
		columns = append(columns, stored(column, fields[i].Type))
	}
	rows, valid := len(labels.Cluster), labelled(labels.Cluster)
	if c.Outliers {
		flags := bitmap(rows, func(i int) bool { return labels.Outlier[i] })
		columns = append(columns, numbers(labels.Score, valid), view(arrow.FixedWidthTypes.Boolean, rows, valid, flags.Bytes()))
	}
	if c.Groups {
		columns = append(columns, numbers(labels.Group, valid))
	}
	if c.Memberships > 0 {
		columns = append(columns, lists(labels.Memberships, c.Memberships, valid))
	}
	if n := c.Nearest; n > 0 {
		columns = append(columns, lists(labels.NearestClusters, n, valid), lists(labels.NearestDistances, n, valid))
	}
	if c.Duplicates {
		columns = append(columns, duplicateColumns(labels.Duplicates)...)
	}
	return columns
}

func (p *parquetPart) finish() error {
	footer, err := p.footer.Snapshot()
	if err != nil {
		return err
	}
	for _, group := range footer.RowGroups {
		group.Ordinal = nil // It is optional, and has only 16 bits.
	}
	length, err := footer.WriteTo(p.out, nil)
	if err != nil {
		return err
	}
	if _, err := p.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), parquetMagic...)); err != nil {
		return err
	}
	return p.out.buffer.Flush()
}
