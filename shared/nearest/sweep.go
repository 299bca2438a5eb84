package nearest

import (
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// searchShortCodes renews the bounds of the rows in doubt. That leaves few of them in doubt, and where it does not, as
// in tight clusters far apart, the block goes without sweeps for a while.
func (s *Searcher) searchShortCodes() {
	if !s.hasCodes {
		s.shorten()
	}
	if s.follows && !s.sweepingAllPays() {
		s.loosen()
		s.sweepDoubted()
	} else {
		all := kernel.Swept{Labels: s.Labels, Upper: s.upper, Lower: s.lower}
		s.scanner.Sweep(all, s.ix.sweepTile(), s.shortCodes, Sequence(roundUp(s.rowCount, kernel.PanelRows)), s.rows.Dims)
		s.doubted = kernel.Contested(s.doubted, s.lower, s.upper)
	}
	if len(s.doubted) > s.rowCount/2 {
		s.codesPause = pauseFor
	}
}

func (s *Searcher) shorten() {
	frame, dims := s.ix.frame, s.rows.Dims
	for rows := range Batches(Sequence(s.rowCount), kernel.PanelRows) {
		s.rows.Centre(s.centred, rows, frame.centre, frame.zoom)
		kernel.Shorten(s.shortCodes[int(rows[0])*kernel.ShortCodeBytes(dims):], s.centred[:len(rows)*kernel.Stride(dims)], dims)
	}
	s.hasCodes = true
}

// sweepingAllPays reports whether sweeping all rows is cheaper than finding and sweeping those that the bounds leave in
// doubt. It judges by the first rows.
func (s *Searcher) sweepingAllPays() bool {
	probed, doubted := min(128, s.rowCount), uint32(0)
	for row, label := range s.Labels[:probed] {
		doubted += bit(s.lower[row]-s.ix.tileDrift[0] <= s.upper[row]+s.ix.drift[label])
	}
	// The costs are in products of two numbers. Ranking a centroid takes a few, and each visit to a row's bounds many.
	const rankCost, visitCost = 8, 80
	sweepCost := roundUp(s.ix.k, kernel.TileGroup/2)*(s.rows.Dims+rankCost) + visitCost
	return probed*sweepCost < probed*visitCost+int(doubted)*(sweepCost+visitCost)
}

// sweepDoubted sweeps the rows in doubt, and leaves in the list those that still are.
func (s *Searcher) sweepDoubted() {
	count, swept := len(s.doubted), &s.swept
	rows := s.doubted
	for len(rows)%kernel.PanelRows != 0 {
		rows = append(rows, 0)
	}
	rawslice.Resize(&swept.Labels, len(s.upper))
	rawslice.Resize(&swept.Upper, len(s.upper))
	rawslice.Resize(&swept.Lower, len(s.upper))
	clear(swept.Upper[:len(rows)]) // no row is hidden
	s.scanner.Sweep(*swept, s.ix.sweepTile(), s.shortCodes, rows, s.rows.Dims)

	labels, upper, lower, kept := s.Labels, s.upper[:len(s.Labels)], s.lower[:len(s.Labels)], uint32(0)
	newLabels, newUpper, newLower := swept.Labels[:count], swept.Upper[:count], swept.Lower[:count]
	for i, row := range rows[:count] {
		labels[row], upper[row], lower[row] = newLabels[i], newUpper[i], newLower[i]
		rows[kept] = row
		kept += bit(newLower[i] <= newUpper[i])
	}
	s.doubted = rows[:kept]
}
