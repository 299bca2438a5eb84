package kernel

import "math"

// TileGroup is the number of centroids that a scan takes in one step. A tile is padded to a multiple of it.
const TileGroup = 8

// A tile is stored a group at a time, with the group's centroids side by side in every line: the sum that each
// dot product starts from, then each (1-ε)‖c‖², then a line for each word of their values.
const (
	lineStart = iota
	lineBias
	headLines
)

// Tile is some centroids, laid out for Scan.
type Tile struct {
	lines []uint32
	words int
	coded bool
	// step is that of all the codes, and slack the largest of their errors.
	epsilon, step, slack float32
}

// reset makes room for count centroids. The padding is infinitely far from every row.
func (t *Tile) reset(count, words int) {
	padded := (count + TileGroup - 1) &^ (TileGroup - 1)
	t.words, t.lines = words, append(t.lines[:0], make([]uint32, padded*(headLines+words))...)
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
		column, norm := t.column(i), float32(0)
		for j, x := range centroids[i*stride:][:dims] {
			column[(headLines+j)*TileGroup] = math.Float32bits(x)
			norm += x * x
		}
		column[lineBias*TileGroup] = math.Float32bits(norm * (1 - t.epsilon))
	}
}

// SetCodes fills the tile with the codes of rows that came from Centre. They are signed, and share one step.
func (t *Tile) SetCodes(centroids []float32, dims int) {
	stride := Stride(dims)
	t.reset(len(centroids)/stride, stride/4)
	t.coded, t.epsilon, t.step, t.slack = true, epsilon(0), peak(centroids)/math.MaxInt8, 0
	numbers := make([]int32, stride)
	for i := range len(centroids) / stride {
		norm, bound := encode(numbers, centroids[i*stride:][:stride], t.step)
		t.slack = max(t.slack, bound)
		column, sum := t.column(i), int32(0)
		for word := range t.words {
			n := numbers[4*word:][:4]
			sum += n[0] + n[1] + n[2] + n[3]
			column[(headLines+word)*TileGroup] = uint32(n[0]&0xff | n[1]&0xff<<8 | n[2]&0xff<<16 | n[3]<<24)
		}
		column[lineStart*TileGroup] = uint32(-(active.levels + 1) * sum) // undoes the offset in the rows' bytes
		column[lineBias*TileGroup] = math.Float32bits(norm * (1 - t.epsilon))
	}
}
