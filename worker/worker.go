// Package worker serves passes over NATS, for any number of jobs at once.
// It may import shared packages, and never coordinator.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
)

// A job is freed when its coordinator has been silent this many times as long as a worker may be.
// Waiting costs only memory, and giving up too soon costs the cache.
const coordinatorSilences = 3

// Options configures Serve. Its hooks are optional.
type Options struct {
	// Once serves only the first job that is heard of, through all its attempts, and returns when it is over.
	Once bool
	// Threads sets this worker's share of the shards. The default is GOMAXPROCS.
	Threads int
	// Store is the host's. With it, the worker checks each job's output folder. It is nil for a worker in the
	// coordinator's process.
	Store    store.Store
	Patience time.Duration
	Log      hclog.Logger
	// Served is called, from any goroutine, after each run of a request that was not abandoned.
	Served func(request string, rows int64, took time.Duration, err error)
	// Jobs receives the number of open jobs whenever it changes.
	Jobs func(open int)
}

// server belongs to the goroutine that runs Serve. Sessions use only the fields that never change.
type server struct {
	conn     *wire.Conn
	endpoint *wire.Endpoint
	host     pass.Host
	opts     Options
	timing   wire.Timing
	log      hclog.Logger
	name     string
	threads  uint16

	sessions map[string]*session // by coordinator
	closing  []*session          // dropped, and perhaps still holding a table
	refused  string              // the last coordinator that was logged as of another build
	once     *onceJob            // nil until a worker with Once has heard of a job
}

// Serve works for the coordinators of conn's pool until ctx ends or, with opts.Once, its job is over.
// Both are a clean end: it tells the coordinators that it is leaving, closes its tables and returns nil.
// It fails if NATS denies it a subject.
func Serve(ctx context.Context, conn *wire.Conn, host pass.Host, opts Options) error {
	endpoint, err := conn.Listen(wire.Workers)
	if err != nil {
		return err
	}
	hostname, _ := os.Hostname() // The name only helps people to read the logs.
	w := &server{
		conn: conn, endpoint: endpoint, host: &sharedHost{host: host}, opts: opts,
		timing:   wire.NewTiming(opts.Patience),
		log:      wire.Logger(opts.Log),
		name:     fmt.Sprintf("%s/%d", hostname, os.Getpid()),
		threads:  uint16(min(cmp.Or(max(opts.Threads, 0), runtime.GOMAXPROCS(0)), math.MaxUint16)),
		sessions: map[string]*session{},
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(conn.Permitted(), stop)()
	stopIfOver := func() {
		if w.once != nil && w.once.isOver() && len(w.sessions) == 0 {
			w.log.Debug("the job is over", "job", w.once.jobID)
			stop()
		}
	}
	endpoint.Broadcast(wire.Coordinators, wire.Message{})
	endpoint.Serve(ctx, w.timing.Heartbeat,
		func(msg *wire.Message) { w.receive(ctx, msg); stopIfOver() },
		func() { w.tick(); stopIfOver() })

	for coordinator, s := range w.sessions {
		w.drop(s)
		endpoint.Send(coordinator, wire.Message{Status: &wire.Status{Name: w.name, Threads: w.threads, Leaving: true}})
	}
	endpoint.Close()
	awaitClosed(context.Background(), w.closing, w.timing.Silence)
	return context.Cause(conn.Permitted())
}

func (w *server) receive(ctx context.Context, msg *wire.Message) {
	switch {
	case msg.Program != w.conn.Program():
		w.refuse(msg)
	case msg.Notice != nil:
		if !w.opts.Once || w.followOnceJob(ctx, msg.Notice) {
			w.handleNotice(msg.From, msg.Notice)
		}
	case msg.Order != nil:
		// An order from a stranger will be repeated once its notice has come.
		s := w.sessions[msg.From]
		if s != nil {
			s.silentFor = 0
			s.handleOrder(msg.Order)
		}
	}
}

func (w *server) refuse(msg *wire.Message) {
	w.endpoint.Send(msg.From, wire.Message{})
	if w.refused != msg.From {
		w.refused = msg.From
		w.log.Warn("refused a coordinator of another build; run the same kmeans everywhere",
			"theirs", msg.String(), "ours", w.conn.Program().String())
	}
}

func (w *server) handleNotice(coordinator string, notice *wire.Notice) {
	s := w.sessions[coordinator]
	if notice.Stage != wire.Open {
		if s != nil {
			w.drop(s)
		}
		return
	}
	if s == nil {
		s = w.join(coordinator, notice)
		if s == nil {
			return
		}
	}
	s.silentFor = 0
	s.answerNotice(notice.Settled)
}

// join opens a session in place of any earlier attempt at the job. It returns nil if a later one is being served.
func (w *server) join(coordinator string, notice *wire.Notice) *session {
	for _, other := range w.sessions {
		switch {
		case other.notice.JobID != notice.JobID:
		case other.notice.Epoch > notice.Epoch:
			return nil
		case other.notice.Epoch < notice.Epoch:
			w.drop(other)
		}
	}
	w.log.Debug("joined a job", "job", notice.JobID, "epoch", notice.Epoch)
	s := newSession(w, coordinator, notice)
	w.sessions[coordinator] = s
	w.countJobs()
	return s
}

func (w *server) drop(s *session) {
	w.log.Debug("freed a job", "job", s.notice.JobID, "epoch", s.notice.Epoch)
	s.close()
	delete(w.sessions, s.coordinator)
	w.closing = append(w.closing, s)
	w.countJobs()
}

func (w *server) countJobs() {
	if w.opts.Jobs != nil {
		w.opts.Jobs(len(w.sessions))
	}
}

func (w *server) tick() {
	open := stillOpen(w.closing)
	if len(open) < len(w.closing) {
		w.closing = open
		go debug.FreeOSMemory() // An idle worker allocates too little to start a collection.
	}
	// An outage of NATS is not the coordinator's silence, but no coordinator waits one out beyond its patience.
	connected := w.conn.Connected()
	for _, s := range w.sessions {
		if connected {
			s.silentFor, s.disconnectedFor = s.silentFor+w.timing.Heartbeat, 0
		} else {
			s.disconnectedFor += w.timing.Heartbeat
		}
		if s.silentFor > coordinatorSilences*min(s.notice.Silence, wire.MaxSilence) || s.disconnectedFor > 2*w.timing.Patience {
			w.log.Warn("a coordinator went silent; freeing its job", "job", s.notice.JobID)
			w.drop(s)
		}
	}
}
