package fleet

import (
	"cmp"
	"slices"

	"github.com/kmeans/kmeans/shared/pass"
)

// shardTable says which worker has each shard of the input. The tasks of a pass.Divided operation have a table of
// their own, in which each task counts as a shard.
type shardTable struct {
	shards  []shard
	ofTasks bool
	// workers are those among whom the shards were last assigned.
	workers []*member
	// balancedAt is Fleet.arrivals when the table was last balanced, and 0 if it is to be balanced again.
	balancedAt uint64
	// missedSavings is the seconds that recent passes would have saved, had the table been balanced again.
	missedSavings float64
}

// shard is a row of the shard table.
type shard struct {
	cost   int64   // the rows of a shard, or the cost of a task
	owner  *member // It is kept from pass to pass, for the sake of the owner's cache.
	holder *member // the last worker that finished it, and so has it in its cache
	deaths int     // how many workers have died loading it since it was last finished

	// For the current pass:
	ordered  bool // It is in an order that stands, or in a result that was accepted.
	failures int
}

// weight is never 0, so that empty shards are spread too.
func (s *shard) weight() float64 { return float64(s.cost + 1) }

// tableFor returns the table that an operation runs on.
func (f *Fleet) tableFor(operation pass.Operation) *shardTable {
	divided, ok := operation.(pass.Divided)
	if !ok {
		return f.input
	}
	costs, table := divided.Tasks(), f.tasks[operation.Name()]
	if table == nil || !slices.EqualFunc(table.shards, costs, func(s shard, cost int64) bool { return s.cost == cost }) {
		table = &shardTable{shards: make([]shard, len(costs)), ofTasks: true}
		for i, cost := range costs {
			table.shards[i].cost = cost
		}
		f.tasks[operation.Name()] = table
	}
	return table
}

// reassigned returns a copy of the table after assignShards.
func (t *shardTable) reassigned(workers []*member, balance bool) *shardTable {
	next := &shardTable{shards: slices.Clone(t.shards), ofTasks: t.ofTasks}
	next.assignShards(workers, balance)
	return next
}

// assignShards gives every shard an owner among workers, of whom there must be one, in proportion to their speeds.
// A shard whose owner is among them stays where it is. With balance set, though, workers hand over what they have
// beyond their share.
func (t *shardTable) assignShards(workers []*member, balance bool) {
	t.workers = workers
	load := make(map[*member]float64, len(workers))
	var totalSpeed, totalWeight float64
	for _, m := range workers {
		load[m] = 0
		totalSpeed += m.speed()
	}
	isAvailable := func(m *member) bool {
		_, available := load[m]
		return available
	}
	for i := range t.shards {
		s := &t.shards[i]
		totalWeight += s.weight()
		if !isAvailable(s.owner) && isAvailable(s.holder) {
			s.owner = s.holder
		}
		if isAvailable(s.owner) {
			load[s.owner] += s.weight()
		}
	}
	// room is what m lacks of its share. A shard lies within a share if more than half of it does.
	room := func(m *member) float64 { return totalWeight*m.speed()/totalSpeed - load[m] }

	var free []*shard
	for i := range slices.Backward(t.shards) {
		s := &t.shards[i]
		if !isAvailable(s.owner) {
			free = append(free, s)
		} else if balance && -room(s.owner) > s.weight()/2 {
			load[s.owner] -= s.weight()
			free = append(free, s)
		}
	}
	slices.Reverse(free)

	// Runs of neighbouring shards go to one worker after another. Each run stops short of the worker's share.
	for _, m := range workers {
		for !t.ofTasks && len(free) > 0 && room(m) >= free[0].weight() {
			free[0].owner = m
			load[m] += free[0].weight()
			free = free[1:]
		}
	}
	// The largest go first, so that the small ones can even out what those leave.
	slices.SortStableFunc(free, func(a, b *shard) int { return cmp.Compare(b.cost, a.cost) })
	for _, s := range free {
		s.owner = t.soonestToFinish(s, workers, load)
		load[s.owner] += s.weight()
	}
}

// soonestToFinish returns the worker that would finish s soonest on top of its load. In a tie, s stays with its owner.
func (t *shardTable) soonestToFinish(s *shard, workers []*member, load map[*member]float64) *member {
	onAllThreads := func(m *member) float64 { return (load[m] + s.weight()) / m.speed() }
	finish := func(m *member) float64 {
		if t.ofTasks { // A task runs on one thread, however many are idle.
			return max(onAllThreads(m), s.weight()/m.efficiency)
		}
		return onAllThreads(m)
	}
	best := workers[0]
	for _, m := range workers[1:] {
		comparison := cmp.Or(cmp.Compare(finish(m), finish(best)), cmp.Compare(onAllThreads(m), onAllThreads(best)))
		if comparison < 0 || comparison == 0 && m == s.owner {
			best = m
		}
	}
	return best
}
