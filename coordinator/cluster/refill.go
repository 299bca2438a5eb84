package cluster

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
)

// refill moves each empty cluster's mean onto a far row, and takes that row out of its own cluster's mean.
// It returns the number of clusters that were empty.
func (p *partition) refill(ctx context.Context, centroids, means Matrix) (int, error) {
	rows, values, err := p.takeOver(ctx, centroids, means)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	donors := make([]int32, len(rows))
	for i, row := range rows {
		donors[i] = row.Cluster
	}
	donors = slices.Compact(slices.Sorted(slices.Values(donors)))
	rest := &pass.Summary{Sums: *p.total.Sums.Copy(donors), Tallies: *p.total.Tallies.Copy(donors), Members: slices.Clone(p.total.Members)}
	weighted := len(p.total.Tallies.Groups) > 0
	for i, row := range rows {
		rest.Members[row.Cluster]--
		terms := make([]float64, p.Dims)
		addScaled(terms, -row.Weight, values.Row(i))
		err := rest.Sums.Add(exact.Of(row.Cluster, terms))
		if weighted && err == nil {
			err = rest.Tallies.Add(exact.Of(row.Cluster, []float64{pass.TallyWeight: -row.Weight, pass.TallyWidth - 1: 0}))
		}
		if err != nil {
			return 0, err
		}
	}
	p.setMeans(means, centroids, rest, donors)
	return len(rows), nil
}

// takeOver puts each empty cluster's row of next on the row that is then farthest from its centroid: the first in
// a tie, never a cluster's only row, and never a copy of one already taken. It returns those rows.
func (p *partition) takeOver(ctx context.Context, centroids, next Matrix) ([]pass.Row, Matrix, error) {
	var empty []int
	for c, members := range p.total.Members {
		if members == 0 {
			empty = append(empty, c)
		}
	}
	if len(empty) == 0 {
		return nil, Matrix{}, nil
	}
	// At most one row of each other cluster is passed over, so k rows are enough.
	farthest, err := p.Pick(ctx, centroids, pass.Pick{By: pass.ByDistance, Count: centroids.Len(), Distinct: true})
	if err != nil {
		return nil, Matrix{}, err
	}
	var taken []pass.Row
	left := slices.Clone(p.total.Members)
	for _, row := range farthest {
		if len(taken) < len(empty) && left[row.Cluster] > 1 && row.Priority > 0 {
			left[row.Cluster]--
			taken = append(taken, row)
		}
	}
	if len(taken) == 0 {
		return nil, Matrix{}, nil
	}
	values, err := p.fetch(ctx, taken)
	if err != nil {
		return nil, Matrix{}, err
	}
	for i := range taken {
		copy(next.Row(empty[i]), values.Row(i))
	}
	return taken, values, nil
}

// fillAll assigns the rows to the final centroids, first moving any that would be left with none.
// It ends, because each move lowers the inertia and puts one more centroid on a row.
func (p *partition) fillAll(ctx context.Context, centroids Matrix) (Matrix, error) {
	for {
		if err := p.assign(ctx, centroids); err != nil || !slices.Contains(p.total.Members, 0) {
			return centroids, err
		}
		next := centroids.Clone()
		taken, _, err := p.takeOver(ctx, centroids, next)
		if err != nil {
			return Matrix{}, err
		}
		if len(taken) == 0 {
			return Matrix{}, fault.Data.Errorf("the rows lie too close together to form %d clusters: their squared "+
				"distances round to 0. Lower -k, or multiply the values by a constant", centroids.Len())
		}
		centroids = next
	}
}
