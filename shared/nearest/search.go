package nearest

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/kernel"
)

const (
	// floatCost is the time of a float32 scan, in scans of codes.
	floatCost = 4
	// restFor is the number of searches for which codes that did not pay are left out.
	restFor = 8
)

// Searcher is the working memory of one goroutine. The zero Searcher is ready for use.
type Searcher struct {
	ix   *Index
	rows *kernel.Rows
	*State

	open, contested, before, moved []int32
	byHome                         [][]int32
	// own bounds the distance from each row to its own centroid from below, and atHome to the others in the tile
	// where it began the stage.
	own, atHome []float32

	found     kernel.Found
	batch     [kernel.PanelRows]int32
	panel     []uint32
	centred   []float32
	wide      []float64
	zeros     []int32
	distances []float64
}

// Search brings st.Labels up to date with ix. It returns the rows whose label changed, and their labels before,
// in memory that the next search reuses.
func (s *Searcher) Search(ix *Index, rows *kernel.Rows, st *State) (moved, from []int32) {
	if st.Labelling == ix.id {
		return nil, nil
	}
	s.prepare(ix, rows, st)
	st.loosen(ix)
	st.Labelling = ix.id

	doubted := kernel.Contested(s.moved, st.lower, st.upper)
	before := s.before[:len(doubted)]
	for i, row := range doubted {
		before[i] = st.Labels[row]
	}

	open, codeScans := doubted, 0
	if st.rest > 0 {
		st.rest--
	} else if len(st.codes) > 0 && len(open) > 0 {
		s.quantize()
		open, codeScans = s.stage(open, s.scanCodes)
	}
	open, floatScans := s.stage(open, s.scanFloats)
	if codeScans >= len(st.upper) && codeScans+floatCost*floatScans > floatCost*codeScans {
		st.rest = restFor
	}
	for _, row := range open {
		s.settle(row)
	}

	count := 0
	for i, row := range doubted {
		was := before[i]
		doubted[count], before[count] = row, was
		if st.Labels[row] != was {
			count++
		}
	}
	return doubted[:count], before[:count]
}

func (s *Searcher) prepare(ix *Index, rows *kernel.Rows, st *State) {
	s.ix, s.rows, s.State = ix, rows, st
	n, stride := len(st.upper), kernel.Stride(rows.Dims)
	for _, list := range []*[]int32{&s.open, &s.contested, &s.before, &s.moved} {
		resize(list, n)
	}
	resize(&s.own, n)
	resize(&s.atHome, n)
	resize(&s.byHome, len(ix.tiles))
	resize(&s.panel, kernel.PanelWords(rows.Dims))
	resize(&s.centred, kernel.PanelRows*stride)
	resize(&s.wide, stride)
}

func resize[T any](slice *[]T, length int) { *slice = slices.Grow((*slice)[:0], length)[:length] }

func (s *Searcher) quantize() {
	if s.quantized {
		return
	}
	dims, frame := s.rows.Dims, s.ix.frame
	size := kernel.CodeBytes(dims)
	for rows := range slices.Chunk(Sequence(len(s.codes)/size), kernel.PanelRows/4) {
		s.rows.Centre(s.centred, rows, frame.centre, frame.zoom)
		kernel.Quantize(s.codes[int(rows[0])*size:], s.centred[:len(rows)*kernel.Stride(dims)], dims)
	}
	s.quantized = true
}

// A scanner fills s.found for a tile and kernel.PanelRows rows.
type scanner func(tile int, rows []int32)

func (s *Searcher) scanCodes(tile int, rows []int32) {
	s.ix.filters[tile].codes().Scan(&s.found, s.panel, s.codes, rows)
}

func (s *Searcher) scanFloats(tile int, rows []int32) {
	floats := s.ix.filters[tile].floats()
	s.rows.Centre(s.centred, rows, floats.centre, s.ix.frame.zoom)
	floats.Scan(&s.found, s.panel, arrow.GetBytes(s.centred), Sequence(kernel.PanelRows))
}

// panels scans rows, and calls use for each panel of them.
func (s *Searcher) panels(scan scanner, tile int, rows []int32, use func(rows []int32)) {
	for rows := range slices.Chunk(rows, kernel.PanelRows) {
		full := rows
		if len(rows) < kernel.PanelRows {
			full = s.batch[:]
			for i := copy(full, rows); i < len(full); i++ {
				full[i] = rows[0]
			}
		}
		scan(tile, full)
		use(rows)
	}
}

// stage tightens the bounds of the open rows with one filter. It returns the rows that are open still,
// and the number of times that it scanned a row against a tile.
func (s *Searcher) stage(open []int32, scan scanner) (rest []int32, scans int) {
	switch {
	case len(open) == 0:
		return nil, 0
	case len(s.ix.tiles) == 1:
		s.scanHome(scan, 0, open, s.lower)
	default:
		scans = s.scanTiles(open, scan)
	}
	return kernel.Contested(s.open, s.lower, s.upper), scans + len(open)
}

// scanTiles takes each row's own tile first, as the upper bound from there often clears the other tiles.
func (s *Searcher) scanTiles(open []int32, scan scanner) (scans int) {
	for t := range s.byHome {
		s.byHome[t] = s.byHome[t][:0]
	}
	for _, row := range open {
		home := s.ix.tileOf[s.Labels[row]]
		s.byHome[home] = append(s.byHome[home], row)
	}
	for t, rows := range s.byHome {
		s.scanHome(scan, t, rows, s.atHome)
		plane := s.plane(t)
		for _, row := range rows {
			plane[row] = unknown // so that the tile is not scanned twice
		}
	}
	for t := range s.byHome {
		rows := kernel.Contested(s.contested, s.plane(t), s.upper)
		s.scanAway(scan, t, rows)
		scans += len(rows)
	}
	for t, rows := range s.byHome {
		plane := s.plane(t)
		for _, row := range rows {
			plane[row] = min(plane[row], s.atHome[row])
		}
	}
	return scans
}

// scanHome gives each row the best centroid of its own tile, and puts the bound on the others there into next.
func (s *Searcher) scanHome(scan scanner, tile int, rows []int32, next []float32) {
	members, found, labels, upper, own := s.ix.tiles[tile], &s.found, s.Labels, s.upper, s.own
	s.panels(scan, tile, rows, func(rows []int32) {
		for i, row := range rows {
			i %= kernel.PanelRows
			labels[row], upper[row], own[row], next[row] = members[found.Index[i]], found.Upper[i], found.Lower[i], found.Next[i]
		}
	})
}

// scanAway gives a row the best centroid of another tile, if its upper bound is the lower.
func (s *Searcher) scanAway(scan scanner, tile int, rows []int32) {
	members, found, plane, upper := s.ix.tiles[tile], &s.found, s.plane(tile), s.upper
	s.panels(scan, tile, rows, func(rows []int32) {
		for i, row := range rows {
			i %= kernel.PanelRows
			if found.Upper[i] >= upper[row] {
				plane[row] = found.Lower[i]
				continue
			}
			s.relabel(row, members[found.Index[i]], s.own[row])
			upper[row], s.own[row], plane[row] = found.Upper[i], found.Lower[i], found.Next[i]
		}
	})
}

// relabel moves a row to a centroid. The one that it leaves, at least own away, joins its tile's lower bound.
func (s *Searcher) relabel(row, to int32, own float32) {
	left := &s.plane(int(s.ix.tileOf[s.Labels[row]]))[row]
	*left = min(*left, own)
	s.Labels[row] = to
}
