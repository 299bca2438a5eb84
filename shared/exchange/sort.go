package exchange

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"slices"
	"sync"
)

const (
	// RunBytes is the most that is sorted in memory. A key with more is sorted in runs, which are then merged.
	RunBytes = 16 << 20
	// SendBytes is the Limit for a Sender whose items will be sorted.
	SendBytes = 12 << 20

	// SortBytes is the memory that a Sorter takes: a run, the records on their way in, and a spool.
	SortBytes = RunBytes + SendBytes + SpoolBytes
)

// Sorter is an external merge sort of one key's items. Its memory does not depend on how many there are.
type Sorter struct {
	Exchange
	// Progress is called now and then during long work.
	Progress func()
	// Limit stands in for RunBytes, unless it is 0.
	Limit int

	// The run that is being gathered lies in pieces, as they were received. It takes so many bytes.
	pieces  [][]byte
	entries []sortEntry
	bytes   int
	runs    []*Spool
}

// sortEntry is an item's order, and where the item starts.
type sortEntry struct {
	Order
	piece, offset uint32
}

const sortEntryBytes = 32

// Sort receives a key's items, and calls use with them in order. Items of equal order come in no certain order.
func (s *Sorter) Sort(ctx context.Context, objects []Object, key int, use func(*Stream) error) error {
	defer s.reset(ctx)
	var gathering sync.Mutex
	err := s.Receive(ctx, objects, key, SendBytes, func(_ int, records []byte) error {
		gathering.Lock()
		defer gathering.Unlock()
		s.Progress()
		return s.gather(ctx, records)
	})
	if err != nil {
		return err
	}
	var sorted *Stream
	if len(s.runs) == 0 {
		sorted = s.sortRun()
	} else {
		sorted, err = s.mergeRuns(ctx)
	}
	if err != nil {
		return err
	}
	// If a read failed, that is the cause of whatever use found wrong.
	err = use(sorted)
	return cmp.Or(sorted.Err(), err)
}

func (s *Sorter) reset(ctx context.Context) {
	for _, run := range s.runs {
		run.Delete(ctx)
	}
	s.pieces, s.entries, s.bytes, s.runs = nil, s.entries[:0], 0, nil
}

func (s *Sorter) limit() int { return cmp.Or(s.Limit, RunBytes) }

// gather adds the items of a piece to the run, and writes the run to a spool whenever it is full.
func (s *Sorter) gather(ctx context.Context, piece []byte) error {
	s.pieces = append(s.pieces, piece)
	for rest := piece; len(rest) > 0; {
		item, after, err := firstItem(rest)
		if err != nil {
			return err
		}
		s.entries = append(s.entries, sortEntry{item.Order, uint32(len(s.pieces) - 1), uint32(len(piece) - len(rest))})
		s.bytes += len(rest) - len(after) + sortEntryBytes
		rest = after
		if s.bytes < s.limit() {
			continue
		}
		err = s.addRun(ctx, s.sortRun())
		if err != nil {
			return err
		}
		s.pieces, s.entries, s.bytes = [][]byte{piece}, s.entries[:0], 0
	}
	return nil
}

// sortRun returns the run that is in memory.
func (s *Sorter) sortRun() *Stream {
	entries := s.entries
	slices.SortFunc(entries, func(a, b sortEntry) int { return a.Compare(b.Order) })
	return newStream(func() (Item, bool, error) {
		if len(entries) == 0 {
			return Item{}, false, nil
		}
		item, _, err := firstItem(s.pieces[entries[0].piece][entries[0].offset:])
		entries = entries[1:]
		return item, true, err
	})
}

// addRun writes sorted items to a new spool.
func (s *Sorter) addRun(ctx context.Context, sorted *Stream) error {
	const progressItems = 256
	run := s.NewSpool()
	s.runs = append(s.runs, run)
	count := 0
	for item := range sorted.Through(math.MaxUint64) {
		err := run.Add(ctx, item)
		if err != nil {
			return err
		}
		count++
		if count%progressItems == 0 {
			s.Progress()
		}
	}
	return cmp.Or(sorted.Err(), run.Finish(ctx))
}

// mergeRuns returns all items. Each run that is being merged holds a chunk, so many runs first become fewer.
func (s *Sorter) mergeRuns(ctx context.Context) (*Stream, error) {
	err := s.addRun(ctx, s.sortRun())
	s.pieces, s.entries = nil, nil
	atOnce := max(s.limit()/spoolChunkBytes, 2)
	for err == nil && len(s.runs) > atOnce {
		some := s.runs[:min(atOnce, len(s.runs)-atOnce+1)]
		err = s.addRun(ctx, merge(ctx, some))
		for _, run := range some {
			run.Delete(ctx)
		}
		s.runs = s.runs[len(some):]
	}
	if err != nil {
		return nil, err
	}
	return merge(ctx, s.runs), nil
}

func merge(ctx context.Context, runs []*Spool) *Stream {
	var streams streamHeap
	for _, run := range runs {
		streams = append(streams, run.Read(ctx))
	}
	heap.Init(&streams)
	return newStream(func() (Item, bool, error) {
		first := streams[0]
		item, found := first.Peek()
		if !found {
			return Item{}, false, first.Err()
		}
		first.advance()
		heap.Fix(&streams, 0)
		return item, true, nil
	})
}

// streamHeap has on top a stream that has failed, or else the one with the first item. Those that have ended sink.
type streamHeap []*Stream

func (h streamHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	switch {
	case a.found && b.found:
		return a.head.Compare(b.head.Order) < 0
	case a.err != nil || b.err != nil:
		return b.err == nil
	}
	return a.found
}

func (h streamHeap) Len() int      { return len(h) }
func (h streamHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

// Push and Pop complete heap.Interface. The heap never changes its size.
func (streamHeap) Push(any) {}
func (streamHeap) Pop() any { return nil }
