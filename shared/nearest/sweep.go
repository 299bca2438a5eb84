package nearest

import "github.com/kmeans/kmeans/shared/kernel"

// sweepPays reports whether sweeping all rows is cheaper than scanning those that the bounds would leave in doubt.
// It judges by the first rows.
func (s *Searcher) sweepPays() bool {
	if s.panels == nil || s.codesPause > 0 {
		return false
	}
	if !s.follows {
		return true
	}
	probed, doubted := min(128, s.rowCount), uint32(0)
	for row, label := range s.Labels[:probed] {
		doubted += bit(s.lower[row]-s.ix.tileDrift[0] <= s.upper[row]+s.ix.drift[label])
	}
	// A sweep takes half the time for its products. Fetching, transposing and recording a row cost a scan so many more.
	const rowCost = 2000
	products := s.rows.Dims * roundUp(len(s.ix.tileOf), kernel.TileGroup)
	return probed*products/2 < int(doubted)*(products+rowCost)
}

// sweep renews the bounds of all rows. That leaves few in doubt, and where it does not, as around a wild centroid,
// the block goes without sweeps for a while.
func (s *Searcher) sweep() {
	if !s.hasCodes {
		s.fillPanels()
	}
	kernel.Sweep(s.ix.sweepTile(), *s.panels, s.Labels, s.upper, s.lower)
	s.doubted = kernel.Contested(s.doubted, s.lower, s.upper)
	if len(s.doubted) > s.rowCount/2 {
		s.codesPause = pauseFor
	}
}

func (s *Searcher) fillPanels() {
	frame, stride := s.ix.frame, kernel.Stride(s.rows.Dims)
	for rows := range Batches(Sequence(s.rowCount), kernel.PanelRows) {
		first := int(rows[0])
		s.rows.Centre(s.centred, rows, frame.centre, frame.zoom)
		// A row that takes no part may hold anything, which must not set its panel's step.
		for lane, bound := range s.upper[first:][:kernel.PanelRows] {
			if bound == hidden {
				clear(s.centred[lane*stride:][:stride])
			}
		}
		s.panels.Set(first/kernel.PanelRows, s.centred)
	}
	s.hasCodes = true
}
