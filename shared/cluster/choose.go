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

// Score returns the inertia of centroids, and with indices their Davies-Bouldin and Calinski-Harabasz indices.
func (d Data) Score(ctx context.Context, centroids Matrix, indices bool) (result.Candidate, error) {
	measured, err := d.Measure(ctx, centroids, nil)
	if err != nil {
		return result.Candidate{}, err
	}
	score := result.Candidate{K: centroids.Len(), Inertia: d.Inertia(measured)}
	if !indices || score.K == 1 {
		return score, nil
	}
	return d.addIndices(ctx, centroids, score)
}

// addIndices measures, as scikit-learn does, from the means of the labelled rows. The centroids equal those only
// at convergence.
func (d Data) addIndices(ctx context.Context, centroids Matrix, score result.Candidate) (result.Candidate, error) {
	k := score.K
	d.Cosine = false
	clusters := newLocalPartition(d, centroids)
	if err := clusters.assign(ctx); err != nil {
		return score, err
	}
	clusters.move(ctx)
	means, err := clusters.reducer.matrix(ctx)
	if err != nil {
		return score, err
	}
	measured, err := d.Run(ctx, &op.Measure{Centroids: centroids.centroids(), Around: means.Values})
	if err != nil {
		return score, err
	}
	total, centre := measured.Tallies.Total(op.TallyWeight).High, newMatrix(1, d.Dims)
	weights, widths := make([]float64, k), make([]float64, k)
	var rows int64
	for c := range k {
		weights[c] = measured.Weight(int32(c)).High
		if weights[c] > 0 {
			widths[c] = measured.Tallies.Value(int32(c), op.TallyDistance).High / weights[c]
		}
		addScaled(centre.Values, weights[c]/total, means.Row(c))
		rows += clusters.clusters[c].Members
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
		score.CalinskiHarabasz = min(between/within*float64(rows-int64(k))/float64(k-1), math.MaxFloat64)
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
		labellings[i] = labelling{labels, make([]float64, centroids.Len())}
		for _, c := range labels {
			labellings[i].sizes[c]++
		}
	}
	choice := &result.Choice{Candidates: slices.Clone(candidates), Elbow: elbow(candidates), SilhouetteRows: sample.Points.Len()}
	best := 0
	for i, widths := range sample.silhouettes(ctx, labellings) {
		choice.Candidates[i].Silhouette = sum(widths) / float64(len(widths))
		if candidates[best].K == 1 || choice.Candidates[i].Silhouette > choice.Candidates[best].Silhouette {
			best = i
		}
	}
	return choice, best, context.Cause(ctx)
}

type labelling struct {
	labels []int32
	sizes  []float64
}

// silhouettes returns each row's silhouette under each labelling (Rousseeuw, 1987). Each distance is measured once
// for all labellings, and for a few rows together, so that the others are read from memory less often.
func (s *Sample) silhouettes(ctx context.Context, labellings []labelling) [][]float64 {
	const together, stretch = 16, 64
	n, points := s.Points.Len(), s.Points.pad()
	widths := make([][]float64, len(labellings))
	for i := range widths {
		widths[i] = make([]float64, n)
	}
	op.Parallel(s.Threads, n, n, func(from, to int) {
		var r distanceBuffer
		distances := newMatrix(together, n)
		for first := from; first < to && ctx.Err() == nil; first += together {
			count := min(together, to-first)
			for others := range slices.Chunk(nearest.Sequence(n), stretch) {
				for i := range count {
					row := distances.Row(i)[others[0]:]
					for j, squared := range r.measure(points.Row(first+i), points, others) {
						row[j] = math.Sqrt(squared)
					}
				}
			}
			for i := range count {
				for l, labelling := range labellings {
					widths[l][first+i] = labelling.silhouette(first+i, distances.Row(i))
				}
			}
		}
	})
	return widths
}

func (l labelling) silhouette(row int, distances []float64) float64 {
	// Four sums a cluster keep neighbouring rows of one cluster from waiting on each other.
	totals := make([][4]float64, len(l.sizes))
	for other, c := range l.labels {
		totals[c][other%4] += distances[other]
	}
	own, apart := l.labels[row], math.Inf(1)
	for c, size := range l.sizes {
		if c != int(own) && size > 0 {
			apart = min(apart, sum(totals[c][:])/size)
		}
	}
	if l.sizes[own] == 1 || math.IsInf(apart, 1) || apart == 0 {
		return 0
	}
	within := sum(totals[own][:]) / (l.sizes[own] - 1)
	return (apart - within) / max(apart, within)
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
