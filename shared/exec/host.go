// Package exec runs one operation over a worker's shards, on all threads, and keeps what makes the next pass cheap.
// It knows no particular operation. It may import pass, rows and the packages below those.
package exec

import (
	"context"

	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/store"
)

// Operation is a pass.Operation that can be run.
type Operation[R any] interface {
	pass.Returning[R]
	// Execute computes the result for the shards, or the tasks, of one worker.
	Execute(ctx context.Context, run *Run) (*R, error)
}

var executors = map[string]func(context.Context, *Run) (pass.Result, error){}

// Register makes an operation known to coordinators and workers. It is called while the program starts.
func Register[O, R any, P interface {
	*O
	Operation[R]
}](operation P) {
	pass.Register[O, R](operation)
	executors[operation.Name()] = func(ctx context.Context, run *Run) (pass.Result, error) {
		return run.request.Operation.(P).Execute(ctx, run)
	}
}

// Host opens jobs on the rows of a store. It is a pass.Host.
type Host struct {
	Store   store.Store
	Cache   rows.Cache
	Threads int
}

// Open reserves a job's working memory. It uses fewer threads if they would take more than half of the budget.
// The readers of the input may have half of what is then left, and the rest is for the rows.
func (h Host) Open(job *pass.Job) (pass.Table, error) {
	if err := job.Validate(); err != nil {
		return nil, err
	}
	need := pass.Memory{Shared: centroidsBytes(job) + job.Plan.Bytes(), PerThread: rows.ReaderBytes(job)}
	for _, memory := range job.Expected {
		need.Shared += memory.Shared
		need.PerThread += memory.PerThread
	}
	budget, leastRead := h.Cache.Budget(), job.Plan.WithReadLimit(0).ReadBytes()
	threads := int(max(1, min(int64(h.Threads), (budget/2-need.Shared)/(need.PerThread+leastRead))))
	readers := int64(max(min(threads, len(job.Plan.Shards)), 1))
	spare := budget - need.On(threads) - readers*leastRead

	limited := *job
	limited.Plan = job.Plan.WithReadLimit(leastRead + spare/2/readers)
	release, err := h.Cache.Reserve(need.On(threads) + readers*limited.Plan.ReadBytes())
	if err != nil {
		return nil, err
	}
	t := newTable(&limited, threads)
	t.store, t.cache, t.release = h.Store, h.Cache, release
	return t, nil
}
