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

// member is a worker that has been heard from. Its times are counted in beats with NATS in reach.
type member struct {
	id, name string
	threads  int
	task     *task

	quiet   time.Duration
	lost    bool
	accused []int // the shards that it was loading when it was lost

	// A worker that hung or could not reach the store would cost as much again at each pass,
	// so it is passed over, for twice as long each time, unless there is no other.
	faults   int
	rest     time.Duration
	failedIn *round
}

// hear takes in a worker's status.
func (f *Fleet) hear(id string, status *wire.Status) {
	m := f.byID[id]
	if m == nil {
		m = &member{id: id, name: status.Name, threads: max(int(status.Threads), 1), lost: true}
		f.byID[id] = m
		f.members = append(f.members, m)
	}
	m.quiet = 0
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
		f.follow(m, status)
	}
}

func (f *Fleet) admit(m *member) {
	f.log.Debug("a worker joined", "worker", m.name, "threads", m.threads)
	for _, index := range m.accused { // it is alive after all
		f.shards[index].deaths = max(f.shards[index].deaths-1, 0)
	}
	m.lost, m.accused = false, nil
	f.count(+1)
	if f.alive >= f.opts.Workers && !f.mustered {
		f.mustered = true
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

// ageMembers lets one beat pass, and gives up on the workers that have been silent too long.
func (f *Fleet) ageMembers() {
	for _, m := range f.members {
		m.quiet += f.timing.Beat
		m.rest = max(m.rest-f.timing.Beat, 0)
		if !m.lost && m.quiet > f.timing.Silence {
			f.log.Warn("lost a worker; others will take its shards", "worker", m.name, "silent", f.timing.Silence.String())
			f.accuse(m)
			f.lose(m)
		}
	}
	f.members = slices.DeleteFunc(f.members, func(m *member) bool {
		forgotten := m.lost && m.quiet > f.timing.Patience
		if forgotten {
			delete(f.byID, m.id)
		}
		return forgotten
	})
}

// accuse counts m's death against the shards that it was loading.
func (f *Fleet) accuse(m *member) {
	if m.task == nil {
		return
	}
	for _, index := range m.task.shards {
		if !slices.Contains(m.task.loading, index) {
			continue
		}
		m.accused = append(m.accused, index)
		if f.shards[index].deaths++; f.shards[index].deaths >= maxDeaths {
			f.round.finish(fault.Data.Errorf("%d workers died while reading %s; the data may be damaged, "+
				"or the workers short of memory", maxDeaths, f.describe(index)))
		}
	}
}

// bench takes m out of the current pass.
func (f *Fleet) bench(m *member, reason error) {
	const maxDoublings = 6
	f.log.Warn("a worker could not do its share", "worker", m.name, "error", reason)
	m.rest = f.timing.Patience << min(m.faults, maxDoublings)
	m.faults++
	m.failedIn, f.round.setback = f.round, reason
	f.revoke(m)
	f.dispatch()
}

// takers returns the members that should have shards now.
func (f *Fleet) takers() []*member {
	var fresh, resting []*member
	for _, m := range f.members {
		switch {
		case m.lost || m.failedIn == f.round:
		case m.rest > 0:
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
