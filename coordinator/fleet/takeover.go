package fleet

import (
	"slices"
	"time"
)

// A worker answers an order with one merged result, so its shards cannot be taken from it one at a time. If it is far
// behind, the others do the whole order again. That loses little, because a slow worker has done little.

const (
	// An order is late if it looks set to take this many times as long as expected.
	lateFactor = 2
	// It is not judged before it was expected to end, unless it has run for earlyAfter and is behind by earlyFactor.
	earlyAfter, earlyFactor = 2 * time.Second, 5
	// It is taken over if waiting for it looks set to take this many times as long as doing it again.
	takeoverFactor = 1.5
	// Once a worker is idle, the other orders are reviewed whenever the pass has lasted this much longer.
	reviewGrowth        = 1.0 / 32
	leastReviewInterval = 5 * time.Millisecond
)

// scheduleReview has the orders of p reviewed from time to time, until it ends.
func (f *Fleet) scheduleReview(p *activePass) {
	interval := time.Duration(reviewGrowth * float64(time.Since(p.began)))
	p.review = time.AfterFunc(max(interval, leastReviewInterval, leastDelay-time.Since(p.began)), func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.current == p && f.active() {
			f.takeOverLateOrders(p)
			f.scheduleReview(p)
		}
	})
}

// takeOverLateOrders gives the shards of late workers to the others, where that is expected to shorten the pass.
func (f *Fleet) takeOverLateOrders(p *activePass) {
	cachedPace, _ := p.typicalPace(cached)
	uncachedPace, _ := p.typicalPace(uncached)
	if uncachedPace == 0 && cachedPace > 0 { // A worker has joined, and there is no other like it.
		uncachedPace = f.paceAfterMove(cachedPace)
	}
	typical := map[cacheState]float64{cached: cachedPace, uncached: uncachedPace}
	var late []*order
	others := f.eligibleWorkers()
	for _, o := range p.timed {
		if o.isLate(typical[o.cache]) {
			late = append(late, o)
			others = slices.DeleteFunc(others, func(m *member) bool { return m == o.member })
		}
	}
	if len(others) == 0 || !f.conn.Connected() {
		return
	}
	for _, o := range late {
		elapsed := time.Since(o.began).Seconds()
		remaining := o.pace()*o.weightPerThread - elapsed
		price := f.priceOfTakeover(o, others, typical[o.cache])
		// The estimate of what remains may be wrong. Having waited as long as the price bounds what that can cost.
		if elapsed >= price && remaining > takeoverFactor*price {
			f.takeOver(o, typical[o.cache]/o.pace())
		}
	}
	f.dispatch()
}

// isLate compares an order with what its worker should have needed at the typical pace, which is 0 if it is not known.
func (o *order) isLate(typicalPace float64) bool {
	if typicalPace == 0 || !o.stands() || o.stopFetching != nil {
		return false
	}
	expectedPace := typicalPace / o.member.efficiency
	elapsed, expected := time.Since(o.began).Seconds(), expectedPace*o.weightPerThread
	if elapsed < expected {
		return elapsed >= max(earlyAfter.Seconds(), expected/earlyFactor) && o.pace() >= earlyFactor*expectedPace
	}
	return o.pace() >= lateFactor*expectedPace
}

// priceOfTakeover estimates the seconds that others need for the shards of the late workers.
func (f *Fleet) priceOfTakeover(o *order, others []*member, typicalPace float64) float64 {
	next := f.table.reassigned(others, false)
	if o.cache == uncached {
		return f.table.secondsToMove(next, typicalPace)
	}
	return f.table.secondsToMove(next, f.paceAfterMove(typicalPace)) + f.secondsOverInput(f.scanPace)
}

func (f *Fleet) takeOver(o *order, efficiency float64) {
	m := o.member
	f.log.Info("a worker is far behind; others will take its shards", "worker", m.name, "pass", o.message.Operation)
	m.measured = nil
	m.recordEfficiency(efficiency)
	m.lateIn = f.current.number
	f.cancelOrder(m)
}

// restartIfOutgrown starts the first pass afresh if it has hardly begun and the workers have doubled. The first to
// answer may be a slow one, and with no other to compare it with, nothing would show that.
func (f *Fleet) restartIfOutgrown() {
	p := f.current
	if !f.active() || p.number > 1 || p.unfinished < len(f.table.shards) || 4*f.rowsDone() > f.job.Plan.Rows {
		return
	}
	if min(len(f.eligibleWorkers()), len(f.table.shards)) < 2*len(p.timed) {
		return
	}
	for _, m := range f.members {
		f.cancelOrder(m)
	}
	f.startOrders()
}
