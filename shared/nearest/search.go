package nearest

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/bulk"
	"github.com/kmeans/kmeans/shared/kernel"
)

// Searcher is the working memory of one goroutine. The zero Searcher is ready for use.
//
// During a search a row's candidates are its label and its rivals, and the lower bounds cover all other centroids.
type Searcher struct {
	ix   *Index
	rows *kernel.Rows
	*State
	scanner kernel.Scanner
	ledger

	doubted, contested, before []int32
	byHome                     [][]int32
	// own bounds the distance from each row to its label from below, and atHome stands in for the lower bound of
	// the tile in which it began the search.
	own, atHome []float32

	rivalry
	batch   [kernel.PanelRows]int32
	centred []float32
}

// ledger counts a search's work with codes, to tell whether they pay.
type ledger struct {
	coded bool
	// scanned counts the distances that were bounded, and measured the canonical ones that were left to compute.
	scanned, measured int
}

// Costs, in distances between codes.
const (
	floatCost     = 4  // a distance in float32
	fetchCost     = 24 // reading a row for that
	canonicalCost = 40
	// restFor is the number of searches for which codes that did not pay are left out.
	restFor = 8
)

// Search brings st.Labels up to date with ix. It returns the rows whose label changed, and their labels before,
// in memory that the next search reuses.
func (s *Searcher) Search(ix *Index, rows *kernel.Rows, st *State) (moved, from []int32) {
	if st.Labelling == ix.id {
		return nil, nil
	}
	s.prepare(ix, rows, st)
	follows := st.follows(ix)
	if !follows {
		st.forget(ix.tiling)
	}
	st.Labelling, st.rest = ix.id, max(st.rest-1, 0)
	copy(s.before, st.Labels)

	if s.sweepPays(follows) {
		s.sweep()
	} else {
		if follows {
			st.loosen(ix)
		}
		s.doubted = kernel.Contested(s.doubted, st.lower, st.upper)
	}
	s.chooseFilter()
	if len(ix.tiles) == 1 {
		s.scanHome(0, s.doubted, s.lower)
	} else {
		s.scanTiles()
	}
	s.decide()
	s.audit(0)

	moved = kernel.Changed(s.doubted, s.before, st.Labels)
	for i, row := range moved {
		s.before[i] = s.before[row]
	}
	return moved, s.before[:len(moved)]
}

func (s *Searcher) prepare(ix *Index, rows *kernel.Rows, st *State) {
	s.ix, s.rows, s.State = ix, rows, st
	for _, list := range []*[]int32{&s.doubted, &s.contested, &s.before, &s.slots} {
		bulk.Resize(list, len(st.upper))
	}
	bulk.Resize(&s.marks, len(st.upper)/64+1)
	bulk.Resize(&s.own, len(st.upper))
	bulk.Resize(&s.atHome, len(st.upper))
	bulk.Resize(&s.byHome, len(ix.tiles))
	bulk.Resize(&s.centred, kernel.PanelRows*kernel.Stride(rows.Dims))
}

// chooseFilter starts with codes if the block has them and they have been paying.
func (s *Searcher) chooseFilter() {
	s.ledger = ledger{coded: len(s.codes) > 0 && s.rest == 0 && len(s.doubted) > 0}
	switch {
	case s.coded && !s.quantized:
		s.quantize()
	case s.coded && len(s.doubted) > len(s.upper)/4:
		kernel.Touch(s.codes)
	}
}

// audit goes over to float32 once that would have been cheaper by more than an allowance. Heavy tails, one
// dominant column and tight clusters far apart all make the codes too coarse, and all show here.
func (s *Searcher) audit(allowance int) {
	if s.coded && s.scanned+canonicalCost*s.measured > floatCost*s.scanned+fetchCost*len(s.upper)+allowance {
		s.coded, s.rest = false, restFor
	}
}

func (s *Searcher) quantize() {
	dims, frame := s.rows.Dims, s.ix.frame
	size := kernel.CodeBytes(dims)
	for rows := range Batches(Sequence(s.State.rows), min(BatchRows(dims), kernel.PanelRows)) {
		s.rows.Centre(s.centred, rows, frame.centre, frame.zoom)
		kernel.Quantize(s.codes[int(rows[0])*size:], s.centred[:len(rows)*kernel.Stride(dims)], dims)
	}
	s.quantized = true
}

// scan runs the filter on up to a panel of rows.
func (s *Searcher) scan(tile int, rows []int32) {
	if len(s.rivals) > 4*len(s.upper) {
		s.decide()
		// While a row's label is still far off, many centroids are about as far, so the first tiles mislead.
		s.audit(len(s.doubted) * len(s.ix.tileOf) / 2)
	}
	s.scanned += len(rows) * len(s.ix.tiles[tile])
	if !s.coded {
		floats := s.ix.filters[tile].floats()
		s.rows.Centre(s.centred, rows, floats.centre, s.ix.frame.zoom)
		s.scanner.Scan(floats.Tile, arrow.GetBytes(s.centred), Sequence(kernel.PanelRows))
		return
	}
	if len(rows) < kernel.PanelRows {
		clear(s.batch[copy(s.batch[:], rows):])
		rows = s.batch[:]
	}
	s.scanner.Scan(s.ix.filters[tile].codes(), s.codes, rows)
}

