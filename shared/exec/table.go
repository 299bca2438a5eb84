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
	operation := request.Operation
	threads, release, err := t.reserveFor(operation)
	if err != nil {
		return nil, err
	}
	defer release()
	run := &Run{Job: t.job, Dims: t.job.Plan.Dims, Threads: threads, Store: t.store, table: t, request: request, watch: watch}
	run.Exchange = exchange.Exchange{Store: t.store, Folder: t.job.Exchange}
	switch {
	case t.cache == nil: // the rows are in memory, and there is no store
		run.Exchange.Reserve = func(int64) (func(), error) { return func() {}, nil }
	case t.job.OneProcess:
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
	isUncached := func(s *rows.Shard) bool { return s.Blocks == nil }
	loads := slices.ContainsFunc(run.Shards, isUncached)
	result, err := executors[operation.Name()](ctx, run)
	if loads && !slices.ContainsFunc(run.Shards, isUncached) {
		t.cache.Loaded()
	}
	return result, err
}

// reserveFor sets aside the memory that an operation needs beyond what the job announced for it and what it can
// borrow. If there is too little, it returns fewer threads than the table has.
func (t *table) reserveFor(operation pass.Operation) (threads int, release func(), err error) {
	need, announced := operation.Memory(t.job), t.job.Expected[operation.Name()].On(len(t.threads))
	for name, memory := range t.job.Expected {
		if memory.Lent && name != operation.Name() {
			announced += memory.On(len(t.threads))
		}
	}
	for threads = len(t.threads); threads > 0; threads /= 2 {
		if need.On(threads) <= announced || t.cache == nil {
			return threads, func() {}, nil
		}
		release, err = t.reserve(need.On(threads) - announced)
		if err == nil {
			break
		}
	}
	return threads, release, err
}

// reserve sets memory aside, and drops cached shards if they are in the way.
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
