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

// coded says whether 8-bit codes repay their making. They are four times as fast to scan and to read from memory
// as float32, but on narrow rows the scan is mostly other work, and a single search must be a long one.
func (s Shape) coded() bool { return s.Dims >= 16 && (!s.Once || s.K >= 48) }

// State is what is known about a block of rows from the last search.
type State struct {
	// Labels holds each row's nearest centroid.
	Labels []int32
	// Labelling is that of the last index searched, or 0.
	Labelling uint64

	upper  []float32
	lower  []float32 // a plane for each tile, each as long as upper
	tiling *tiling

	codes     []byte
	quantized bool
	// rest counts down the searches for which the codes are left out, because they settled too little.
	rest int
}

// planeLength makes a plane an odd number of cache lines, so that a row's bounds do not all compete for one set.
func planeLength(rows int) int { return roundUp(rows, 32) + 16 }

// StateBytes is the memory that NewState needs. It is a multiple of 16.
func (s Shape) StateBytes(rows int) int {
	bytes := planeLength(rows) * 4 * (2 + tileCount(s.Dims, s.K))
	if s.coded() {
		bytes += rows * kernel.CodeBytes(s.Dims)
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
		codes:  memory[bounds:s.StateBytes(rows)],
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

// loosen makes the bounds true of ix.
func (st *State) loosen(ix *Index) {
	if st.tiling == ix.tiling && st.Labelling == ix.earlier {
		kernel.Grow(st.upper, st.Labels, ix.drift)
		for t, drift := range ix.tileDrift {
			kernel.Shrink(st.plane(t), drift)
		}
		return
	}
	if st.tiling != nil && len(st.tiling.tileOf) > len(ix.tileOf) {
		clear(st.Labels)
	}
	st.tiling, st.lower = ix.tiling, st.lower[:len(ix.tiles)*len(st.upper)]
	clear(st.lower) // which contests every upper bound, however stale
}

func (st *State) plane(tile int) []float32 { return st.lower[tile*len(st.upper):][:len(st.upper)] }
