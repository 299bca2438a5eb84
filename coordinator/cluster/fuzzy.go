package cluster

import (
	"context"

	"github.com/kmeans/kmeans/shared/pass"
)

// Fuzzy runs fuzzy c-means (Bezdek, 1981): move each centroid to the mean of all rows, weighted by their
// memberships, and repeat. It returns the number of rows nearest to each final centroid.
func Fuzzy(ctx context.Context, data Data, fit *Fit, loop Loop, fuzziness float64) ([]int64, error) {
	for loop.goesOn(fit) {
		blended, err := data.Run(ctx, pass.Request{Centroids: fit.Centroids.Values, Blend: &pass.Blend{Fuzziness: fuzziness}})
		if err != nil {
			return nil, err
		}
		next := fit.Centroids.Clone()
		data.setMeans(next, fit.Centroids, blended, blended.Sums.Groups)
		if err := loop.advance(fit, next, 0, 0); err != nil {
			return nil, err
		}
	}
	measured, err := data.Measure(ctx, fit.Centroids, nil)
	if err != nil {
		return nil, err
	}
	return measured.Sizes, nil
}
