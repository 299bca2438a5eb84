package fleet

import (
	"math"
	"slices"
	"time"
)

// Workers are timed on the passes themselves. Passes differ in cost, so a worker is only ever compared with the others
// in the same pass. Its pace there is the seconds that one of its threads took for a unit of weight, and its
// efficiency is the typical pace divided by its own.
//
// Moving a shard has a price: the new owner loads it, and the next sums are whole ones and not changes. So shards
// move between passes only once the time that was lost by not moving them has reached that price. A wrong guess then
// costs no more than has been lost already.

const (
	// A worker's efficiency is the median of this many passes, so that one pause does not count against it.
	recentPasses = 5
	// A difference in speed of less than this factor is taken for noise.
	noiseFactor = 1.25
	// Shards move between passes only if that is expected to shorten a pass by this share.
	leastGain = 0.1
	// A delay shorter than this is never a reason to move a shard.
	leastDelay = 200 * time.Millisecond
	// A worker that was too slow to be given any shard is tried again after this many times the price of doing so.
	retrialFactor = 16
)

// speed is the worker's share of the work, in threads of a typical worker.
func (m *member) speed() float64 { return float64(m.threads) * m.efficiency }

// recordEfficiency takes in the measurement of one pass.
func (m *member) recordEfficiency(efficiency float64) {
	m.measuredAt = time.Now()
	m.measured = append(m.measured, efficiency)
	m.measured = m.measured[max(len(m.measured)-recentPasses, 0):]
	m.efficiency = slices.Sorted(slices.Values(m.measured))[len(m.measured)/2]
	if 1/noiseFactor < m.efficiency && m.efficiency < noiseFactor {
		m.efficiency = 1
	}
}

// workload is some shards on one worker.
type workload struct {
	count          int
	total, largest float64 // weights
}

func (w workload) with(s *shard) workload {
	return workload{w.count + 1, w.total + s.weight(), max(w.largest, s.weight())}
}

// perThread returns the weight that falls to the worker's busiest thread. All threads can share a shard that is
// cached, but a task, or a shard that has to be loaded, is one thread's.
func (w workload) perThread(m *member, shared bool) float64 {
	threads, count := float64(m.threads), float64(w.count)
	if shared {
		return w.total / threads
	}
	return max(w.largest, math.Ceil(count/threads)*w.total/count)
}

// seconds estimates the time of a pass in which every worker has its shards in its cache.
func (t *shardTable) seconds(paceOf func(*member) float64) (longest float64) {
	workloads := map[*member]workload{}
	for i := range t.shards {
		s := &t.shards[i]
		workloads[s.owner] = workloads[s.owner].with(s)
	}
	for m, w := range workloads {
		longest = max(longest, w.perThread(m, !t.ofTasks)*paceOf(m))
	}
	return longest
}

// secondsToMove estimates how long the workers need for the shards that next gives them and that they do not hold.
func (t *shardTable) secondsToMove(next *shardTable, typicalPace float64) (longest float64) {
	workloads := map[*member]workload{}
	for i := range next.shards {
		s := &next.shards[i]
		if s.owner != t.shards[i].owner && (s.owner != s.holder || t.ofTasks) {
			workloads[s.owner] = workloads[s.owner].with(s)
		}
	}
	for m, w := range workloads {
		longest = max(longest, w.perThread(m, false)*typicalPace/m.efficiency)
	}
	return longest
}

// paceAfterMove is the typical pace on a shard that has just moved, given the pace on those that have not.
func (f *Fleet) paceAfterMove(cachedPace float64) float64 {
	if f.table.ofTasks {
		return cachedPace
	}
	return f.loadPace + max(f.scanPace, cachedPace)
}

// secondsOverInput estimates the time of a pass over the whole input, at a given pace.
func (f *Fleet) secondsOverInput(pace float64) float64 {
	var speed float64
	for _, m := range f.input.workers {
		speed += m.speed()
	}
	return pace * float64(f.job.Plan.Rows) / max(speed, 1)
}

// typicalPace returns the median pace on the timed orders with a given cache state, and the number of those orders.
// It returns no pace until one of them is finished.
func (p *activePass) typicalPace(cache cacheState) (pace float64, count int) {
	var paces []float64
	anyFinished := false
	for _, o := range p.timed {
		if o.cache == cache && (o.took > 0 || o.stands()) {
			paces = append(paces, o.pace())
			anyFinished = anyFinished || o.took > 0
		}
	}
	if !anyFinished {
		return 0, 0
	}
	slices.Sort(paces)
	return paces[(len(paces)-1)/2], len(paces)
}

// learnFrom updates the workers' speeds after a pass that has succeeded. The costs of tasks are only estimates, so
// their times say too little about a worker.
func (f *Fleet) learnFrom(p *activePass) {
	if !f.table.ofTasks {
		loadPace, cachedPace := p.recordEfficiencies(uncached), p.recordEfficiencies(cached)
		f.scanPace = max(f.scanPace, cachedPace)
		if f.loadPace == 0 {
			f.loadPace = loadPace
		}
	}
	f.considerBalancing(p)
}

// recordEfficiencies compares the finished orders with a given cache state, and returns their typical pace.
func (p *activePass) recordEfficiencies(cache cacheState) float64 {
	typical, count := p.typicalPace(cache)
	for _, o := range p.timed {
		if count > 1 && o.cache == cache && o.took > 0 {
			o.member.recordEfficiency(typical / o.pace())
		}
	}
	return typical
}

// considerBalancing has the table balanced before its next pass, once doing so would have paid for itself.
func (f *Fleet) considerBalancing(p *activePass) {
	table, workers := f.table, f.eligibleWorkers()
	typical, count := p.typicalPace(cached)
	if len(workers) < 2 || count == 0 || count < len(p.timed) {
		return
	}
	next := table.reassigned(workers, true)
	expectedPace := func(m *member) float64 { return typical / m.efficiency }
	if next.seconds(expectedPace) > (1-leastGain)*table.seconds(expectedPace) {
		table.missedSavings = 0
		return
	}
	observed := map[*member]float64{}
	for _, m := range slices.Concat(workers, table.workers) {
		observed[m] = expectedPace(m)
	}
	for _, o := range p.timed {
		observed[o.member] = o.pace()
	}
	observedPace := func(m *member) float64 { return observed[m] }
	table.missedSavings = max(table.missedSavings+table.seconds(observedPace)-next.seconds(observedPace), 0)
	price := table.secondsToMove(next, f.paceAfterMove(typical)) + f.secondsOverInput(f.scanPace)
	if table.missedSavings > max(price, leastDelay.Seconds()) {
		table.balancedAt = 0
	}
}

// retrySlowWorkers forgets the speed of a slow worker that has long had no shards, since it may have recovered.
func (f *Fleet) retrySlowWorkers() {
	price := max(f.secondsOverInput(f.loadPace+2*f.scanPace), leastDelay.Seconds())
	for _, m := range f.members {
		if m.efficiency < 1 && time.Since(m.measuredAt).Seconds() > math.Ldexp(retrialFactor*price, m.retrials) {
			m.retrials++
			f.treatAsNew(m)
		}
	}
}
