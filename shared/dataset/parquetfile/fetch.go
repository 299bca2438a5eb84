package parquetfile

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

const (
	// fetchBudget bounds the compressed bytes that are held to save requests.
	fetchBudget = 64 << 20
	// maxGap is the most unwanted bytes that are worth reading to save a request.
	maxGap    = 512 << 10
	minExtent = 32 << 10
)

// span is the bytes from up to, but without, to.
type span struct{ from, to int64 }

// extent is a span that is fetched in one request, when any of it is first needed.
type extent struct {
	span
	buffer buffer
	data   []byte
	used   int64
}

// fetcher reads a file through planned extents, and directly where there are none.
type fetcher struct {
	src     table.Source
	tail    extent // holds the footer, and all of a tiny file
	scratch buffer

	extents           []extent
	loaded            []*extent
	extentSize, limit int64
	held, clock       int64
}

// plan lays extents over the column chunks of some row groups. The chunks of a group are read side by side, so
// unless the whole group fits the budget, extents shrink until each chunk can keep two.
func (f *fetcher) plan(groups [][]span) {
	streams := int64(len(groups[0]))
	f.extentSize = table.ReadSize
	var all []span
	for _, chunks := range groups {
		var size int64
		for _, s := range merge(chunks) {
			size += s.to - s.from
			all = append(all, s)
		}
		if size > fetchBudget-table.ReadSize {
			f.extentSize = min(max(fetchBudget/(2*streams), minExtent), table.ReadSize)
		}
	}
	f.limit = min(fetchBudget, 2*streams*f.extentSize)
	for _, s := range merge(all) {
		for from := s.from; from < s.to; from += f.extentSize {
			f.extents = append(f.extents, extent{span: span{from, min(from+f.extentSize, s.to)}})
		}
	}
}

// merge joins neighbouring spans, in place.
func merge(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.from <= merged[last].to+maxGap {
			merged[last].to = max(merged[last].to, s.to)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// view returns size bytes of the file, which are valid until the fetcher's next use.
func (f *fetcher) view(offset int64, size int) ([]byte, error) {
	if offset < 0 || size < 0 || int64(size) > f.src.Size-offset {
		return nil, errors.New("it reaches past the end of the file")
	}
	held, err := f.cached(offset, size)
	if err != nil {
		return nil, err
	}
	if len(held) >= size {
		return held[:size], nil
	}
	data := f.scratch.resize(size)
	_, err = f.ReadAt(data, offset)
	return data, err
}

// ReadAt implements io.ReaderAt.
func (f *fetcher) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		held, err := f.cached(offset+int64(n), len(p)-n)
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

func (f *fetcher) read(p []byte, offset int64) (int, error) {
	n, err := f.src.ReadAt(p, offset)
	if n == len(p) && errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

// cached returns the rest of the extent at offset, or nothing if size bytes are better read directly.
func (f *fetcher) cached(offset int64, size int) ([]byte, error) {
	if f.tail.from <= offset && offset < f.tail.to {
		return f.tail.data[offset-f.tail.from:], nil
	}
	i := sort.Search(len(f.extents), func(i int) bool { return f.extents[i].to > offset })
	if i == len(f.extents) || f.extents[i].from > offset {
		return nil, nil
	}
	e := &f.extents[i]
	if e.data == nil {
		if int64(size) > f.extentSize {
			return nil, nil
		}
		f.makeRoom(e.to - e.from)
		if err := f.load(e); err != nil {
			return nil, err
		}
		f.held += e.to - e.from
		f.loaded = append(f.loaded, e)
	}
	f.clock++
	e.used = f.clock
	return e.data[offset-e.from:], nil
}

func (f *fetcher) load(e *extent) error {
	data := e.buffer.resize(int(e.to - e.from))
	if _, err := f.read(data, e.from); err != nil {
		return err
	}
	e.data = data
	return nil
}

// makeRoom drops the extents that were used longest ago.
func (f *fetcher) makeRoom(size int64) {
	for f.held+size > f.limit {
		oldest := slices.MinFunc(f.loaded, func(a, b *extent) int { return cmp.Compare(a.used, b.used) })
		f.loaded = slices.DeleteFunc(f.loaded, func(e *extent) bool { return e == oldest })
		f.held -= oldest.to - oldest.from
		oldest.buffer.release()
		oldest.data = nil
	}
}

func (f *fetcher) close() {
	for _, e := range f.loaded {
		e.buffer.release()
	}
	f.tail.buffer.release()
	f.scratch.release()
}
