package fleet

import (
	"slices"
	"time"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/wire"
)

// maxDeaths is how many workers may die loading a shard. After the first, the shard is loaded with no other
// beside it, so the shards that merely shared a worker with it are never blamed.
const maxDeaths = 3

// member is a worker that has been heard from. Its durations advance by heartbeats, and only while NATS is in reach.
type member struct {
	id, name string
	threads  int
	order    *order
	// arrival is Fleet.arrivals when the worker last became eligible for a share of its own.
	arrival uint64

	silentFor time.Duration
	lost      bool
	blamed    []int // the shards that it was loading when it was lost

	// See failure.go.
	hasServed     bool // One of its results has been accepted.
	timesSetAside int
	retryIn       time.Duration
	failedIn      uint64 // the number of a pass

	// See speed.go and takeover.go.
	efficiency float64
	measured   []float64
	measuredAt time.Time
	retrials   int
	lateIn     uint64 // the number of a pass
}

func (f *Fleet) handleStatus(id string, status *wire.Status) {
	m := f.byID[id]
	if m == nil {
		m = &member{id: id, name: status.Name, threads: max(int(status.Threads), 1), efficiency: 1, lost: true}
		f.byID[id] = m
		f.members = append(f.members, m)
	}
	m.silentFor = 0
	if status.Leaving {
		if !m.lost {
			f.log.Info("a worker left", "worker", m.name)
			f.lose(m)
		}
		return
	}
	if m.lost {
		f.admit(m)
	}
	if m.order != nil {
		f.handleProgress(m, status)
	}
}

func (f *Fleet) admit(m *member) {
	f.log.Debug("a worker joined", "worker", m.name, "threads", m.threads)
	for _, index := range m.blamed { // It is alive after all.
		s := &f.input.shards[index]
		s.deaths = max(s.deaths-1, 0)
	}
	m.lost, m.blamed = false, nil
	f.treatAsNew(m)
	f.countAlive(+1)
	if f.alive >= f.opts.Workers && !f.hadQuorum {
		f.hadQuorum = true
		close(f.quorum)
	}
	f.restartIfOutgrown()
	f.dispatch()
}

// treatAsNew gives m a typical worker's share of every table, from the next pass on.
func (f *Fleet) treatAsNew(m *member) {
	f.arrivals++
	m.arrival, m.efficiency, m.measured = f.arrivals, 1, nil
}

func (f *Fleet) lose(m *member) {
	m.lost = true
	f.lostAFitWorker = f.lostAFitWorker || m.timesSetAside == 0
	f.countAlive(-1)
	f.revokeOrder(m)
	f.dispatch()
}

func (f *Fleet) countAlive(change int) {
	f.alive += change
	if f.opts.Members != nil {
		f.opts.Members(f.alive)
	}
}

// ageMembers lets one heartbeat pass, and gives up on the workers that have been silent too long.
func (f *Fleet) ageMembers() {
	for _, m := range f.members {
		m.silentFor += f.timing.Heartbeat
		if 0 < m.retryIn && m.retryIn <= f.timing.Heartbeat {
			f.treatAsNew(m)
		}
		m.retryIn = max(m.retryIn-f.timing.Heartbeat, 0)
		if !m.lost && m.silentFor > f.timing.Silence {
			f.log.Warn("lost a worker; others will take its shards", "worker", m.name, "silent", f.timing.Silence.String())
			f.blameLoadingShards(m)
			f.lose(m)
		}
	}
	f.members = slices.DeleteFunc(f.members, func(m *member) bool {
		forgotten := m.lost && m.silentFor > f.timing.Patience
		if forgotten {
			delete(f.byID, m.id)
		}
		return forgotten
	})
}

// blameLoadingShards counts m's death against the shards that it was loading.
func (f *Fleet) blameLoadingShards(m *member) {
	if m.order == nil || f.table.ofTasks {
		return
	}
	for _, index := range m.order.loading {
		m.blamed = append(m.blamed, index)
		f.input.shards[index].deaths++
		if f.input.shards[index].deaths >= maxDeaths {
			f.current.finish(fault.Data.Errorf("%d workers died while reading %s; the data may be damaged, "+
				"or the workers short of memory", maxDeaths, f.describe(index)))
		}
	}
}

// eligibleWorkers returns the members that should have shards in the current pass. A worker that failed in an earlier
// pass, or was late in this one, is eligible only if there is no other.
func (f *Fleet) eligibleWorkers() []*member {
	var preferred, fallback []*member
	for _, m := range f.members {
		switch {
		case m.lost || m.failedIn == f.current.number:
		case m.retryIn > 0 || m.lateIn == f.current.number:
			fallback = append(fallback, m)
		default:
			preferred = append(preferred, m)
		}
	}
	if len(preferred) == 0 {
		return fallback
	}
	return preferred
}
