package cluster

import (
	"cmp"
	"slices"

	"github.com/kmeans/kmeans/shared/nearest"
)

// mergeDown takes the cheapest merges of all branches until count centroids are left. If there are too few, as when
// many rows are equal, it adds copies, which Lloyd's iteration will move.
// It also returns what the merges add to the inertia beyond several times the cost of the median one.
func mergeDown(fitted []FittedBranch, count, dims int) (_ Matrix, forced float64) {
	slices.SortFunc(fitted, func(a, b FittedBranch) int { return cmp.Compare(a.Number, b.Number) })
	var (
		heights []float64
		owners  []int32
		surplus = -count
	)
	for i, b := range fitted {
		surplus += b.Centroids.Len()
		for _, merge := range b.Merges {
			heights, owners = append(heights, merge.Height), append(owners, int32(i))
		}
	}
	const usualCost = 8 // times the median
	cost := func(merge int32) float64 { return float64(heights[merge] * heights[merge] / 2) }
	taken, cheapest := make([]int, len(fitted)), order(heights)[:min(max(surplus, 0), len(heights))]
	for _, merge := range cheapest {
		taken[owners[merge]]++
		forced += max(cost(merge)-float64(usualCost*cost(cheapest[len(cheapest)/2])), 0)
	}
	merged := Matrix{make([]float64, 0, count*dims), dims}
	for i, b := range fitted {
		merged.Values = b.appendMerged(merged.Values, taken[i])
	}
	for c := 0; merged.Len() < count; c++ {
		merged.Values = append(merged.Values, merged.Row(c)...)
	}
	merged.Values = merged.Values[:count*dims]
	return merged, forced
}

// appendMerged appends the centroids that the branch has after its first so many merges.
func (b FittedBranch) appendMerged(values []float64, merges int) []float64 {
	f := forest{b.Centroids.Clone().pad(), slices.Clone(b.Weights)}
	parent := slices.Clone(nearest.Sequence(b.Centroids.Len()))
	root := func(c int32) int32 {
		for parent[c] != c {
			c = parent[c]
		}
		return c
	}
	for _, merge := range b.Merges[:merges] {
		gone, kept := root(int32(merge.Left)), root(int32(merge.Right))
		f.join(kept, gone)
		parent[gone] = kept
	}
	for c := range int32(len(parent)) {
		if parent[c] == c {
			values = append(values, f.means.Row(int(c))[:b.Centroids.Dims]...)
		}
	}
	return values
}
