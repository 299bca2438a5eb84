package fleet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kmeans/kmeans/shared/fault"
)

const (
	// maxFailures is how many workers that have served the job well may fail on one shard before the pass does.
	maxFailures = 3
	// A worker that is set aside again waits twice as long as the last time, up to so many times.
	maxDoublings = 6
)

var errNoFitWorker = errors.New("no worker can serve this job")

// fail handles an order that m could not carry out. If the cause may lie with m, such as its credentials, its flags
// or its disk, the others are given its shards. Otherwise the pass ends.
func (f *Fleet) fail(m *member, err error, mayBeLocal bool) {
	if f.job.OneProcess || !mayBeLocal {
		f.current.finish(err)
		return
	}
	named := fmt.Errorf("worker %s: %w", m.name, err)
	if m.hasServed && fault.KindOf(err) != fault.Usage {
		for _, index := range m.order.shards {
			s := &f.table.shards[index]
			s.failures++
			if s.failures >= maxFailures {
				f.current.finish(named)
			}
		}
	}
	f.current.failures = append(f.current.failures, named)
	if f.active() {
		f.setAside(m, err)
	}
}

// setAside takes m out of this pass, and out of the next ones until it is time to try it again.
func (f *Fleet) setAside(m *member, reason error) {
	m.retryIn = f.timing.Silence << min(m.timesSetAside, maxDoublings)
	m.timesSetAside++
	m.failedIn = f.current.number
	f.log.Warn("set aside a worker that could not do its share", "worker", m.name, "error", reason)
	f.cancelOrder(m)
	f.dispatch()
}

// awaitWorkers lets one heartbeat pass with no worker to give shards to, and ends the pass once that has lasted too long.
// If every worker so far was unfit, that is probably a wrong setting, so only a short wait is allowed for another.
func (f *Fleet) awaitWorkers(connected bool) {
	p := f.current
	p.unservedFor += f.timing.Heartbeat
	allUnfit := connected && len(p.failures) > 0 && !f.lostAFitWorker
	switch {
	case allUnfit && p.unservedFor >= f.timing.Silence:
		p.finish(p.causeOfFailures())
	case p.unservedFor >= f.timing.Patience:
		reasons := f.reasonsForAbsence()
		suspect := slices.IndexFunc(f.input.shards, func(s shard) bool { return s.deaths > 1 })
		if suspect >= 0 {
			reasons += fmt.Sprintf("; %d died while reading %s", f.input.shards[suspect].deaths, f.describe(suspect))
		}
		if len(p.failures) > 0 {
			reasons += "; those that remain are unfit: " + p.failures[0].Error()
		}
		p.finish(fault.Unavailable.Errorf("no worker was in reach for %s%s", f.timing.Patience, reasons))
	}
}

// causeOfFailures picks the failure to report. The kinds are ordered so that one which a rerun may cure comes first.
func (p *activePass) causeOfFailures() error {
	cause := slices.MaxFunc(p.failures, func(a, b error) int { return int(fault.KindOf(a) - fault.KindOf(b)) })
	if fault.KindOf(cause) == fault.Data {
		return cause
	}
	return fmt.Errorf("%w: %w", errNoFitWorker, cause)
}
