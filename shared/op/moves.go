package op

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rawslice"
	"github.com/kmeans/kmeans/shared/rows"
)

// Moves takes rows away from the clusters that the prices give them, so that none stays over its cap. It names no
// single row. It holds rules, which a worker follows as it reads a shard in order, however many rows they move.
type Moves struct {
	// UnitExponent makes loads whole numbers: a row counts as its weight ÷ 2^UnitExponent, rounded up.
	UnitExponent int
	// Each round starts from where those before it have left the rows.
	Rounds []MoveRound
}

// Units returns the load of a row.
func (m *Moves) Units(weight float64) int64 {
	if weight == 0 {
		return 0
	}
	return max(int64(math.Ceil(math.Ldexp(weight, -m.UnitExponent))), 1)
}

// MoveRound sorts some rows into groups, and divides each group among clusters. It has Contents, or else Open.
type MoveRound struct {
	// Contents makes a group of the rows that have each of these hashes, which are in rising order.
	Contents []uint64

	// Open lists the clusters that have room. A row's target is the cheapest of them, and its regret is how much
	// more that costs than its own cluster.
	Open []int32
	// Limits holds, for each cluster, the highest class of regret in which rows take part, or NoClass.
	Limits []int32
	// WithoutTargets leaves the target out of a group's key, so that there are few groups.
	WithoutTargets bool

	// Divisions is in rising order of the keys. The rows of other groups stay.
	Divisions []Division
}

// The classes of regret lie between these two. Each class spans an eighth of a power of two.
const NoClass, AllClasses = -1, math.MaxInt32

func regretClass(regret float64) int32 { return int32(math.Float64bits(max(regret, 0)) >> 49) }

// Content is the hash by which a round knows the rows that have certain values.
func Content(values []float64) uint64 { return xxh3.Hash(arrow.GetBytes(values)) }

// GroupKey identifies a group of a round. With Contents it is an index into those, and otherwise from NewGroupKey.
type GroupKey int64

const atLimitBit = 1 << 62

// NewGroupKey returns the key of the rows of a cluster that share a detail, which is a target or a class.
// The groups in the class at the cluster's limit come after all others.
func NewGroupKey(cluster, detail int32, atLimit bool) GroupKey {
	key := GroupKey(cluster)<<32 | GroupKey(uint32(detail))
	if atLimit {
		key |= atLimitBit
	}
	return key
}

// Cluster and Detail return what NewGroupKey was given.
func (k GroupKey) Cluster() int32 { return int32((k &^ atLimitBit) >> 32) }
func (k GroupKey) Detail() int32  { return int32(k) }

// Division lays a group's rows end to end, in the order of the input. A row goes to the first share that ends
// after the row starts, or stays if there is none.
type Division struct {
	_      struct{} `cbor:",toarray"`
	Key    GroupKey
	Shares []Share
	// Starts says where the rows of each shard start. It is empty if the whole group goes to one cluster.
	Starts map[int]int64
}

// Share is a part of a Division.
type Share struct {
	_   struct{} `cbor:",toarray"`
	To  int32
	End int64
}

func (m *Moves) valid(centroids *exec.Centroids) bool {
	k := centroids.K
	outside := func(c int32) bool { return c < 0 || int(c) >= k }
	valid := len(m.Rounds) == 0 || len(centroids.Prices) == k && len(centroids.Order) == 0
	for _, round := range m.Rounds {
		valid = valid && (len(round.Contents) > 0 || len(round.Open) > 0 && len(round.Limits) == k) && !slices.ContainsFunc(round.Open, outside)
		for _, division := range round.Divisions {
			valid = valid && !slices.ContainsFunc(division.Shares, func(s Share) bool { return outside(s.To) })
		}
	}
	return valid
}

// memory counts an index of the open clusters for each round, and the divisions.
func (m *Moves) memory(job *pass.Job) (memory pass.Memory) {
	const valueBytes, divisionBytes = 8 + 8 + 2, 200
	for _, round := range m.Rounds {
		memory.Shared += int64(len(round.Open))*int64(kernel.Stride(job.SearchDims()))*valueBytes + int64(len(round.Divisions))*divisionBytes
		memory.PerThread = 2 * exec.NearestNBytes(job, 1)
	}
	return memory
}

// mover follows Moves for one thread.
type mover struct {
	*Moves
	search *exec.Search
	// open holds the open clusters of each round.
	open []exec.Subset

	shard int
	// passed holds, for each round, the units of each group in the shard so far.
	passed []map[GroupKey]int64
	// clusters holds the cluster of each usable row of the block.
	clusters, eligible, batchClusters []int32
}

