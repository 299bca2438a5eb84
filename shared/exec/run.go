package exec

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/store"
)

// Run is one worker's part of a pass. An operation's Execute calls one of its Each methods, or Collect.
type Run struct {
	Job           *pass.Job
	Dims, Threads int
	Store         store.Store
	Exchange      exchange.Exchange
	// Shards are those to visit. An operation may first remove the ones that it does not need.
	Shards []*rows.Shard

	table   *table
	request *pass.Request
	watch   pass.Watcher
	tasks   []int
}

// Thread is one of the goroutines of a run, with its working memory. Number is below Run.Threads.
type Thread struct {
	*rows.Reader
	Number int

	clusters          []int32
	nearest, cheapest nearest.Lists
}

// KeepLengths makes the run give rows as they are before the cosine metric scales them to unit length.
func (r *Run) KeepLengths() { r.table.view.KeepLengths = true }

// Kept returns the worker's one T for this job, which is zero at first and then lasts from pass to pass.
func (r *Run) Kept[T any]() *T {
	key := reflect.TypeFor[T]()
	if r.table.kept[key] == nil {
		r.table.kept[key] = new(T)
	}
	return r.table.kept[key].(*T)
}

// Collect visits every block with a result of the thread's own, and merges those.
func (r *Run) Collect[R any](ctx context.Context, op pass.Returning[R], visit func(*Thread, *rows.Block, *R) error) (*R, error) {
	results := make([]R, r.Threads)
	if err := r.EachBlock(ctx, func(t *Thread, b *rows.Block) error { return visit(t, b, &results[t.Number]) }); err != nil {
		return nil, err
	}
	return MergeAll(op, results)
}

// MergeAll merges the results of a run's threads.
func MergeAll[R any](op pass.Returning[R], results []R) (*R, error) {
	total := new(R)
	for i := range results {
		if err := op.Merge(total, &results[i]); err != nil {
			return nil, err
		}
	}
	return total, nil
}

// EachBlock visits every block, in no certain order. Shards that must be decoded come first, as they take longest.
func (r *Run) EachBlock(ctx context.Context, visit func(*Thread, *rows.Block) error) error {
	type cachedBlock struct {
		shard *rows.Shard
		block *rows.Block
	}
	var (
		uncached []*rows.Shard
		cached   []cachedBlock
	)
	for _, s := range r.Shards {
		s.PrepareSample(r.Job, r.table.cache, r.request.Sample)
		if s.Blocks == nil {
			uncached = append(uncached, s)
		}
		for _, b := range s.Blocks {
			cached = append(cached, cachedBlock{s, b})
		}
	}
	return r.parallel(ctx, len(uncached)+len(cached), func(ctx context.Context, t *Thread, i int) error {
		visit := func(b *rows.Block) error { return visit(t, b) }
		if i < len(uncached) {
			return r.VisitShard(ctx, t, uncached[i], visit)
		}
		c := cached[i-len(uncached)]
		return r.visitBlock(ctx, t, c.shard, c.block, visit)
	})
}

// EachShard gives each shard to one thread, for an operation that needs its blocks in order.
func (r *Run) EachShard(ctx context.Context, do func(context.Context, *Thread, *rows.Shard) error) error {
	return r.parallel(ctx, len(r.Shards), func(ctx context.Context, t *Thread, i int) error {
		r.Shards[i].PrepareSample(r.Job, r.table.cache, r.request.Sample)
		return do(ctx, t, r.Shards[i])
	})
}

// EachTask gives each task of a pass.Divided operation to one thread.
func (r *Run) EachTask(ctx context.Context, do func(ctx context.Context, t *Thread, task int) error) error {
	return r.parallel(ctx, len(r.tasks), func(ctx context.Context, t *Thread, i int) error {
		defer r.Progress()
		return do(ctx, t, r.tasks[i])
	})
}

// ThreadsPerTask is the number of threads that each task may use, if there are fewer tasks than threads.
func (r *Run) ThreadsPerTask() int { return max(r.Threads/max(len(r.tasks), 1), 1) }

// Progress tells the coordinator that a long task is still moving.
func (r *Run) Progress() { r.watch.Advanced(0) }

// VisitShard visits a shard's blocks in order, and decodes them if they are not cached.
func (r *Run) VisitShard(ctx context.Context, t *Thread, s *rows.Shard, visit func(*rows.Block) error) error {
	if s.Blocks == nil {
		r.watch.Loading(s.Number)
		defer r.watch.Loaded(s.Number)
		return t.Load(ctx, r.Store, r.table.cache, s, func(b *rows.Block) error { return r.visitBlock(ctx, t, s, b, visit) })
	}
	for _, b := range s.Blocks {
		if err := r.visitBlock(ctx, t, s, b, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) visitBlock(ctx context.Context, t *Thread, s *rows.Shard, b *rows.Block, visit func(*rows.Block) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	defer r.watch.Advanced(int64(b.Rows))
	err := t.Visit(s, b, r.request.Sample, visit)
	if errors.Is(err, exact.ErrTooLarge) {
		return fault.Data.Errorf("%s or soon after: a row is so far from the others that its square overflows", r.Job.Plan.Place(b.First))
	}
	return err
}

// parallel has the threads take the numbers below count in turn, until none is left or one fails.
func (r *Run) parallel(ctx context.Context, count int, do func(context.Context, *Thread, int) error) error {
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, t := range r.table.threads[:min(r.Threads, count)] {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("a pass panicked: %v", cause)
				}
			}()
			for i := int(taken.Add(1)); i <= count && err == nil; i = int(taken.Add(1)) {
				err = do(ctx, t, i-1)
			}
			return err
		})
	}
	return group.Wait()
}
