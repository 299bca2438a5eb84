package cluster

import (
	"context"
	"math"
	"slices"
)

// Match pairs each of centroids with the earlier cluster that it carries on, or with -1 if it is new. The first live
// of earlier had clusters in the last run, and come oldest first; the rest had vanished by then.
// Radii holds the centroids' root mean square radii.
//
// Forcing a pairing would hand the id of a group that is absent for a night to some half of another. So an id goes
// only to a cluster that lies about as near to it as to any other earlier one.
func (d Data) Match(ctx context.Context, centroids Matrix, radii []float64, earlier Matrix, live int) ([]int32, error) {
	const aboutAsNear = 2 * 2 // in squared distance
	_, least, err := d.hold(centroids, nil, earlier.Len()).nearest(ctx, earlier)
	if err != nil {
		return nil, err
	}
	heirs, distances, err := d.hold(earlier, nil, centroids.Len()).nearest(ctx, centroids)
	if err != nil {
		return nil, err
	}

	// Each live id goes to its nearest cluster. Where a split has healed, the older id is first to ask.
	matches := slices.Repeat([]int32{-1}, centroids.Len())
	var spare []int32
	for e, c := range heirs {
		if e < live && matches[c] < 0 && distances[e] <= aboutAsNear*least[c] {
			matches[c] = int32(e)
		} else {
			spare = append(spare, int32(e))
		}
	}

	// The other clusters, the surest first, take a spare id that is their nearest or lies within their rows.
	var r ruler
	points, places := centroids.pad(), earlier.pad()
	for _, c := range order(least) {
		if matches[c] >= 0 || len(spare) == 0 {
			continue
		}
		toSpare := r.measure(points.Row(int(c)), places, spare)
		nearest := slices.Min(toSpare)
		if nearest <= least[c] || nearest <= min(aboutAsNear*least[c], radii[c]*radii[c]) {
			i := slices.Index(toSpare, nearest)
			matches[c] = spare[i]
			spare = slices.Delete(spare, i, i+1)
		}
	}
	return matches, nil
}

// Distance is the Euclidean distance between two points.
func Distance(a, b []float64) float64 {
	return math.Sqrt(gaps(Matrix{a, len(a)}, Matrix{b, len(b)})[0])
}
