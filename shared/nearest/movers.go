package nearest

import (
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
)

// In the last iterations few centroids move, but most tiles have one that does. It is then cheaper to filter all rows
// against just those, packed together, than to loosen the bounds of their tiles and scan a stage of each.

// movers is some centroids that have moved, and the tiles that they are in.
type movers struct {
	stage
	tiles []int32
}

// newMovers packs about two tiles' share together. More would save visits to the rows, but loosen more tiles' bounds.
func (set *codeSet) newMovers() (all []movers) {
	size := roundUp(2*len(set.ix.movers)/len(set.ix.tiles)+1, 2*kernel.GroupSize)
	for members := range slices.Chunk(set.ix.movers, min(size, largestStage)) {
		some := movers{members: members, groups: set.book.Groups(members)}
		for _, c := range members {
			some.tiles = append(some.tiles, set.ix.tileOf[c])
		}
		some.tiles = slices.Compact(some.tiles)
		all = append(all, some)
	}
	return all
}

// moversPay reports whether they are fewer than the block's last search of the tiles scanned for each row.
func (s *Searcher) moversPay() bool {
	return s.follows && s.lastFollowed && len(s.ix.tiles) > 1 && len(s.codes) > 0 && s.codesPause == 0 &&
		roundUp(len(s.ix.movers), kernel.GroupSize)*s.rowCount < s.lastScanned
}

// followLabels loosens only the upper bounds, and doubts the rows whose labels have moved. The lower bounds are not
// true again until filterMovers has run.
func (s *Searcher) followLabels() {
	kernel.Grow(s.upper, s.Labels, s.ix.drift)
	clear(s.labelLower)
	s.doubted = s.doubted[:0]
	for _, row := range s.usableRows() {
		if s.ix.drift[s.Labels[row]] > 0 {
			s.doubted = append(s.doubted, row)
		}
	}
}

func (s *Searcher) filterMovers(set *codeSet, codes []byte) {
	c, bounds, rows := &s.coded, s.leastLower, s.usableRows()
	for _, some := range set.movers() {
		clear(bounds)
		for batch := range Batches(rows, filterBatch) {
			c.pairs.Filter(some.groups, codes, c.setRows(batch), s.upper)
			for i, row := range batch {
				bounds[row] = c.pairs.Bounds[i]
			}
			s.dropLabels()
			s.measureSurvivors(bounds)
			s.limitCandidates()
		}
		s.work.scanned += len(rows) * len(some.members)
		for _, t := range some.tiles {
			kernel.Shrink(bounds, s.plane(int(t)), 0)
		}
	}
}
