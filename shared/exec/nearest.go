package exec

import (
	"github.com/kmeans/kmeans/shared/bulk"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// MaxNearest is the most clusters that NearestN lists for a row.
const MaxNearest = 128

// NearestNBytes is the memory that a thread needs for NearestN.
func NearestNBytes(job *pass.Job, n int) int64 {
	const blockRows, entryBytes = 8192, 4 + 8
	return int64(min(job.Plan.Rows, blockRows)) * int64(n) * entryBytes
}

// NearestN returns the n nearest clusters of each row of a block, nearest first, and the canonical distances to
// them. A tie goes to the lowest cluster. Both results have n entries for every row, and the clusters of a skipped row
// are -1. The next call reuses their memory. N is at most s.K and MaxNearest.
func (t *Thread) NearestN(s *Search, b *rows.Block, n int) (clusters []int32, squared []float64) {
	bulk.Resize(&t.nearestClusters, b.Rows*n)
	bulk.Resize(&t.nearestSquared, b.Rows*n)
	clusters, squared = t.nearestClusters, t.nearestSquared
	for i := range clusters {
		clusters[i] = -1
	}
	stride := kernel.Stride(b.Values.Dims)
	all, zeros, distances := nearest.Sequence(s.K), make([]int32, s.K), make([]float64, s.K)
	for some, values := range t.Batches(b, t.Usable(b)) {
		for i, row := range some {
			kernel.Distances(distances, values[i*stride:], zeros, s.Points, all, stride)
			list, least := clusters[int(row)*n:][:n], squared[int(row)*n:][:n]
			for c, distance := range distances {
				at := min(c, n)
				for ; at > 0 && distance < least[at-1]; at-- {
					if at < n {
						list[at], least[at] = list[at-1], least[at-1]
					}
				}
				if at < n {
					list[at], least[at] = int32(c), distance
				}
			}
		}
	}
	return clusters, squared
}
