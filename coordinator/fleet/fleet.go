// Package fleet runs passes on workers over NATS. It gives each worker shards in proportion to its measured speed, and
// gives them to others if it is lost, unfit or far behind. It may import shared packages, and never worker.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/wire"
)

// Options configures a Fleet. Its hooks are optional, are called one at a time, and must not call the Fleet.
type Options struct {
	// JobID is the same for every attempt at a job, and differs between jobs that share a pool.
	// Workers see it, so it must hold no secret.
	JobID string
	// Epoch is higher for a later attempt, whose workers then drop the earlier ones.
	Epoch uint64
	// Output lets each worker check that it can write the result.
	Output wire.Output
	// Workers is how many to wait for at the start, and at least 1.
	Workers  int
	Patience time.Duration
	Log      hclog.Logger
	// Progress receives the rows that the current pass has covered. It can fall when a worker is lost.
	Progress func(done, total int64)
	// Members receives the number of workers whenever it changes.
	Members func(int)
}

// Fleet is a pass.Runner on a pool of workers.
type Fleet struct {
	conn     *wire.Conn
	endpoint *wire.Endpoint
	job      *pass.Job
	opts     Options
	timing   wire.Timing
	log      hclog.Logger
	quorum   chan struct{} // closed once opts.Workers have come
	stop     func()

	running sync.Mutex // held by Run

	mu        sync.Mutex
	notice    wire.Notice
	members   []*member // in order of arrival
	byID      map[string]*member
	alive     int
	arrivals  uint64 // how many times a worker has become eligible
	hadQuorum bool
	// lostAFitWorker says that a worker which could have served has gone, so that it or a replacement may come.
	lostAFitWorker bool
	refused        map[wire.Program]bool

	input *shardTable
	tasks map[string]*shardTable // by the name of their operation
	// loadPace is the typical pace of the first pass, and scanPace that of the slowest pass over cached shards.
	loadPace, scanPace float64

	serial  uint64      // of the latest order
	current *activePass // nil between passes
	table   *shardTable // the one that the current pass runs on
}

// Start announces job to the pool, and waits for its workers.
func Start(ctx context.Context, conn *wire.Conn, job *pass.Job, opts Options) (*Fleet, error) {
	opts.Workers = max(opts.Workers, 1)
	payload, err := conn.Offer(job)
	if err != nil {
		return nil, err
	}
	endpoint, err := conn.Listen(wire.Coordinators)
	if err != nil {
		conn.Withdraw(payload)
		return nil, err
	}
	timing := wire.NewTiming(opts.Patience)
	f := &Fleet{
		conn: conn, endpoint: endpoint, job: job, opts: opts, timing: timing, log: wire.Logger(opts.Log),
		quorum:  make(chan struct{}),
		notice:  wire.Notice{Stage: wire.Open, JobID: opts.JobID, Epoch: opts.Epoch, Job: payload, Silence: timing.Silence, Output: opts.Output},
		byID:    map[string]*member{},
		refused: map[wire.Program]bool{},
		input:   &shardTable{shards: make([]shard, len(job.Plan.Shards))},
		tasks:   map[string]*shardTable{},
	}
	for i, s := range job.Plan.Shards {
		f.input.shards[i].cost = s.Rows
	}
	f.announce()

	// The heartbeat outlives ctx, which bounds only the wait.
	serving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var server sync.WaitGroup
	server.Go(func() { endpoint.Serve(serving, timing.Heartbeat, f.receive, f.tick) })
	f.stop = func() { cancel(); server.Wait() }

	select {
	case <-f.quorum:
		return f, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-conn.Permitted().Done():
		err = context.Cause(conn.Permitted())
	case <-time.After(timing.Patience):
		err = f.tooFew()
	}
	f.Release()
	return nil, err
}

func (f *Fleet) tooFew() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return fault.Unavailable.Errorf("%d of %d workers came within %s%s", f.alive, f.opts.Workers, f.timing.Patience, f.reasonsForAbsence())
}

// reasonsForAbsence gives the known reasons for a lack of workers, as the end of a sentence.
func (f *Fleet) reasonsForAbsence() string {
	var reasons string
	if !f.conn.Connected() {
		reasons = "; NATS is out of reach"
	}
	for program := range f.refused {
		reasons += fmt.Sprintf("; workers of %s were refused, because this kmeans is %s", program, f.conn.Program())
	}
	return reasons
}

// Close frees the workers and tells them how the job ended. After nil, or a Usage or Data error, it is over for good,
// unless the error is that they were unfit. Otherwise it may be tried again.
// Only the first Close or Release of a Fleet has any effect.
func (f *Fleet) Close(outcome error) { f.end(stageAfter(outcome)) }

// Release frees the workers without ending the job, which goes on under another Fleet.
func (f *Fleet) Release() { f.end(wire.Closed) }

func (f *Fleet) end(stage wire.Stage) {
	f.stop()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.notice.Stage != wire.Open {
		return
	}
	if f.current != nil {
		f.current.finish(errClosed)
	}
	f.conn.Withdraw(f.notice.Job)
	f.notice.Stage, f.notice.Job = stage, wire.Payload{}
	f.announce()
	f.endpoint.Close()
}

// Dismiss is Close for a coordinator that has no Fleet: it found the job finished, or failed before Start.
// Workers heed it only if no other coordinator turns out to be running the job.
func Dismiss(conn *wire.Conn, jobID string, outcome error) {
	if stageAfter(outcome) != wire.Over {
		return
	}
	// Listening fails only on a closed connection, where the notice would be lost anyway.
	endpoint, err := conn.Listen(wire.Coordinators)
	if err == nil {
		endpoint.Broadcast(wire.Workers, wire.Message{Notice: &wire.Notice{Stage: wire.Over, JobID: jobID}})
		endpoint.Close()
	}
}

func stageAfter(outcome error) wire.Stage {
	kind := fault.KindOf(outcome)
	if outcome == nil || kind == fault.Data || kind == fault.Usage && !errors.Is(outcome, errNoFitWorker) {
		return wire.Over
	}
	return wire.Closed
}

func (f *Fleet) announce() {
	f.endpoint.Broadcast(wire.Workers, wire.Message{Notice: &f.notice})
}

func (f *Fleet) receive(msg *wire.Message) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case msg.Program != f.conn.Program():
		if !f.refused[msg.Program] {
			f.refused[msg.Program] = true
			f.log.Warn("refused a worker of another build; run the same kmeans everywhere",
				"theirs", msg.String(), "ours", f.conn.Program().String())
		}
	case msg.Status != nil:
		f.handleStatus(msg.From, msg.Status)
	default:
		f.endpoint.Send(msg.From, wire.Message{Notice: &f.notice})
	}
}

func (f *Fleet) tick() {
	f.mu.Lock()
	defer f.mu.Unlock()
	connected := f.conn.Connected()
	if connected {
		f.announce()
		f.ageMembers()
	}
	if f.active() {
		f.agePass(connected)
	}
}
