package cluster

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/op"
)

const (
	// The search may cost as much as passesWorth passes over all rows, or freeWork multiplications if that is more.
	passesWorth = 12
	freeWork    = 1e10
	// Its Lloyd stops when an iteration gains less than smallGain of the inertia, or after searchIterations.
	smallGain        = 1e-4
	searchIterations = 5
	// A Lloyd's first pass has no bounds, and costs extraPasses more. A canonical distance costs pairCost filtered ones.
	extraPasses = 2
	pairCost    = 50
	// patience is the number of the shallowest breaths that may fail.
	patience = 3
)

func widestBreath(k int) int { return max(min(k, 5), k/6) }

// search is a local search on a sample.
type search struct {
	*Sample
	random *randomStream
	// tolerance is Lloyd's, and passes counts its iterations.
	tolerance float64
	passes    float64
}

// solution is centroids, and how well they fit the sample.
type solution struct {
	centroids Matrix
	labels    []int32
	costs     []float64
	inertia   float64
}

// breathe improves centroids by breathing k-means (Fritzke, 2020): split the clusters with the most error, run
// Lloyd, merge as many clusters where that costs least, and run Lloyd again. A breath that gains nothing is undone,
// and the next is shallower. Rows is the size of the whole input, which sets the budget.
func (s *Sample) breathe(ctx context.Context, centroids Matrix, rows int64, random *randomStream) (Matrix, error) {
	k, search := centroids.Len(), &search{Sample: s, random: random}
	best, err := search.solve(ctx, centroids)
	if err != nil {
		return Matrix{}, err
	}
	const rowOverhead = 24 // the cost of a distance, in dimensions, beside that of its dimensions
	budget := max(freeWork/float64(k*(s.Dims+rowOverhead)), passesWorth*float64(rows)) / float64(s.Rows)
	// A breath starts if at least half of it is within the budget. Its merging measures all pairs of centroids.
	merging := pairCost * float64(k) / float64(s.Rows)
	budget -= searchIterations + extraPasses + merging/2
	for depth, failures := widestBreath(k), 0; k > 1 && failures < patience && best.inertia > 0 && search.passes < budget; {
		search.passes += merging
		merged, err := search.resize(ctx, search.split(best, depth), k)
		if err != nil {
			return Matrix{}, err
		}
		next, err := search.solve(ctx, merged)
		if err != nil {
			return Matrix{}, err
		}
		if next.inertia >= best.inertia*(1-smallGain) {
			if depth == 1 {
				failures++
			}
			depth = max(1, depth*2/3)
		}
		if next.inertia < best.inertia {
			best = next
		}
	}
	return best.centroids, nil
}

// settle runs a short Lloyd, and returns the centroids with the weights of the rows whose means they are.
func (s *search) settle(ctx context.Context, centroids Matrix) (Matrix, []float64, error) {
	fit, clusters := &Fit{Centroids: centroids}, newLocalPartition(s.Data, centroids)
	err := lloyd(ctx, clusters, fit, Loop{MaxIter: searchIterations, Tolerance: s.tolerance})
	s.passes += float64(len(fit.History) + extraPasses)
	weights := make([]float64, len(clusters.clusters))
	for c, cluster := range clusters.clusters {
		weights[c] = cluster.Weight
	}
	return fit.Centroids, weights, err
}

func (s *search) solve(ctx context.Context, centroids Matrix) (*solution, error) {
	centroids, _, err := s.settle(ctx, centroids)
	if err != nil {
		return nil, err
	}
	return s.evaluate(ctx, centroids)
}

// evaluate measures centroids as they are.
func (s *search) evaluate(ctx context.Context, centroids Matrix) (*solution, error) {
	labels, distances, err := s.nearest(ctx, centroids)
	if err != nil {
		return nil, err
	}
	costs := s.costs(distances)
	inertia := sum(costs)
	// An iteration gains at least each cluster's weight times its squared shift.
	s.tolerance = smallGain * inertia * float64(centroids.Len()) / sum(s.weights)
	return &solution{centroids, labels, costs, inertia}, nil
}

// split adds a centroid beside each of the count that have the most error, towards a far row of its cluster.
// The errors are shaken a little, so that a breath that failed is not just tried again.
func (s *search) split(from *solution, count int) Matrix {
	const step = 0.1
	k := from.centroids.Len()
	errors, far, farthest := make([]float64, k), make([]int32, k), make([]float64, k)
	for row, c := range from.labels {
		errors[c] -= from.costs[row]
		if priority := from.costs[row] / s.random.next(); priority > farthest[c] {
			far[c], farthest[c] = int32(row), priority
		}
	}
	for c := range errors {
		errors[c] *= 1 + s.random.next()
	}
	worst := slices.DeleteFunc(order(errors)[:count], func(c int32) bool { return errors[c] == 0 })
	added := newMatrix(len(worst), s.Dims)
	for i, c := range worst {
		addScaled(added.Row(i), 1-step, from.centroids.Row(int(c)))
		addScaled(added.Row(i), step, s.take(far[c:c+1]).Values)
	}
	return s.Fitting(from.centroids.concat(added))
}

// resize brings centroids to k: up by greedy k-means++, and down by merging pairs.
func (s *search) resize(ctx context.Context, centroids Matrix, k int) (Matrix, error) {
	for centroids.Len() > k {
		settled, weights, err := s.settle(ctx, centroids)
		if err != nil {
			return Matrix{}, err
		}
		centroids = s.Fitting(s.merge(ctx, settled, weights, settled.Len()-k))
		if ctx.Err() != nil {
			return Matrix{}, context.Cause(ctx)
		}
	}
	return s.greedy(ctx, centroids, k, s.random)
}

// merge joins up to count pairs of clusters, those first that add the least to the inertia.
func (s *search) merge(ctx context.Context, centroids Matrix, weights []float64, count int) Matrix {
	k := centroids.Len()
	forest := forest{centroids.Clone().pad(), weights}
	partners, costs := make([]int32, k), slices.Repeat([]float64{math.Inf(1)}, k)
	op.Parallel(s.Threads, k, k*s.Dims/8, func(from, to int) {
		const cachedValues = 1 << 15
		var r distanceBuffer
		for others := range slices.Chunk(nearest.Sequence(k), max(2, cachedValues/forest.means.Dims)) {
			for c := from; c < to && ctx.Err() == nil; c++ {
				if partner, cost := forest.cheapest(&r, int32(c), others); cost < costs[c] {
					partners[c], costs[c] = partner, cost
				}
			}
		}
	})
	touched, gone := make([]bool, k), make([]bool, k)
	for _, c := range order(costs) {
		if partner := partners[c]; count > 0 && !touched[c] && !touched[partner] {
			forest.join(c, partner)
			touched[c], touched[partner], gone[partner] = true, true, true
			count--
		}
	}
	merged := Matrix{Dims: s.Dims}
	for c := range k {
		if !gone[c] {
			merged.Values = append(merged.Values, forest.means.Row(c)[:s.Dims]...)
		}
	}
	return merged
}
