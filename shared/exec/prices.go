package exec

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// In a job with prices, a row's label is the cluster with the least squared distance plus price. The search needs
// nothing new for that: every centroid gets the root of its price as one more coordinate, which is 0 in every row.

func validPrices(prices []float64, k int, job *pass.Job) bool {
	return len(prices) == 0 || job.Priced && len(prices) == k && pass.Finite(prices) && slices.Min(prices) >= 0
}

// Lift returns row-major centroids with their prices as one more coordinate. Without prices, that is 0.
func Lift(centroids, prices []float64, dims int) []float64 {
	lifted := make([]float64, len(centroids)/dims*(dims+1))
	for c := range len(centroids) / dims {
		copy(lifted[c*(dims+1):], centroids[c*dims:][:dims])
	}
	for c, price := range prices {
		lifted[c*(dims+1)+dims] = math.Sqrt(price)
	}
	return lifted
}

// newIndex is nearest.NewIndex, for the frame of the pass.
func (r *Run) newIndex(centroids, prices []float64, order []int32, earlier *nearest.Index) *nearest.Index {
	if r.Job.Priced {
		centroids = Lift(centroids, prices, r.Dims)
	}
	return nearest.NewIndex(r.table.view.Frame, centroids, order, earlier)
}

// Subset is some of the clusters of a Search that has prices and no order.
type Subset struct {
	clusters []int32
	index    *nearest.Index
}

// Subset prepares the listed clusters for Cheapest.
func (r *Run) Subset(s *Search, clusters []int32) Subset {
	var centroids, prices []float64
	for _, c := range clusters {
		centroids = append(centroids, s.Points[int(c)*len(s.Points)/s.K:][:r.Dims]...)
		prices = append(prices, s.Prices[c])
	}
	return Subset{clusters, r.newIndex(centroids, prices, nil, nil)}
}

// Cheapest returns, for some rows of a block, the cluster of the subset with the least squared distance plus price,
// and that cost. Both results are indexed by the rows of the block, and the next call reuses their memory.
func (t *Thread) Cheapest(among Subset, b *rows.Block, some []int32) (clusters []int32, costs []float64) {
	t.List(&t.cheapest, b, among.index, some, 1)
	for _, row := range some {
		t.cheapest.Centroids[row] = among.clusters[t.cheapest.Centroids[row]]
	}
	return t.cheapest.Centroids, t.cheapest.Squared
}
