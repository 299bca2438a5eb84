package cache

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"unsafe"
)

// This file holds all that the package changes in the process as a whole. None of it happens without TuneRuntime.

const (
	// programBytes is the part of baseBytes that the runtime does not count: the pages of the executable.
	programBytes = 54 << 20
	// leastSlack is the garbage that may always gather between collections, unless that would double the heap.
	leastSlack = 24 << 20
	// Below ampleMemory, a few megabytes of garbage or of half-used huge pages are a large share of the budget.
	ampleMemory = 1 << 30
	// mostHugeHeap bounds the part of the heap that is given huge pages.
	mostHugeHeap = 512 << 20
)

// limitHeap tells the garbage collector what the cached rows leave for the heap. The caller holds c.mu.
func (c *Cache) limitHeap() {
	if !c.opts.TuneRuntime {
		return
	}
	debug.SetMemoryLimit(max(c.opts.Memory-c.cached, c.reserved) - programBytes)
}

// paceCollector makes the collector's pace follow the heap, for as long as the process lives.
var paceCollector = sync.OnceFunc(func() { setPace(0) })

// setPace sets how far the heap may grow before the next collection, and runs again after that collection.
//
// By default the heap doubles, because the cost of a collection is taken to grow with the heap. In fact it grows
// with the part that holds pointers, and a large heap here is mostly long slices of numbers.
func setPace(oldPercent int) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, withPointers := max(samples[0].Value.Uint64(), 1), samples[1].Value.Uint64()
	slack := max(leastSlack, live/10, 2*withPointers)
	percent := int(min(100*slack/live, 100))
	if percent != oldPercent {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), setPace, percent)
}

// Loaded implements rows.Cache. It gives the decoders' buffers back to the system, if they are worth the time.
func (c *Cache) Loaded() {
	const worthwhile = 48 << 20
	if !c.opts.TuneRuntime {
		return
	}
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	if heap[0].Value.Uint64() > worthwhile {
		runtime.GC() // a pool lets go of its buffers at the second collection
		debug.FreeOSMemory()
	}
}

// preferHugeHeap extends huge pages to the Go heap, where sums, messages and decoding buffers live. The runtime has
// no setting for that, but the advice stays with a stretch of heap that was allocated, never touched, and freed.
func (c *Cache) preferHugeHeap() {
	if !c.opts.TuneRuntime || c.opts.Memory < ampleMemory {
		return
	}
	reserved := c.opts.Memory - c.Budget()
	// Make would touch all of the stretch, to zero it, if any part had been used before. A builder zeroes nothing.
	var stretch strings.Builder
	stretch.Grow(int(min(reserved, mostHugeHeap)))
	stretch.WriteByte(0)
	preferHugePages(unsafe.Slice(unsafe.StringData(stretch.String()), stretch.Cap()))
	runtime.GC()
}
