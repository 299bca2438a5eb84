package parquetfile

import (
	"errors"
	"io"
	"math"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// fetcher reads a file: from its tail or its prefetcher where they have the bytes, and otherwise directly.
type fetcher struct {
	src table.Source
	// tail is the end of the file, which holds the footer, and all of a tiny file.
	tail                []byte
	tailBuffer, scratch buffer
	ahead               prefetcher
}

func (f *fetcher) readTail(size int64) error {
	tail := f.tailBuffer.resize(int(size))
	_, err := f.read(tail, f.src.Size-size)
	f.tail = tail
	return err
}

func (f *fetcher) tailStart() int64 { return f.src.Size - int64(len(f.tail)) }

// view returns size bytes of the file, which are valid until the fetcher's next use.
func (f *fetcher) view(offset int64, size int) ([]byte, error) {
	if offset < 0 || size < 0 || int64(size) > f.src.Size-offset {
		return nil, errors.New("it reaches past the end of the file")
	}
	held, err := f.held(offset)
	if err != nil {
		return nil, err
	}
	if len(held) >= size {
		return held[:size], nil
	}
	data := f.scratch.resize(size)
	_, err = f.copyAt(data, offset)
	return data, err
}

// ReadAt implements io.ReaderAt, for a caller that reads each byte once.
func (f *fetcher) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.copyAt(p, offset)
	f.ahead.finish(span{offset, offset + int64(n)})
	return n, err
}

func (f *fetcher) copyAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		held, err := f.held(offset + int64(n))
		if err != nil {
			return n, err
		}
		if len(held) == 0 {
			more, err := f.read(p[n:], offset+int64(n))
			return n + more, err
		}
		n += copy(p[n:], held)
	}
	return n, nil
}

// held returns the bytes from offset on that are in memory or on their way there.
func (f *fetcher) held(offset int64) ([]byte, error) {
	if offset >= f.tailStart() && offset < f.src.Size {
		return f.tail[offset-f.tailStart():], nil
	}
	return f.ahead.from(offset)
}

func (f *fetcher) read(p []byte, offset int64) (int, error) {
	n, err := f.src.ReadAt(p, offset)
	if n == len(p) && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (f *fetcher) close() {
	f.ahead.close()
	f.tailBuffer.release()
	f.scratch.release()
}

// prefetch starts to fetch the chunks of some columns of a request, within this much memory. A local file needs no
// such plan, and reading it page by page keeps the bytes in the CPU's cache.
func (f *footer) prefetch(req *table.Request, columns []table.Column, memory int64) {
	if !f.fetcher.src.Remote {
		return
	}
	leaves := f.leavesOf(columns)
	var wants []want
	add := func(s span, due func(int64) float64) {
		s.to = min(s.to, f.fetcher.tailStart())
		if s.size() > 0 {
			wants = append(wants, want{s, due})
		}
	}
	for turn, segment := range req.Segments {
		// The share of the row group that comes before the request, and the share up to the request's end.
		before := float64(req.Row-segment.Row) / float64(segment.Rows)
		through := before + float64(req.Rows)/float64(segment.Rows)
		for i, leaf := range leaves {
			c := f.chunk(segment.Index, leaf)
			add(span{c.from, c.dataFrom}, func(int64) float64 { return float64(turn) })
			add(span{c.dataFrom, c.to}, func(offset int64) float64 {
				// Rows are taken to be spread evenly over a chunk's pages.
				share := float64(offset-c.dataFrom) / float64(c.to-c.dataFrom)
				switch {
				case share < before: // The pages before the request are passed over first, a column at a time.
					return (float64(i)+share)/float64(len(leaves)) - 1
				case share > through:
					return math.Inf(1)
				}
				return float64(turn) + share
			})
		}
	}
	f.fetcher.ahead.read = f.fetcher.read
	f.fetcher.ahead.plan(wants, len(leaves), memory)
}

// leavesOf lists the leaves that store some columns.
func (f *footer) leavesOf(columns []table.Column) (all []int) {
	for _, column := range columns {
		leaves := f.fields[column.Index].leaves
		for leaf := leaves.from; leaf < leaves.to; leaf++ {
			all = append(all, leaf)
		}
	}
	return all
}
