package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/wire"
)

var errClosed = errors.New("the fleet is closed")

// activePass is one pass under way. The Fleet's lock guards all but total, which has its own.
type activePass struct {
	number    uint64
	operation pass.Operation
	request   wire.Payload
	ctx       context.Context // It ends with the pass.
	cancel    context.CancelFunc
	err       error

	unfinished  int           // the shards that have no accepted result
	rowsDone    int64         // in the other shards
	unservedFor time.Duration // for how long there has been no eligible worker
	failures    []error       // of the workers that were set aside

	began  time.Time
	timed  []*order // the orders that began together, whose times can therefore be compared
	review *time.Timer

	fetchers sync.WaitGroup
	budget   *semaphore.Weighted
	merging  sync.Mutex
	total    pass.Result
	mergeErr error
}

// finish ends the pass, unless it has ended already.
func (p *activePass) finish(err error) {
	if p.ctx.Err() == nil {
		p.err = err
		p.cancel()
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

	p := &activePass{
		operation: request.Operation, request: payload,
		total: pass.NewResult(request.Operation), budget: semaphore.NewWeighted(resultBudget),
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	f.beginPass(p)
	select {
	case <-p.ctx.Done():
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-f.conn.Permitted().Done():
		err = context.Cause(f.conn.Permitted())
	}
	f.endPass(p, err)
	p.fetchers.Wait()
	if err := errors.Join(p.err, p.mergeErr); err != nil {
		return nil, err
	}
	return p.total, nil
}

func (f *Fleet) beginPass(p *activePass) {
	f.mu.Lock()
	defer f.mu.Unlock()
	p.number = f.notice.Settled + 1
	f.current, f.table = p, f.tableFor(p.operation)
	p.unfinished = len(f.table.shards)
	if f.notice.Stage != wire.Open {
		p.finish(errClosed)
	}
	if p.unfinished == 0 {
		p.finish(nil)
	}
	for i := range f.table.shards {
		f.table.shards[i].ordered, f.table.shards[i].failures = false, 0
	}
	f.retrySlowWorkers()
	f.startOrders()
}

// startOrders gives out all the shards of the current pass. First it balances the table, if that is due or a worker
// has arrived since the last time.
func (f *Fleet) startOrders() {
	p, table, workers := f.current, f.table, f.eligibleWorkers()
	if slices.ContainsFunc(workers, func(m *member) bool { return m.arrival > table.balancedAt }) {
		table.assignShards(workers, true)
		table.balancedAt, table.missedSavings = f.arrivals, 0
	}
	p.began, p.timed = time.Now(), nil
	f.dispatch()
	for _, m := range workers {
		if m.order != nil {
			p.timed = append(p.timed, m.order)
		}
	}
}

// endPass ends p, with err if it is still under way.
func (f *Fleet) endPass(p *activePass, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	p.finish(err)
	if p.review != nil {
		p.review.Stop()
	}
	for _, m := range f.members {
		f.revokeOrder(m)
	}
	if p.err == nil {
		f.learnFrom(p)
	}
	f.current, f.notice.Settled = nil, p.number
	if p.err != nil && f.notice.Stage == wire.Open {
		f.announce() // This stops the work now, and not at the next heartbeat.
	}
}

// dispatch finds an owner for each shard that is not in an order, and gives the idle owners their orders.
func (f *Fleet) dispatch() {
	if !f.active() {
		return
	}
	table, workers := f.table, f.eligibleWorkers()
	if len(workers) == 0 {
		return
	}
	if !slices.Equal(workers, table.workers) {
		table.assignShards(workers, false)
	}
	due := map[*member][]int{}
	for i := range table.shards {
		s := &table.shards[i]
		if !s.ordered && s.owner.order == nil {
			due[s.owner] = append(due[s.owner], i)
		}
	}
	for m, shards := range due {
		suspect := slices.IndexFunc(shards, func(i int) bool { return table.shards[i].deaths > 0 })
		if suspect >= 0 { // A shard that may have killed a worker is loaded alone.
			shards = shards[suspect : suspect+1]
		}
		f.giveOrder(m, shards)
	}
}

// agePass lets one heartbeat pass for the current pass and its orders.
func (f *Fleet) agePass(connected bool) {
	if !connected || len(f.eligibleWorkers()) == 0 {
		f.awaitWorkers(connected)
		return
	}
	f.current.unservedFor = 0
	for _, m := range f.members {
		if m.order != nil && f.active() {
			f.ageOrder(m)
		}
	}
}

func (f *Fleet) rowsDone() int64 {
	done := f.current.rowsDone
	for _, m := range f.members {
		if m.order != nil {
			done += m.order.rowsDone
		}
	}
	return min(max(done, 0), f.job.Plan.Rows)
}

func (f *Fleet) reportProgress() {
	if f.opts.Progress != nil && !f.table.ofTasks {
		f.opts.Progress(f.rowsDone(), f.job.Plan.Rows)
	}
}

// describe names a shard of the input in the user's terms.
func (f *Fleet) describe(index int) string {
	s := f.job.Plan.Shards[index]
	return fmt.Sprintf("the %d rows that start at %s", s.Rows, f.job.Plan.Place(s.First))
}
