package op

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// Pick finds the Count rows of highest priority. Rows of weight 0 are picked only ByScore.
type Pick struct {
	By    Priority
	Count int
	// Distinct keeps only the best of rows with equal values.
	Distinct bool
	Seed     hashrand.Seed
	// Centroids is needed for the priorities that depend on a distance.
	exec.Centroids
	// Floor is added to each squared distance ByImportance, so that rows near a centroid are picked too.
	Floor float64
	// Radii is the outlier rule for ByScore.
	Radii pass.Floats
}

// Priority is an order of rows. The earlier row wins a tie.
type Priority int

// Dividing a size by a uniform number, and keeping the highest, is priority sampling (Duffield, Lund and
// Thorup, 2007): a row is picked with probability in proportion to its size.
const (
	ByPosition   Priority = iota // earliest first
	ByChance                     // weight ÷ uniform
	ByImportance                 // weight × (squared distance + Floor) ÷ uniform
	ByDistance                   // farthest from its centroid first
	ByScore                      // highest outlier score first
)

// Row is one row of the input, and what a pass found out about it.
type Row struct {
	_        struct{} `cbor:",toarray"`
	Position int64
	Cluster  int32
	Weight   float64
	Priority float64
	// Content is a hash of its values, if the pass compared them.
	Content uint64
}

const rowBytes = 40

// Compare puts the row of higher priority first, and of two equals the earlier.
func Compare(a, b Row) int {
	if a.Priority != b.Priority {
		return cmp.Compare(b.Priority, a.Priority)
	}
	return ComparePositions(a, b)
}

// ComparePositions puts the earlier row first.
func ComparePositions(a, b Row) int { return cmp.Compare(a.Position, b.Position) }

// Picks holds the best rows seen so far, in no certain order.
type Picks struct {
	Rows []Row

	// worst is the row that another must beat, once there are enough.
	worst *Row
}

func (*Pick) Name() string { return "pick" }

func (p *Pick) needsCentroids() bool { return p.By != ByPosition && p.By != ByChance }

func (p *Pick) Valid(job *pass.Job) bool {
	return p.Count > 0 && (!p.needsCentroids() || p.Centroids.Valid(job)) && (p.By != ByScore || len(p.Radii) == p.K)
}

// Memory counts twice the rows that are wanted, which a thread gathers before it trims them.
func (p *Pick) Memory(job *pass.Job) pass.Memory {
	bytes := 2 * rowBytes * min(int64(p.Count), job.Plan.Rows)
	return pass.Memory{Shared: bytes, PerThread: bytes}
}

func (p *Pick) Execute(ctx context.Context, run *exec.Run) (*Picks, error) {
	switch p.By {
	case ByPosition:
		return run.Collect(ctx, p, p.pickFirst)
	case ByChance:
		return run.Collect(ctx, p, p.pickByChance)
	}
	search, err := run.Search(ctx, &p.Centroids)
	if err != nil {
		return nil, err
	}
	scorers := make([]outlierScorer, run.Threads)
	return run.Collect(ctx, p, func(t *exec.Thread, b *rows.Block, picks *Picks) error {
		return t.Measure(search, b, func(batch exec.Batch) error {
			for i, row := range batch.Rows {
				priority := batch.Squared[i]
				switch p.By {
				case ByImportance:
					priority = float64(b.Weight(row)*(priority+p.Floor)) / p.Seed.Uniform(b.Position(row))
				case ByScore:
					priority = scorers[t.Number].score(search, p.Radii, batch, i)
				}
				if picks.worst == nil || priority >= picks.worst.Priority {
					p.offer(t, b, picks, row, batch.Clusters[i], priority)
				}
			}
			return nil
		})
	})
}

func (p *Pick) pickFirst(t *exec.Thread, b *rows.Block, picks *Picks) error {
	for _, row := range t.Usable(b) {
		if !p.offer(t, b, picks, row, 0, 0) && b.Weight(row) > 0 {
			break
		}
	}
	return nil
}

// pickByChance rejects most rows by a product, which is quicker than the quotient that is their priority.
func (p *Pick) pickByChance(t *exec.Thread, b *rows.Block, picks *Picks) error {
	bar, seed := 0.0, p.Seed
	if picks.worst != nil {
		bar = picks.worst.Priority * (1 - 0x1p-40) // so that rounding rejects no row
	}
	for _, row := range t.Usable(b) {
		weight, uniform := b.Weight(row), seed.Uniform(b.Position(row))
		if weight >= uniform*bar {
			p.offer(t, b, picks, row, 0, weight/uniform)
		}
	}
	return nil
}

// offer reports whether the row is among the best so far.
func (p *Pick) offer(t *exec.Thread, b *rows.Block, picks *Picks, row, cluster int32, priority float64) bool {
	picked := Row{Position: b.Position(row), Cluster: cluster, Weight: b.Weight(row), Priority: priority}
	if picked.Weight == 0 && p.By != ByScore || picks.worst != nil && Compare(picked, *picks.worst) > 0 {
		return false
	}
	if p.Distinct {
		picked.Content = hashRow(t.Row(b, row), b.Values.Factors != nil)
	}
	picks.Rows = append(picks.Rows, picked)
	if len(picks.Rows) >= 2*p.Count+16 {
		picks.Rows = p.trim(picks.Rows)
		if len(picks.Rows) == p.Count {
			picks.worst = new(slices.MaxFunc(picks.Rows, Compare))
		}
	}
	return true
}

// hashRow gives equal rows equal hashes, and changes their values. Rows that had only different lengths may differ in
// their last bits once they have unit length, so those bits are rounded away.
func hashRow(values []float64, unitLength bool) uint64 {
	const droppedBits = 22
	for j, x := range values {
		if unitLength {
			x = math.Float64frombits((math.Float64bits(x) + 1<<(droppedBits-1)) >> droppedBits << droppedBits)
		}
		values[j] = x + 0 // -0 equals 0, and so must hash alike
	}
	return xxh3.Hash(arrow.GetBytes(values))
}

// trim drops the rows that can no longer be among the best.
func (p *Pick) trim(picked []Row) []Row {
	if !p.Distinct && p.Count < len(picked) {
		// Sorting the bare priorities is several times as fast as sorting rows, and leaves only ties to decide.
		priorities := make([]float64, len(picked))
		for i, row := range picked {
			priorities[i] = row.Priority
		}
		slices.Sort(priorities)
		cut := priorities[len(priorities)-p.Count]
		picked = slices.DeleteFunc(picked, func(r Row) bool { return r.Priority < cut })
	}
	if !p.Distinct && len(picked) <= p.Count {
		return picked
	}
	slices.SortFunc(picked, Compare)
	if p.Distinct {
		seen := make(map[uint64]bool, len(picked))
		picked = slices.DeleteFunc(picked, func(r Row) bool {
			repeat := seen[r.Content]
			seen[r.Content] = true
			return repeat
		})
	}
	return picked[:min(p.Count, len(picked))]
}

func (p *Pick) Merge(total, part *Picks) error {
	if !inClusters(part.Rows, max(p.K, 1)) {
		return pass.ErrShape
	}
	if len(part.Rows) > 0 {
		total.Rows = p.trim(append(total.Rows, part.Rows...))
	}
	return nil
}

func inClusters(found []Row, k int) bool {
	return !slices.ContainsFunc(found, func(row Row) bool { return row.Cluster < 0 || int(row.Cluster) >= k })
}
