package cluster

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/chance"
)

// aboutAsNear is a factor of 2 in distance, for squared distances.
const aboutAsNear = 2 * 2

// Earlier is the ids of a series, and where they are. A lower id is older.
type Earlier struct {
	IDs []int32
	// Centroids is those of the first, live ids. Homes and Radii give, for every id, its cluster as it last stood
	// alone: for most live ids in the last run, and otherwise before it vanished or merged with distant groups.
	Centroids, Homes Matrix
	Radii            []float64
}

// Match is what a cluster carries on.
type Match struct {
	// Earlier is the index of its id, or -1 if it is new.
	Earlier int32
	// Merged says that the cluster holds the id's home, and is over twice as wide as it was there.
	Merged bool
}

// Match pairs each of centroids with an earlier id.
func (d Data) Match(ctx context.Context, centroids Matrix, earlier Earlier, seed chance.Seed) ([]Match, error) {
	s, err := d.survey(ctx, centroids, earlier.Homes.Len(), seed)
	if err != nil {
		return nil, err
	}
	homes := s.locate(ctx, earlier.Homes)
	_, toLive := s.nearest(ctx, s.held, earlier.Centroids)

	// A merged cluster's centroid may lie on any of its groups, so its id goes by its home, while there are rows there.
	places := earlier.Homes.Clone()
	for e := 0; e < earlier.Centroids.Len() && s.err == nil; e++ {
		if !homes.among[e] && homes.toHeir[e] > toLive[homes.heirs[e]] {
			copy(places.Row(e), earlier.Centroids.Row(e))
		}
	}
	placed := homes
	if !slices.Equal(places.Values, earlier.Homes.Values) {
		placed = s.locate(ctx, places)
	}
	if s.err != nil {
		return nil, s.err
	}

	matches := make([]Match, centroids.Len())
	for c, e := range s.pair(placed, earlier.IDs, earlier.Centroids.Len()) {
		atHome := e >= 0 && int(homes.heirs[e]) == c && homes.among[e]
		matches[c] = Match{e, atHome && s.variances[c] > aboutAsNear*earlier.Radii[e]*earlier.Radii[e]}
	}
	return matches, nil
}

// pair gives each cluster the index of an id, or -1.
//
// Forcing a pairing would hand the id of a group that is absent for a night to some half of another. So an id goes
// only to a cluster that lies about as near to it as to any other, or among whose rows it lies. Where
// several could, the oldest does: the younger stood for parts of a group while that was split.
func (s *survey) pair(all *location, ids []int32, live int) []int32 {
	// Each live id goes to its nearest cluster.
	var spare []int32
	matches := slices.Repeat([]int32{-1}, s.centroids.Len())
	for _, e := range order(ids) {
		if c := all.heirs[e]; int(e) < live && matches[c] < 0 && (all.toHeir[e] <= aboutAsNear*all.least[c] || all.among[e]) {
			matches[c] = e
		} else {
			spare = append(spare, e)
		}
	}

	// The other clusters, the surest first, take a spare id that is their nearest or lies within their rows.
	points := s.centroids.pad()
	for _, c := range order(all.least) {
		if matches[c] >= 0 || len(spare) == 0 {
			continue
		}
		reach := max(all.least[c], min(aboutAsNear*all.least[c], s.variances[c]))
		for i, distance := range s.measure(points.Row(int(c)), all.places, spare) {
			if e := spare[i]; distance <= reach || all.heirs[e] == c && all.among[e] {
				matches[c], spare = e, slices.Delete(spare, i, i+1)
				break
			}
		}
	}
	return matches
}
