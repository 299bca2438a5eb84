package nearest

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/kernel"
)

// An upper bound of hidden marks a row that takes no part, since no lower bound contests it.
var unknown, hidden = float32(math.Inf(1)), float32(math.Inf(-1))

// Shape is what decides the memory that searching a block of rows needs.
type Shape struct {
	Dims int
	// K is the most centroids that an index will have.
	K int
	// Once says that each block is searched only once.
	Once bool
}

// coding is the form in which a block keeps its rows for a filter, beside their own.
type coding int

const (
	uncoded coding = iota
	byteCodes
	shortCodes
)

// coding chooses codes that repay their making. Narrow rows and one tile leave a scan mostly other work, which a
// sweep of 16-bit codes does without. Elsewhere 8-bit codes are four times as fast to scan and to read from memory
// as float32, if the rows are wide enough for that to tell, and a single search is a long one.
func (s Shape) coding() coding {
	switch {
	case s.Dims < wideDims && s.K < kernel.SweepCentroids && kernel.Sweeps():
		return shortCodes
	case s.Dims >= 16 && (!s.Once || s.K >= 48):
		return byteCodes
	}
	return uncoded
}

// HasCodes reports whether a block keeps the codes that List scans.
func (s Shape) HasCodes() bool { return s.coding() == byteCodes }

// State is what is known about a block of rows from the last search.
type State struct {
	// Labels holds each row's nearest centroid.
	Labels []int32
	// Labelling is that of the last index searched, or 0.
	Labelling uint64

	shape    Shape
	rowCount int
	// A block has either margins or bounds. Lower has a plane for each tile, each as long as upper.
	margins      *margins
	upper, lower []float32
	// k and tiling are those of the last index searched.
	k      int
	tiling *tiling

	// A block with bounds may have room for 8-bit codes, and beside them for those of its projected rows. Like the codes
	// of its margins, each is made when it is first needed.
	codes, projectedCodes       []byte
	hasCodes, hasProjectedCodes bool
	// These count down the searches for which the codes, or the projected ones, are left out because they did not pay.
	codesPause, projectionPause int
	// lastScanned is the number of distances that the last search by codes scanned.
	lastScanned int
	// lastFollowed says that it had bounds to start from.
	lastFollowed bool
}

// planeLength makes a plane an odd number of cache lines, so that a row's bounds do not all compete for one set.
func planeLength(rows int) int { return roundUp(rows, 32) + 16 }

// StateBytes is the memory that NewState needs. It is a multiple of 16.
func (s Shape) StateBytes(rows int) int {
	if s.coding() == shortCodes {
		return planeLength(rows)*4*2 + kernel.ShortCodesBytes(rows, s.Dims)
	}
	bytes := planeLength(rows) * 4 * (2 + tileCount(s.Dims, s.K))
	if s.coding() == byteCodes {
		bytes += kernel.CodesBytes(rows, s.Dims)
		if dims := s.projectedDims(); dims > 0 {
			bytes += kernel.CodesBytes(rows, dims)
		}
	}
	return bytes
}

// NewState lays out the state of a block in memory, whatever that holds. Only the usable rows will be searched.
func (s Shape) NewState(memory []byte, rows int, usable []int32) *State {
	plane := planeLength(rows) * 4
	st := &State{Labels: arrow.GetData[int32](memory[:plane]), shape: s, rowCount: rows}
	clear(st.Labels)
	if s.coding() == shortCodes {
		st.margins = newMargins(arrow.GetData[kernel.Margin](memory[plane:2*plane]), memory[2*plane:s.StateBytes(rows)], rows, usable)
		return st
	}
	bounds := plane * (2 + tileCount(s.Dims, s.K))
	st.upper, st.lower = arrow.GetData[float32](memory[plane:2*plane]), arrow.GetData[float32](memory[2*plane:bounds])
	if s.coding() == byteCodes {
		codesEnd := bounds + kernel.CodesBytes(rows, s.Dims)
		st.codes, st.projectedCodes = memory[bounds:codesEnd], memory[codesEnd:s.StateBytes(rows)]
	}
	for row := range st.upper {
		st.upper[row] = hidden
	}
	for _, row := range usable {
		st.upper[row] = unknown
	}
	return st
}

// forget makes the labels valid for ix, and the bounds true of it, by giving up all that they knew.
func (st *State) forget(ix *Index) {
	if st.k > ix.k {
		clear(st.Labels)
	}
	st.k, st.tiling = ix.k, ix.tiling
	if st.margins != nil {
		fill(st.margins.losses[:], unknown)
	}
	if st.margins != nil || ix.tiling == nil {
		return
	}
	st.lower = st.lower[:len(ix.tiles)*len(st.upper)]
	clear(st.lower)
	for row := 0; st.Labelling != 0 && row < st.rowCount; row++ {
		if st.upper[row] != hidden {
			st.upper[row] = unknown
		}
	}
}

func (st *State) plane(tile int) []float32 { return st.lower[tile*len(st.upper):][:len(st.upper)] }

// usableRows lists the rows that take part, in memory that the search reuses.
func (s *Searcher) usableRows() []int32 {
	rows := s.contested[:0]
	for row, bound := range s.upper {
		if bound != hidden {
			rows = append(rows, int32(row))
		}
	}
	return rows
}
