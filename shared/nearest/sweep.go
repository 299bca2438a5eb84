package nearest

import (
	"math"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// margins takes the place of the bounds where rows are narrow and centroids few. A row's margin is the difference of
// Hamerly's two bounds.
//
// A search writes nothing for a row that its margin settles. Each centroid has a running total of the margin that its
// rows may have lost, and a row's margin is stored with the total of that time added. The row is in doubt once the
// total has reached what is stored.
type margins struct {
	// rows has kernel.NoMargin for a row that takes no part.
	rows      []kernel.Margin
	losses    [kernel.SweepCentroids]float32
	codes     []byte
	allUsable bool
}

// sweepScratch is the working memory of a search by margins.
type sweepScratch struct {
	// rows lists the rows that are swept. Found has an entry for each, and unclear lists some of those entries.
	rows, unclear []int32
	found         []kernel.Margin
	// upper and lower are lent to the block, for the float32 filter.
	upper, lower []float32
}

var noLosses [kernel.SweepCentroids]float32

func newMargins(memory []kernel.Margin, codes []byte, rows int, usable []int32) *margins {
	m := &margins{rows: memory, codes: codes, allUsable: len(usable) == rows}
	if m.allUsable {
		fill(m.rows[rows:], kernel.NoMargin) // the first search sets the others
		return m
	}
	fill(m.rows, kernel.NoMargin)
	for _, row := range usable {
		m.rows[row] = 0
	}
	return m
}

// searchMargins is Search for a block that has margins.
func (s *Searcher) searchMargins() (moved, from []int32) {
	if !s.hasCodes {
		s.shorten()
	}
	m, c := s.margins, &s.sweepScratch
	rawslice.Resize(&c.rows, len(s.Labels))
	rawslice.Resize(&c.unclear, len(s.Labels))
	rawslice.Resize(&c.found, len(s.Labels))
	losses := m.losses[:roundUp(s.ix.k, kernel.BoundLanes)]
	if s.follows {
		addLosses(losses, s.ix.drift)
	}
	if !s.follows || s.sweepingAllPays() {
		clear(losses)
		if m.allUsable {
			return s.takeLabels(s.sweepAll())
		}
		for row, label := range s.Labels {
			if m.rows[row] != kernel.NoMargin {
				m.rows[row] = kernel.NewMargin(label, 0)
			}
		}
	}
	return s.takeLabels(s.sweepSome(kernel.Exhausted(c.rows, m.rows, losses)))
}

func (s *Searcher) shorten() {
	frame, dims := s.ix.frame, s.rows.Dims
	for rows := range Batches(Sequence(s.rowCount), kernel.PanelRows) {
		s.rows.Centre(s.centred, rows, frame.centre, frame.zoom)
		kernel.Shorten(s.margins.codes[int(rows[0])*kernel.ShortCodeBytes(dims):], s.centred[:len(rows)*kernel.Stride(dims)], dims)
	}
	s.hasCodes = true
}

// addLosses adds to each centroid's total its own drift, and the largest of any other.
func addLosses(losses, drift []float32) {
	var largest, second float32
	for _, moved := range drift {
		largest, second = max(largest, moved), max(second, min(largest, moved))
	}
	for c, moved := range drift {
		other := largest
		if moved == largest {
			other = second
		}
		losses[c] = (losses[c] + (moved+other)*kernel.Outward) * kernel.Outward
	}
}

// sweepingAllPays reports whether sweeping all rows is cheaper than picking out those in doubt. It judges by the first.
func (s *Searcher) sweepingAllPays() bool {
	probed, doubted := min(128, s.rowCount), uint32(0)
	for _, margin := range s.margins.rows[:probed] {
		doubted += bit(!(margin.Amount() > s.margins.losses[margin.Label()]))
	}
	// The costs are in products of two numbers. Ranking a centroid takes a few, and each visit to a row many.
	const rankCost, visitCost = 8, 80
	sweepCost := roundUp(s.ix.k, kernel.TileGroup/2)*(s.rows.Dims+rankCost) + 2*visitCost
	return probed*sweepCost < probed*visitCost/2+int(doubted)*(sweepCost+visitCost)
}

// sweepAll renews the margins of all rows, and lists those that then have another label.
func (s *Searcher) sweepAll() (moved []int32) {
	copy(s.margins.rows, s.sweep(Sequence(roundUp(s.rowCount, kernel.PanelRows)), s.rowCount))
	return kernel.Relabelled(s.sweepScratch.rows, s.Labels, s.margins.rows)
}

// sweepSome renews the margins of some rows, and leaves in the list those that then have another label.
func (s *Searcher) sweepSome(rows []int32) (moved []int32) {
	padded := rows[:roundUp(len(rows), kernel.PanelRows)]
	clear(padded[len(rows):])
	found := s.sweep(padded, len(rows))[:len(rows)]
	margins, losses, count := s.margins.rows, &s.margins.losses, uint32(0)
	for i, row := range rows {
		label, before := found[i].Label(), margins[row].Label()
		margins[row], rows[count] = found[i].Plus(losses[label]), row
		count += bit(label != before)
	}
	return rows[:count]
}

// takeLabels gives some rows the labels of their margins, and returns the ones that they had.
func (s *Searcher) takeLabels(moved []int32) (_, from []int32) {
	from = s.before[:len(moved)]
	for i, row := range moved {
		from[i], s.Labels[row] = s.Labels[row], s.margins.rows[row].Label()
	}
	return moved, from
}

// sweep returns the margins of the first count rows of a list, which is padded to whole panels. Their labels are the
// nearest centroids.
func (s *Searcher) sweep(rows []int32, count int) []kernel.Margin {
	found := s.sweepScratch.found[:len(rows)]
	s.scanner.Sweep(found, s.ix.sweepTile(), s.margins.codes, rows, s.rows.Dims)
	fill(found[count:], kernel.NoMargin)
	unclear := kernel.Exhausted(s.sweepScratch.unclear, found, noLosses[:roundUp(s.ix.k, kernel.BoundLanes)])
	if len(unclear) == 0 {
		return found[:count]
	}

	// The float32 filter changes the block's labels, which must stay until the moves have been listed.
	s.doubted = s.doubted[:len(unclear)]
	for i, at := range unclear {
		s.doubted[i], s.before[i] = rows[at], s.Labels[rows[at]]
	}
	s.searchFloats()
	for i, at := range unclear {
		row := rows[at]
		found[at] = kernel.NewMargin(s.Labels[row], min(s.lower[row], math.MaxFloat32)*kernel.Inward-s.upper[row])
		s.Labels[row] = s.before[i]
	}
	return found[:count]
}
