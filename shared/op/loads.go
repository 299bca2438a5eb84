package op

import (
	"context"
	"errors"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// CountLoads finds the load of each cluster after some moves, and measures the groups of a round that is being planned.
type CountLoads struct {
	exec.Centroids
	// Moves ends with that round, which has no divisions yet, unless Groups is NoGroups.
	Moves  Moves
	Groups Grouping
}

// Grouping says how CountLoads reports the rows that take part in the last round.
type Grouping int

const (
	NoGroups       Grouping = iota
	GroupsByClass           // by cluster and class of regret, with all shards as shard 0
	GroupsOfShards          // by the round's own keys, for each shard
)

// Loads is the result of CountLoads.
type Loads struct {
	// Units and Rows are by cluster.
	Units, Rows []int64
	// Groups is by shard.
	Groups map[int]map[GroupKey]GroupSize
}

// GroupSize measures some rows of a group. Heaviest is the most units in one row, and First the earliest position.
type GroupSize struct {
	_                            struct{} `cbor:",toarray"`
	Rows, Units, Heaviest, First int64
}

// Plus returns the size of the rows of both.
func (s GroupSize) Plus(other GroupSize) GroupSize {
	if s.Rows == 0 {
		return other
	}
	return GroupSize{
		Rows: s.Rows + other.Rows, Units: s.Units + other.Units, Heaviest: max(s.Heaviest, other.Heaviest), First: min(s.First, other.First),
	}
}

func (*CountLoads) Name() string { return "loads" }

func (c *CountLoads) Valid(job *pass.Job) bool {
	return c.Centroids.Valid(job) && c.Moves.valid(&c.Centroids) && (c.Groups == NoGroups || len(c.Moves.Rounds) > 0)
}

func (c *CountLoads) Memory(job *pass.Job) pass.Memory {
	// A cluster's rows have about so many classes of regret, or targets.
	const groupsPerCluster, groupBytes = 64, 100
	memory := c.Moves.memory(job)
	memory.PerThread += 16 * int64(job.K)
	if c.Groups != NoGroups {
		memory.Shared += 2 * groupBytes * min(job.Plan.Rows, groupsPerCluster*int64(job.K))
	}
	return memory
}

func (c *CountLoads) Execute(ctx context.Context, run *exec.Run) (*Loads, error) {
	search, err := run.Search(ctx, &c.Centroids)
	if err != nil {
		return nil, err
	}
	movers, results := newMovers(run, &c.Moves, search), make([]Loads, run.Threads)
	for i := range results {
		results[i] = Loads{Units: make([]int64, c.K), Rows: make([]int64, c.K)}
	}
	countBlock := func(t *exec.Thread, b *rows.Block) error {
		c.countBlock(t, b, &movers[t.Number], &results[t.Number])
		return nil
	}
	if len(c.Moves.Rounds) == 0 {
		err = run.EachBlock(ctx, countBlock) // This shares the work more evenly.
	} else {
		err = run.EachShard(ctx, func(ctx context.Context, t *exec.Thread, s *rows.Shard) error {
			movers[t.Number].startShard(s.Number)
			return run.VisitShard(ctx, t, s, func(b *rows.Block) error { return countBlock(t, b) })
		})
	}
	if err != nil {
		return nil, err
	}
	return exec.MergeAll(c, results)
}

func (c *CountLoads) countBlock(t *exec.Thread, b *rows.Block, m *mover, loads *Loads) {
	m.place(t, b)
	for _, row := range t.Usable(b) {
		loads.Units[m.clusters[row]] += m.Units(b.Weight(row))
		loads.Rows[m.clusters[row]]++
	}
	if c.Groups == NoGroups {
		return
	}
	for member := range m.members(t, b, len(m.Rounds)-1) {
		shard, key, units := m.shard, member.key, m.Units(b.Weight(member.row))
		if c.Groups == GroupsByClass {
			shard, key = 0, NewGroupKey(key.Cluster(), member.class, false)
		}
		loads.addGroup(shard, key, GroupSize{Rows: 1, Units: units, Heaviest: units, First: b.Position(member.row)})
	}
}

func (l *Loads) addGroup(shard int, key GroupKey, size GroupSize) {
	if l.Groups == nil {
		l.Groups = map[int]map[GroupKey]GroupSize{}
	}
	if l.Groups[shard] == nil {
		l.Groups[shard] = map[GroupKey]GroupSize{}
	}
	l.Groups[shard][key] = l.Groups[shard][key].Plus(size)
}

func (c *CountLoads) Merge(total, part *Loads) error {
	if len(part.Units) != c.K || len(part.Rows) != c.K {
		return pass.ErrShape
	}
	for shard, groups := range part.Groups {
		for key, size := range groups {
			if key < 0 || int(key.Cluster()) >= c.K {
				return pass.ErrShape
			}
			total.addGroup(shard, key, size)
		}
	}
	return errors.Join(combine(&total.Units, part.Units, add), combine(&total.Rows, part.Rows, add))
}
