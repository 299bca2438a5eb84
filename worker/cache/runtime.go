package cache

import (
	"runtime"
	"runtime/debug"
)

// This file holds all that the package changes in the process as a whole. None of it happens without TuneRuntime.

const (
	// programBytes is the part of baseBytes that the runtime does not count: the pages of the executable.
	programBytes = 40 << 20
	// doublesUpTo is the working memory up to which the heap may double between collections.
	doublesUpTo = 1 << 30
	// mostHugeHeap bounds the part of the heap that is given huge pages.
	mostHugeHeap = 512 << 20
)

// tuneCollector tells the garbage collector what the cached rows leave for the heap. The caller holds c.mu.
func (c *Cache) tuneCollector() {
	if !c.opts.TuneRuntime {
		return
	}
	debug.SetMemoryLimit(max(c.opts.Memory-c.cached, c.reserved) - programBytes)
	// A large heap is a few long slices, which cost nothing to collect. Letting it double costs the page faults.
	debug.SetGCPercent(int(min(max(100*doublesUpTo/c.reserved, 20), 100)))
}

// preferHugeHeap extends huge pages to the Go heap, where sums, messages and decoding buffers live. The runtime has
// no setting for that, but the advice stays with a stretch of heap that was allocated, never touched, and freed.
func (c *Cache) preferHugeHeap() {
	if !c.opts.TuneRuntime {
		return
	}
	reserved := c.opts.Memory - c.Budget()
	preferHugePages(make([]byte, min(reserved, mostHugeHeap)))
	runtime.GC()
}
