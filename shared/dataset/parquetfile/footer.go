package parquetfile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

const (
	// tailSize is how much of a file's end is read in the hope that it holds the footer.
	tailSize = 128 << 10
	// trailerSize covers the footer's length and the magic bytes.
	trailerSize = 8
	// maxGroupRows is far above what writers make, and keeps sums and products of counts within 64 bits.
	maxGroupRows = 1 << 36
)

// footer is an open file's metadata, checked against the file's size.
type footer struct {
	// meta has only its Thrift part. arrow-go would parse the schema as a whole and give up at one odd column,
	// so schemas are made here for just the fields that are needed.
	meta    metadata.FileMetaData
	fields  []field
	places  *locator
	fetcher fetcher
}

// chunk is one leaf column of one row group.
type chunk struct {
	span
	codec compress.Compression
	// slots counts values, nulls and empty lists.
	slots, uncompressed int64
}

// openFooter reads a file's footer: all of it, or as much as a request needs.
func openFooter(src table.Source, req *table.Request) (*footer, error) {
	f := &footer{fetcher: fetcher{src: src}}
	if err := f.parse(req); err != nil {
		f.fetcher.close()
		return nil, fault.Data.Errorf("cannot read the Parquet footer: %w", err)
	}
	return f, nil
}

// find reads the end of the file, and says where the footer lies.
func (f *footer) find() (span, error) {
	size := f.fetcher.src.Size
	if size < trailerSize {
		return span{}, errors.New("the file is truncated")
	}
	tail := &f.fetcher.tail
	tail.span = span{max(size-tailSize, 0), size}
	if err := f.fetcher.load(tail); err != nil {
		return span{}, err
	}
	trailer := tail.data[len(tail.data)-trailerSize:]
	switch end := size - trailerSize; string(trailer[4:]) {
	case "PAR1":
		return span{end - int64(binary.LittleEndian.Uint32(trailer)), end}, nil
	case "PARE":
		return span{}, errors.New("the file is encrypted")
	}
	return span{}, errors.New("the file is truncated, or is not Parquet")
}

func (f *footer) parse(req *table.Request) error {
	whole, err := f.find()
	if err != nil {
		return err
	}
	var data []byte
	firstGroup := 0
	if req == nil {
		data, err = f.fetcher.view(whole.from, int(whole.to-whole.from))
	} else {
		data, err = excerpt(&f.fetcher, whole, req)
		firstGroup = req.Segments[0].Index
	}
	if err != nil {
		return err
	}
	f.meta.FileMetaData, f.places = fresh(f.meta.FileMetaData), newLocator(data, whole.to)
	if err := f.meta.Read(context.Background(), f.places); err != nil {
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
	return chunk{
		span:  span{from, from + meta.TotalCompressedSize},
		codec: compress.Compression(meta.Codec),
		slots: meta.NumValues, uncompressed: meta.TotalUncompressedSize,
	}
}

// expect announces what will be read. A local file needs no plan: reading page by page keeps the bytes in cache.
func (f *footer) expect(columns []table.Column, segments []table.Segment) {
	if !store.IsS3(f.fetcher.src.Name) {
		return
	}
	groups := make([][]span, len(segments))
	for i, segment := range segments {
		for _, column := range columns {
			leaves := f.fields[column.Index].leaves
			for leaf := leaves.from; leaf < leaves.to; leaf++ {
				groups[i] = append(groups[i], f.chunk(segment.Index, leaf).span)
			}
		}
	}
	f.fetcher.plan(groups)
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

// heldBytes guesses what a reader holds of a chunk: a dictionary and a page, each commonly up to 1 MiB.
func (c chunk) heldBytes() int64 { return min(max(c.uncompressed, 0), 2<<20) }

// bufferBytes is about the most that a cursor holds for a row group.
func (f *footer) bufferBytes(group int) int64 {
	var pages, fetched int64
	for leaf := range f.meta.RowGroups[group].Columns {
		c := f.chunk(group, leaf)
		pages += c.heldBytes()
		fetched += min(c.to-c.from, 2*table.ReadSize)
	}
	if pages > pageBudget {
		pages = pageBudget + stripeBudget
	}
	if !store.IsS3(f.fetcher.src.Name) {
		fetched = min(fetched, 2<<20)
	}
	return tailSize + pages + min(fetched, fetchBudget)
}
