package cluster

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/op"
)

// refill changes the step so that each empty cluster moves onto a far row, which leaves its own cluster's mean.
// It returns the number of clusters that were refilled.
func (p *partition) refill(ctx context.Context) (int, error) {
	return p.refillUnless(ctx, func(int32) bool { return false })
}

// refillUnless is refill, but for the empty clusters that should stay where they are.
func (p *partition) refillUnless(ctx context.Context, stays func(int32) bool) (int, error) {
	members := func(c int32) int64 {
		if p.clusters[c].Members == 0 && stays(c) {
			return 1
		}
		return p.clusters[c].Members
	}
	transfers, err := p.findTransfers(ctx, p.reducer.centroids(), members)
	if err != nil || len(transfers) == 0 {
		return 0, err
	}
	return len(transfers), p.plan(ctx, transfers)
}

// findTransfers gives each empty cluster the row that is then farthest from its centroid: the first in a tie,
// never a cluster's only row, and never a copy of one already taken. Members counts a cluster's rows that have weight.
func (d Data) findTransfers(ctx context.Context, centroids exec.Centroids, members func(int32) int64) ([]op.Transfer, error) {
	var empty []int32
	for c := range int32(centroids.K) {
		if members(c) == 0 {
			empty = append(empty, c)
		}
	}
	// At most one row of each other cluster is passed over, so k rows are enough. Far fewer usually are.
	var taken []op.Row
	for _, count := range []int{min(2*len(empty)+16, centroids.K), centroids.K} {
		if len(taken) == len(empty) {
			break
		}
		farthest, err := d.Pick(ctx, &op.Pick{By: op.ByDistance, Count: count, Distinct: true, Centroids: centroids})
		if err != nil {
			return nil, err
		}
		taken = spareRows(farthest, len(empty), members)
	}
	values, err := d.fetch(ctx, taken)
	if err != nil {
		return nil, err
	}
	transfers := make([]op.Transfer, len(taken))
	for i, row := range taken {
		transfers[i] = op.Transfer{Row: row, Values: values.Row(i), To: empty[i]}
	}
	return transfers, nil
}

// spareRows returns the first rows, up to count, that lie off their centroids and whose clusters can do without them.
func spareRows(rows []op.Row, count int, members func(int32) int64) (taken []op.Row) {
	given := map[int32]int64{}
	for _, row := range rows {
		if len(taken) < count && members(row.Cluster)-given[row.Cluster] > 1 && row.Priority > 0 {
			given[row.Cluster]++
			taken = append(taken, row)
		}
	}
	return taken
}

// fillAll moves any of the final centroids that would have no rows, and returns them with the sizes of their
// clusters. It ends, because each move lowers the inertia and puts one more centroid on a row.
func (d Data) fillAll(ctx context.Context, centroids Matrix) (Matrix, []int64, error) {
	for {
		counted, err := d.Run(ctx, &op.Count{Centroids: centroids.centroids()})
		if err != nil {
			return Matrix{}, nil, err
		}
		isEmpty := func(c int32) bool { return counted.Members(c) == 0 }
		if !slices.ContainsFunc(nearest.Sequence(centroids.Len()), isEmpty) {
			return centroids, counted.Rows, nil
		}
		transfers, err := d.findTransfers(ctx, centroids.centroids(), counted.Members)
		if err != nil {
			return Matrix{}, nil, err
		}
		if len(transfers) == 0 {
			return Matrix{}, nil, fault.Data.Errorf("the rows lie too close together to form %d clusters: their squared "+
				"distances round to 0. Lower -k, or multiply the values by a constant", centroids.Len())
		}
		centroids = centroids.Clone()
		for _, transfer := range transfers {
			copy(centroids.Row(int(transfer.To)), transfer.Values)
		}
	}
}
