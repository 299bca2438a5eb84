package nearest

import "github.com/kmeans/kmeans/shared/kernel"

// A filter on projected codes bounds distances only from below. Until a row has a near label, it therefore lets most
// centroids through. So a search that has no bounds to start from first guesses a label for each row.

// newProbes returns the codes of a few centroids from all over the tiles.
func (set *codeSet) newProbes() *kernel.Groups {
	const share = 16
	return set.book.Groups(evenly(set.ix.order, min(roundUp(set.ix.k/share+1, kernel.GroupSize), largestStage)))
}

// guessLabels gives each doubted row the best of the probes, if that is nearer than its label. It makes no candidates,
// so it may run only while every lower bound is 0.
func (s *Searcher) guessLabels() {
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
