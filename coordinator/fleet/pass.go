package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/wire"
)

var errClosed = errors.New("the fleet is closed")

// activePass is one pass under way. The Fleet's lock guards all but total, which has its own.
type activePass struct {
	number    uint64
	operation pass.Operation
	request   wire.Payload
	ctx       context.Context // ends with the pass
	cancel    context.CancelFunc
	err       error

	waiting     int           // shards with no accepted result
	rows        int64         // in the other shards
	unservedFor time.Duration // for how long no worker has been in reach
	lastFailure error         // the last reason that a worker was set aside

	collectors sync.WaitGroup
	budget     *semaphore.Weighted
	merging    sync.Mutex
	total      pass.Result
	mergeErr   error
}

// finish ends the pass, unless it has ended already.
func (r *activePass) finish(err error) {
	if r.ctx.Err() == nil {
		r.err = err
		r.cancel()
	}
}

// active reports whether a pass is waiting for results.
func (f *Fleet) active() bool { return f.current != nil && f.current.ctx.Err() == nil }

// Run sends request to every shard and returns the merged result, in which each shard counts exactly once.
func (f *Fleet) Run(ctx context.Context, request *pass.Request) (pass.Result, error) {
	f.running.Lock()
	defer f.running.Unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	payload, err := f.conn.Offer(request)
	if err != nil {
		return nil, err
	}
	defer f.conn.Withdraw(payload)

	r := &activePass{operation: request.Operation, request: payload, total: pass.NewResult(request.Operation), budget: semaphore.NewWeighted(resultBudget)}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	f.begin(r)
	select {
	case <-r.ctx.Done():
	case <-ctx.Done():
	}
	f.settle(r, context.Cause(ctx))
	r.collectors.Wait()
	if err := errors.Join(r.err, r.mergeErr); err != nil {
		return nil, err
	}
	// Members may point at the pass for a long time, and must not keep its result alive.
	total := r.total
	r.total, r.operation = nil, nil
	return total, nil
}

func (f *Fleet) begin(r *activePass) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r.number = f.notice.Settled + 1
	f.current, f.shardTable = r, f.tableFor(r.operation)
	r.waiting = len(f.shards)
	if f.notice.Stage != wire.Open {
		r.finish(errClosed)
	}
	if r.waiting == 0 {
		r.finish(nil)
	}
	for i := range f.shards {
		f.shards[i].ordered, f.shards[i].failures = false, 0
	}
	// Dealing again to the same workers could only move shards for nothing.
	if workers := f.eligibleWorkers(); len(workers) > 0 && !slices.Equal(workers, f.balancedFor) {
		assignShards(f.shards, workers, true)
		f.balancedFor = workers
	}
	f.dispatch()
}

// settle ends r, with err if it is still under way.
func (f *Fleet) settle(r *activePass, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r.finish(err)
	for _, m := range f.members {
		f.revoke(m)
	}
	f.current, f.notice.Settled = nil, r.number
	if r.err != nil && f.notice.Stage == wire.Open {
		f.announce() // stops the work now, and not at the next heartbeat
	}
}

// dispatch finds a worker for each shard that is not in an order, and gives idle workers their orders.
func (f *Fleet) dispatch() {
	if !f.active() {
		return
	}
	workers := f.eligibleWorkers()
	if len(workers) == 0 {
		if f.alive > 0 { // every worker has tried and failed
			f.current.finish(f.current.lastFailure)
		}
		return
	}
	if !slices.Equal(workers, f.balancedFor) {
		assignShards(f.shards, workers, false)
		f.balancedFor = nil
	}
	due := map[*member][]int{}
	for i := range f.shards {
		if s := &f.shards[i]; !s.ordered && s.owner.task == nil {
			due[s.owner] = append(due[s.owner], i)
		}
	}
	for m, shards := range due {
		if at := slices.IndexFunc(shards, func(i int) bool { return f.shards[i].deaths > 0 }); at >= 0 {
			shards = shards[at : at+1] // a suspect goes alone
		}
		f.order(m, shards)
	}
}

// watchPass lets one heartbeat pass for the pass and its orders.
func (f *Fleet) watchPass(connected bool) {
	r := f.current
	if connected && f.alive > 0 {
		r.unservedFor = 0
		for _, m := range f.members {
			if m.task != nil && f.active() {
				f.watchTask(m)
			}
		}
		return
	}
	if r.unservedFor += f.timing.Heartbeat; r.unservedFor < f.timing.Patience {
		return
	}
	reasons := f.reasonsForAbsence()
	if index := slices.IndexFunc(f.shards, func(s shard) bool { return s.deaths > 1 }); index >= 0 {
		reasons += fmt.Sprintf("; %d died while reading %s", f.shards[index].deaths, f.describe(index))
	}
	r.finish(fault.Unavailable.Errorf("no worker was in reach for %s%s", f.timing.Patience, reasons))
}

func (f *Fleet) reportProgress() {
	if f.opts.Progress == nil || f.shardTable != f.input {
		return
	}
	done := f.current.rows
	for _, m := range f.members {
		if m.task != nil {
			done += m.task.rows
		}
	}
	f.opts.Progress(min(max(done, 0), f.job.Plan.Rows), f.job.Plan.Rows)
}

// describe names a shard in the user's terms.
func (f *Fleet) describe(index int) string {
	s := f.job.Plan.Shards[index]
	return fmt.Sprintf("the %d rows that start at %s", s.Rows, f.job.Plan.Place(s.First))
}
