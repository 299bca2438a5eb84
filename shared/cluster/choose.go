package cluster

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/result"
)

// SilhouetteRows is the most rows that the silhouette is measured on. Its cost grows with their square.
const SilhouetteRows = 10_000

// Score returns the inertia of a fit, and with indices its Davies-Bouldin and Calinski-Harabasz indices.
func (d Data) Score(ctx context.Context, fit *Fit, indices bool) (result.Candidate, error) {
	if indices && fit.Centroids.Len() > 1 {
		return d.scoreWithIndices(ctx, fit)
	}
	measured, err := d.Measure(ctx, fit.Centroids, nil)
	if err != nil {
		return result.Candidate{}, err
	}
	return result.Candidate{K: fit.Centroids.Len(), Inertia: d.Inertia(measured)}, nil
}

// scoreWithIndices measures, as scikit-learn does, from the means of the labelled rows. The centroids equal those only
// at convergence.
func (d Data) scoreWithIndices(ctx context.Context, fit *Fit) (score result.Candidate, err error) {
	k, means := fit.Centroids.Len(), fit.means
	if means == nil {
		plain := d
		plain.Cosine = false
		if means, err = newLocalPartition(plain, fit.Centroids).means(ctx); err != nil {
			return score, err
		}
	}
	measured, err := d.Run(ctx, &op.Measure{Centroids: fit.Centroids.centroids(), Around: means.Values})
	if err != nil {
		return score, err
	}
	score = result.Candidate{K: k, Inertia: d.inertiaOf(measured.Tallies.Total(op.TallyInertia).High)}
	total, centre := measured.Tallies.Total(op.TallyWeight).High, newMatrix(1, d.Dims)
	weights, widths := make([]float64, k), make([]float64, k)
	for c := range k {
		weights[c] = measured.Weight(int32(c)).High
		if weights[c] > 0 {
			widths[c] = measured.Tallies.Value(int32(c), op.TallyDistance).High / weights[c]
		}
		addScaled(centre.Values, weights[c]/total, means.Row(c))
	}

	var (
		r       distanceBuffer
		between float64
	)
	points, all := means.pad(), nearest.Sequence(k)
	for c, distance := range r.measure(centre.pad().Values, points, all) {
		between += float64(weights[c] * distance)
	}
	score.CalinskiHarabasz = 1 // as scikit-learn has it for clusters with no spread
	if within := measured.Tallies.Total(op.TallySquares).High; within > 0 {
		score.CalinskiHarabasz = min(between/within*float64(means.members-int64(k))/float64(k-1), math.MaxFloat64)
	}
	for c := range k {
		var worst float64
		for other, distance := range r.measure(points.Row(c), points, all) {
			if distance > 0 {
				worst = max(worst, (widths[c]+widths[other])/math.Sqrt(distance))
			}
		}
		score.DaviesBouldin += worst / float64(k)
	}
	return score, nil
}

// Choose adds the silhouettes of fits to their candidates, which are in rising order of k, and marks the elbow.
// It also returns the index of the best silhouette. One cluster has none, and wins only if it is alone.
func (d Data) Choose(ctx context.Context, candidates []result.Candidate, fits []Matrix, seed hashrand.Seed) (*result.Choice, int, error) {
	sample, err := d.Draw(ctx, SilhouetteRows, fits[len(fits)-1].Len(), seed)
	if err != nil {
		return nil, 0, err
	}
	labellings := make([]labelling, len(fits))
	for i, centroids := range fits {
		labels, _, err := sample.nearest(ctx, centroids)
		if err != nil {
			return nil, 0, err
		}
		labellings[i] = newLabelling(labels, centroids.Len())
	}
	choice := &result.Choice{Candidates: slices.Clone(candidates), Elbow: elbow(candidates), SilhouetteRows: sample.Points.Len()}
	best := 0
	for i, silhouette := range sample.silhouettes(ctx, labellings) {
		choice.Candidates[i].Silhouette = silhouette
		if candidates[best].K == 1 || choice.Candidates[i].Silhouette > choice.Candidates[best].Silhouette {
			best = i
		}
	}
	return choice, best, context.Cause(ctx)
}

// elbow returns the k whose inertia lies farthest below the line from the first to the last, or 0 if none does.
func elbow(candidates []result.Candidate) (k int) {
	first, last, deepest := candidates[0], candidates[len(candidates)-1], 0.0
	for _, c := range candidates[1:max(1, len(candidates)-1)] {
		line := first.Inertia + float64((last.Inertia-first.Inertia)*(float64(c.K-first.K)/float64(last.K-first.K)))
		if line-c.Inertia > deepest {
			k, deepest = c.K, line-c.Inertia
		}
	}
	return k
}
