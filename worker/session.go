package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
)

// session is one coordinator's job on this worker. It computes in a goroutine of its own, one execution at a time.
type session struct {
	server      *server
	coordinator string
	notice      *wire.Notice
	stop        context.CancelFunc
	next        chan *execution // the execution that is to run next, if any
	closed      chan struct{}   // closed once the table is

	// Used by the server's goroutine:
	silentFor, disconnectedFor time.Duration

	// Used by the session's goroutine:
	table         pass.Table
	shards        int
	outputChecked bool

	mu        sync.Mutex // guards execution and all that changes in it, and keeps statuses in order
	execution *execution
}

func newSession(w *server, coordinator string, notice *wire.Notice) *session {
	ctx, stop := context.WithCancel(context.Background())
	s := &session{
		server: w, coordinator: coordinator, notice: notice, stop: stop,
		next: make(chan *execution, 1), closed: make(chan struct{}),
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

// answerNotice sends this worker's heartbeat.
func (s *session) answerNotice(settled uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.execution != nil && s.execution.order.Pass <= settled {
		s.abandon()
	}
	s.report(false)
}

// handleOrder starts on an order, unless the same work is running or done.
func (s *session) handleOrder(order *wire.Order) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.execution
	switch {
	case e != nil && order.Serial < e.serial: // A later order has overtaken it.
	case len(order.Shards) == 0:
		s.abandon()
	case e != nil && order.Pass == e.order.Pass && slices.Equal(order.Shards, e.order.Shards):
		e.serial = order.Serial
		s.report(true)
	default:
		s.abandon()
		s.execution = newExecution(s, order)
		s.next <- s.execution
	}
}

// abandon cancels and frees the current execution, and leaves next empty.
func (s *session) abandon() {
	if s.execution == nil {
		return
	}
	s.execution.cancel()
	if s.execution.result != nil {
		s.server.conn.Withdraw(*s.execution.result)
	}
	s.execution = nil
	select {
	case <-s.next:
	default:
	}
}

func (s *session) report(withOutcome bool) {
	status := &wire.Status{Name: s.server.name, Threads: s.server.threads}
	if s.execution != nil {
		s.execution.describe(status, withOutcome)
	}
	s.server.endpoint.Send(s.coordinator, wire.Message{Status: status})
}

func (s *session) work(ctx context.Context) {
	for {
		select {
		case e := <-s.next:
			s.serve(e)
		case <-ctx.Done():
			if s.table != nil {
				_ = s.recoverPanic(func() error { s.table.Close(); return nil }) // A panic is logged, and nobody waits for the error.
			}
			return
		}
	}
}

func (s *session) serve(e *execution) {
	s.server.log.Trace("starting a pass", "pass", e.order.Operation, "job", s.notice.JobID)
	start := time.Now()
	var result wire.Payload
	err := s.recoverPanic(func() (err error) {
		result, err = s.answer(e)
		return err
	})
	if e.ctx.Err() == nil {
		if err != nil {
			s.logFailure(e, err)
		}
		served := s.server.opts.Served
		if served != nil {
			served(e.order.Operation, e.rows.Load(), time.Since(start), err)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.execution != e:
		s.server.conn.Withdraw(result)
		return
	case err != nil:
		e.failure = wire.NewFailure(err, mayBeLocal(err))
	default:
		e.result = &result
	}
	s.report(true)
}

// mayBeLocal reports whether another worker might not meet err. Bad data is bad for all of them, but a file that seems
// to have changed may only be missing or stale on this machine.
func mayBeLocal(err error) bool {
	return fault.KindOf(err) != fault.Data || errors.Is(err, store.ErrChanged)
}

func (s *session) logFailure(e *execution, err error) {
	level := hclog.Warn
	if s.server.conn.Embedded() { // The coordinator reports the error to the same log.
		level = hclog.Debug
	}
	s.server.log.Log(level, "cannot do this worker's share of a job", "job", s.notice.JobID, "pass", e.order.Operation, "error", err)
}

// answer fetches e's request, runs it, and offers the result.
func (s *session) answer(e *execution) (wire.Payload, error) {
	if err := s.open(e); err != nil {
		return wire.Payload{}, err
	}
	request, err := pass.NewRequest(e.order.Operation)
	if err != nil {
		return wire.Payload{}, err
	}
	if err := e.fetch(e.order.Request, request); err != nil {
		return wire.Payload{}, err
	}
	count := s.shards
	if divided, ok := request.Operation.(pass.Divided); ok {
		count = len(divided.Tasks())
	}
	shards, err := e.order.Shards.List(count)
	if err != nil {
		return wire.Payload{}, err
	}
	result, err := s.runAndCheckOutput(e, request, shards)
	if err != nil {
		return wire.Payload{}, err
	}
	return s.server.conn.Offer(result)
}

// open opens the table for the first execution that needs it, so that a failure is that execution's and is tried again.
func (s *session) open(e *execution) error {
	if s.table != nil {
		return nil
	}
	var job pass.Job
	if err := e.fetch(s.notice.Job, &job); err != nil {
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

// recoverPanic turns a panic into an error, so that one job cannot stop the others.
func (s *session) recoverPanic(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.server.log.Error("a job panicked", "job", s.notice.JobID, "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the job panicked: %v", cause)
		}
	}()
	return do()
}
