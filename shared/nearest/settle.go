package nearest

import (
	"math"

	"github.com/kmeans/kmeans/shared/kernel"
)

// settle decides a row's label by the canonical distance, over the tiles that contest it.
func (s *Searcher) settle(row int32) {
	ix, frame := s.ix, s.ix.frame
	s.batch[0] = row
	s.rows.Widen(s.wide, s.batch[:1])
	best := s.measure(s.Labels[row : row+1])[0]
	s.upper[row] = frame.above(best)
	for t, members := range ix.tiles {
		lower := &s.plane(t)[row]
		if *lower > s.upper[row] {
			continue
		}
		distances := s.measure(members)
		for i, c := range members {
			if distances[i] < best || distances[i] == best && ix.rank(c) < ix.rank(s.Labels[row]) {
				s.relabel(row, c, frame.below(best))
				best = distances[i]
			}
		}
		next := math.Inf(1)
		for i, c := range members {
			if c != s.Labels[row] && distances[i] < next {
				next = distances[i]
			}
		}
		*lower, s.upper[row] = frame.below(next), frame.above(best)
	}
}

// measure returns the canonical distances from the row in s.wide to some centroids.
func (s *Searcher) measure(centroids []int32) []float64 {
	resize(&s.distances, len(centroids))
	resize(&s.zeros, len(centroids))
	kernel.Distances(s.distances, s.wide, s.zeros, s.ix.centroids, centroids, len(s.wide))
	return s.distances
}

func (ix *Index) rank(centroid int32) int32 {
	if ix.ranks == nil {
		return centroid
	}
	return ix.ranks[centroid]
}
