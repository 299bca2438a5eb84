package exec

import (
	"context"
	"reflect"
	"slices"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/store"
)

// table is a pass.Table.
type table struct {
	job     *pass.Job
	store   store.Store
	cache   rows.Cache
	release func()
	threads []*Thread

	shards map[int]*heldShard
	// passes counts the runs over shards.
	passes int

	view  rows.View
	index *nearest.Index
	kept  map[reflect.Type]any
}

type heldShard struct {
	*rows.Shard
	lastPass int
}

func newTable(job *pass.Job, threads int) *table {
	t := &table{job: job, shards: map[int]*heldShard{}, kept: map[reflect.Type]any{}}
	for number := range threads {
		t.threads = append(t.threads, &Thread{Reader: rows.NewReader(job, &t.view), Number: number})
	}
	return t
}

// Run implements pass.Table.
func (t *table) Run(ctx context.Context, request *pass.Request, numbers []int, watch pass.Watcher) (pass.Result, error) {
	if err := request.Validate(t.job); err != nil {
		return nil, err
	}
	operation, threads := request.Operation, len(t.threads)
	if more := operation.Memory(t.job).On(threads) - t.job.Expected[operation.Name()].On(threads); more > 0 && t.cache != nil {
		release, err := t.reserve(more)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	run := &Run{Job: t.job, Dims: t.job.Plan.Dims, Threads: threads, Store: t.store, table: t, request: request, watch: watch}
	run.Exchange = exchange.Exchange{Store: t.store, Folder: t.job.Exchange}
	if t.job.OneProcess {
		run.Exchange.Reserve = t.cache.Reserve
	}
	if divided, ok := operation.(pass.Divided); ok {
		if count := len(divided.Tasks()); slices.ContainsFunc(numbers, func(task int) bool { return task < 0 || task >= count }) {
			return nil, pass.ErrMalformed
		}
		run.tasks = numbers
	} else if err := t.hold(numbers, run); err != nil {
		return nil, err
	}
	t.view.SetSpace(t.job, request.Space)
	return executors[operation.Name()](ctx, run)
}

// reserve sets aside memory that the job did not announce. It drops cached shards if they are in the way.
func (t *table) reserve(bytes int64) (release func(), err error) {
	release, err = t.cache.Reserve(bytes)
	for _, s := range t.shards {
		if err == nil {
			break
		}
		s.Free()
		release, err = t.cache.Reserve(bytes)
	}
	return release, err
}

// hold gives the run its shards, and frees others that this worker seems to have lost. One pass that leaves a shard
// out says little, since it may be for another worker's shards, which this one takes over in the middle of a pass.
func (t *table) hold(numbers []int, run *Run) error {
	const lostAfter = 3
	t.passes++
	for _, number := range numbers {
		s := t.shards[number]
		if number < 0 || number >= len(t.job.Plan.Shards) || s != nil && s.lastPass == t.passes {
			return pass.ErrMalformed
		}
		if s == nil {
			s = &heldShard{Shard: &rows.Shard{Shard: t.job.Plan.Shards[number], Number: number}}
			t.shards[number] = s
		}
		s.lastPass = t.passes
		run.Shards = append(run.Shards, s.Shard)
	}
	for number, s := range t.shards {
		if t.passes-s.lastPass >= lostAfter {
			s.Free()
			delete(t.shards, number)
		}
	}
	return nil
}

// Close implements pass.Table.
func (t *table) Close() {
	for _, s := range t.shards {
		s.Free()
	}
	t.release()
}
