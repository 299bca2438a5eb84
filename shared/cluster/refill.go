package cluster

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/op"
)

// refill changes the step so that each empty cluster moves onto a far row, which leaves its own cluster's mean.
// It returns the number of clusters that were refilled.
func (p *partition) refill(ctx context.Context) (int, error) {
	transfers, err := p.findTransfers(ctx)
	if err != nil || len(transfers) == 0 {
		return 0, err
	}
	return len(transfers), p.plan(transfers)
}

func (p *partition) emptyClusters() (empty []int32) {
	for c, cluster := range p.clusters {
		if cluster.Members == 0 {
			empty = append(empty, int32(c))
		}
	}
	return empty
}

// findTransfers gives each empty cluster the row that is then farthest from its centroid: the first in a tie,
// never a cluster's only row, and never a copy of one already taken.
func (p *partition) findTransfers(ctx context.Context) ([]op.Transfer, error) {
	empty := p.emptyClusters()
	if len(empty) == 0 {
		return nil, nil
	}
	// At most one row of each other cluster is passed over, so k rows are enough. Far fewer usually are.
	var taken []op.Row
	for _, count := range slices.Compact([]int{min(2*len(empty)+16, len(p.clusters)), len(p.clusters)}) {
		farthest, err := p.Pick(ctx, &op.Pick{By: op.ByDistance, Count: count, Distinct: true, Centroids: p.centroids.centroids()})
		if err != nil {
			return nil, err
		}
		taken = p.spare(farthest, len(empty))
		if len(taken) == len(empty) {
			break
		}
	}
	values, err := p.fetch(ctx, taken)
	if err != nil {
		return nil, err
	}
	transfers := make([]op.Transfer, len(taken))
	for i, row := range taken {
		transfers[i] = op.Transfer{Row: row, Values: values.Row(i), To: empty[i]}
	}
	return transfers, nil
}

// spare returns the first rows, up to count, that lie off their centroids and whose clusters can do without them.
func (p *partition) spare(rows []op.Row, count int) (taken []op.Row) {
	given := map[int32]int64{}
	for _, row := range rows {
		if len(taken) < count && p.clusters[row.Cluster].Members-given[row.Cluster] > 1 && row.Priority > 0 {
			given[row.Cluster]++
			taken = append(taken, row)
		}
	}
	return taken
}

// fillAll assigns the rows to the final centroids, first moving any that would be left with none.
// It ends, because each move lowers the inertia and puts one more centroid on a row.
func (p *partition) fillAll(ctx context.Context) error {
	for {
		if err := p.assign(ctx); err != nil || len(p.emptyClusters()) == 0 {
			return err
		}
		transfers, err := p.findTransfers(ctx)
		if err != nil {
			return err
		}
		if len(transfers) == 0 {
			return fault.Data.Errorf("the rows lie too close together to form %d clusters: their squared "+
				"distances round to 0. Lower -k, or multiply the values by a constant", len(p.clusters))
		}
		p.centroids, p.step = p.centroids.Clone(), nil
		for _, transfer := range transfers {
			copy(p.centroids.Row(int(transfer.To)), transfer.Values)
		}
	}
}
