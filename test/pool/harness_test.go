// Package pool_test tests fleets and workers together, which neither may do by importing the other.
package pool_test

import (
	"context"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/coordinator/fleet"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/test/rig"
	"github.com/kmeans/kmeans/worker"
)

const (
	shardRows = 10
	// On the real clock, brief is the patience of tests that wait for a limit, and ample that of tests that must meet none.
	brief = 3 * time.Second
	ample = time.Minute
)

func newJob(shards int) *pass.Job {
	plan := &dataset.Plan{Rows: int64(shards * shardRows)}
	plan.Files = []dataset.File{{Name: "rows.parquet", Rows: plan.Rows}}
	for i := range shards {
		plan.Shards = append(plan.Shards, dataset.Shard{First: int64(i * shardRows), Rows: shardRows})
	}
	return &pass.Job{Plan: plan}
}

// echo is an operation that only host can run.
type echo struct{ Values pass.Floats }

type echoed struct {
	Values pass.Floats
	Shards []int
}

// echoTasks is an echo that runs on tasks.
type echoTasks struct {
	echo
	Costs []int64
}

func (*echoTasks) Name() string     { return "echo tasks" }
func (e *echoTasks) Tasks() []int64 { return e.Costs }

func init() {
	pass.Register(new(echo))
	pass.Register(new(echoTasks))
}

func (*echo) Name() string                 { return "echo" }
func (*echo) Valid(*pass.Job) bool         { return true }
func (*echo) Memory(*pass.Job) pass.Memory { return pass.Memory{} }

func (*echo) Merge(total, part *echoed) error {
	total.Values, total.Shards = append(total.Values, part.Values...), append(total.Shards, part.Shards...)
	return nil
}

func request(values ...float64) *pass.Request { return &pass.Request{Operation: &echo{values}} }

type hook func(ctx context.Context, shards []int, watch pass.Watcher) error

// host answers with the numbers of its shards, and the request's values.
type host struct {
	before hook
	// work, if set, reports its own progress.
	work    func(context.Context, pass.Operation, []int, pass.Watcher) error
	openErr error
	open    atomic.Int32

	mu   sync.Mutex
	runs [][]int
}

func (h *host) Open(*pass.Job) (pass.Table, error) {
	if h.openErr != nil {
		return nil, h.openErr
	}
	h.open.Add(1)
	return h, nil
}

func (h *host) Close() { h.open.Add(-1) }

func (h *host) Run(ctx context.Context, request *pass.Request, shards []int, watch pass.Watcher) (pass.Result, error) {
	h.mu.Lock()
	h.runs = append(h.runs, shards)
	h.mu.Unlock()
	if h.work != nil {
		return &echoed{Shards: shards}, h.work(ctx, request.Operation, shards, watch)
	}
	if h.before != nil {
		if err := h.before(ctx, shards, watch); err != nil {
			return nil, err
		}
	}
	watch.Advanced(int64(len(shards) * shardRows))
	return &echoed{request.Operation.(*echo).Values, shards}, nil
}

func (h *host) history() [][]int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.runs)
}

func untilCancelled(ctx context.Context, _ []int, _ pass.Watcher) error {
	<-ctx.Done()
	return ctx.Err()
}

// pool is a NATS server, and the settings of all that a test connects to it.
type pool struct {
	t        testing.TB
	opts     wire.Options
	dial     func(wire.Options) (*wire.Conn, error)
	server   *rig.NATSServer
	members  atomic.Int32
	machines uint64
}

// onFakeClock runs a test with an embedded server and the default patience, on the clock of testing/synctest.
// Such a test cannot run beside another.
func onFakeClock(t *testing.T, test func(*testing.T, *pool)) {
	// The NATS client keeps timers in a sync.Pool, and a timer must stay on its own clock. Two collections empty a pool.
	emptyPools := func() { runtime.GC(); runtime.GC() }
	emptyPools()
	defer emptyPools()
	synctest.Test(t, func(t *testing.T) {
		server, err := wire.Embed()
		require.NoError(t, err)
		t.Cleanup(func() {
			server.Close()
			time.Sleep(time.Minute) // Some of the server's goroutines end only on a timer.
		})
		test(t, &pool{t: t, opts: wire.Options{Patience: wire.DefaultPatience}, dial: server.Connect})
	})
}

func remote(t testing.TB, patience time.Duration) *pool {
	server := rig.NATS(t)
	return &pool{
		t: t, server: server, opts: wire.Options{URL: server.URL, Patience: patience},
		dial: func(opts wire.Options) (*wire.Conn, error) { return wire.Dial(t.Context(), opts) },
	}
}

func (p *pool) connect() *wire.Conn {
	conn, err := p.dial(p.opts)
	require.NoError(p.t, err)
	p.t.Cleanup(conn.Close)
	return conn
}

type served struct {
	conn *wire.Conn
	stop context.CancelFunc
	done chan struct{}
}

func (s served) ended() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (p *pool) serve(h *host, opts worker.Options) served {
	ctx, stop := context.WithCancel(context.Background())
	s := served{conn: p.connect(), stop: stop, done: make(chan struct{})}
	opts.Patience = p.opts.Patience
	go func() {
		defer close(s.done)
		if err := worker.Serve(ctx, s.conn, h, opts); err != nil {
			p.t.Error(err)
		}
	}()
	p.t.Cleanup(func() { stop(); <-s.done })
	return s
}

func (p *pool) hosts(n int) []*host {
	hosts := make([]*host, n)
	for i := range hosts {
		hosts[i] = &host{}
		p.serve(hosts[i], worker.Options{})
	}
	return hosts
}

// spawn starts a worker process that behaves as TestMain describes.
func (p *pool) spawn(behaviour string) *rig.Process {
	program, err := os.Executable()
	require.NoError(p.t, err)
	return rig.Start(p.t, []string{urlVariable + "=" + p.opts.URL, behaviourVariable + "=" + behaviour}, program)
}

func (p *pool) start(shards int, opts fleet.Options) *fleet.Fleet {
	return p.startOn(p.connect(), shards, opts)
}

func (p *pool) startOn(conn *wire.Conn, shards int, opts fleet.Options) *fleet.Fleet {
	opts.Patience = p.opts.Patience
	opts.Members = func(n int) { p.members.Store(int32(n)) }
	f, err := fleet.Start(p.t.Context(), conn, newJob(shards), opts)
	require.NoError(p.t, err)
	p.t.Cleanup(f.Release)
	return f
}

func (p *pool) awaitMembers(n int32) { await(p.t, func() bool { return p.members.Load() == n }) }

func await(t testing.TB, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, ample, 2*time.Millisecond)
}

// begin starts a pass. The function that it returns waits for the end, and demands each shard exactly once.
func begin(t testing.TB, f *fleet.Fleet, shards int, values pass.Floats) func() *echoed {
	var result pass.Result
	var err error
	var running sync.WaitGroup
	running.Go(func() { result, err = f.Run(t.Context(), request(values...)) })
	return func() *echoed {
		t.Helper()
		running.Wait()
		require.NoError(t, err)
		echo := result.(*echoed)
		require.Len(t, echo.Shards, shards)
		for i, shard := range slices.Sorted(slices.Values(echo.Shards)) {
			require.Equal(t, i, shard)
		}
		return echo
	}
}

func run(t testing.TB, f *fleet.Fleet, shards int) {
	t.Helper()
	begin(t, f, shards, nil)()
}

func ramp(n int) pass.Floats {
	values := make(pass.Floats, n)
	for i := range values {
		values[i] = float64(i)
	}
	return values
}