// scanTiles takes each row's own tile first, as the upper bound from there often clears the other tiles.
func (s *Searcher) scanTiles() {
	byHome, tileOf, labels := s.byHome, s.ix.tileOf, s.Labels
	for t := range byHome {
		byHome[t] = byHome[t][:0]
	}
	for _, row := range s.doubted {
		home := tileOf[labels[row]]
		byHome[home] = append(byHome[home], row)
	}
	// A tile is made when it is first scanned, so threads that begin at different ones do not wait for each other.
	first := int(s.ix.searches.Add(1)) * (len(byHome)*5/8 | 1)
	for i := range byHome {
		t := (first + i) % len(byHome)
		plane := s.plane(t)
		for _, row := range byHome[t] {
			plane[row] = unknown // so that the tile is not scanned twice
		}
		s.scanHome(t, byHome[t], s.atHome)
	}
	for t := range byHome {
		s.scanAway(t, kernel.Contested(s.contested, s.plane(t), s.upper))
	}
	for t, rows := range byHome {
		plane, atHome := s.plane(t), s.atHome
		for _, row := range rows {
			plane[row] = min(plane[row], atHome[row])
		}
	}
}

// bit is 1 or 0. The loops below note the odd rows in a mask and come back to them, as a branch would often be
// mispredicted.
func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

// scanHome gives each row the best centroid of its own tile, and puts the bound on the others there into next.
func (s *Searcher) scanHome(tile int, rows []int32, next []float32) {
	for rows := range Batches(rows, kernel.PanelRows) {
		s.scan(tile, rows)
		for crowded := s.adopt(s.ix.tiles[tile], rows, next); crowded != 0; crowded &= crowded - 1 {
			lane := bits.TrailingZeros32(crowded)
			next[rows[lane]] = s.addContenders(rows[lane], lane, s.ix.tiles[tile])
		}
	}
}

// adopt takes a scan's best for each row, and returns the lanes in which another may be as near.
func (s *Searcher) adopt(members, rows []int32, next []float32) (crowded uint32) {
	found, labels, upper, own := &s.scanner.Found, s.Labels[:len(next)], s.upper[:len(next)], s.own[:len(next)]
	for lane := min(len(rows), kernel.PanelRows) - 1; lane >= 0; lane-- {
		row, high, second := rows[lane], found.Upper[lane], found.Next[lane]
		labels[row], upper[row], own[row], next[row] = members[found.Index[lane]], high, found.Lower[lane], second
		crowded = crowded<<1 | bit(second <= high)
	}
	return crowded
}

// scanAway sets the rows' bounds for another tile, and takes from it the centroids that may be nearest.
func (s *Searcher) scanAway(tile int, rows []int32) {
	members, found, plane := s.ix.tiles[tile], &s.scanner.Found, s.plane(tile)
	for rows := range Batches(rows, kernel.PanelRows) {
		s.scan(tile, rows)
		for near := s.bound(rows, plane); near != 0; near &= near - 1 {
			lane := bits.TrailingZeros32(near) % kernel.PanelRows
			row, loser, lower := rows[lane], members[found.Index[lane]], found.Lower[lane]
			if found.Upper[lane] < s.upper[row] {
				loser, s.Labels[row] = s.Labels[row], loser
				lower, s.own[row], s.upper[row] = s.own[row], lower, found.Upper[lane]
			}
			if plane[row] = found.Next[lane]; plane[row] <= s.upper[row] {
				plane[row] = s.addContenders(row, lane, members)
			}
			s.rivals = append(s.rivals, rival{row, loser, lower})
		}
	}
}

// bound takes a scan's lower bounds, and returns the lanes in which they contest the row's label.
func (s *Searcher) bound(rows []int32, plane []float32) (near uint32) {
	found, upper := &s.scanner.Found, s.upper[:len(plane)]
	for lane := min(len(rows), kernel.PanelRows) - 1; lane >= 0; lane-- {
		row, lower := rows[lane], found.Lower[lane]
		plane[row] = lower
		near = near<<1 | bit(lower <= upper[row])
	}
	return near
}

// addContenders makes rivals of the tile's centroids that the scan could not tell from its best.
// It returns the bound on the rest.
func (s *Searcher) addContenders(row int32, lane int, members []int32) float32 {
	for first := 0; first < len(members); first += 64 {
		for mask := s.scanner.Contenders(lane, first); mask != 0; mask &= mask - 1 {
			s.rivals = append(s.rivals, rival{row, members[first+bits.TrailingZeros64(mask)], s.scanner.Next[lane]})
		}
	}
	return s.scanner.Rest[lane]
}
