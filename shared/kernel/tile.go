package kernel

import "math"

// TileGroup is the number of centroids that a scan takes in one step. A tile is padded to a multiple of it.
const TileGroup = 8

// A tile is stored a group at a time, with the group's centroids side by side in every line: their numbers,
// which only a sweep uses, then each (1-ε)‖c‖², then a line for each word of their values.
const (
	lineNumber = iota
	lineBias
	headLines
)

// Tile is some centroids, laid out for Scan or Sweep.
type Tile struct {
	lines []uint32
	// size is the count of centroids with the padding, and words the lines of values in a group.
	count, size, words int
	// For a sweep, errorShare is the largest of the codes' errors, as a share of their lengths.
	epsilon, errorShare float32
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
	t.epsilon = epsilon(dims)
	for i := range len(centroids) / stride {
		column, row := t.column(i), centroids[i*stride:][:dims]
		for j, x := range row {
			column[(headLines+j)*TileGroup] = math.Float32bits(x)
		}
		column[lineBias*TileGroup] = math.Float32bits(squaredLength(row) * (1 - t.epsilon))
	}
}
