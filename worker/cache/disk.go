package cache

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// hugePage is the most that the kernel maps around one fault.
	hugePage = 2 << 20
	// batchesInBudget sizes the batches in which pages are written back. Two may be dirty at once, which is 5%
	// of the memory budget.
	batchesInBudget = 40
)

var errCacheFull = errors.New("the cache has reached --cache-size")

// disk holds the rows that exceed the memory budget, in mappings of files that have no name.
//
// Unmapping a page that has changed does not free it. It stays charged to the process's cgroup, and cannot be
// reclaimed until it has been written back. So the pages that were used are written back in batches, one in the
// background while the next is gathered, and threads wait when the disk falls further behind than that.
type disk struct {
	folder            string
	limit, batchLimit int64
	used              atomic.Int64

	mu sync.Mutex
	// batch is the part of each region that has been used since its last write-back.
	batch      map[*fileRegion]byteRange
	batchBytes int64
	writeBack  sync.WaitGroup
}

type byteRange struct{ from, to int }

func newDisk(opts Options) *disk {
	return &disk{
		folder: opts.Folder, limit: opts.DiskSize, batchLimit: max(opts.Memory/batchesInBudget, hugePage),
		batch: map[*fileRegion]byteRange{},
	}
}

func (d *disk) take(bytes int) (*fileRegion, error) {
	used := d.used.Add(int64(bytes))
	if d.limit > 0 && used > d.limit {
		d.used.Add(-int64(bytes))
		return nil, errCacheFull
	}
	memory, err := mapNamelessFile(d.folder, bytes)
	if err != nil {
		d.used.Add(-int64(bytes))
		return nil, err
	}
	return &fileRegion{memory: memory, disk: d}, nil
}

// noteUse adds a range to the batch, and starts to write the batch back once it is full.
func (d *disk) noteUse(region *fileRegion, used byteRange) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.batchBytes += int64(used.to - used.from)
	if earlier, ok := d.batch[region]; ok {
		used = byteRange{min(used.from, earlier.from), max(used.to, earlier.to)}
	}
	d.batch[region] = used
	if d.batchBytes < d.batchLimit {
		return
	}
	d.writeBack.Wait()
	full := d.batch
	d.batch, d.batchBytes = map[*fileRegion]byteRange{}, 0
	d.writeBack.Go(func() {
		for region, used := range full {
			_ = unix.Msync(region.memory[used.from/hugePage*hugePage:used.to], unix.MS_SYNC)
		}
	})
}

// fileRegion is a shared mapping of a file.
type fileRegion struct {
	memory []byte
	disk   *disk
}

func (r *fileRegion) Bytes() []byte { return r.memory }

// Release unmaps the part's pages. Their contents stay in the page cache, or on disk.
func (r *fileRegion) Release(part []byte) {
	from := cap(r.memory) - cap(part)
	to := from + len(part)
	// The kernel maps whole runs of pages around a fault, so the runs at both ends go too.
	around := r.memory[max(0, from/hugePage-1)*hugePage : min(len(r.memory), (to/hugePage+2)*hugePage)]
	_ = unix.Madvise(around, unix.MADV_DONTNEED)
	r.disk.noteUse(r, byteRange{from, to})
}

func (r *fileRegion) Free() {
	d := r.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.batch, r)
	d.writeBack.Wait()
	_ = unix.Munmap(r.memory)
	d.used.Add(-int64(len(r.memory)))
}

// mapNamelessFile maps a file that has no name, so that it goes when the process does, however that ends.
func mapNamelessFile(folder string, bytes int) ([]byte, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	file, err := namelessFile(folder, bytes)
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

// leavesRoom keeps the cache from filling a disk on which the result, or anything else, has yet to be written.
func leavesRoom(free uint64, bytes int) bool { return free > uint64(bytes)+1<<30 }
