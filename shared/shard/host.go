// Package shard does to rows what each pass asks, on all threads, and keeps what makes the next pass cheap.
// It may import any package of shared but wire.
package shard

import (
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/store"
)

// Cache supplies the memory in which decoded rows stay between passes.
type Cache interface {
	// Budget is the memory that the process may use and has not reserved.
	Budget() int64
	// Reserve sets working memory aside from the budget, until release is called.
	Reserve(bytes int64) (release func(), err error)
	// Take returns a region of the given size, or nil if there is no room.
	Take(bytes int) Region
}

// Region is memory from a Cache.
type Region interface {
	Bytes() []byte
	// Rest says that a part of Bytes will not be needed for a while.
	Rest(part []byte)
	Free()
}

// Host opens jobs on the rows of a store. It is a pass.Host.
type Host struct {
	Store   store.Store
	Cache   Cache
	Threads int
}

// Open reserves a job's working memory. It uses fewer threads if they would take more than half of the budget.
func (h Host) Open(job *pass.Job) (pass.Table, error) {
	if err := job.Validate(); err != nil {
		return nil, err
	}
	t := newTable(job, h.Store, h.Cache)
	perThread := job.Plan.ReadBytes() + t.handBytes()
	threads := int(max(1, min(int64(h.Threads), (h.Cache.Budget()/2-t.modelBytes())/perThread)))
	t.hire(threads)
	var err error
	if t.release, err = h.Cache.Reserve(t.modelBytes() + int64(threads)*perThread); err != nil {
		return nil, err
	}
	return t, nil
}

const (
	// sumBytes is the usual size of an exact sum: three limbs.
	sumBytes = 24
	// addersBytes is the memory beyond which threads share their adders. Adding takes so much less time than
	// searching among that many centroids that they seldom wait.
	addersBytes = 64 << 20
	// writerBytes is about what writing and storing one part holds.
	writerBytes = store.PutBytes + 8<<20
)

func (t *table) adderBytes() int64 { return int64(t.job.K) * int64(kernel.Stride(t.dims)) * sumBytes }

// modelBytes is the memory that grows with the centroids: the request and its encoding, two indexes with both
// forms of their tiles, the adders, and the summary and its encoding.
func (t *table) modelBytes() int64 {
	values := int64(t.job.K) * int64(kernel.Stride(t.dims))
	return values*(8+2*(8+4+1)+2*sumBytes) + max(t.adderBytes(), min(addersBytes, 16*t.adderBytes()))
}

// handBytes is what one thread holds beside its reader: a block that is not cached, its sample, a part's writer
// and the searcher's panels.
func (t *table) handBytes() int64 {
	rows := t.blockRows(true)
	return int64(2*t.layout(rows, true, true).bytes+3*kernel.ScannerBytes(t.dims, t.job.K/8)) + writerBytes
}
