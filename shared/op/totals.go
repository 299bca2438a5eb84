package op

import (
	"errors"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
)

// Totals is the exact sums of some clusters' rows. It follows the labels by adding each Sum's change, and so holds
// what summing all rows afresh would give.
type Totals struct {
	sums Sums
	// changed lists the clusters whose rows have just changed, in rising order.
	changed []int32
}

// StepOptions says how centroids move to their means.
type StepOptions struct {
	// Cosine keeps the centroids at unit length.
	Cosine    bool
	Transfers []Transfer
	// Revisit lists the clusters that the last step's transfers left elsewhere than on their means.
	Revisit []int32
}

func (o *StepOptions) valid(k, dims int) bool {
	outside := func(c int32) bool { return c < 0 || int(c) >= k }
	return !slices.ContainsFunc(slices.Concat(Touched(o.Transfers), o.Revisit), outside) &&
		!slices.ContainsFunc(o.Transfers, func(t Transfer) bool { return len(t.Values) != dims || !pass.Finite(t.Values) })
}

// Touched lists the clusters that give or get a row.
func Touched(transfers []Transfer) (clusters []int32) {
	for _, transfer := range transfers {
		clusters = append(clusters, transfer.Row.Cluster, transfer.To)
	}
	return clusters
}

// Transfer takes a row out of its cluster's mean, and makes it the centroid of the empty cluster To.
type Transfer struct {
	Row    Row
	Values pass.Floats
	To     int32
}

// Step is the move from one set of centroids to the next. It lists only clusters whose rows or centroids change.
type Step struct {
	Changes []Change
	// Moved holds the new centroids of those with a shift.
	Moved exec.Patch
}

// Change is what a Step says of one cluster. Members counts the rows that have weight.
type Change struct {
	_             struct{} `cbor:",toarray"`
	Cluster       int32
	Rows, Members int64
	Weight        float64
	// Shift is the squared distance by which the centroid moves.
	Shift float64
}

// Add brings the totals to the next labelling. The change must not be used again.
func (t *Totals) Add(change *Sums, k, dims int) error {
	if !change.Values.Within(k, dims) {
		return pass.ErrShape
	}
	t.changed = slices.Clone(change.Values.Groups)
	return t.sums.Add(change, k)
}

func union(lists ...[]int32) []int32 {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// Step moves the clusters from first up to but not including end to their means. Centroids holds those of all
// clusters, row-major, and gave the current labels. A cluster with no weight, or for cosine no direction, stays.
func (t *Totals) Step(centroids []float64, dims, first, end int, options StepOptions, threads int) (*Step, error) {
	outside := func(c int32) bool { return int(c) < first || int(c) >= end }
	given := slices.DeleteFunc(slices.Clone(options.Transfers), func(t Transfer) bool { return outside(t.Row.Cluster) })
	remaining, err := t.without(given)
	if err != nil {
		return nil, err
	}
	donors, targets := map[int32]bool{}, map[int32][]float64{}
	for _, transfer := range options.Transfers {
		donors[transfer.Row.Cluster], targets[transfer.To] = true, transfer.Values
	}
	clusters := slices.DeleteFunc(union(t.changed, options.Revisit, Touched(options.Transfers)), outside)
	step, means := &Step{Changes: make([]Change, len(clusters))}, make([]float64, len(clusters)*dims)
	Parallel(threads, len(clusters), dims, func(from, to int) {
		before, after := make([]float64, kernel.Stride(dims)), make([]float64, kernel.Stride(dims))
		only, shift := []int32{0}, []float64{0}
		for i := from; i < to; i++ {
			c, mean, sums := clusters[i], means[i*dims:][:dims], &t.sums
			if donors[c] {
				sums = remaining
			}
			copy(before, centroids[int(c)*dims:][:dims])
			if target, refilled := targets[c]; refilled {
				copy(mean, target)
			} else if !sums.mean(mean, c, options.Cosine) {
				copy(mean, before)
			}
			copy(after, mean)
			kernel.Distances(shift, before, only, after, only, len(before))
			count := func(column int) float64 { return t.sums.Counts.Value(c, column).High }
			step.Changes[i] = Change{
				Cluster: c, Rows: int64(count(countRows)), Members: int64(count(countMembers)), Weight: count(countWeight), Shift: shift[0],
			}
		}
	})
	step.Moved = exec.NewPatch(centroids, dims, clusters, means)
	return step, nil
}

// without returns the sums of the clusters that give up rows, less those rows.
func (t *Totals) without(transfers []Transfer) (*Sums, error) {
	var donors []int32
	for _, transfer := range transfers {
		donors = append(donors, transfer.Row.Cluster)
	}
	donors = union(donors)
	remaining := &Sums{Values: *t.sums.Values.Copy(donors), Counts: *t.sums.Counts.Copy(donors)}
	for _, transfer := range transfers {
		row, terms := transfer.Row, make([]float64, len(transfer.Values))
		for j, x := range transfer.Values {
			terms[j] = -row.Weight * x
		}
		counts := [countWidth]float64{countWeight: -row.Weight}
		if err := errors.Join(remaining.Values.Add(exact.Of(row.Cluster, terms)), remaining.Counts.Add(exact.Of(row.Cluster, counts[:]))); err != nil {
			return nil, err
		}
	}
	return remaining, nil
}

// mean sets dst to a cluster's mean, at unit length for cosine, and reports whether it has one.
func (s *Sums) mean(dst []float64, cluster int32, cosine bool) bool {
	weight := s.Weight(cluster)
	if weight.High <= 0 {
		return false
	}
	s.Values.Mean(dst, cluster, weight)
	return !cosine || Normalize(dst)
}

// Normalize gives a point unit length, and reports whether it had any.
func Normalize(point []float64) bool {
	var squares float64
	for _, x := range point {
		squares += float64(x * x)
	}
	if squares == 0 {
		return false
	}
	length := math.Sqrt(squares)
	for j := range point {
		point[j] /= length
	}
	return true
}
