package cluster

import (
	"context"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/op"
)

// survey says how some points lie among a run's clusters. The workers measure it, and its distances are squared.
type survey struct {
	// By point: the nearest cluster, the distance to it, and whether the point lies among that cluster's rows.
	clusters  []int32
	distances []float64
	among     []bool
	// radii holds each cluster's root mean square distance.
	radii []float64
}

// locate returns the nearest of targets to each point, and the canonical distance to it.
func (d Data) locate(ctx context.Context, points, targets Matrix) (nearest []int32, distances []float64, err error) {
	if points.Len() == 0 {
		return nil, nil, nil
	}
	shared, release, err := d.share(ctx, points.centroids())
	if err != nil {
		return nil, nil, err
	}
	defer release()
	located, err := d.Run(ctx, &op.Locate{Centroids: targets.centroids(), Points: shared, Centre: d.Space.Centre, Radius: d.Space.Radius})
	if err != nil {
		return nil, nil, err
	}
	nearest, distances = make([]int32, points.Len()), make([]float64, points.Len())
	for _, run := range located.Runs {
		copy(nearest[run.First:], run.Targets)
		copy(distances[run.First:], run.Squared)
	}
	return nearest, distances, nil
}

// survey locates points among the clusters of centroids. Where very many points share a cluster, only those that come
// first in priority, which lists them all, can be found to lie among its rows.
func (d Data) survey(ctx context.Context, centroids, points Matrix, priority []int32, seed hashrand.Seed) (*survey, error) {
	const mostRivals, rowsEach, fewestRows = 64, 64, 1 << 14
	clusters, distances, err := d.locate(ctx, points, centroids)
	if err != nil {
		return nil, err
	}
	k := centroids.Len()
	byCluster := make([][]int32, k)
	for _, point := range priority {
		c := clusters[point]
		if len(byCluster[c]) < mostRivals {
			byCluster[c] = append(byCluster[c], point)
		}
	}
	var rivals []int32
	starts := make([]int32, k+1)
	for c, some := range byCluster {
		rivals = append(rivals, some...)
		starts[c+1] = int32(len(rivals))
	}
	shared, release, err := d.share(ctx, points.Take(rivals).centroids())
	if err != nil {
		return nil, err
	}
	defer release()
	contested, err := d.Run(ctx, &op.Contest{
		Centroids: centroids.centroids(), Rivals: shared, Starts: starts,
		Share: float64(max(rowsEach*k, fewestRows)) / float64(d.Rows), Seed: seed,
	})
	if err != nil {
		return nil, err
	}

	// A point is among a cluster's rows if it is nearer than the centroid to one in 20 of them. The radius would not
	// do: in many dimensions it reaches well into the neighbours.
	s := &survey{clusters: clusters, distances: distances, among: make([]bool, points.Len()), radii: Radii(&contested.Measured)}
	for i, point := range rivals {
		s.among[point] = 20*contested.Won[i] > contested.Sizes[clusters[point]]
	}
	return s, nil
}