func newMovers(run *exec.Run, moves *Moves, search *exec.Search) []mover {
	open := make([]exec.Subset, len(moves.Rounds))
	for r, round := range moves.Rounds {
		if len(round.Open) > 0 {
			open[r] = run.Subset(search, round.Open)
		}
	}
	return slices.Repeat([]mover{{Moves: moves, search: search, open: open}}, run.Threads)
}

// startShard comes before a shard's blocks, which must then be placed in order.
func (m *mover) startShard(number int) {
	m.shard, m.passed = number, make([]map[GroupKey]int64, len(m.Rounds))
	for r := range m.passed {
		m.passed[r] = map[GroupKey]int64{}
	}
}

// place sets m.clusters for a block.
func (m *mover) place(t *exec.Thread, b *rows.Block) {
	t.Search(b, m.search.Index)
	usable := t.Usable(b)
	rawslice.Resize(&m.clusters, b.Rows)
	for i, cluster := range t.Clusters(m.search, b, usable) {
		m.clusters[usable[i]] = cluster
	}
	for r, round := range m.Rounds {
		if len(round.Divisions) == 0 {
			continue
		}
		for member := range m.members(t, b, r) {
			m.move(r, member, m.Units(b.Weight(member.row)))
		}
	}
}

func (m *mover) move(r int, member groupMember, units int64) {
	divisions := m.Rounds[r].Divisions
	at, found := slices.BinarySearchFunc(divisions, member.key, func(d Division, key GroupKey) int { return cmp.Compare(d.Key, key) })
	if !found {
		return
	}
	shares, start := divisions[at].Shares, divisions[at].Starts[m.shard]+m.passed[r][member.key]
	m.passed[r][member.key] += units
	share, _ := slices.BinarySearchFunc(shares, start+1, func(s Share, end int64) int { return cmp.Compare(s.End, end) })
	if share < len(shares) {
		m.clusters[member.row] = shares[share].To
	}
}

// apply gives a batch of the block that was placed last its clusters after the moves, and the distances to those.
func (m *mover) apply(t *exec.Thread, batch *exec.Batch) {
	if len(m.Rounds) > 0 {
		m.batchClusters = m.clustersOf(m.batchClusters[:0], batch.Rows)
		batch.Clusters = m.batchClusters
		batch.Squared = t.Distances(batch.Values, m.search.Points, batch.Clusters)
	}
}

// groupMember is a row that takes part in a round.
type groupMember struct {
	row, class int32
	key        GroupKey
}

// members yields the block's rows that take part in a round, in order. Rows without weight never do.
func (m *mover) members(t *exec.Thread, b *rows.Block, r int) iter.Seq[groupMember] {
	round := &m.Rounds[r]
	m.eligible = m.eligible[:0]
	for _, row := range t.Usable(b) {
		if b.Weight(row) > 0 && (len(round.Contents) > 0 || round.Limits[m.clusters[row]] != NoClass) {
			m.eligible = append(m.eligible, row)
		}
	}
	if len(round.Contents) > 0 {
		return m.membersByContent(t, b, round.Contents)
	}
	return m.membersByRegret(t, b, round, m.open[r])
}

func (m *mover) membersByContent(t *exec.Thread, b *rows.Block, contents []uint64) iter.Seq[groupMember] {
	return func(yield func(groupMember) bool) {
		for _, row := range m.eligible {
			at, found := slices.BinarySearch(contents, Content(t.Row(b, row)))
			if found && !yield(groupMember{row: row, key: GroupKey(at)}) {
				return
			}
		}
	}
}

func (m *mover) membersByRegret(t *exec.Thread, b *rows.Block, round *MoveRound, open exec.Subset) iter.Seq[groupMember] {
	return func(yield func(groupMember) bool) {
		if len(m.eligible) == 0 {
			return
		}
		targets, costs := t.Cheapest(open, b, m.eligible)
		var homes []int32
		for some, values := range t.Batches(b, m.eligible) {
			homes = m.clustersOf(homes[:0], some)
			for i, squared := range t.Distances(values, m.search.Points, homes) {
				row, home, target := some[i], homes[i], targets[some[i]]
				if round.WithoutTargets {
					target = -1
				}
				class, limit := regretClass(costs[row]-(squared+m.search.Prices[home])), round.Limits[home]
				if class <= limit && !yield(groupMember{row, class, NewGroupKey(home, target, class == limit)}) {
					return
				}
			}
		}
	}
}

// clustersOf appends the clusters of some rows of the block that was placed last.
func (m *mover) clustersOf(dst, some []int32) []int32 {
	for _, row := range some {
		dst = append(dst, m.clusters[row])
	}
	return dst
}
