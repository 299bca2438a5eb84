package cluster

import (
	"context"

	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/result"
)

// Fuzzy runs fuzzy c-means (Bezdek, 1981): move each centroid to the mean of all rows, weighted by their
// memberships, and repeat. It returns the number of rows nearest to each final centroid.
func Fuzzy(ctx context.Context, data Data, fit *Fit, loop Loop, fuzziness float64) ([]int64, error) {
	reducer := &localReducer{Data: data, values: fit.Centroids}
	clusters := &partition{Data: data, reducer: reducer, clusters: make([]op.Change, fit.Centroids.Len())}
	for loop.goesOn(fit) {
		sums, err := data.Run(ctx, &op.FuzzySum{Centroids: reducer.centroids(), Fuzziness: fuzziness})
		if err != nil {
			return nil, err
		}
		reducer.totals = op.Totals{}
		if err := reducer.totals.Add(sums, fit.Centroids.Len(), data.Dims); err != nil {
			return nil, err
		}
		if err := clusters.plan(ctx, nil); err != nil {
			return nil, err
		}
		if err := loop.record(ctx, fit, clusters, result.Iteration{Shift: clusters.move(ctx)}); err != nil {
			return nil, err
		}
	}
	measured, err := data.Measure(ctx, fit.Centroids, nil)
	if err != nil {
		return nil, err
	}
	return measured.Sizes, nil
}
