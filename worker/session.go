package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/wire"
)

// session is one coordinator's job on this worker. It computes in a goroutine of its own, one task at a time.
type session struct {
	server      *server
	coordinator string
	notice      *wire.Notice
	stop        context.CancelFunc
	next        chan *task    // the task that is to run next, if any
	closed      chan struct{} // closed once the table is

	// Used by the server's goroutine:
	quiet, cutOff time.Duration

	// Used by the session's goroutine:
	table  pass.Table
	shards int

	mu   sync.Mutex // guards task and all that changes in it, and keeps statuses in order
	task *task
}

func newSession(w *server, coordinator string, notice *wire.Notice) *session {
	ctx, stop := context.WithCancel(context.Background())
	s := &session{
		server: w, coordinator: coordinator, notice: notice, stop: stop,
		next: make(chan *task, 1), closed: make(chan struct{}),
	}
	earlier := stillOpen(w.closing)
	go func() {
		defer close(s.closed)
		// The tables of dropped jobs hold memory that this one may need.
		awaitClosed(ctx, earlier, w.timing.Silence)
		s.work(ctx)
	}()
	return s
}

func stillOpen(sessions []*session) (open []*session) {
	for _, s := range sessions {
		select {
		case <-s.closed:
		default:
			open = append(open, s)
		}
	}
	return open
}

// awaitClosed has a limit because a table that hangs cannot be made to return.
func awaitClosed(ctx context.Context, sessions []*session, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, s := range sessions {
		select {
		case <-s.closed:
		case <-ctx.Done():
		}
	}
}

func (s *session) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abandon()
	s.stop()
}

// heartbeat answers a notice.
func (s *session) heartbeat(settled uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.task != nil && s.task.order.Pass <= settled {
		s.abandon()
	}
	s.report(false)
}

// take starts on an order, unless the same work is running or done.
func (s *session) take(order *wire.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t := s.task; {
	case t != nil && order.Serial < t.serial: // overtaken
	case t != nil && order.Pass == t.order.Pass && slices.Equal(order.Shards, t.order.Shards):
		t.serial = order.Serial
		s.report(true)
	default:
		s.abandon()
		s.task = newTask(s, order)
		s.next <- s.task
	}
}

// abandon cancels and frees the current task, and leaves next empty.
func (s *session) abandon() {
	if s.task == nil {
		return
	}
	s.task.cancel()
	if s.task.summary != nil {
		s.server.conn.Withdraw(*s.task.summary)
	}
	s.task = nil
	select {
	case <-s.next:
	default:
	}
}

func (s *session) report(withOutcome bool) {
	status := &wire.Status{Name: s.server.name, Threads: s.server.threads}
	if s.task != nil {
		s.task.describe(status, withOutcome)
	}
	s.server.endpoint.Send(s.coordinator, wire.Message{Status: status})
}

func (s *session) work(ctx context.Context) {
	for {
		select {
		case t := <-s.next:
			s.serve(t)
		case <-ctx.Done():
			if s.table != nil {
				_ = s.guard(func() error { s.table.Close(); return nil }) // a panic is logged, and nobody else is waiting
			}
			return
		}
	}
}

func (s *session) serve(t *task) {
	start := time.Now()
	var summary wire.Parcel
	err := s.guard(func() (err error) {
		summary, err = s.answer(t)
		return err
	})
	if t.ctx.Err() == nil {
		if err != nil {
			s.server.log.Debug("a pass failed", "job", s.notice.JobID, "pass", t.order.Operation, "error", err)
		}
		if served := s.server.opts.Served; served != nil {
			served(t.order.Operation, t.rows.Load(), time.Since(start), err)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.task != t:
		s.server.conn.Withdraw(summary)
		return
	case err != nil:
		t.failure = wire.NewFailure(err)
	default:
		t.summary = &summary
	}
	s.report(true)
}

// answer fetches t's request, runs it, and offers the summary.
func (s *session) answer(t *task) (wire.Parcel, error) {
	if err := s.open(t); err != nil {
		return wire.Parcel{}, err
	}
	request, err := pass.NewRequest(t.order.Operation)
	if err != nil {
		return wire.Parcel{}, err
	}
	if err := t.fetch(t.order.Request, request); err != nil {
		return wire.Parcel{}, err
	}
	count := s.shards
	if divided, ok := request.Operation.(pass.Divided); ok {
		count = len(divided.Tasks())
	}
	shards, err := t.order.Shards.List(count)
	if err != nil {
		return wire.Parcel{}, err
	}
	summary, err := s.table.Run(t.ctx, request, shards, t)
	if err != nil {
		return wire.Parcel{}, err
	}
	return s.server.conn.Offer(summary)
}

// open opens the table for the first task that needs it, so that a failure is that task's and is tried again.
func (s *session) open(t *task) error {
	if s.table != nil {
		return nil
	}
	var job pass.Job
	if err := t.fetch(s.notice.Job, &job); err != nil {
		return err
	}
	if job.Plan == nil {
		return errors.New("the job has no plan")
	}
	table, err := s.server.host.Open(&job)
	if err != nil {
		return err
	}
	s.table, s.shards = table, len(job.Plan.Shards)
	return nil
}

// guard turns a panic into an error, so that one job cannot stop the others.
func (s *session) guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.server.log.Error("a job panicked", "job", s.notice.JobID, "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the job panicked: %v", cause)
		}
	}()
	return do()
}
