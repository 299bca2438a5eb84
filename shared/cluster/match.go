package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/nearest"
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

// Match is the earlier id that a cluster continues.
type Match struct {
	// Earlier is the index of its id, or -1 if it is new.
	Earlier int32
	// Merged says that the cluster holds the id's home, and is over twice as wide as it was there.
	Merged bool
}

// Match pairs each of centroids with an earlier id.
func (d Data) Match(ctx context.Context, centroids Matrix, earlier Earlier, seed hashrand.Seed) ([]Match, error) {
	// The points to survey are the homes, and then the centroids of the live ids that are away from home.
	var away []int32
	for e := range earlier.Centroids.Len() {
		if !slices.Equal(earlier.Centroids.Row(e), earlier.Homes.Row(e)) {
			away = append(away, int32(e))
		}
	}
	points := earlier.Homes.concat(earlier.Centroids.Take(away))
	pointIDs := slices.Concat(earlier.IDs, take(earlier.IDs, away))
	s, err := d.survey(ctx, centroids, points, order(pointIDs), seed)
	if err != nil {
		return nil, err
	}

	// A merged cluster's centroid may lie on any of its groups, so its id goes by its home, while there are rows there.
	_, toLive, err := d.locate(ctx, centroids.Take(take(s.clusters, away)), earlier.Centroids)
	if err != nil {
		return nil, err
	}
	chosen := slices.Clone(nearest.Sequence(len(earlier.IDs)))
	for i, e := range away {
		if !s.among[e] && s.distances[e] > toLive[i] {
			chosen[e] = int32(len(earlier.IDs) + i)
		}
	}
	p := &pairing{
		data: d, centroids: centroids, places: points.Take(chosen), ids: earlier.IDs,
		survey: survey{take(s.clusters, chosen), take(s.distances, chosen), take(s.among, chosen), s.radii},
	}
	if err := p.pair(ctx, earlier.Centroids.Len()); err != nil {
		return nil, err
	}

	matches := make([]Match, centroids.Len())
	for c, e := range p.partners {
		atHome := e >= 0 && int(s.clusters[e]) == c && s.among[e]
		matches[c] = Match{e, atHome && s.radii[c] > 2*earlier.Radii[e]}
	}
	return matches, nil
}

func take[T any](values []T, indices []int32) []T {
	taken := make([]T, len(indices))
	for i, index := range indices {
		taken[i] = values[index]
	}
	return taken
}

// pairing gives ids to clusters. The survey is of places, which holds one point for each id.
//
// Forcing a pairing would hand the id of a group that is absent for a night to some half of another. So an id goes
// only to a cluster that lies about as near to it as to any other, or among whose rows it lies. Where
// several could, the oldest does: the younger stood for parts of a group while that was split.
type pairing struct {
	data              Data
	survey            survey
	centroids, places Matrix
	ids               []int32

	// By cluster, least is the distance to the nearest place, and partners the index of its id or -1.
	least    []float64
	partners []int32
	// taken is by id.
	taken []bool
}

// pair fills partners. The first ids, up to live, had clusters in the last run.
func (p *pairing) pair(ctx context.Context, live int) (err error) {
	_, p.least, err = p.data.locate(ctx, p.centroids, p.places)
	if err != nil {
		return err
	}
	p.partners, p.taken = slices.Repeat([]int32{-1}, p.centroids.Len()), make([]bool, len(p.ids))
	var spare []int32 // the oldest first
	for _, e := range order(p.ids) {
		c := p.survey.clusters[e]
		if int(e) < live && p.partners[c] < 0 && (p.survey.distances[e] <= aboutAsNear*p.least[c] || p.survey.among[e]) {
			p.partners[c], p.taken[e] = e, true
		} else {
			spare = append(spare, e)
		}
	}

	// The other clusters, the surest first, look for a spare id. Few lose theirs to another and must look again.
	const mostRounds = 8
	waiting := slices.DeleteFunc(order(p.least), func(c int32) bool { return p.partners[c] >= 0 })
	for round := 0; round < mostRounds && len(waiting) > 0 && len(spare) > 0 && err == nil; round++ {
		waiting, err = p.giveSpares(ctx, waiting, spare)
		spare = slices.DeleteFunc(spare, func(e int32) bool { return p.taken[e] })
	}
	return err
}

// reach is how far from a cluster an id may lie, if it is not among the cluster's rows.
func (p *pairing) reach(c int32) float64 {
	return max(p.least[c], min(aboutAsNear*p.least[c], p.survey.radii[c]*p.survey.radii[c]))
}

// giveSpares gives each waiting cluster the oldest id that qualifies, of its nearest spare one and those to which it
// is the nearest cluster. It returns the clusters that got none only because another took their nearest.
func (p *pairing) giveSpares(ctx context.Context, waiting, spare []int32) (stillWaiting []int32, err error) {
	nearestSpare, distances, err := p.data.locate(ctx, p.centroids.Take(waiting), p.places.Take(spare))
	if err != nil {
		return nil, err
	}
	candidates := map[int32][]int32{}
	for _, e := range spare {
		c := p.survey.clusters[e]
		if p.partners[c] < 0 && (p.survey.among[e] || p.survey.distances[e] <= p.reach(c)) {
			candidates[c] = append(candidates[c], e)
		}
	}
	for i, c := range waiting {
		qualified, inReach := candidates[c], distances[i] <= p.reach(c)
		if inReach {
			qualified = append(qualified, spare[nearestSpare[i]])
		}
		qualified = slices.DeleteFunc(qualified, func(e int32) bool { return p.taken[e] })
		if len(qualified) > 0 {
			oldest := slices.MinFunc(qualified, func(a, b int32) int { return cmp.Compare(p.ids[a], p.ids[b]) })
			p.partners[c], p.taken[oldest] = oldest, true
		} else if inReach {
			stillWaiting = append(stillWaiting, c)
		}
	}
	return stillWaiting, nil
}
