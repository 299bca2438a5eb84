package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/op"
)

// Balance returns a start as it is if it nearly keeps to the cap, and otherwise one of equal parts.
//
// The usual starts put centroids where the error is, and a cap needs them where the rows are. Prices would pull
// centroids into a crowded region only slowly, and would meanwhile send its rows far away.
func (c *Capper) Balance(ctx context.Context, data Data, start Matrix, attempt int) (Matrix, error) {
	const tolerated = 0.02 // of the weight
	measured, err := data.Measure(ctx, start, nil)
	if err != nil {
		return Matrix{}, err
	}
	k, total, overflow := start.Len(), measured.Tallies.Total(op.TallyWeight).High, 0.0
	for cluster := range int32(k) {
		overflow += max(measured.Weight(cluster).High/total-c.Cap(k)/c.total, 0)
	}
	if overflow <= tolerated {
		return start, nil
	}
	seed := c.seed.Fork(k).Fork(attempt)
	sample, err := data.Draw(ctx, SampleRows(k, data.Dims), 1, seed)
	if err != nil {
		return Matrix{}, err
	}
	rows := make([]projectedRow, sample.Points.Len())
	for i := range rows {
		rows[i].row = i
	}
	b := bisection{Sample: sample, centroids: newMatrix(k, data.Dims), seed: seed.Fork(0)}
	b.divide(ctx, rows, 0, k, data.Threads)
	return data.Fitting(b.centroids), context.Cause(ctx)
}

// bisection cuts a sample into parts of equal weight, by halving it again and again.
type bisection struct {
	*Sample
	centroids Matrix
	seed      hashrand.Seed
}

// projectedRow is a row of the sample, and where it lies along the direction of a cut.
type projectedRow struct {
	row   int
	along float64
}

// divide sets count centroids, from first on, to the means of equal parts of at least as many rows. Each cut is
// 2-means with the weights of the two sides fixed.
func (b bisection) divide(ctx context.Context, rows []projectedRow, first, count, threads int) {
	const rounds = 5
	mean := b.mean(rows)
	if count == 1 || ctx.Err() != nil {
		copy(b.centroids.Row(first), mean)
		return
	}
	half := count / 2
	chosen := rows[b.seed.Fork(count).Bits(int64(first))%uint64(len(rows))]
	direction, cut := slices.Clone(b.Points.Row(chosen.row)), 0
	for range rounds {
		addScaled(direction, -1, mean)
		b.sortAlong(rows, direction, mean)
		cut = min(max(b.cutAt(rows, float64(half)/float64(count)), half), len(rows)-(count-half))
		direction = b.mean(rows[cut:])
	}
	var halves sync.WaitGroup
	if threads > 1 {
		halves.Go(func() { b.divide(ctx, rows[:cut], first, half, threads/2) })
	} else {
		b.divide(ctx, rows[:cut], first, half, 1)
	}
	b.divide(ctx, rows[cut:], first+half, count-half, threads-threads/2)
	halves.Wait()
}

// mean measures from the first row, so that the mean of equal rows is exactly that row.
func (b bisection) mean(rows []projectedRow) []float64 {
	origin, offsets, total := b.Points.Row(rows[0].row), make([]float64, b.Dims), 0.0
	for _, r := range rows {
		weight := b.weights[r.row]
		total += weight
		for j, x := range b.Points.Row(r.row)[:len(offsets)] {
			offsets[j] += float64(weight * (x - origin[j]))
		}
	}
	for j, x := range origin {
		offsets[j] = x + offsets[j]/total
	}
	return offsets
}

func (b bisection) sortAlong(rows []projectedRow, direction, origin []float64) {
	for i, r := range rows {
		var along float64
		for j, x := range b.Points.Row(r.row)[:len(direction)] {
			along += float64((x - origin[j]) * direction[j])
		}
		rows[i].along = along
	}
	slices.SortFunc(rows, func(a, b projectedRow) int { return cmp.Or(cmp.Compare(a.along, b.along), a.row-b.row) })
}

// cutAt returns the number of leading rows that have a share of the weight.
func (b bisection) cutAt(rows []projectedRow, share float64) (cut int) {
	var total, leading float64
	for _, r := range rows {
		total += b.weights[r.row]
	}
	for ; cut < len(rows) && leading < share*total; cut++ {
		leading += b.weights[rows[cut].row]
	}
	return cut
}
