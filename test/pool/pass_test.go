package pool_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/coordinator/fleet"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/worker"
)

func TestShardsStickAndAJoinerTakesItsShare(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		hosts := p.hosts(2)
		var done, total int64
		f := p.start(12, fleet.Options{Workers: 2, Progress: func(d, n int64) { done, total = d, n }})
		run(t, f, 12)
		run(t, f, 12)
		require.Equal(t, [2]int64{120, 120}, [2]int64{done, total})

		joiner := p.hosts(1)[0]
		p.awaitMembers(3)
		run(t, f, 12)
		for _, h := range hosts {
			runs := h.history()
			require.Len(t, runs, 3)
			require.Len(t, runs[0], 6)
			require.Equal(t, runs[0], runs[1])
			require.Equal(t, runs[0][:4], runs[2])
		}
		require.Equal(t, [][]int{{4, 5, 10, 11}}, joiner.history())
	})
}

func TestLargeMessagesReachManyWorkers(t *testing.T) {
	for _, size := range []struct{ workers, values int }{{64, 150_000}, {2, 9_000_000}} { // each past 64 MiB in all
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			p := remote(t, ample)
			p.hosts(size.workers)
			f := p.start(64, fleet.Options{Workers: size.workers})
			values := ramp(size.values)
			result := begin(t, f, 64, values)()
			require.Len(t, result.Values, size.workers*size.values)
			for echo := range slices.Chunk(result.Values, size.values) {
				require.True(t, slices.Equal(values, echo))
			}
		})
	}
}

func TestJobsOfAnySize(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		p.hosts(3)
		for _, shards := range []int{0, 1, 140_000} {
			f := p.start(shards, fleet.Options{Workers: 3})
			run(t, f, shards)
			f.Release()
		}
	})
}

func TestJobsShareWorkers(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		hosts := p.hosts(2)
		a := p.start(5, fleet.Options{JobID: "a", Epoch: 1, Workers: 2})
		b := p.start(9, fleet.Options{JobID: "b", Epoch: 7, Workers: 2})
		for range 20 {
			wait := begin(t, a, 5, nil)
			run(t, b, 9)
			wait()
		}
		a.Close(nil)
		await(t, func() bool { return hosts[0].open.Load() == 1 && hosts[1].open.Load() == 1 })
		run(t, b, 9)
		_, err := a.Run(t.Context(), request())
		require.ErrorContains(t, err, "closed")
	})
}

func TestErrorsKeepTheirKind(t *testing.T) {
	for _, c := range []struct {
		host *host
		kind fault.Kind
		text string
	}{
		{failing(fault.Data.Errorf("100%% bad row")), fault.Data, "100% bad row"},
		{failing(fault.Unavailable.Errorf("store is away")), fault.Unavailable, "store is away"},
		{failing(errors.New("a bug")), fault.Internal, "a bug"},
		{&host{openErr: fault.Usage.Errorf("too little memory")}, fault.Usage, "too little memory"},
		{&host{before: func(context.Context, []int, pass.Watcher) error { panic("boom") }}, fault.Internal, "panicked: boom"},
	} {
		onFakeClock(t, func(t *testing.T, p *pool) {
			p.serve(c.host, worker.Options{})
			f := p.start(3, fleet.Options{})
			for range 2 {
				_, err := f.Run(t.Context(), request())
				require.ErrorContains(t, err, c.text)
				require.Equal(t, c.kind, fault.KindOf(err))
			}
		})
	}
}

func TestAnAbandonedRunIsCancelled(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		ctx, interrupt := context.WithCancel(t.Context())
		cancelled := make(chan struct{})
		p.serve(&host{before: func(running context.Context, _ []int, _ pass.Watcher) error {
			if ctx.Err() == nil {
				interrupt()
				<-running.Done()
				close(cancelled)
			}
			return nil
		}}, worker.Options{})
		f := p.start(3, fleet.Options{})
		_, err := f.Run(ctx, request())
		require.ErrorIs(t, err, context.Canceled)
		<-cancelled
		run(t, f, 3)
	})
}

func TestTooFewWorkersInThePool(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		p.hosts(1)
		p.opts.Pool = "other"
		p.hosts(2)
		_, err := fleet.Start(t.Context(), p.connect(), newJob(1), fleet.Options{Workers: 3})
		require.EqualError(t, err, "2 of 3 workers came within 2m0s")
		require.Equal(t, fault.Unavailable, fault.KindOf(err))
	})
}

func TestOnceStaysUntilItsJobIsOver(t *testing.T) {
	for _, outcome := range []error{nil, fault.Data.Errorf("bad row"), fault.Usage.Errorf("bad flag")} {
		onFakeClock(t, func(t *testing.T, p *pool) {
			h := &host{}
			w := p.serve(h, worker.Options{Once: true})
			conn := p.connect() // one connection keeps the notices in order
			attempt := func(epoch uint64) *fleet.Fleet {
				f := p.startOn(conn, 2, fleet.Options{JobID: "mine", Epoch: epoch})
				run(t, f, 2)
				return f
			}
			attempt(1).Release()
			attempt(1).Close(fault.Unavailable.Errorf("store is away"))
			fleet.Dismiss(conn, "another", nil)
			fleet.Dismiss(conn, "mine", context.Canceled)
			stale := attempt(2)
			attempt(3).Close(context.Canceled)
			stale.Close(fault.Usage.Errorf("lost the claim"))
			last := attempt(4)
			fleet.Dismiss(conn, "mine", fault.Usage.Errorf("the output is in use"))
			run(t, last, 2)
			last.Close(outcome)
			<-w.done
			require.Zero(t, h.open.Load())
		})
	}
}

func TestDismissEndsAWaitingWorker(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		w := p.serve(&host{}, worker.Options{Once: true})
		conn := p.connect()
		await(t, func() bool { // the worker may not be listening yet
			fleet.Dismiss(conn, "finished", nil)
			return w.ended()
		})
	})
}

func TestWorkerHooks(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		var jobs []int
		var passes []string
		w := p.serve(&host{}, worker.Options{
			Once: true,
			Jobs: func(open int) { jobs = append(jobs, open) },
			Served: func(request string, rows int64, _ time.Duration, err error) {
				passes = append(passes, fmt.Sprint(request, " ", rows, err))
			},
		})
		f := p.start(3, fleet.Options{})
		_, err := f.Run(t.Context(), request())
		require.NoError(t, err)
		f.Close(nil)
		<-w.done
		require.Equal(t, []int{1, 0}, jobs)
		require.Equal(t, []string{"echo 30 <nil>"}, passes)
	})
}

// BenchmarkPass measures a pass that computes nothing, with a request and a result of the given size.
func BenchmarkPass(b *testing.B) {
	for _, size := range []int{1 << 10, 10 << 20} {
		b.Run(fmt.Sprintf("%dKiB", size>>10), func(b *testing.B) {
			p := remote(b, ample)
			p.hosts(1)
			f := p.start(1, fleet.Options{})
			request := request(ramp(size / 8)...)
			b.SetBytes(int64(2 * size))
			b.ReportAllocs()
			for b.Loop() {
				_, err := f.Run(b.Context(), request)
				require.NoError(b, err)
			}
		})
	}
}
