package worker

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/kmeans/kmeans/shared/wire"
)

// task is one order, from its arrival until its pass is settled. It is the pass.Watcher of its run.
type task struct {
	session *session
	order   *wire.Order
	ctx     context.Context
	cancel  context.CancelFunc

	steps    atomic.Uint64
	rows     atomic.Int64
	fetching atomic.Bool

	// Guarded by the session's lock:
	serial  uint64 // of the latest order for this work
	loading []int
	summary *wire.Parcel
	failure *wire.Failure
}

func newTask(s *session, order *wire.Order) *task {
	ctx, cancel := context.WithCancel(context.Background())
	return &task{session: s, order: order, ctx: ctx, cancel: cancel, serial: order.Serial}
}

func (t *task) fetch(parcel wire.Parcel, value any) error {
	t.fetching.Store(true)
	defer t.fetching.Store(false)
	return t.session.server.conn.Fetch(t.ctx, parcel, value)
}

func (t *task) describe(status *wire.Status, withOutcome bool) {
	if t.fetching.Load() { // a fetch that stops moving fails by itself
		t.steps.Add(1)
	}
	status.Serial, status.Steps, status.Rows, status.Loading = t.serial, t.steps.Load(), t.rows.Load(), t.loading
	status.Done = t.summary != nil || t.failure != nil
	if withOutcome {
		status.Summary, status.Failure = t.summary, t.failure
	}
}

// Loading returns once the news has left the process, which the shard may be about to kill.
func (t *task) Loading(shard int) {
	t.step(func() { t.loading = append(t.loading, shard) })
	t.session.server.endpoint.Flush()
}

func (t *task) Loaded(shard int) {
	t.step(func() { t.loading = slices.DeleteFunc(t.loading, func(other int) bool { return other == shard }) })
}

func (t *task) Advanced(rows int64) {
	t.steps.Add(1)
	t.rows.Add(rows)
}

// step makes a change that the coordinator must hear of at once.
func (t *task) step(change func()) {
	t.steps.Add(1)
	t.session.mu.Lock()
	defer t.session.mu.Unlock()
	if t.session.task == t {
		change()
		t.session.report(false)
	}
}
