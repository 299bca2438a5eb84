package pool_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/coordinator/fleet"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/worker"
)

// The times that a machine of the usual speed needs for one shard.
const loadTime, scanTime = time.Second, 100 * time.Millisecond

// machine is a worker with one thread and a cache, whose work takes time on the fake clock.
type machine struct {
	// slowness multiplies the time of loading, and scanSlowness that of all else.
	loadSlowness, scanSlowness float64
	// noise is the share by which each run may be quicker or slower.
	noise float64
	// pause is added to the next run.
	pause atomic.Int64

	random *rand.Rand
	cache  map[int]bool
	loads  atomic.Int32
	host   *host
}

func slowBy(factor float64) *machine { return &machine{loadSlowness: factor, scanSlowness: factor} }

func sleep(ctx context.Context, d time.Duration, factor float64) error {
	select {
	case <-ctx.Done():
	case <-time.After(time.Duration(float64(d) * factor)):
	}
	return ctx.Err()
}

func (m *machine) run(ctx context.Context, operation pass.Operation, shards []int, watch pass.Watcher) error {
	luck := 1 + m.noise*(2*m.random.Float64()-1)
	_ = sleep(ctx, time.Duration(m.pause.Swap(0)), 1)
	for _, shard := range shards {
		if divided, ok := operation.(pass.Divided); ok {
			_ = sleep(ctx, scanTime*time.Duration(divided.Tasks()[shard]), m.scanSlowness*luck)
			continue
		}
		if !m.cache[shard] && ctx.Err() == nil {
			m.loads.Add(1)
			watch.Loading(shard)
			m.cache[shard] = sleep(ctx, loadTime, m.loadSlowness*luck) == nil
			watch.Loaded(shard)
		}
		if sleep(ctx, scanTime, m.scanSlowness*luck) == nil {
			watch.Advanced(shardRows)
		}
	}
	return ctx.Err()
}

func (p *pool) add(machines ...*machine) {
	for _, m := range machines {
		p.machines++
		m.random, m.cache, m.host = rand.New(rand.NewPCG(p.machines, 0)), map[int]bool{}, &host{work: m.run}
		p.serve(m.host, worker.Options{Threads: 1})
	}
}

func usualMachines(count int) (machines []*machine) {
	for range count {
		machines = append(machines, slowBy(1))
	}
	return machines
}

const manyShards = 48

// timeJob returns how long a job takes on some machines.
func timeJob(t *testing.T, machines []*machine, job func(*testing.T, *pool, *fleet.Fleet)) (took time.Duration) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		p.add(machines...)
		f, began := p.start(manyShards, fleet.Options{Workers: len(machines)}), time.Now()
		job(t, p, f)
		took = time.Since(began)
	})
	return took
}

func passes(count int) func(*testing.T, *pool, *fleet.Fleet) {
	return func(t *testing.T, _ *pool, f *fleet.Fleet) {
		for range count {
			run(t, f, manyShards)
		}
	}
}

// withTasks is a job in which each pass over the input is followed by one over tasks.
func withTasks(count int, costs ...int64) func(*testing.T, *pool, *fleet.Fleet) {
	return func(t *testing.T, _ *pool, f *fleet.Fleet) {
		for range count {
			run(t, f, manyShards)
			result, err := f.Run(t.Context(), &pass.Request{Operation: &echoTasks{Costs: costs}})
			require.NoError(t, err)
			require.Len(t, result.(*echoed).Shards, len(costs))
		}
	}
}

func requireRatio(t *testing.T, with, without time.Duration, most float64) {
	t.Helper()
	t.Logf("%s against %s: %.2f", with, without, with.Seconds()/without.Seconds())
	require.LessOrEqual(t, with.Seconds(), most*without.Seconds())
}

func TestASlowWorkerCostsLittle(t *testing.T) {
	for name, job := range map[string]func(*testing.T, *pool, *fleet.Fleet){
		"one pass":      passes(1),
		"20 passes":     passes(20),
		"300 passes":    passes(300),
		"equal tasks":   withTasks(10, 8, 8, 8),
		"unequal tasks": withTasks(1, 5, 400, 20, 90, 10, 250, 60, 30, 120, 15),
	} {
		for _, count := range []int{1, 3} {
			t.Run(fmt.Sprint(name, " beside ", count), func(t *testing.T) {
				with := timeJob(t, append(usualMachines(count), slowBy(10)), job)
				requireRatio(t, with, timeJob(t, usualMachines(count), job), 1.25)
			})
		}
	}
}

func TestAWorkerThatIsSlowOnlyAfterLoading(t *testing.T) {
	with := timeJob(t, append(usualMachines(3), &machine{loadSlowness: 1, scanSlowness: 10}), passes(30))
	requireRatio(t, with, timeJob(t, usualMachines(3), passes(30)), 1.25)
}

func TestASlowWorkerThatJoinsLate(t *testing.T) {
	with := timeJob(t, usualMachines(2), func(t *testing.T, p *pool, f *fleet.Fleet) {
		passes(3)(t, p, f)
		p.add(slowBy(10))
		passes(27)(t, p, f)
	})
	requireRatio(t, with, timeJob(t, usualMachines(2), passes(30)), 1.25)
}

func TestASlowWorkerThatAnswersFirst(t *testing.T) {
	with := timeJob(t, []*machine{slowBy(10)}, func(t *testing.T, p *pool, f *fleet.Fleet) {
		wait := begin(t, f, manyShards, nil)
		time.Sleep(time.Second)
		p.add(slowBy(1))
		wait()
	})
	requireRatio(t, with, timeJob(t, usualMachines(1), passes(1)), 1.25)
}

func TestAWorkerAtHalfTheSpeedHelps(t *testing.T) {
	with := timeJob(t, append(usualMachines(1), slowBy(2)), passes(200))
	requireRatio(t, with, timeJob(t, usualMachines(1), passes(200)), 0.85)
}

func TestNoiseMovesNoShardAndNoTask(t *testing.T) {
	machines := usualMachines(4)
	for _, m := range machines {
		m.noise = 0.3
	}
	timeJob(t, machines, withTasks(100, 1, 1, 1, 1))
	for _, m := range machines {
		require.EqualValues(t, manyShards/4, m.loads.Load())
		runs := m.host.history()
		require.Equal(t, slices.Repeat(runs[:2], 100), runs)
	}
}

func TestAWorkerThatPausedGetsItsShareBack(t *testing.T) {
	machines := usualMachines(8)
	timeJob(t, machines, func(t *testing.T, p *pool, f *fleet.Fleet) {
		passes(3)(t, p, f)
		machines[0].pause.Store(int64(time.Minute))
		began := time.Now()
		passes(3)(t, p, f)
		require.Less(t, time.Since(began), 10*time.Second)
		require.Len(t, machines[0].host.history(), 4, "it has lost its shards")
		passes(250)(t, p, f)
	})
	runs := machines[0].host.history()
	require.Greater(t, len(runs), 4)
	require.Len(t, runs[len(runs)-1], manyShards/8)
}
