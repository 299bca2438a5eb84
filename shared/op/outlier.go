package op

import (
	"math"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// outlierScorer is the working memory with which one thread scores rows.
type outlierScorer struct {
	toAll []float64
	zeros []int32
}

// score is the outlier score of the i-th row of a batch: its distance over its cluster's radius. A tiny cluster
// has no radius, and its rows are scored against the nearest cluster that has one.
func (o *outlierScorer) score(search *exec.Search, radii []float64, batch exec.Batch, i int) float64 {
	cluster, squared := batch.Clusters[i], batch.Squared[i]
	if radii[cluster] == 0 {
		stride := len(search.Points) / search.K
		rawslice.Resize(&o.toAll, search.K)
		rawslice.Resize(&o.zeros, search.K)
		kernel.Distances(o.toAll, batch.Values[i*stride:], o.zeros, search.Points, nearest.Sequence(search.K), stride)
		squared = math.Inf(1)
		for c, distance := range o.toAll {
			if radii[c] > 0 && distance < squared {
				cluster, squared = int32(c), distance
			}
		}
	}
	return min(math.Sqrt(squared)/radii[cluster], math.MaxFloat64)
}
