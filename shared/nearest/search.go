package nearest

import (
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// Searcher is the working memory of one goroutine. The zero Searcher is ready for use.
//
// One rule holds from the moment that the bounds are loosened until the search ends: every centroid is a row's label,
// or is in the list of its candidates, or is no nearer than the row's lower bound for its tile. Scans raise lower
// bounds by moving centroids to the list, and decide empties the list. The search is over when no tile contests a row.
type Searcher struct {
	ix   *Index
	rows *kernel.Rows
	*State
	// follows says that the labels and bounds in State are those of the index before ix.
	follows bool
	// onlyMovers says that the lower bounds were not loosened, since the centroids that moved are scanned for every row.
	onlyMovers bool
	work       work

	// doubted lists the rows that some tile contests when the search begins, and contested those of one tile.
	doubted, contested []int32
	// before holds the labels from before the search.
	before []int32
	// labelLower bounds the distance from each doubted row to its label from below.
	labelLower []float32
	// leastLower holds each row's least bound for any tile. Once the rows in doubt are known, it is a spare plane.
	leastLower []float32

	candidates   candidates
	coded        codedScratch
	scanner      kernel.Scanner
	sweepScratch sweepScratch
	guesses      guesses
	centred      []float32
	treeQuery    treeQuery
}

// work counts what a search has done, so that it can tell which filter pays.
type work struct {
	// scanned counts the distances that a filter bounded, paired those that Measure did, and canonical the exact ones.
	scanned, paired, canonical int
}

// Search brings st.Labels up to date with ix. It returns the rows whose label changed, and their labels before,
// in memory that the next search reuses.
func (s *Searcher) Search(ix *Index, rows *kernel.Rows, st *State) (moved, from []int32) {
	if st.Labelling == ix.id {
		return nil, nil
	}
	s.prepare(ix, rows, st)
	if !s.follows {
		s.guesses.before = s.guesses.before[:0]
		if st.Labelling != 0 && len(st.projectedCodes) > 0 {
			s.guesses.before = append(s.guesses.before, st.upper...)
		}
		st.forget(ix)
	}
	st.Labelling = ix.id
	defer s.verify()
	if st.margins != nil {
		return s.searchMargins()
	}
	copy(s.before, st.Labels)
	if ix.tree != nil {
		s.searchTree()
	} else {
		s.searchTiles()
	}
	moved = kernel.Changed(s.doubted, s.before, st.Labels)
	for i, row := range moved {
		s.before[i] = s.before[row]
	}
	return moved, s.before[:len(moved)]
}

func (s *Searcher) prepare(ix *Index, rows *kernel.Rows, st *State) {
	s.ix, s.rows, s.State, s.work = ix, rows, st, work{}
	s.follows = ix.earlier != 0 && st.Labelling == ix.earlier && st.tiling == ix.tiling
	for _, list := range []*[]int32{&s.doubted, &s.contested, &s.before} {
		rawslice.Resize(list, len(st.Labels))
	}
	if st.margins != nil {
		rawslice.Resize(&s.sweepScratch.upper, len(st.Labels))
		rawslice.Resize(&s.sweepScratch.lower, len(st.Labels))
		st.upper, st.lower = s.sweepScratch.upper, s.sweepScratch.lower
	}
	rawslice.Resize(&s.labelLower, len(st.upper))
	rawslice.Resize(&s.leastLower, len(st.upper))
	rawslice.Resize(&s.centred, kernel.PanelRows*kernel.Stride(rows.Dims))
	s.candidates.prepare(len(st.upper), rows.Dims)
}

func (s *Searcher) searchTiles() {
	s.codesPause = max(s.codesPause-1, 0)
	s.onlyMovers = s.moversPay()
	switch {
	case s.onlyMovers:
		s.followLabels()
	case s.follows:
		s.loosen()
		s.verifyBounds()
	default:
		s.doubted = kernel.Contested(s.doubted, s.plane(0), s.upper)
	}
	if len(s.doubted) == 0 && !s.onlyMovers {
		return
	}
	if len(s.codes) > 0 && s.codesPause == 0 && s.searchCodes() {
		return
	}
	s.searchFloats()
}

// loosen makes the bounds of the index before this one true of this one, and finds the rows that are then in doubt.
func (s *Searcher) loosen() {
	kernel.Grow(s.upper, s.Labels, s.ix.drift)
	// Shrink lowers a plane that is its own least as it does any other.
	least := s.plane(0)
	kernel.Shrink(least, least, s.ix.tileDrift[0])
	if len(s.ix.tiles) > 1 {
		least = s.leastLower
		copy(least, s.plane(0))
	}
	for t := 1; t < len(s.ix.tiles); t++ {
		kernel.Shrink(s.plane(t), least, s.ix.tileDrift[t])
	}
	s.doubted = kernel.Contested(s.doubted, least, s.upper)
}

// bit is 1 or 0. Loops use it to count or to mark the rows that need more work, where a branch would often be
// mispredicted.
func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}
