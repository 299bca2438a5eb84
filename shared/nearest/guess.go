package nearest

import (
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
)

// A filter on projected codes bounds distances only from below. Until a row has a near label, it therefore lets most
// centroids through. So a search that has no bounds to start from first guesses how far each row's nearest centroid is,
// and looks no further than that. The bounds that it leaves are true, and send a row back to the tiles if the guess was
// too short.

// guesses is what a Searcher needs for that.
type guesses struct {
	// before holds each row's distance to its earlier label, or else to the best of some probes.
	before []float32
	// In the last block that was searched with index, most rows ended within share of that distance.
	index uint64
	share float32
}

// newProbes returns the codes of a few centroids from all over the tiles.
func (set *codeSet) newProbes() *kernel.Groups {
	const share = 16
	return set.book.Groups(evenly(set.ix.order, min(roundUp(set.ix.k/share+1, kernel.GroupSize), largestStage)))
}

// probe gives each doubted row the best of the probes, if that is nearer than its label. It makes no candidates,
// so it may run only while every lower bound is 0.
func (s *Searcher) probe() {
	c := &s.coded
	for batch := range Batches(s.doubted, filterBatch) {
		c.pairs.Filter(s.ix.codes.probes(), s.codes, c.setRows(batch), s.upper)
		lower, upper := s.measurePairs()
		for i, row := range c.pairs.Rows[:len(lower)] {
			if upper[i] < s.upper[row] {
				s.Labels[row], s.labelLower[row], s.upper[row] = c.pairs.Centroids[i], lower[i], upper[i]
			}
		}
	}
}

// filterWithinGuesses filters every doubted row against every tile, as far as its guess.
func (s *Searcher) filterWithinGuesses(set *codeSet, codes []byte) {
	g, reach := &s.guesses, s.leastLower
	if len(g.before) == 0 {
		s.probe()
		g.before = append(g.before, s.upper...)
	}
	if g.index != s.ix.id {
		g.index, g.share = s.ix.id, 1
	}
	for _, row := range s.doubted {
		reach[row] = g.before[row] * g.share
	}
	for t := range s.ix.spreadTiles() {
		for rows := range Batches(s.doubted, filterBatch) {
			for _, row := range rows {
				reach[row] = least(reach[row], s.upper[row])
			}
			s.filterTile(t, set.stages(t), codes, rows, reach)
			s.limitCandidates()
		}
	}
}

// learnFromGuesses follows a search that guessed.
func (s *Searcher) learnFromGuesses() {
	const looks, percentile = 64, 85
	var shares []float32
	for _, row := range evenly(s.doubted, looks) {
		shares = append(shares, s.upper[row]/s.guesses.before[row])
	}
	slices.Sort(shares)
	s.guesses.share = shares[len(shares)*percentile/100]
}
