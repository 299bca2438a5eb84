// Package cluster holds the algorithms: seeding, Lloyd's iteration, fuzzy c-means, choosing k, matching ids and
// Ward's tree. Each is a loop over passes. It may import any package of shared but wire.
//
// Every product that is added to something is wrapped in float64(), which keeps the compiler from fusing the two
// on some CPUs and not on others.
package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
)

// Data is the rows to cluster, wherever they are.
type Data struct {
	Runner pass.Runner
	Dims   int
	Space  pass.Space
	// Sample, if set, is the only rows to look at.
	Sample *hashrand.Strata
	// Rows is about how many rows can be fitted.
	Rows int64
	// Cosine keeps the centroids at unit length.
	Cosine bool
	// Threads is for the work that is done here, and does not affect any result.
	Threads int
	// Exchange is the job's. Pool is nil if the rows are in this process.
	Exchange exchange.Exchange
	Pool     *Pool
}

// Run runs an operation over the data, and returns its result. If the operation embeds large centroids, they are
// written once to the exchange, and are not sent to each worker.
func (d Data) Run[R any](ctx context.Context, operation pass.Returning[R]) (*R, error) {
	if holder, ok := operation.(interface{ Self() *exec.Centroids }); ok {
		given := *holder.Self()
		shared, release, err := d.share(ctx, given)
		if err != nil {
			return nil, err
		}
		defer release()
		if len(shared.Patches) > len(given.Patches) {
			*holder.Self() = shared
			defer func() { *holder.Self() = given }()
		}
	}
	result, err := d.Runner.Run(ctx, &pass.Request{Space: d.Space, Sample: d.Sample, Operation: operation})
	if err != nil {
		return nil, err
	}
	return result.(*R), nil
}

// Measure sums the distances from the rows to their centroids. Order is as in exec.Centroids, and may be nil.
func (d Data) Measure(ctx context.Context, centroids Matrix, order []int32) (*op.Measured, error) {
	return d.Run(ctx, &op.Measure{Centroids: centroids.InOrder(order)})
}

// Inertia returns the weighted sum of squared distances, or for cosine that of 1 - cos.
func (d Data) Inertia(measured *op.Measured) float64 {
	return d.inertiaOf(measured.Tallies.Total(op.TallySquares).High)
}

func (d Data) inertiaOf(squares float64) float64 {
	if d.Cosine {
		return squares / 2
	}
	return squares
}

// Pick returns the rows of highest priority, the best first.
func (d Data) Pick(ctx context.Context, pick *op.Pick) ([]op.Row, error) {
	picks, err := d.Run(ctx, pick)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(picks.Rows, op.Compare)
	return picks.Rows, nil
}

// Distinct counts the rows with distinct values, up to limit.
func (d Data) Distinct(ctx context.Context, limit int) (int, error) {
	rows, err := d.Pick(ctx, &op.Pick{By: op.ByPosition, Count: limit, Distinct: true})
	return len(rows), err
}

// fetch returns the values of rows, in their order. It asks for a few megabytes at a time, since a result is
// copied several times on its way.
func (d Data) fetch(ctx context.Context, rows []op.Row) (Matrix, error) {
	const valuesAtOnce = 1 << 19
	positions, place := make([]int64, len(rows)), make(map[int64]int, len(rows))
	for i, row := range rows {
		positions[i], place[row.Position] = row.Position, i
	}
	slices.Sort(positions)
	values := newMatrix(len(rows), d.Dims)
	for some := range slices.Chunk(positions, max(1, valuesAtOnce/d.Dims)) {
		fetched, err := d.Run(ctx, &op.Fetch{Positions: some})
		if err != nil {
			return Matrix{}, err
		}
		if len(fetched.Rows) != len(some) || len(fetched.Values) != len(some)*d.Dims {
			return Matrix{}, pass.ErrShape
		}
		for i, row := range fetched.Rows {
			copy(values.Row(place[row.Position]), Matrix{fetched.Values, d.Dims}.Row(i))
		}
	}
	return values, nil
}

// order returns the numbers below len(keys), by rising key and then by number.
func order[T cmp.Ordered](keys []T) []int32 {
	numbers := slices.Clone(nearest.Sequence(len(keys)))
	slices.SortFunc(numbers, func(a, b int32) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(a, b)) })
	return numbers
}

// Ranks returns each key's place in rising order. Of equal keys the first comes first.
func Ranks[T cmp.Ordered](keys []T) []int32 { return order(order(keys)) }

// RanksBySize numbers clusters from 0 by falling size.
func RanksBySize(sizes []int64) []int32 { return order(BySize(sizes)) }

// BySize lists clusters by falling size.
func BySize(sizes []int64) []int32 {
	keys := make([]int64, len(sizes))
	for c, size := range sizes {
		keys[c] = -size
	}
	return order(keys)
}
