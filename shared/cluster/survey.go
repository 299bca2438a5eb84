package cluster

import (
	"context"

	"github.com/kmeans/kmeans/shared/chance"
)

// survey tells how places lie to a run's clusters, from a sample of their rows. Its distances are squared.
// After an error, which it keeps, its answers are empty.
type survey struct {
	ruler
	centroids    Matrix
	sample, held *Sample // the rows, and the centroids
	points       padded
	most         int
	err          error

	// distances is from each row to its centroid. By cluster, members lists its rows and variances has their mean.
	distances, variances []float64
	members              [][]int32
}

// location is how some places lie to the clusters.
type location struct {
	places padded
	// least is the distance from each cluster to the nearest place.
	least []float64
	// By place: the nearest cluster, the distance to it, and whether the place lies among that one's rows.
	heirs  []int32
	toHeir []float64
	among  []bool
}

func (d Data) survey(ctx context.Context, centroids Matrix, places int, seed chance.Seed) (*survey, error) {
	k, most := centroids.Len(), max(centroids.Len(), places)
	sample, err := d.Draw(ctx, SampleRows(k, d.Dims), most, seed)
	if err != nil {
		return nil, err
	}
	s := &survey{
		centroids: centroids, sample: sample, held: d.hold(centroids, nil, most), points: sample.Points.pad(), most: most,
		variances: make([]float64, k), members: make([][]int32, k),
	}
	var labels []int32
	labels, s.distances = s.nearest(ctx, sample, centroids)
	for row, c := range labels {
		s.members[c] = append(s.members[c], int32(row))
		s.variances[c] += (s.distances[row] - s.variances[c]) / float64(len(s.members[c]))
	}
	return s, s.err
}

func (s *survey) nearest(ctx context.Context, rows *Sample, to Matrix) (labels []int32, distances []float64) {
	if s.err == nil {
		labels, distances, s.err = rows.nearest(ctx, to)
	}
	return labels, distances
}

func (s *survey) locate(ctx context.Context, places Matrix) *location {
	l := &location{places: places.pad()}
	_, l.least = s.nearest(ctx, s.held, places)
	l.heirs, l.toHeir = s.nearest(ctx, s.sample.hold(places, nil, s.most), s.centroids)
	// A place is among a cluster's rows if it is nearer than the centroid to one in 20 of them. The radius would not
	// do: in many dimensions it reaches well into the neighbours.
	for e, c := range l.heirs {
		won := 0
		for i, distance := range s.measure(l.places.Row(e), s.points, s.members[c]) {
			if distance < s.distances[s.members[c][i]] {
				won++
			}
		}
		l.among = append(l.among, 20*won > len(s.members[c]))
	}
	return l
}
