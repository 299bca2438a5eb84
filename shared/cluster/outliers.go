package cluster

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/result"
)

// Radii returns each cluster's root mean square distance.
func Radii(measured *op.Measured) []float64 {
	radii := make([]float64, len(measured.Sizes))
	for c := range radii {
		if weight := measured.Weight(int32(c)); weight.High > 0 {
			radii[c] = math.Sqrt(measured.Tallies.Value(int32(c), op.TallySquares).Over(weight))
		}
	}
	return radii
}

// OutlierRule finds the rule that flags a share of the rows, by rank of the centroids. Total counts all rows of the
// input, skipped ones too.
func (d Data) OutlierRule(
	ctx context.Context, centroids Matrix, ranks []int32, share float64, total int64, seed hashrand.Seed,
) (*result.Outliers, error) {
	measured, err := d.Measure(ctx, centroids, ranks)
	if err != nil {
		return nil, err
	}
	rows := float64(measured.Rows - measured.Skipped)
	rule := &result.Outliers{Radii: Radii(measured)}

	// Far rows tend to win clusters of their own, in which they would look ordinary. A cluster is tiny if the
	// outliers alone could have filled it, and it is also small beside the others.
	tiny := min(max(2, min(2*share*rows, rows/float64(4*centroids.Len()))), float64(slices.Max(measured.Sizes)-1))
	least := max(1e-9*d.Space.Radius, 1e-150) // for a cluster of equal rows
	for c, size := range measured.Sizes {
		rule.Radii[c] = max(rule.Radii[c], least)
		if float64(size) <= tiny {
			rule.Radii[c] = 0
		}
	}

	// The threshold is the score of the first row not to flag. Past mostFlagged, it is found on a sample.
	const mostFlagged = 1 << 18
	flagged := math.Round(share * rows)
	if flagged > mostFlagged {
		d.Sample = &hashrand.Strata{Seed: seed, Count: int64(float64(total) * (mostFlagged / flagged)), Total: total}
		flagged = mostFlagged
	}
	picked, err := d.Run(ctx, &op.Pick{By: op.ByScore, Count: int(flagged) + 1, Centroids: centroids.InOrder(ranks), Radii: rule.Radii})
	if err != nil {
		return nil, err
	}
	if len(picked.Rows) > 0 {
		rule.Threshold = slices.MaxFunc(picked.Rows, op.Compare).Priority
	}
	return rule, nil
}
