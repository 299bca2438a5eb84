package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/wire"
)

const (
	// resultBudget bounds the encoded results that are being pulled or merged. A larger one goes alone.
	resultBudget = 32 << 20
	// A worker that shows no progress for Patience loses its shards to an idle one.
	// With none to take over, it is given this many times as long.
	lastResortPatience = 3
	// leastProgress stands in for no progress at all, so that every order has a finite pace.
	leastProgress = 0.01
)

// cacheState says whether a worker has finished the shards of an order before. Only like orders are compared.
type cacheState int

const (
	uncached cacheState = iota
	partlyCached
	cached
)

// order asks one member to run the current pass on some shards.
type order struct {
	member  *member
	message wire.Order
	shards  []int

	cache           cacheState
	rows            int64 // in its shards; 0 for tasks
	weightPerThread float64
	began           time.Time
	took            time.Duration // 0 until its result is accepted

	sinceSent  time.Duration
	stalledFor time.Duration
	// What the worker last reported:
	steps                 uint64
	rowsDone, rowsLoading int64
	loading               []int

	stopFetching context.CancelFunc // It is set while the result is being fetched.
}

// stands reports whether the order's result is still awaited.
func (o *order) stands() bool { return o.member.order == o }

// pace returns the seconds that a thread took for a unit of weight or, until the order is finished, looks set to take.
// Where progress is not known, as for a task or for a shard that is being loaded, the work is taken to be half done.
func (o *order) pace() float64 {
	if o.took > 0 {
		return o.took.Seconds() / o.weightPerThread
	}
	progress := 0.5
	if o.rows > 0 {
		progress = min(max(float64(o.rowsDone+o.rowsLoading/2)/float64(o.rows), leastProgress), 1)
	}
	return time.Since(o.began).Seconds() / progress / o.weightPerThread
}

func (f *Fleet) giveOrder(m *member, shards []int) {
	f.serial++
	p := f.current
	o := &order{member: m, shards: shards, began: time.Now(), message: wire.Order{
		Serial: f.serial, Pass: p.number, Operation: p.operation.Name(), Shards: wire.NewSpans(shards), Request: p.request,
	}}
	var work workload
	held := 0
	for _, index := range shards {
		s := &f.table.shards[index]
		s.ordered, work = true, work.with(s)
		if s.holder == m {
			held++
		}
		if !f.table.ofTasks {
			o.rows += s.cost
		}
	}
	if held == len(shards) {
		o.cache = cached
	} else if held > 0 {
		o.cache = partlyCached
	}
	o.weightPerThread = work.perThread(m, o.cache == cached && !f.table.ofTasks)
	m.order = o
	f.send(o)
}

func (f *Fleet) send(o *order) {
	o.sinceSent = 0
	f.endpoint.Send(o.member.id, wire.Message{Order: &o.message})
}

// revokeOrder takes back m's order, if it has one. Whatever m answers to it is dropped. The worker is not told, so
// one that was only out of reach can be given the same order again, and carries on where it was.
func (f *Fleet) revokeOrder(m *member) {
	if m.order == nil {
		return
	}
	if m.order.stopFetching != nil {
		m.order.stopFetching()
	}
	for _, index := range m.order.shards {
		f.table.shards[index].ordered = false
	}
	m.order = nil
}

// cancelOrder is revokeOrder that also tells the worker to stop.
func (f *Fleet) cancelOrder(m *member) {
	if m.order == nil {
		return
	}
	f.revokeOrder(m)
	f.serial++
	f.endpoint.Send(m.id, wire.Message{Order: &wire.Order{Serial: f.serial, Pass: f.current.number}})
}

