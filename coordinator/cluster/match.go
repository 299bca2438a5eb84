package cluster

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/chance"
)

// aboutAsNear is a factor of 2 in distance, for squared distances.
const aboutAsNear = 2 * 2

// Match pairs each of centroids with the earlier cluster that it carries on, or with -1 if it is new. The first live
// of earlier had clusters in the last run, and come by rising id; the rest had vanished by then. A lower id is older.
//
// Forcing a pairing would hand the id of a group that is absent for a night to some half of another. So an id goes
// only to a cluster that lies about as near to it as to any other earlier one, or among whose rows it lies. Where
// several could, the oldest does: the younger stood for parts of a group while that was split.
func (d Data) Match(ctx context.Context, centroids, earlier Matrix, ids []int32, live int, seed chance.Seed) ([]int32, error) {
	m, err := d.compare(ctx, centroids, earlier, live, seed)
	if err != nil {
		return nil, err
	}

	// Each live id goes to its nearest cluster.
	var spare []int32
	matches := slices.Repeat([]int32{-1}, centroids.Len())
	for _, e := range order(ids) {
		if c := m.heirs[e]; int(e) < live && matches[c] < 0 && (m.toHeir[e] <= aboutAsNear*m.least[c] || m.among[e]) {
			matches[c] = e
		} else {
			spare = append(spare, e)
		}
	}

	// The other clusters, the surest first, take a spare id that is their nearest or lies within their rows.
	var r ruler
	points, places, others := centroids.pad(), earlier.pad(), map[int32][]int32{}
	for _, c := range order(m.least) {
		if matches[c] >= 0 || len(spare) == 0 {
			continue
		}
		others[m.parents[c]] = append(others[m.parents[c]], c)
		reach := max(m.least[c], min(aboutAsNear*m.least[c], m.variances[c]))
		for i, distance := range r.measure(points.Row(int(c)), places, spare) {
			if e := spare[i]; distance <= reach || m.heirs[e] == c && m.among[e] {
				matches[c], spare = e, slices.Delete(spare, i, i+1)
				break
			}
		}
	}

	// Where a merger is undone, its id lies between the parts. It belongs to the one that found no id as old.
	for _, e := range spare {
		heir, youngest := int32(-1), ids[e]
		for _, c := range others[e] {
			if matches[c] < 0 {
				heir = c
				break
			}
			if id := ids[matches[c]]; id > youngest && len(others[e]) > 1 {
				heir, youngest = c, id
			}
		}
		if heir >= 0 {
			matches[heir] = e
		}
	}
	return matches, nil
}

// comparison is how the clusters of two runs lie to each other. Its distances are squared.
type comparison struct {
	// By cluster of this run: the distance to the nearest earlier one, the nearest live one, and the mean distance
	// of its rows.
	least     []float64
	parents   []int32
	variances []float64
	// By earlier cluster: the nearest of this run, the distance to it, and whether it lies among that one's rows.
	heirs  []int32
	toHeir []float64
	among  []bool
}

func (d Data) compare(ctx context.Context, centroids, earlier Matrix, live int, seed chance.Seed) (*comparison, error) {
	k, most := centroids.Len(), max(centroids.Len(), earlier.Len())
	sample, err := d.Draw(ctx, SampleRows(k, d.Dims), k, seed)
	nearest := func(rows *Sample, to Matrix) (labels []int32, distances []float64) {
		if err == nil {
			labels, distances, err = rows.nearest(ctx, to)
		}
		return labels, distances
	}
	m, now := &comparison{variances: make([]float64, k)}, d.hold(centroids, nil, most)
	_, m.least = nearest(now, earlier)
	m.parents, _ = nearest(now, Matrix{earlier.Values[:live*d.Dims], d.Dims})
	m.heirs, m.toHeir = nearest(d.hold(earlier, nil, most), centroids)
	labels, distances := nearest(sample, centroids)
	if err != nil {
		return nil, err
	}
	members := make([][]int32, k)
	for row, c := range labels {
		members[c] = append(members[c], int32(row))
		m.variances[c] += (distances[row] - m.variances[c]) / float64(len(members[c]))
	}

	// A place is among a cluster's rows if it is nearer than the centroid to one in 20 of them. The radius would not
	// do: in many dimensions it reaches well into the neighbours.
	var r ruler
	points, places := sample.Points.pad(), earlier.pad()
	for e, c := range m.heirs {
		won := 0
		for i, distance := range r.measure(places.Row(e), points, members[c]) {
			if distance < distances[members[c][i]] {
				won++
			}
		}
		m.among = append(m.among, 20*won > len(members[c]))
	}
	return m, nil
}

// Distance is the Euclidean distance between two points.
func Distance(a, b []float64) float64 {
	return math.Sqrt(gaps(Matrix{a, len(a)}, Matrix{b, len(b)})[0])
}
