package fleet

import (
	"slices"

	"github.com/kmeans/kmeans/shared/pass"
)

// shardTable says who has each shard of the input. The tasks of a pass.Divided operation are dealt in the same way.
type shardTable struct {
	shards      []shard
	balancedFor []*member // the workers among whom the shards are evenly dealt, if they are
}

// tableFor returns the table that an operation runs on.
func (f *Fleet) tableFor(operation pass.Operation) *shardTable {
	divided, ok := operation.(pass.Divided)
	if !ok {
		return f.input
	}
	costs, table := divided.Tasks(), f.tasks[operation.Name()]
	if table == nil || !slices.EqualFunc(table.shards, costs, func(s shard, cost int64) bool { return s.rows == cost }) {
		table = &shardTable{shards: make([]shard, len(costs))}
		for i, cost := range costs {
			table.shards[i].rows = cost
		}
		f.tasks[operation.Name()] = table
	}
	return table
}

// shard is a row of the shard table.
type shard struct {
	rows   int64   // or the cost of a task
	owner  *member // kept from pass to pass, for the sake of the owner's cache
	deaths int     // of workers that were loading it, since it last was answered for

	// For the current pass:
	ordered  bool // it is in a live order, or in an accepted result
	failures int
}

// weight is never 0, so that empty shards are spread too.
func (s *shard) weight() float64 { return float64(s.rows + 1) }

// assignShards gives every shard an owner among workers, of whom there must be one, in proportion to their threads.
// Shards stay where they are, except that with balance set, workers hand over what they hold beyond their share.
func assignShards(shards []shard, workers []*member, balance bool) {
	load := make(map[*member]float64, len(workers))
	held := make(map[*member]int, len(workers))
	var threads, total float64
	for _, m := range workers {
		load[m] = 0
		threads += float64(m.threads)
	}
	for i := range shards {
		s := &shards[i]
		total += s.weight()
		if _, eligible := load[s.owner]; eligible {
			load[s.owner] += s.weight()
			held[s.owner]++
		}
	}
	// room is what m lacks of its share. A shard belongs within a share if its greater half does.
	room := func(m *member) float64 { return total*float64(m.threads)/threads - load[m] }

	var free []*shard
	for i := range slices.Backward(shards) {
		s := &shards[i]
		if _, eligible := load[s.owner]; !eligible {
			free = append(free, s)
		} else if balance && held[s.owner] > 1 && -room(s.owner) > s.weight()/2 {
			load[s.owner] -= s.weight()
			held[s.owner]--
			free = append(free, s)
		}
	}
	slices.Reverse(free)

	give := func(m *member) {
		free[0].owner = m
		load[m] += free[0].weight()
		free = free[1:]
	}
	// Runs of neighbours go to one worker after another. Each stops short of its share, so none is overfilled.
	for _, m := range workers {
		for len(free) > 0 && room(m) >= free[0].weight() {
			give(m)
		}
	}
	// Each of the rest goes where it will be finished soonest, and in a tie stays with its owner.
	for len(free) > 0 {
		s := free[0]
		finish := func(m *member) float64 { return (load[m] + s.weight()) / float64(m.threads) }
		best := workers[0]
		for _, m := range workers[1:] {
			if finish(m) < finish(best) || finish(m) == finish(best) && m == s.owner {
				best = m
			}
		}
		give(best)
	}
}
