package parquetfile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

const (
	// tailSize is how much of a file's end is read in the hope that it holds the footer.
	tailSize = 128 << 10
	// trailerSize covers the footer's length and the magic bytes.
	trailerSize = 8
	// maxGroupRows is far above what writers make, and keeps sums and products of counts within 64 bits.
	maxGroupRows = 1 << 36
	// maxChunkBytes does the same for sums of sizes.
	maxChunkBytes = 1 << 40
)

// footer is an open file's metadata, checked against the file's size.
type footer struct {
	// meta has only its Thrift part. arrow-go would parse the schema as a whole and give up at one odd column,
	// so schemas are made here for just the fields that are needed.
	meta    metadata.FileMetaData
	fields  []field
	places  *locator
	fetcher fetcher
	// releaseMemory ends an inspection's claim on footerMemory.
	releaseMemory func()
}

// chunk is one leaf column of one row group.
type chunk struct {
	span
	// dataFrom is where the data pages start, as far as the footer says. The dictionary comes before.
	dataFrom int64
	physical parquet.Type
	codec    compress.Compression
	// slots counts values, nulls and empty lists.
	slots, uncompressed int64
}

// openFooter reads a file's footer: all of it, or as much as a request needs.
func openFooter(ctx context.Context, src table.Source, req *table.Request) (*footer, error) {
	f := &footer{fetcher: fetcher{src: src}, releaseMemory: func() {}}
	if err := f.parse(ctx, req); err != nil {
		f.close()
		return nil, fault.Data.Errorf("cannot read the Parquet footer: %w", err)
	}
	return f, nil
}

func (f *footer) close() {
	f.fetcher.close()
	f.releaseMemory()
}

// find reads the end of the file, and says where the footer lies.
func (f *footer) find() (span, error) {
	size := f.fetcher.src.Size
	if size < trailerSize {
		return span{}, errors.New("the file is truncated")
	}
	if err := f.fetcher.readTail(min(size, tailSize)); err != nil {
		return span{}, err
	}
	trailer := f.fetcher.tail[len(f.fetcher.tail)-trailerSize:]
	switch end := size - trailerSize; string(trailer[4:]) {
	case "PAR1":
		return span{end - int64(binary.LittleEndian.Uint32(trailer)), end}, nil
	case "PARE":
		return span{}, errors.New("the file is encrypted")
	}
	return span{}, errors.New("the file is truncated, or is not Parquet")
}

func (f *footer) parse(ctx context.Context, req *table.Request) error {
	whole, err := f.find()
	if err != nil {
		return err
	}
	var data []byte
	firstGroup := 0
	if req == nil {
		release, waitErr := waitForMemory(ctx, footerMemory, parsedFooterFactor*whole.size())
		if waitErr != nil {
			return waitErr
		}
		f.releaseMemory = release
		data, err = f.fetcher.view(whole.from, int(whole.size()))
	} else {
		data, err = excerpt(&f.fetcher, whole, req)
		firstGroup = req.Segments[0].Index
	}
	if err != nil {
		return err
	}
	f.meta.FileMetaData, f.places = fresh(f.meta.FileMetaData), newLocator(data, whole.to)
	if err := f.meta.Read(ctx, f.places); err != nil {
		return err
	}
	// Row groups keep their numbers, with nil for those before an excerpt.
	f.meta.RowGroups = append(nils(f.meta.RowGroups, firstGroup), f.meta.RowGroups...)
	if err := f.findFields(); err != nil {
		return err
	}
	return f.checkGroups()
}

// fresh and nils are new and make for arrow-go's Thrift types, which cannot be named from outside it.
func fresh[T any](*T) *T { return new(T) }

func nils[T any](_ []*T, n int) []*T { return make([]*T, n) }

func (f *footer) checkGroups() error {
	leaves := f.fields[len(f.fields)-1].leaves.to
	size := f.fetcher.src.Size
	for g, group := range f.meta.RowGroups {
		if group == nil || group.NumRows == 0 {
			continue
		}
		if group.NumRows < 0 || group.NumRows > maxGroupRows || len(group.Columns) != leaves {
			return fmt.Errorf("row group %d is damaged", g)
		}
		for leaf, column := range group.Columns {
			if column.MetaData == nil || column.GetFilePath() != "" {
				return fmt.Errorf("row group %d is encrypted, damaged or in another file", g)
			}
			c := f.chunk(g, leaf)
			if c.from < 0 || c.to < c.from || c.to > size {
				return fmt.Errorf("row group %d lies outside the file", g)
			}
			if c.slots < group.NumRows {
				return fmt.Errorf("row group %d claims %d rows, but has a column of %d values", g, group.NumRows, c.slots)
			}
		}
	}
	return nil
}

func (f *footer) chunk(group, leaf int) chunk {
	meta := f.meta.RowGroups[group].Columns[leaf].MetaData
	from := meta.DataPageOffset
	if dictionary := meta.GetDictionaryPageOffset(); 0 < dictionary && dictionary < from {
		from = dictionary
	}
	to := from + meta.TotalCompressedSize
	return chunk{
		span: span{from, to}, dataFrom: min(meta.DataPageOffset, to), physical: parquet.Type(meta.Type),
		codec: compress.Compression(meta.Codec),
		slots: meta.NumValues, uncompressed: min(max(meta.TotalUncompressedSize, 0), maxChunkBytes),
	}
}

// onlyNulls reports whether the statistics say that a field has no values.
func (f *footer) onlyNulls(field int, segments []table.Segment) bool {
	if f.fields[field].elements.len() != 1 || f.fields[field].leaves.len() != 1 {
		return false
	}
	for _, segment := range segments {
		meta := f.meta.RowGroups[segment.Index].Columns[f.fields[field].leaves.from].MetaData
		if meta.Statistics == nil || meta.Statistics.GetNullCount() != meta.NumValues {
			return false
		}
	}
	return len(segments) > 0
}
