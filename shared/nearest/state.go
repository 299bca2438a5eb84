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

// State is what is known about a block of rows from the last search.
type State struct {
	// Labels holds each row's nearest centroid.
	Labels []int32
	// Labelling is that of the last index searched, or 0.
	Labelling uint64

	rows   int
	upper  []float32
	lower  []float32 // a plane for each tile, each as long as upper
	tiling *tiling

	// A block has codes, or panels, or neither. They are made when they are first needed.
	codes     []byte
	panels    *kernel.Panels
	quantized bool
	// rest counts down the searches for which the codes are left out, because they settled too little.
	rest int
}

// planeLength makes a plane an odd number of cache lines, so that a row's bounds do not all compete for one set.
func planeLength(rows int) int { return roundUp(rows, 32) + 16 }

// StateBytes is the memory that NewState needs. It is a multiple of 16.
func (s Shape) StateBytes(rows int) int {
	bytes := planeLength(rows) * 4 * (2 + tileCount(s.Dims, s.K))
	switch s.coding() {
	case byteCodes:
		bytes += rows * kernel.CodeBytes(s.Dims)
	case shortCodes:
		bytes += kernel.PanelsBytes(rows, s.Dims)
	}
	return bytes
}

// NewState lays out the state of a block in memory, whatever that holds. Only the usable rows will be searched.
func (s Shape) NewState(memory []byte, rows int, usable []int32) *State {
	plane := planeLength(rows) * 4
	bounds := plane * (2 + tileCount(s.Dims, s.K))
	st := &State{
		Labels: arrow.GetData[int32](memory[:plane]),
		upper:  arrow.GetData[float32](memory[plane : 2*plane]),
		lower:  arrow.GetData[float32](memory[2*plane : bounds]),
		rows:   rows,
	}
	switch s.coding() {
	case byteCodes:
		st.codes = memory[bounds:s.StateBytes(rows)]
	case shortCodes:
		st.panels = new(kernel.NewPanels(memory[bounds:], rows, s.Dims))
	}
	clear(st.Labels)
	for row := range st.upper {
		st.upper[row] = hidden
	}
	for _, row := range usable {
		st.upper[row] = unknown
	}
	return st
}

// follows reports whether the bounds are those of the index before ix.
func (st *State) follows(ix *Index) bool { return st.tiling == ix.tiling && st.Labelling == ix.earlier }

// loosen makes the bounds of the index before ix true of ix.
func (st *State) loosen(ix *Index) {
	kernel.Grow(st.upper, st.Labels, ix.drift)
	for t, drift := range ix.tileDrift {
		kernel.Shrink(st.plane(t), drift)
	}
}

// forget makes the bounds true of any index with this tiling.
func (st *State) forget(tiling *tiling) {
	if st.tiling != nil && len(st.tiling.tileOf) > len(tiling.tileOf) {
		clear(st.Labels)
	}
	st.tiling, st.lower = tiling, st.lower[:len(tiling.tiles)*len(st.upper)]
	clear(st.lower) // which contests every upper bound, however stale
}

func (st *State) plane(tile int) []float32 { return st.lower[tile*len(st.upper):][:len(st.upper)] }
