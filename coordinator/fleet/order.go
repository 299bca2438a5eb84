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
	// maxFailures is how many workers may find one shard unavailable before the pass does.
	maxFailures = 3
	// A worker that shows no progress for Patience loses its shards to an idle one.
	// With none to take over, it is given this many times as long.
	lastResortPatience = 3
)

// task is an order that a member has not yet answered with an accepted result.
type task struct {
	order  wire.Order
	shards []int

	age     time.Duration // since the order was last sent
	stalled time.Duration // since steps last changed
	steps   uint64
	rows    int64
	loading []int

	stopCollecting context.CancelFunc // set while its result is being fetched
}

func (f *Fleet) order(m *member, shards []int) {
	for _, index := range shards {
		f.shards[index].ordered = true
	}
	f.serial++
	m.task = &task{
		order: wire.Order{
			Serial: f.serial, Pass: f.current.number, Operation: f.current.operation.Name(), Shards: wire.NewSpans(shards), Request: f.current.request,
		},
		shards: shards,
	}
	f.send(m)
}

func (f *Fleet) send(m *member) {
	m.task.age = 0
	f.endpoint.Send(m.id, wire.Message{Order: &m.task.order})
}

// revoke takes back m's order, if it has one. Whatever m answers to it is dropped.
func (f *Fleet) revoke(m *member) {
	if m.task == nil {
		return
	}
	if m.task.stopCollecting != nil {
		m.task.stopCollecting()
	}
	for _, index := range m.task.shards {
		f.shards[index].ordered = false
	}
	m.task = nil
}

// handleProgress acts on what a member with an order says of it.
func (f *Fleet) handleProgress(m *member, status *wire.Status) {
	t, r := m.task, f.current
	current := status.Serial == t.order.Serial
	switch {
	case !f.active() || t.stopCollecting != nil:
	case current && status.Failure != nil:
		f.fail(m, f.attribute(m, status.Failure.Err()))
	case current && status.Result != nil:
		ctx, cancel := context.WithCancel(r.ctx)
		t.loading, t.stopCollecting = nil, cancel
		r.collectors.Go(func() {
			defer cancel()
			f.collect(ctx, r, m, t, *status.Result)
		})
	case current && !status.Done:
		if status.Steps != t.steps {
			t.stalled = 0
		}
		t.steps, t.rows, t.loading = status.Steps, status.Rows, status.Loading
		f.reportProgress()
	case t.age > 0: // the order or its outcome was lost; a status of the same heartbeat may just have crossed it
		f.send(m)
	}
}

func (f *Fleet) watchTask(m *member) {
	t := m.task
	if t.stopCollecting != nil { // pulling has a limit of its own
		return
	}
	t.age += f.timing.Heartbeat
	if t.stalled += f.timing.Heartbeat; t.stalled < f.timing.Patience {
		return
	}
	anotherIsIdle := slices.ContainsFunc(f.eligibleWorkers(), func(other *member) bool { return other.task == nil })
	if anotherIsIdle || t.stalled >= lastResortPatience*f.timing.Patience {
		f.fail(m, fault.Unavailable.Errorf("worker %s made no progress for %s", m.name, t.stalled))
	}
}

// attribute names the worker in an error that may be due to its own credentials, flags or disk.
func (f *Fleet) attribute(m *member, err error) error {
	if f.conn.Embedded() || fault.KindOf(err) == fault.Data {
		return err
	}
	return fmt.Errorf("worker %s: %w", m.name, err)
}

// fail ends the pass with the error of m's order, unless another worker might do better.
func (f *Fleet) fail(m *member, err error) {
	hopeless := fault.KindOf(err) != fault.Unavailable
	for _, index := range m.task.shards {
		f.shards[index].failures++
		hopeless = hopeless || f.shards[index].failures >= maxFailures
	}
	if hopeless {
		f.log.Debug("a worker failed the pass", "worker", m.name, "error", err)
		f.current.finish(err)
		return
	}
	f.setAside(m, err)
}

// collect fetches the result of t, and merges it if t still stands by then.
func (f *Fleet) collect(ctx context.Context, r *activePass, m *member, t *task, payload wire.Payload) {
	size := min(max(payload.Size, 0), resultBudget)
	if r.budget.Acquire(ctx, size) != nil {
		return // revoked
	}
	defer r.budget.Release(size)
	result := pass.NewResult(r.operation)
	if !f.accept(m, t, f.conn.Fetch(ctx, payload, result)) {
		return
	}
	r.merging.Lock()
	defer r.merging.Unlock()
	if r.mergeErr == nil {
		r.mergeErr = pass.Merge(r.operation, r.total, result)
	}
}

// accept is the one place where shards are counted as done. It reports whether t's result must be merged.
func (f *Fleet) accept(m *member, t *task, fetchErr error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case m.task != t || !f.active():
		return false
	case errors.Is(fetchErr, wire.ErrWithdrawn): // the worker dropped the job meanwhile, and will be asked again
		t.stopCollecting = nil
		return false
	case fetchErr != nil:
		f.fail(m, fmt.Errorf("the result of worker %s: %w", m.name, fetchErr))
		return false
	}
	r := f.current
	m.task = nil
	for _, index := range t.shards {
		f.shards[index].deaths = 0
		r.rows += f.shards[index].rows
	}
	f.reportProgress()
	if r.waiting -= len(t.shards); r.waiting == 0 {
		r.finish(nil)
	} else if r.waiting > f.inOrders() {
		f.dispatch()
	}
	return true
}

// inOrders counts the shards that members are working on.
func (f *Fleet) inOrders() (shards int) {
	for _, m := range f.members {
		if m.task != nil {
			shards += len(m.task.shards)
		}
	}
	return shards
}
