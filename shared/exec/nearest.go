package exec

import (
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// MaxNearest is the most clusters that NearestN lists for a row.
const MaxNearest = 128

// NearestNBytes is the memory that a thread needs for NearestN.
func NearestNBytes(job *pass.Job, n int) int64 {
	const blockRows = 8192
	return nearest.ListBytes(int(min(job.Plan.Rows, blockRows)), job.SearchDims(), n)
}

// NearestN returns the n nearest clusters of each row of a block, nearest first, and the canonical distances to
// them. It ignores prices, and a tie goes to the lowest cluster. Both results have n entries for every row, and the
// clusters of a skipped row are -1. The next call reuses their memory. N is at most s.K and MaxNearest.
//
// Without prices it also labels the block, so that a search of the same centroids then costs nothing.
func (t *Thread) NearestN(s *Search, b *rows.Block, n int) (clusters []int32, squared []float64) {
	t.List(&t.nearest, b, s.unpriced(), t.Usable(b), n)
	if len(s.Prices) == 0 {
		b.State.TakeLabels(s.Index, &t.nearest)
	}
	clusters = t.nearest.Centroids
	for i := 0; len(s.order) > 0 && i < len(clusters); i++ {
		if clusters[i] >= 0 {
			clusters[i] = s.order[clusters[i]]
		}
	}
	return clusters, t.nearest.Squared
}
