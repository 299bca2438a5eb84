package similar

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
)

const (
	// MostSplits is how often a group may be split in turn. The numbers of the groups then still fit in 64 bits.
	MostSplits = 3
	// A split makes at most mostPivots groups, and sends each row to at most splitProbes of them.
	mostPivots, splitProbes = 512, 4
)

// split divides a spooled group among some of its rows, the pivots, as the whole input was among the centroids.
func (c *Comparer) split(ctx context.Context, spool *exchange.Spool, group uint64, unmarked int) error {
	pivots, err := c.choosePivots(ctx, spool, group, unmarked)
	if err != nil {
		return err
	}
	stride := len(c.query)
	count := len(pivots) / stride
	distances, zeros := make([]float64, count), make([]int32, count)
	rows := spool.Read(ctx)
	for item := range rows.Through(group) {
		c.Progress()
		row := RowOf(item, c.values.dims)
		c.values.widen(c.query, &row)
		kernel.Distances(distances, c.query, zeros, pivots, nearest.Sequence(count), stride)
		least := slices.Min(distances)
		for range min(splitProbes, count) {
			pivot := slices.Index(distances, slices.Min(distances))
			if !c.threshold.Needs(least, distances[pivot]) {
				break
			}
			distances[pivot], item.Group = math.Inf(1), group*mostPivots+uint64(pivot)
			err = c.Postpone(ctx, item)
			if err != nil {
				return err
			}
		}
	}
	return rows.Err()
}

// choosePivots returns the padded canonical values of a sample of the rows that are not marked. It leaves out a row
// that matches an earlier pivot, so that rows which are all alike stay together.
func (c *Comparer) choosePivots(ctx context.Context, spool *exchange.Spool, group uint64, unmarked int) ([]float64, error) {
	count := min(int(2*math.Sqrt(float64(unmarked))), mostPivots, ChunkRows(c.values.dims)/2, unmarked)
	strata := hashrand.Strata{Seed: hashrand.Seed(group), Count: int64(count), Total: int64(unmarked)}
	wanted := slices.Collect(strata.Between(0, strata.Total))

	var (
		pivots []float64
		passed int64
	)
	rows := spool.Read(ctx)
	for item := range rows.Through(group) {
		c.Progress()
		row := RowOf(item, c.values.dims)
		if row.Marked {
			continue
		}
		if len(wanted) > 0 && wanted[0] == passed {
			wanted = wanted[1:]
			c.values.widen(c.query, &row)
			if !c.matchesAny(c.query, pivots) {
				pivots = append(pivots, c.query...)
			}
		}
		passed++
	}
	return pivots, rows.Err()
}

func (c *Comparer) matchesAny(point, others []float64) bool {
	for other := range slices.Chunk(others, len(point)) {
		if similarityOf(c.values.distance(point, other)) >= float64(c.threshold) {
			return true
		}
	}
	return false
}
