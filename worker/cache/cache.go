// Package cache finds room for decoded rows: in memory within a budget, and past that in files that are mapped
// into memory only while they are in use. It may import rows and fault.
package cache

import (
	"cmp"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/rows"
)

// baseBytes is set aside for the program itself, its connections and their buffers.
const baseBytes = 64 << 20

// Options are the settings of a Cache.
type Options struct {
	// Memory is the budget, in bytes.
	Memory int64
	// Folder receives the rows that do not fit the budget.
	Folder string
	// DiskSize is the most bytes that Folder may hold. With 0, only the disk's free space limits it.
	DiskSize int64
	// TuneRuntime lets the cache change settings of the whole process: the garbage collector's memory limit and
	// pace, and huge pages for the heap. A command sets it, and a library must not. Without it the budget bounds
	// the memory in use, but not the garbage that waits to be collected.
	TuneRuntime bool
	// Log may be nil.
	Log hclog.Logger
}

// Cache is a memory budget. It is a rows.Cache.
type Cache struct {
	opts Options
	disk *disk

	mu               sync.Mutex
	reserved, cached int64

	logSpill, logNoRoom, adviseHeap sync.Once
}

// New returns an empty cache.
func New(opts Options) *Cache {
	opts.Log = cmp.Or(opts.Log, hclog.NewNullLogger())
	c := &Cache{opts: opts, disk: newDisk(opts), reserved: baseBytes}
	c.limitHeap()
	if opts.TuneRuntime && opts.Memory < ampleMemory {
		paceCollector()
	}
	return c
}

// Budget implements rows.Cache. It leaves out what is reserved, so that a job takes no more threads than fit.
func (c *Cache) Budget() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.opts.Memory - c.reserved
}

// Reserve implements rows.Cache. The size that a refusal names has a margin for its rounding.
func (c *Cache) Reserve(bytes int64) (release func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	need := c.reserved + c.cached + bytes
	if need > c.opts.Memory {
		return nil, fault.Usage.Errorf("these settings need %s of memory, and --memory is %s; raise it, or lower -k",
			humanize.IBytes(uint64(need+need/16)), humanize.IBytes(uint64(c.opts.Memory)))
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
	c.limitHeap()
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reserved -= bytes
	})
}

// charge counts bytes of rows in memory, if they fit. A negative number gives them back.
func (c *Cache) charge(bytes int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if bytes > 0 && c.reserved+c.cached+bytes > c.opts.Memory {
		return false
	}
	c.cached += bytes
	c.limitHeap()
	return true
}

// Take implements rows.Cache.
func (c *Cache) Take(bytes int) rows.Region {
	bytes = max(bytes, 1)
	if c.opts.TuneRuntime { // With ample memory, only a process that caches rows gains from collecting often.
		paceCollector()
	}
	if c.charge(int64(bytes)) {
		memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err == nil {
			preferHugePages(memory)
			c.adviseHeap.Do(c.preferHugeHeap)
			return &memoryRegion{memory: memory, cache: c}
		}
		c.charge(-int64(bytes))
	}
	region, err := c.disk.take(bytes)
	if err != nil {
		c.logNoRoom.Do(func() {
			c.opts.Log.Warn("no room in --memory or --cache-dir, so some rows are read again in every pass", "error", err)
		})
		return nil
	}
	c.logSpill.Do(func() {
		c.opts.Log.Info("the rows exceed --memory, so the rest are cached on disk", "folder", c.opts.Folder)
	})
	return region
}

// memoryRegion is an anonymous mapping, which is charged to the budget.
type memoryRegion struct {
	memory []byte
	cache  *Cache
}

func (r *memoryRegion) Bytes() []byte { return r.memory }

func (r *memoryRegion) Release([]byte) {}

func (r *memoryRegion) Free() {
	_ = unix.Munmap(r.memory)
	r.cache.charge(-int64(len(r.memory)))
}
