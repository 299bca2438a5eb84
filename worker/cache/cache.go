// Package cache finds room for decoded rows: in memory within a budget, and past that in files that are mapped
// into memory only while they are in use. It may import shard and fault.
package cache

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/shard"
)

// baseBytes is set aside for the program itself, its connections and their buffers.
const baseBytes = 64 << 20

// doublesUpTo is the working memory up to which the heap may double between collections.
const doublesUpTo = 1 << 30

// Cache is one process's memory budget. It is a shard.Cache.
type Cache struct {
	budget int64
	folder string
	log    hclog.Logger

	mu               sync.Mutex
	reserved, cached int64
	spills           sync.Once
	fails            sync.Once
	hugeHeap         sync.Once
}

// New returns a cache that spills into folder.
func New(budget int64, folder string, log hclog.Logger) *Cache {
	c := &Cache{budget: budget, folder: folder, log: log, reserved: baseBytes}
	c.charge(0)
	return c
}

// Budget implements shard.Cache. It leaves out what is reserved, so that a job takes no more threads than fit.
func (c *Cache) Budget() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.budget - c.reserved
}

// Reserve implements shard.Cache. The size that a refusal names has a margin for its rounding.
func (c *Cache) Reserve(bytes int64) (release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if need := c.reserved + c.cached + bytes; need > c.budget {
		return nil, fault.Usage.Errorf("these settings need %s of memory, and --memory is %s; raise it, or lower -k",
			humanize.IBytes(uint64(need+need/16)), humanize.IBytes(uint64(c.budget)))
	}
	return c.setAside(bytes), nil
}

// SetAside is Reserve for the coordinator of an embedded worker. It leaves the refusal to that worker,
// whose message then names what both need.
func (c *Cache) SetAside(bytes int64) (release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.setAside(bytes), nil
}

func (c *Cache) setAside(bytes int64) (release func()) {
	c.reserved += bytes
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reserved -= bytes
	})
}

// charge counts bytes of rows in memory if they fit, and tells the garbage collector what is left for the heap.
func (c *Cache) charge(bytes int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if bytes > 0 && c.reserved+c.cached+bytes > c.budget {
		return false
	}
	c.cached += bytes
	debug.SetMemoryLimit(max(c.budget-c.cached, c.reserved) - baseBytes/2)
	// A large heap is a few long slices, which cost nothing to collect. Letting it double costs the page faults.
	debug.SetGCPercent(int(min(max(100*doublesUpTo/c.reserved, 20), 100)))
	return true
}

// Take implements shard.Cache.
func (c *Cache) Take(bytes int) shard.Region {
	bytes = max(bytes, 1)
	if c.charge(int64(bytes)) {
		if memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE); err == nil {
			preferHugePages(memory)
			c.hugeHeap.Do(func() { preferHugeHeap(int(min(c.budget-c.Budget(), mostHugeHeap))) })
			return &region{memory: memory, cache: c}
		}
		c.charge(-int64(bytes))
	}
	memory, err := c.spill(bytes)
	if err != nil {
		c.fails.Do(func() {
			c.log.Warn("no room in --memory or --cache-dir, so some rows are read again in every pass", "error", err)
		})
		return nil
	}
	c.spills.Do(func() { c.log.Info("the rows exceed --memory, so the rest are cached on disk", "folder", c.folder) })
	return &region{memory: memory}
}

const mostHugeHeap = 512 << 20

// preferHugeHeap extends huge pages to the Go heap, where sums, messages and decoding buffers live. The runtime has
// no setting for that, but the advice stays with a stretch of heap that was allocated, never touched, and freed.
func preferHugeHeap(bytes int) {
	preferHugePages(make([]byte, bytes))
	runtime.GC()
}

// spill maps a file that has no name, so that it goes when the process does, however that ends.
func (c *Cache) spill(bytes int) ([]byte, error) {
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		return nil, err
	}
	file, err := namelessFile(c.folder, bytes)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	memory, err := unix.Mmap(int(file.Fd()), 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		preferHugePages(memory)
	}
	return memory, err
}

// createAndUnlink makes a file that only its descriptor keeps.
func createAndUnlink(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, "kmeans-cache-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// region is a mapping: of memory that is charged to cache, or without one of a file.
type region struct {
	memory []byte
	cache  *Cache
}

func (r *region) Bytes() []byte { return r.memory }

// Rest unmaps a file's pages. Their contents stay in the page cache, or on disk.
func (r *region) Rest(part []byte) {
	if r.cache != nil {
		return
	}
	// The kernel maps whole runs of pages around a fault, so the runs at both ends go too.
	const run = 2 << 20
	start := cap(r.memory) - cap(part)
	_ = unix.Madvise(r.memory[max(0, start/run-1)*run:min(len(r.memory), (start+len(part))/run*run+2*run)], unix.MADV_DONTNEED)
}

func (r *region) Free() {
	if r.cache != nil {
		r.cache.charge(-int64(len(r.memory)))
	}
	_ = unix.Munmap(r.memory)
}

// leavesRoom keeps the cache from filling a disk on which the result, or anything else, has yet to be written.
func leavesRoom(free uint64, bytes int) bool { return free > uint64(bytes)+1<<30 }
