package nearest

import (
	"fmt"

	"github.com/kmeans/kmeans/shared/kernel"
)

// The checks in this file cost a brute-force search each. They run only under the build tag invariants.

// verifyBounds panics unless every bound is true. That covers each tile that the search is going to skip.
func (s *Searcher) verifyBounds() {
	if !invariants {
		return
	}
	s.eachRowsDistances(func(row int32, squared []float64) {
		frame, label := s.ix.frame, s.Labels[row]
		if frame.below(squared[label]) > s.upper[row] {
			panic(fmt.Sprintf("row %d is %g from its label, above its bound of %g", row, frame.below(squared[label]), s.upper[row]))
		}
		for c, t := range s.ix.tileOf {
			if bound := s.plane(int(t))[row]; c != int(label) && frame.above(squared[c]) < bound {
				panic(fmt.Sprintf("row %d is %g from centroid %d, below its tile's bound of %g", row, frame.above(squared[c]), c, bound))
			}
		}
	})
}

// verifyMargins panics unless every row has at least what the losses leave of its margin.
func (s *Searcher) verifyMargins() {
	s.eachRowsDistances(func(row int32, squared []float64) {
		frame, label := s.ix.frame, s.Labels[row]
		left := s.margins.rows[row].Amount() - s.margins.losses[label]
		for c, distance := range squared {
			if margin := frame.above(distance) - frame.below(squared[label]); c != int(label) && margin < left {
				panic(fmt.Sprintf("row %d has a margin of %g over centroid %d, below the %g that it has left", row, margin, c, left))
			}
		}
	})
}

// verify panics unless a search has left every label the nearest, and every bound true. Whatever a filter ruled out
// has gone into a bound, so that covers each of the filters' verdicts.
func (s *Searcher) verify() {
	if !invariants {
		return
	}
	if s.margins != nil {
		s.verifyMargins()
	} else if s.ix.tree == nil {
		s.verifyBounds()
	}
	s.eachRowsDistances(func(row int32, squared []float64) {
		label := s.Labels[row]
		for c, distance := range squared {
			if distance < squared[label] || distance == squared[label] && s.ix.rank(int32(c)) < s.ix.rank(label) {
				panic(fmt.Sprintf("row %d has the label %d, but centroid %d is nearer", row, label, c))
			}
		}
	})
}

// eachRowsDistances calls check with the canonical distances from each usable row to all centroids.
func (s *Searcher) eachRowsDistances(check func(row int32, squared []float64)) {
	values, all := make([]float64, kernel.Stride(s.rows.Dims)), Sequence(s.ix.k)
	for row, bound := range s.upper {
		if s.margins == nil && bound != hidden || s.margins != nil && s.margins.rows[row] != kernel.NoMargin {
			s.rows.Widen(values, []int32{int32(row)})
			check(int32(row), distancesTo(values, s.ix.centroids, all))
		}
	}
}
