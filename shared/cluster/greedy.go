package cluster

import (
	"context"
	"slices"
)

// candidatesEach is how many rows greedy draws for each that it takes.
const candidatesEach = 4

// grow adds rows to centroids until there are k, a batch at a time, so that the distances to each batch can be
// found on the fast kernels. Choose is given each row's distance to the nearest centroid so far.
func (s *Sample) grow(
	ctx context.Context, centroids Matrix, k int, random *randomStream, choose func(distances []float64, missing int) ([]int32, error),
) (Matrix, error) {
	if centroids.Len() == 0 {
		centroids = s.take([]int32{newWeightedChoice(s.weights).draw(random)})
	}
	var distances []float64
	centroids.Values = slices.Grow(slices.Clip(centroids.Values), (k-centroids.Len())*s.Dims)
	for added := centroids; centroids.Len() < k; centroids.Values = append(centroids.Values, added.Values...) {
		_, toAdded, err := s.nearer(ctx, added, distances)
		if err != nil {
			return Matrix{}, err
		}
		if distances == nil {
			distances = toAdded
		}
		for i, distance := range toAdded {
			distances[i] = min(distances[i], distance)
		}
		batch := make([]int32, k-centroids.Len()) // if every row is a centroid, copies that Lloyd will move
		if slices.Max(distances) > 0 {
			if batch, err = choose(distances, len(batch)); err != nil {
				return Matrix{}, err
			}
		}
		added = s.take(batch)
	}
	return centroids, nil
}

// greedy is greedy k-means++ in batches: it draws candidates as k-means++ does, and takes those that lower the
// inertia most. A row's gain counts for its nearest candidate only, so a batch seldom has two from one place.
func (s *Sample) greedy(ctx context.Context, centroids Matrix, k int, random *randomStream) (Matrix, error) {
	return s.grow(ctx, centroids, k, random, func(distances []float64, missing int) ([]int32, error) {
		count := min(missing, max(1, k/16, (k-missing)/2))
		choice, candidates := newWeightedChoice(s.costs(distances)), make([]int32, candidatesEach*count)
		for i := range candidates {
			candidates[i] = choice.draw(random)
		}
		candidates = slices.Compact(slices.Sorted(slices.Values(candidates)))
		labels, toCandidate, err := s.nearer(ctx, s.take(candidates), distances)
		if err != nil {
			return nil, err
		}
		changes := make([]float64, len(candidates))
		for i, c := range labels {
			if toCandidate[i] < distances[i] {
				changes[c] += float64(s.weights[i] * (toCandidate[i] - distances[i]))
			}
		}
		best := order(changes)[:min(count, len(candidates))]
		for i, c := range best {
			best[i] = candidates[c]
		}
		return best, nil
	})
}
