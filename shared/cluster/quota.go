package cluster

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/op"
)

// branchPlan is a branch, and how to sample its rows.
type branchPlan struct {
	branch
	sampling op.Sampling

	size            int
	weight, squares float64
}

// planBranches shares out the centroids of a stage, which are count and a surplus, and sizes the samples. Measured
// describes the current clusters, and branchOf gives each its branch. A branch whose rows have no weight is left out.
func planBranches(measured *op.Measured, branchOf []int32, count, dims int, warm bool) []branchPlan {
	plans := make([]branchPlan, slices.Max(branchOf)+1)
	for c, number := range branchOf {
		p := &plans[number]
		p.Number, p.Warm, p.Clusters = number, warm, append(p.Clusters, int32(c))
		p.size += int(measured.Sizes[c])
		p.weight += measured.Weight(int32(c)).High
		p.squares += measured.Tallies.Value(int32(c), op.TallySquares).High
	}
	plans = slices.DeleteFunc(plans, func(p branchPlan) bool { return p.weight == 0 })

	surplus := widestBreath(count)
	spare := count + surplus
	for i := range plans {
		plans[i].Count = 1
		if warm {
			plans[i].Count = len(plans[i].Clusters)
		}
		spare -= plans[i].Count
	}
	shareOut(plans, max(spare, surplus), dims)
	for i := range plans {
		plans[i].sizeSample(dims)
	}
	return plans
}

// shareOut adds centroids to the branches in proportion to their need, but gives none more than it has rows.
func shareOut(plans []branchPlan, spare, dims int) {
	needs := make([]float64, len(plans))
	for spare > 0 {
		for i, p := range plans {
			needs[i] = 0
			if p.Count < p.size {
				needs[i] = p.need(dims)
			}
		}
		total, before, passed, given := sum(needs), spare, 0.0, 0
		if total == 0 {
			return
		}
		// Rounding the running total, and not each share, makes the shares add up.
		for i := range plans {
			passed += needs[i]
			share := int(math.Round(float64(before)*(passed/total))) - given
			given += share
			share = min(share, max(plans[i].size-plans[i].Count, 0))
			plans[i].Count, spare = plans[i].Count+share, spare-share
		}
	}
}

// need is about the branch's error to the power d ÷ (d + 2), which is the best share of centroids for smooth
// densities in d dimensions (Zador, 1963). Square roots, unlike math.Pow, give the same bits on every CPU.
func (p *branchPlan) need(dims int) float64 {
	root := math.Sqrt(p.squares)
	switch {
	case dims <= 3:
		return root
	case dims <= 12:
		return root * math.Sqrt(root)
	}
	return p.squares
}

// sizeSample chooses the sampling. Rows are drawn the more readily the farther they lie from their centroid, so that
// small, distant clusters are in the sample (after Bachem, Lucic and Krause, 2018).
func (p *branchPlan) sizeSample(dims int) {
	wanted := branchRows(p.Count, dims)
	if p.size <= wanted+wanted/4 {
		p.Rows, p.sampling = p.size, op.Sampling{Least: 1}
		return
	}
	// An eighth is drawn evenly, lest a few heavy rows be the whole sample. Weight and error share the rest equally.
	p.Rows, p.sampling = wanted, op.Sampling{Least: float64(wanted) / 8 / float64(p.size)}
	if p.squares > 0 {
		p.sampling.Floor = p.squares / p.weight
		p.sampling.Rate = min(float64(wanted)*7/16/p.squares, math.MaxFloat64)
	}
}

// branchRows is the size of the sample for a branch with so many centroids.
func branchRows(count, dims int) int {
	const fewest, mostValues = 1024, 1 << 23
	return min(max(rowsPerCentroid*count, fewest), max(mostValues/dims, 4*count))
}
