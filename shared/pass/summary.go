package pass

import (
	"cmp"
	"errors"
	"slices"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/store"
)

// Summary is the answer to a Request, which says which fields it fills.
type Summary struct {
	// Rows counts every row that the pass saw. Those that were not Skipped may still be Weightless.
	Rows, Skipped, Weightless int64
	// Missing counts the rows with a missing value, by feature column and lastly for the weights.
	Missing  []int64
	Min, Max Floats

	// Sums holds a vector of the features by cluster, and Tallies one of TallyWidth values.
	Sums, Tallies exact.Sums
	// Sizes counts rows by cluster, and Members those of them that have weight.
	Sizes, Members []int64
	// Labelling names the labels that were summed, for Assign.Since.
	Labelling uint64
	// Stale says that the summary is void, and Forgetful that some of its labels were not kept.
	Stale, Forgetful bool
	// Moved counts the rows that changed cluster. It depends on caches, so it is for display only.
	Moved int64

	Picks Picks
	// Fetched and Values, which is row-major, are in the same, arbitrary order.
	Fetched []Row
	Values  Floats

	Nearest, Farthest []Row // by cluster; Position is -1 for a cluster with no rows
	Flagged           int64
	Parts             []store.Object
}

// The columns of Summary.Tallies.
const (
	TallyWeight   = iota
	TallySquares  // weight × squared distance
	TallyDistance // weight × distance
	TallyWidth
)

// Weight returns the weight of a cluster's rows. Assign tallies it only if the rows have weights.
func (s *Summary) Weight(cluster int32) exact.Value {
	if len(s.Tallies.Groups) == 0 && len(s.Members) > 0 {
		return exact.Value{High: float64(s.Members[cluster])}
	}
	return s.Tallies.Value(cluster, TallyWeight)
}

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

// Compare puts the row of higher priority first, and of two equals the earlier.
func Compare(a, b Row) int {
	if a.Priority != b.Priority {
		return cmp.Compare(b.Priority, a.Priority)
	}
	return ComparePositions(a, b)
}

// ComparePositions puts the earlier row first.
func ComparePositions(a, b Row) int { return cmp.Compare(a.Position, b.Position) }

// Picks holds the best rows seen so far.
type Picks struct {
	Count    int
	Distinct bool
	Rows     []Row
}

// Trim drops the rows that can no longer be among the best. It leaves the rest in no certain order.
func (p *Picks) Trim() {
	if !p.Distinct && 0 < p.Count && p.Count < len(p.Rows) {
		// Sorting the bare priorities is several times as fast as sorting rows, and leaves only ties to decide.
		priorities := make([]float64, len(p.Rows))
		for i, row := range p.Rows {
			priorities[i] = row.Priority
		}
		slices.Sort(priorities)
		cut := priorities[len(priorities)-p.Count]
		p.Rows = slices.DeleteFunc(p.Rows, func(r Row) bool { return r.Priority < cut })
	}
	if !p.Distinct && len(p.Rows) <= p.Count {
		return
	}
	slices.SortFunc(p.Rows, Compare)
	if p.Distinct {
		seen := make(map[uint64]bool, len(p.Rows))
		p.Rows = slices.DeleteFunc(p.Rows, func(r Row) bool {
			repeat := seen[r.Content]
			seen[r.Content] = true
			return repeat
		})
	}
	p.Rows = p.Rows[:max(0, min(p.Count, len(p.Rows)))]
}

// Merge adds the summary of other rows to s, and may keep its memory. The zero Summary is that of no rows.
func (s *Summary) Merge(other *Summary) error {
	s.Rows += other.Rows
	s.Skipped += other.Skipped
	s.Weightless += other.Weightless
	s.Moved += other.Moved
	s.Flagged += other.Flagged
	s.Labelling = max(s.Labelling, other.Labelling)
	s.Stale = s.Stale || other.Stale
	s.Forgetful = s.Forgetful || other.Forgetful
	s.Fetched = append(s.Fetched, other.Fetched...)
	s.Values = append(s.Values, other.Values...)
	s.Parts = append(s.Parts, other.Parts...)
	if len(other.Picks.Rows) > 0 {
		s.Picks = Picks{other.Picks.Count, other.Picks.Distinct, append(s.Picks.Rows, other.Picks.Rows...)}
		s.Picks.Trim()
	}
	add := func(a, b int64) int64 { return a + b }
	return errors.Join(
		s.Sums.Add(&other.Sums),
		s.Tallies.Add(&other.Tallies),
		combine(&s.Missing, other.Missing, add),
		combine(&s.Sizes, other.Sizes, add),
		combine(&s.Members, other.Members, add),
		combine(&s.Min, other.Min, func(a, b float64) float64 { return min(a, b) }),
		combine(&s.Max, other.Max, func(a, b float64) float64 { return max(a, b) }),
		combine(&s.Nearest, other.Nearest, better),
		combine(&s.Farthest, other.Farthest, better),
	)
}

func better(a, b Row) Row {
	if Compare(b, a) < 0 {
		return b
	}
	return a
}

// combine merges two slices element by element. An empty one is the identity.
func combine[S ~[]E, E any](into *S, from S, merge func(a, b E) E) error {
	switch {
	case len(*into) == 0:
		*into = from
	case len(from) == len(*into):
		for i, b := range from {
			(*into)[i] = merge((*into)[i], b)
		}
	case len(from) != 0:
		return errors.New("two summaries of one pass differ in shape")
	}
	return nil
}
