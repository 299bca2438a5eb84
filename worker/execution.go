package worker

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kmeans/kmeans/shared/wire"
)

// Progress is reported whenever a run has lasted this much longer, but not more often than leastReportInterval.
// That is enough for the coordinator to tell a slow worker from one that has nearly finished.
const (
	reportGrowth        = 1.0 / 8
	leastReportInterval = 50 * time.Millisecond
)

// execution is one order, from its arrival until its pass is settled. It is the pass.Watcher of its run.
type execution struct {
	session *session
	order   *wire.Order
	ctx     context.Context
	cancel  context.CancelFunc
	began   time.Time

	steps      atomic.Uint64
	rows       atomic.Int64
	fetching   atomic.Bool
	reportedAt atomic.Int64 // as a time.Duration since began

	// Guarded by the session's lock:
	serial  uint64 // of the latest order for this work
	loading []int
	result  *wire.Payload
	failure *wire.Failure
}

func newExecution(s *session, order *wire.Order) *execution {
	ctx, cancel := context.WithCancel(context.Background())
	return &execution{session: s, order: order, ctx: ctx, cancel: cancel, began: time.Now(), serial: order.Serial}
}

func (e *execution) fetch(payload wire.Payload, value any) error {
	e.fetching.Store(true)
	defer e.fetching.Store(false)
	return e.session.server.conn.Fetch(e.ctx, payload, value)
}

func (e *execution) describe(status *wire.Status, withOutcome bool) {
	if e.fetching.Load() { // A fetch that stops moving fails by itself.
		e.steps.Add(1)
	}
	status.Serial, status.Steps, status.Rows, status.Loading = e.serial, e.steps.Load(), e.rows.Load(), e.loading
	status.Done = e.result != nil || e.failure != nil
	if withOutcome {
		status.Result, status.Failure = e.result, e.failure
	}
}

// Loading returns once the news has left the process, which the shard may be about to kill.
func (e *execution) Loading(shard int) {
	e.reportChange(func() { e.loading = append(e.loading, shard) })
	e.session.server.endpoint.Flush()
}

func (e *execution) Loaded(shard int) {
	e.reportChange(func() { e.loading = slices.DeleteFunc(e.loading, func(other int) bool { return other == shard }) })
}

func (e *execution) Advanced(rows int64) {
	e.steps.Add(1)
	e.rows.Add(rows)
	last, now := e.reportedAt.Load(), int64(time.Since(e.began))
	due := now-last >= max(int64(reportGrowth*float64(last)), int64(leastReportInterval))
	if due && e.reportedAt.CompareAndSwap(last, now) {
		e.reportChange(func() {})
	}
}

// reportChange makes a change that the coordinator must hear of at once.
func (e *execution) reportChange(change func()) {
	e.steps.Add(1)
	e.session.mu.Lock()
	defer e.session.mu.Unlock()
	if e.session.execution == e {
		change()
		e.session.report(false)
	}
}