// handleProgress acts on what a member says of its order.
func (f *Fleet) handleProgress(m *member, status *wire.Status) {
	o, p := m.order, f.current
	isCurrent := status.Serial == o.message.Serial
	switch {
	case !f.active() || o.stopFetching != nil:
	case isCurrent && status.Failure != nil:
		f.fail(m, status.Failure.Err(), status.Failure.MayBeLocal)
	case isCurrent && status.Result != nil:
		ctx, cancel := context.WithCancel(p.ctx)
		o.rowsDone, o.loading, o.stopFetching = status.Rows, nil, cancel
		p.fetchers.Go(func() {
			defer cancel()
			f.fetchResult(ctx, p, o, *status.Result)
		})
	case isCurrent && !status.Done:
		f.noteProgress(o, status)
	case o.sinceSent > 0: // The order or its outcome was lost. A status of the same heartbeat may just have crossed it.
		f.send(o)
	}
}

func (f *Fleet) noteProgress(o *order, status *wire.Status) {
	if status.Steps != o.steps {
		o.stalledFor = 0
	}
	o.steps, o.rowsDone, o.rowsLoading, o.loading = status.Steps, status.Rows, 0, nil
	for _, index := range status.Loading {
		_, isOrdered := slices.BinarySearch(o.shards, index)
		if isOrdered {
			o.loading = append(o.loading, index)
			o.rowsLoading += f.table.shards[index].cost
		}
	}
	f.reportProgress()
}

// ageOrder lets one heartbeat pass for m's order.
func (f *Fleet) ageOrder(m *member) {
	o := m.order
	if o.stopFetching != nil { // Fetching has a time limit of its own.
		return
	}
	o.sinceSent += f.timing.Heartbeat
	o.stalledFor += f.timing.Heartbeat
	if o.stalledFor < f.timing.Patience {
		return
	}
	anotherIsIdle := slices.ContainsFunc(f.eligibleWorkers(), func(other *member) bool { return other.order == nil })
	if anotherIsIdle || o.stalledFor >= lastResortPatience*f.timing.Patience {
		f.fail(m, fault.Unavailable.Errorf("the %s pass made no progress for %s", o.message.Operation, o.stalledFor), true)
	}
}

// fetchResult fetches the result of o, and merges it if o still stands by then.
func (f *Fleet) fetchResult(ctx context.Context, p *activePass, o *order, payload wire.Payload) {
	size := min(max(payload.Size, 0), resultBudget)
	if p.budget.Acquire(ctx, size) != nil {
		return // The order was revoked.
	}
	defer p.budget.Release(size)
	result := pass.NewResult(p.operation)
	if !f.accept(o, f.conn.Fetch(ctx, payload, result)) {
		return
	}
	p.merging.Lock()
	defer p.merging.Unlock()
	if p.mergeErr == nil {
		p.mergeErr = pass.Merge(p.operation, p.total, result)
	}
}

// accept is the one place where shards are counted as done. It reports whether o's result must be merged.
func (f *Fleet) accept(o *order, fetchErr error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	m, p := o.member, f.current
	switch {
	case !o.stands() || !f.active():
		return false
	case errors.Is(fetchErr, wire.ErrWithdrawn): // The worker dropped the job meanwhile, and will be asked again.
		o.stopFetching = nil
		return false
	case fetchErr != nil:
		f.fail(m, fmt.Errorf("cannot fetch the result: %w", fetchErr), true)
		return false
	}
	m.order, m.hasServed, m.timesSetAside, m.retryIn = nil, true, 0, 0
	o.took = max(time.Since(o.began), time.Nanosecond)
	for _, index := range o.shards {
		s := &f.table.shards[index]
		s.deaths = 0
		if o.rowsDone >= o.rows { // Some operations pass over shards, and so do not load them.
			s.holder = m
		}
	}
	p.rowsDone += o.rows
	p.unfinished -= len(o.shards)
	f.reportProgress()
	if p.unfinished == 0 {
		p.finish(nil)
		return true
	}
	if p.unfinished > f.shardsInOrders() {
		f.dispatch()
	}
	if p.review == nil {
		f.scheduleReview(p)
	}
	return true
}

func (f *Fleet) shardsInOrders() (count int) {
	for _, m := range f.members {
		if m.order != nil {
			count += len(m.order.shards)
		}
	}
	return count
}
