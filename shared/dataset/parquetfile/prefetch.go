package parquetfile

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
)

const (
	// maxGap is the most unwanted bytes that are worth reading to save a request.
	maxGap = 512 << 10
	// minExtent and maxExtent bound the size of a request.
	minExtent, maxExtent = 32 << 10, 4 << 20
	// mostRequests bounds the requests that one reader has under way.
	mostRequests = 64
)

// span is the bytes from up to, but without, to.
type span struct{ from, to int64 }

func (s span) size() int64 { return s.to - s.from }

// overlap is the number of bytes that lie in both spans.
func (s span) overlap(other span) int64 { return max(min(s.to, other.to)-max(s.from, other.from), 0) }

// want is a span that will be read from its start to its end.
type want struct {
	span
	// due says when a byte of the span will be needed. Only the order of the answers matters, and +Inf means that
	// it may never be.
	due func(offset int64) float64
}

// extent is a span that is fetched in one request.
type extent struct {
	span
	due float64
	// unread counts the wanted bytes with which the reader has not finished.
	unread  int64
	lastUse int64

	// arrived is nil while the extent is not held, and is closed once data and err are set.
	arrived chan struct{}
	started bool
	buffer  buffer
	data    []byte
	err     error
}

// prefetcher fetches the wanted parts of a remote file many at a time, in the order in which they will be needed,
// and drops each when it has been read. The order is a guess. So it fills only two thirds of its memory ahead, and
// keeps the rest for extents that are needed out of turn. One goroutine may use it.
type prefetcher struct {
	read func(p []byte, offset int64) (int, error)
	// extents are in the order of the file. queue has those that are yet to be started, in the order of need.
	extents, queue, loaded []*extent
	limit, held, clock     int64

	underWay atomic.Int32
	running  sync.WaitGroup
}

// plan lays extents over the wants, of which this many are read side by side, and starts to fetch them.
func (p *prefetcher) plan(wants []want, streams int, limit int64) {
	slices.SortFunc(wants, func(a, b want) int { return cmp.Compare(a.from, b.from) })
	var total int64
	for _, s := range merge(wants, math.MaxInt64) {
		total += s.size()
	}
	size, apartFrom := max(min(maxExtent, limit/3), minExtent), int64(math.MaxInt64)
	if total > limit*2/3 {
		size = max(min(size, limit/int64(3*streams)), minExtent)
		// An extent with the end of one column and the start of the next would be held all through the row group.
		apartFrom = size / 2
	}
	p.limit = max(limit, size)
	for _, s := range merge(wants, apartFrom) {
		for from := s.from; from < s.to; from += size {
			p.extents = append(p.extents, &extent{span: span{from, min(from+size, s.to)}, due: math.Inf(1)})
		}
	}
	for _, w := range wants {
		for _, e := range p.overlapping(w.span) {
			e.unread += e.overlap(w.span)
			e.due = min(e.due, w.due(max(w.from, e.from)))
		}
	}
	p.queue = slices.DeleteFunc(slices.Clone(p.extents), func(e *extent) bool { return math.IsInf(e.due, 1) })
	slices.SortStableFunc(p.queue, func(a, b *extent) int { return cmp.Compare(a.due, b.due) })
	p.fetchAhead()
}

// merge joins sorted wants that lie close together. One of at least apartFrom bytes is not joined to those before it.
func merge(wants []want, apartFrom int64) (merged []span) {
	for _, w := range wants {
		last := len(merged) - 1
		if last >= 0 && (w.from < merged[last].to || w.from <= merged[last].to+maxGap && w.size() < apartFrom) {
			merged[last].to = max(merged[last].to, w.to)
		} else {
			merged = append(merged, w.span)
		}
	}
	return merged
}

func (p *prefetcher) overlapping(s span) []*extent {
	first := sort.Search(len(p.extents), func(i int) bool { return p.extents[i].to > s.from })
	rest := p.extents[first:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].from >= s.to })]
}

// from returns the rest of the extent at offset, or nothing if there is none.
func (p *prefetcher) from(offset int64) ([]byte, error) {
	found := p.overlapping(span{offset, offset + 1})
	if len(found) == 0 {
		return nil, nil
	}
	e := found[0]
	if e.arrived == nil {
		for p.held+e.size() > p.limit {
			p.drop(slices.MinFunc(p.loaded, func(a, b *extent) int { return cmp.Compare(a.lastUse, b.lastUse) }))
		}
		p.start(e)
	}
	p.clock++
	e.lastUse = p.clock
	p.fetchAhead()
	<-e.arrived
	if e.err != nil {
		return nil, e.err
	}
	return e.data[offset-e.from:], nil
}

// finish notes that some bytes will not be read again.
func (p *prefetcher) finish(s span) {
	for _, e := range p.overlapping(s) {
		wasWanted := e.unread > 0
		e.unread -= e.overlap(s)
		if wasWanted && e.unread <= 0 {
			p.drop(e)
		}
	}
}

func (p *prefetcher) fetchAhead() {
	for ; len(p.queue) > 0; p.queue = p.queue[1:] {
		e := p.queue[0]
		if e.started || e.unread <= 0 {
			continue
		}
		if p.held+e.size() > p.limit*2/3 || p.underWay.Load() >= mostRequests {
			return
		}
		p.start(e)
	}
}

func (p *prefetcher) start(e *extent) {
	e.started, e.arrived, e.lastUse = true, make(chan struct{}), p.clock
	e.data = e.buffer.resize(int(e.size()))
	p.held, p.loaded = p.held+e.size(), append(p.loaded, e)
	p.underWay.Add(1)
	p.running.Go(func() {
		_, e.err = p.read(e.data, e.from)
		p.underWay.Add(-1)
		close(e.arrived)
	})
}

func (p *prefetcher) drop(e *extent) {
	if e.arrived == nil {
		return
	}
	<-e.arrived
	e.buffer.release()
	e.arrived, e.data = nil, nil
	p.held, p.loaded = p.held-e.size(), slices.DeleteFunc(p.loaded, func(other *extent) bool { return other == e })
}

func (p *prefetcher) close() {
	p.running.Wait()
	for _, e := range p.loaded {
		e.buffer.release()
	}
}
