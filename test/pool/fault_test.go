package pool_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/coordinator/fleet"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/worker"
)

const (
	urlVariable       = "POOL_TEST_URL"
	behaviourVariable = "POOL_TEST_BEHAVIOUR"
	poison            = 5
)

// TestMain makes this program a worker when spawn starts it. The worker loads all its shards at once, and then,
// by its behaviour: "die" is killed; "poison" is killed if one of them is the poison; "pause" stops, the first time.
func TestMain(m *testing.M) {
	url := os.Getenv(urlVariable)
	if url == "" {
		_ = flag.Set("test.parallel", "16") // these tests wait for limits, and need no core each
		os.Exit(m.Run())
	}
	behaviour := os.Getenv(behaviourVariable)
	var once sync.Once
	h := &host{before: func(_ context.Context, shards []int, watch pass.Watcher) error {
		fmt.Fprintln(os.Stderr, "running")
		for _, shard := range shards {
			watch.Loading(shard)
		}
		switch {
		case behaviour == "die", behaviour == "poison" && slices.Contains(shards, poison):
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		case behaviour == "pause":
			once.Do(pause)
		}
		for _, shard := range shards {
			watch.Loaded(shard)
		}
		return nil
	}}
	conn, err := wire.Dial(context.Background(), wire.Options{URL: url, Patience: brief})
	if err == nil {
		err = worker.Serve(context.Background(), conn, h, worker.Options{Patience: brief})
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// pause waits for the signal that ends it, because a stop takes a moment to reach this thread.
func pause() {
	resumed := make(chan os.Signal, 1)
	signal.Notify(resumed, syscall.SIGCONT)
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	<-resumed
}

func TestKilledWorkersLoseTheirShards(t *testing.T) {
	t.Parallel()
	p := remote(t, brief)
	for range 3 {
		p.spawn("die")
	}
	p.hosts(1)
	run(t, p.start(12, fleet.Options{Workers: 4}), 12)
	p.awaitMembers(1)
}

func TestAShardThatKillsIsNamed(t *testing.T) {
	t.Parallel()
	p := remote(t, brief)
	for range 4 {
		p.spawn("poison")
	}
	_, err := p.start(16, fleet.Options{Workers: 4}).Run(t.Context(), request())
	require.ErrorContains(t, err, "3 workers died while reading the 10 rows that start at "+newJob(16).Plan.Place(poison*shardRows))
	require.Equal(t, fault.Data, fault.KindOf(err))
}

func TestAPausedWorkerIsReplacedAndComesBack(t *testing.T) {
	t.Parallel()
	p := remote(t, brief)
	paused := p.spawn("pause")
	steady := p.hosts(1)[0]
	f := p.start(8, fleet.Options{Workers: 2})
	run(t, f, 8)
	require.Len(t, slices.Concat(steady.history()...), 8)

	p.awaitMembers(1)
	paused.Signal(syscall.SIGCONT)
	p.awaitMembers(2)
	run(t, f, 8)
	require.Len(t, slices.Concat(steady.history()...), 12)
}

func TestTheOnlyWorkerResumesItsRun(t *testing.T) {
	t.Parallel()
	p := remote(t, brief)
	paused := p.spawn("pause")
	wait := begin(t, p.start(8, fleet.Options{}), 8, nil)
	p.awaitMembers(0)
	paused.Signal(syscall.SIGCONT)
	wait()
	paused.Kill()
	require.Equal(t, "running\n", paused.Stderr())
}

func TestAHungWorkerLosesItsShards(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		hung := &host{before: untilCancelled}
		p.serve(hung, worker.Options{})
		p.hosts(1)
		f := p.start(8, fleet.Options{Workers: 2})
		run(t, f, 8)
		run(t, f, 8)
		require.Len(t, hung.history(), 1)
	})
}

func TestTheOnlyWorkerHangs(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		p.serve(&host{before: untilCancelled}, worker.Options{})
		_, err := p.start(8, fleet.Options{}).Run(t.Context(), request())
		require.ErrorContains(t, err, "made no progress")
		require.Equal(t, fault.Unavailable, fault.KindOf(err))
	})
}

func TestAWorkerThatLeavesHandsOver(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		leaver := &host{before: untilCancelled}
		w := p.serve(leaver, worker.Options{})
		wait := begin(t, p.start(8, fleet.Options{}), 8, nil)
		await(t, func() bool { return len(leaver.history()) == 1 })
		w.stop()
		<-w.done
		require.Zero(t, leaver.open.Load())
		p.hosts(1)
		wait()
	})
}

func TestNATSRestartsWithoutASecondRun(t *testing.T) {
	t.Parallel()
	p := remote(t, 2*brief)
	started, proceed := make(chan struct{}, 8), make(chan struct{})
	h := &host{before: func(context.Context, []int, pass.Watcher) error {
		started <- struct{}{}
		<-proceed
		return nil
	}}
	p.serve(h, worker.Options{})
	f := p.start(4, fleet.Options{})
	values := ramp(500_000)

	wait := begin(t, f, 4, values) // its result is lost
	<-started
	p.server.Kill()
	close(proceed)
	p.server.Restart()
	require.True(t, slices.Equal(values, wait().Values))

	p.server.Kill()
	wait = begin(t, f, 4, values) // its order is lost
	p.server.Restart()
	require.True(t, slices.Equal(values, wait().Values))
	require.Len(t, h.history(), 2)
}

func TestNATSStaysAway(t *testing.T) {
	t.Parallel()
	for name, blow := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "paused": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := remote(t, brief/2)
			p.serve(&host{before: untilCancelled}, worker.Options{})
			f := p.start(4, fleet.Options{})
			p.server.Signal(blow)
			_, err := f.Run(t.Context(), request())
			require.ErrorContains(t, err, "no worker was in reach for 1.5s")
			require.Equal(t, fault.Unavailable, fault.KindOf(err))
			f.Close(err)
		})
	}
}

func TestAWorkerFreesAbandonedJobs(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		h := p.hosts(1)[0]
		run(t, p.start(2, fleet.Options{JobID: "job", Epoch: 1}), 2)
		conn := p.connect()
		run(t, p.startOn(conn, 2, fleet.Options{JobID: "job", Epoch: 2}), 2)
		require.EqualValues(t, 1, h.open.Load())
		conn.Close()
		await(t, func() bool { return h.open.Load() == 0 })
	})
}
