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

// member is a worker that has been heard from. Its times are counted in heartbeats with NATS in reach.
type member struct {
	id, name string
	threads  int
	task     *task

	silentFor time.Duration
	lost      bool
	blamed    []int // the shards that it was loading when it was lost

	// A worker that hung or could not reach the store would cost as much again at each pass,
	// so it is passed over, for twice as long each time, unless there is no other.
	faults   int
	retryIn  time.Duration
	failedIn *activePass
}

// handleStatus takes in a worker's status.
func (f *Fleet) handleStatus(id string, status *wire.Status) {
	m := f.byID[id]
	if m == nil {
		m = &member{id: id, name: status.Name, threads: max(int(status.Threads), 1), lost: true}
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
	if m.task != nil {
		f.handleProgress(m, status)
	}
}

func (f *Fleet) admit(m *member) {
	f.log.Debug("a worker joined", "worker", m.name, "threads", m.threads)
	for _, index := range m.blamed { // it is alive after all
		f.shards[index].deaths = max(f.shards[index].deaths-1, 0)
	}
	m.lost, m.blamed = false, nil
	f.count(+1)
	if f.alive >= f.opts.Workers && !f.hadQuorum {
		f.hadQuorum = true
		close(f.quorum)
	}
	f.dispatch()
}

func (f *Fleet) lose(m *member) {
	m.lost = true
	f.count(-1)
	f.revoke(m)
	f.dispatch()
}

func (f *Fleet) count(change int) {
	f.alive += change
	if f.opts.Members != nil {
		f.opts.Members(f.alive)
	}
}

// ageMembers lets one heartbeat pass, and gives up on the workers that have been silent too long.
func (f *Fleet) ageMembers() {
	for _, m := range f.members {
		m.silentFor += f.timing.Heartbeat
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
	if m.task == nil {
		return
	}
	for _, index := range m.task.shards {
		if !slices.Contains(m.task.loading, index) {
			continue
		}
		m.blamed = append(m.blamed, index)
		if f.shards[index].deaths++; f.shards[index].deaths >= maxDeaths {
			f.current.finish(fault.Data.Errorf("%d workers died while reading %s; the data may be damaged, "+
				"or the workers short of memory", maxDeaths, f.describe(index)))
		}
	}
}

// setAside takes m out of the current pass.
func (f *Fleet) setAside(m *member, reason error) {
	const maxDoublings = 6
	f.log.Warn("a worker could not do its share", "worker", m.name, "error", reason)
	m.retryIn = f.timing.Patience << min(m.faults, maxDoublings)
	m.faults++
	m.failedIn, f.current.lastFailure = f.current, reason
	f.revoke(m)
	f.dispatch()
}

// eligibleWorkers returns the members that should have shards now.
func (f *Fleet) eligibleWorkers() []*member {
	var fresh, resting []*member
	for _, m := range f.members {
		switch {
		case m.lost || m.failedIn == f.current:
		case m.retryIn > 0:
			resting = append(resting, m)
		default:
			fresh = append(fresh, m)
		}
	}
	if len(fresh) == 0 {
		return resting
	}
	return fresh
}
