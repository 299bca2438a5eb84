package kernel

import (
	"math"
	"slices"
)

// TileGroup is the number of centroids that a scan takes in one step. A tile is padded to a multiple of it.
const TileGroup = 8

// A tile is stored a group at a time, with the group's centroids side by side in every line: the sum that each
// dot product starts from (for a sweep, the centroid's number), then each (1-ε)‖c‖², then a line for each word of their values.
const (
	lineStart = iota
	lineBias
	headLines
)

// Tile is some centroids, laid out for Scan.
type Tile struct {
	lines []uint32
	// size is the count of centroids with the padding, and words the lines of values in a group.
	count, size, words int
	coded              bool
	// step is that of all the codes, and slack the largest of their errors. Reach is twice the length of the
	// longest if the bound for codes near the centre is to be used, and otherwise 0.
	epsilon, step, slack, reach float32
}

// reset makes room for count centroids. The padding is infinitely far from every row.
func (t *Tile) reset(count, words int) {
	padded := (count + TileGroup - 1) &^ (TileGroup - 1)
	t.count, t.size, t.words, t.lines = count, padded, words, make([]uint32, padded*(headLines+words))
	for i := count; i < padded; i++ {
		t.column(i)[lineBias*TileGroup] = math.Float32bits(float32(math.Inf(1)))
	}
}

// column returns the lines from the i-th centroid's first entry on. Its others are TileGroup apart.
func (t *Tile) column(i int) []uint32 {
	return t.lines[i/TileGroup*TileGroup*(headLines+t.words)+i%TileGroup:]
}

// SetFloats fills the tile with rows that came from Centre.
func (t *Tile) SetFloats(centroids []float32, dims int) {
	stride := Stride(dims)
	t.reset(len(centroids)/stride, dims)
	t.coded, t.epsilon = false, epsilon(dims)
	for i := range len(centroids) / stride {
		column, row := t.column(i), centroids[i*stride:][:dims]
		for j, x := range row {
			column[(headLines+j)*TileGroup] = math.Float32bits(x)
		}
		column[lineBias*TileGroup] = math.Float32bits(squaredLength(row) * (1 - t.epsilon))
	}
}

// SetCodes fills the tile with the codes of rows that came from Centre. They are signed, and share one step.
// Radius is about how far the rows to scan are from the centre, and decides which bound is used.
func (t *Tile) SetCodes(centroids []float32, dims int, radius float32) {
	const nearCentre = 0.7
	stride := Stride(dims)
	t.reset(len(centroids)/stride, stride/4)
	t.coded, t.epsilon, t.step, t.slack, t.reach = true, epsilon(0), peak(centroids)/math.MaxInt8, 0, 0
	numbers, norms := make([]int32, stride), make([]float32, t.count)
	for i := range norms {
		var bound float32
		norms[i], bound = encode(numbers, centroids[i*stride:][:stride], t.step)
		t.slack = max(t.slack, bound)
		column, sum := t.column(i), int32(0)
		for word := range t.words {
			n := numbers[4*word:][:4]
			sum += n[0] + n[1] + n[2] + n[3]
			column[(headLines+word)*TileGroup] = uint32(n[0]&0xff | n[1]&0xff<<8 | n[2]&0xff<<16 | n[3]<<24)
		}
		column[lineStart*TileGroup] = uint32(-(active.levels + 1) * sum) // undoes the offset in the rows' bytes
	}
	if longest := sqrt(slices.Max(norms)); longest < nearCentre*radius {
		t.epsilon, t.reach = epsilon(dims), 2*longest*(1+0x1p-10)
	}
	for i, norm := range norms {
		t.column(i)[lineBias*TileGroup] = math.Float32bits(norm * (1 - t.epsilon))
	}
}
