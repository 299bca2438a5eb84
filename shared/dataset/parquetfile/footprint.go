package parquetfile

import (
	"context"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"golang.org/x/sync/semaphore"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// This file estimates, from a footer, the memory that reading each column takes.

const (
	// usualPage is the size at which most writers end a page, and give up on a dictionary.
	usualPage = 1 << 20
	// chunkMetadata is about what the parsed description of one chunk takes.
	chunkMetadata = 1 << 10
	// parsedFooterFactor is about how many times its stored size a footer takes once it is parsed.
	parsedFooterFactor = 8
	// columnOverhead is what a reader holds for a column however small its pages are.
	columnOverhead = 8 << 10
	// prefetchedPerChunk is how much of each chunk in S3 a cursor would like to fetch ahead.
	prefetchedPerChunk = 2 << 20
	// inspectionBytes bounds the parsed footers, and apart from them the pages, of all inspections under way.
	inspectionBytes = 16 << 20
)

var footerMemory, pageMemory = semaphore.NewWeighted(inspectionBytes), semaphore.NewWeighted(inspectionBytes)

// waitForMemory holds an inspection back until the others leave room for it. One that is too large runs alone.
func waitForMemory(ctx context.Context, pool *semaphore.Weighted, bytes int64) (release func(), err error) {
	bytes = min(max(bytes, 0), inspectionBytes)
	if err := pool.Acquire(ctx, bytes); err != nil {
		return nil, err
	}
	return func() { pool.Release(bytes) }, nil
}

// sizes is the estimated size of a chunk's dictionary and of one of its pages, both decompressed.
type sizes struct{ dictionary, page int64 }

// sizesOf estimates a chunk's sizes. If its writer did not count its pages, they are taken to be at most unknownPage.
func (f *footer) sizesOf(group, leaf int, unknownPage int64) (s sizes) {
	c := f.chunk(group, leaf)
	if stored := c.dataFrom - c.from; stored > 0 {
		// Decompressing the dictionary cannot add more than decompressing the whole chunk does.
		s.dictionary = min(stored+max(c.uncompressed-c.size(), 0), max(stored, usualPage))
	}
	data := max(c.uncompressed-s.dictionary, c.to-c.dataFrom)
	s.page = min(data, unknownPage)
	if pages := f.dataPages(group, leaf); pages > 0 {
		// Pages of indices and pages of values differ in size, so the mean is doubled.
		s.page = min(data, 2*data/pages)
	}
	return s
}

// dataPages is the number of a chunk's data pages, or 0 if the footer does not say.
func (f *footer) dataPages(group, leaf int) (pages int64) {
	for _, stats := range f.meta.RowGroups[group].Columns[leaf].MetaData.EncodingStats {
		if stats.PageType != file.PageTypeDictionaryPage {
			pages += int64(stats.Count)
		}
	}
	return pages
}

// samplePageSize finds how large the pages are of a writer that does not count them, from the largest such chunk.
// Some writers make pages of 100 MB.
func (f *footer) samplePageSize(segments []table.Segment) int64 {
	var largest chunk
	for _, segment := range segments {
		for leaf := range f.meta.RowGroups[segment.Index].Columns {
			c := f.chunk(segment.Index, leaf)
			if c.uncompressed > largest.uncompressed && f.dataPages(segment.Index, leaf) == 0 {
				largest = c
			}
		}
	}
	if largest.uncompressed <= 2*usualPage {
		return 2 * usualPage
	}
	// Damage is reported when the column is read, if it ever is.
	first, _ := (&pager{fetcher: &f.fetcher}).header(largest.dataFrom)
	return max(int64(first.size), usualPage)
}

// measure sets the footprint of each column to that of its largest row group.
func (f *footer) measure(columns []table.Column, segments []table.Segment) {
	unknownPage := f.samplePageSize(segments)
	for i := range columns {
		column := &columns[i]
		for _, segment := range segments {
			column.Footprint = column.Footprint.Max(f.footprint(column.Index, segment.Index, unknownPage))
		}
	}
}

func (f *footer) footprint(field, group int, unknownPage int64) (sum table.Footprint) {
	leaves := f.fields[field].leaves
	for leaf := leaves.from; leaf < leaves.to; leaf++ {
		c, s := f.chunk(group, leaf), f.sizesOf(group, leaf, unknownPage)
		// A page is held both as it is stored and decompressed.
		sum.Page += 2 * max(s.page, s.dictionary)
		// A buffer is rounded up by as much as an eighth. A third of a cursor's memory for pages is kept for
		// stripes: see columns.
		sum.Cursor += ((s.dictionary+s.page)*9/8 + columnOverhead) * 3 / 2
		if f.fetcher.src.Remote {
			sum.Cursor += prefetchShare(c)
		}
		switch {
		case f.isStreamedText(field, group):
			sum.Records += min(c.uncompressed, s.page+s.dictionary, 2*wholePage) + columnOverhead
			if s.dictionary > 0 && c.uncompressed > wholePage {
				sum.Dictionary += c.uncompressed
			}
		case c.physical == parquet.Types.ByteArray:
			// Long values may lie together in one page of any size.
			sum.Records += 2*min(c.uncompressed, 8*(s.dictionary+s.page)) + streamBuffer + columnOverhead
		default:
			// The library holds each as it is stored and decompressed, and the dictionary decoded as well.
			sum.Records += 3*s.dictionary + 2*s.page + min(c.size(), streamBuffer) + 4*columnOverhead
		}
	}
	return sum
}

func prefetchShare(c chunk) int64 { return min(c.size(), prefetchedPerChunk) }

// segmentBuffer is what any reader of a row group holds: the end of the file, and its part of the footer.
func (f *footer) segmentBuffer(group int) int64 {
	return tailSize + 4*chunkMetadata*int64(len(f.meta.RowGroups[group].Columns))
}

// splitMemory divides a cursor's memory between its pages and the bytes that it fetches ahead.
func (f *footer) splitMemory(req *table.Request, columns []table.Column) (pages, prefetched int64) {
	memory := max(req.Memory, leastMemory)
	if !f.fetcher.src.Remote {
		return memory, 0
	}
	for _, column := range columns {
		pages += column.Footprint.Cursor
	}
	for _, leaf := range f.leavesOf(columns) {
		pages -= prefetchShare(f.chunk(req.Segments[0].Index, leaf))
	}
	// Pages come first, since one that cannot be kept is fetched again.
	pages = min(max(pages, memory/8), memory*7/8)
	return pages, memory - pages
}

// leastMemory is for a request that states less. It holds a few rows of the most columns that there can be.
const leastMemory = 8 * table.MaxDims * 8
