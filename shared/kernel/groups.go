package kernel

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// GroupSize is the number of centroids that Filter has across the lanes at a time.
const GroupSize = 16

// A group has its centroids side by side in every line: their steps times -2, each (1-ε)‖ĉ‖², the sums that their
// dot products start from, and then a line for each four of their numbers. Where the sums are of 16 bits, every
// run has a line of starting sums before its numbers.
const (
	groupFactor = iota
	groupBias
	groupStart
	groupHead
)

// Groups is some centroids' codes, laid out for Filter.
type Groups struct {
	lines []uint32
	// centroids is padded to whole groups.
	centroids []int32
	stride    int
	// slack is the largest of the codes' errors, and excess is that of their codebook.
	slack, excess float32
	// reach is the length of the longest code, or +Inf under a projection.
	reach float32
}

// CentroidBytes is the most memory that a centroid takes in a Codebook and in Groups together.
func CentroidBytes(dims int) int {
	stride := Stride(dims)
	return wholeLines(stride) + cacheLine + stride + 4*(groupHead+1+stride/runDims)
}

// Groups lays out the listed centroids. The last group is padded with ones that are infinitely far from every row.
func (b *Codebook) Groups(centroids []int32) *Groups {
	count, lines := (len(centroids)+GroupSize-1)/GroupSize, groupHead+b.stride/4
	if active.shortSums {
		lines += (b.stride - 1) / runDims
	}
	g := &Groups{
		lines: aligned[uint32](count * lines * GroupSize), centroids: make([]int32, count*GroupSize),
		stride: b.stride, excess: b.excess, reach: b.excess,
	}
	copy(g.centroids, centroids)
	for i := range g.centroids {
		column := g.lines[i/GroupSize*lines*GroupSize+i%GroupSize:]
		if i >= len(centroids) {
			column[groupBias*GroupSize] = math.Float32bits(infinity)
			continue
		}
		entry := b.entry(centroids[i])
		numbers, trailer := arrow.GetData[uint32](entry[:b.stride]), entry[b.width:]
		column[groupFactor*GroupSize] = math.Float32bits(-2 * word(trailer, entryStep))
		column[groupBias*GroupSize] = math.Float32bits(word(trailer, entryNorm) * (1 - epsilon(b.stride)))
		g.slack, g.reach = max(g.slack, word(trailer, entryError)), max(g.reach, sqrt(word(trailer, entryNorm)))
		if active.shortSums {
			setRuns(column[groupStart*GroupSize:], numbers)
			continue
		}
		column[groupStart*GroupSize] = binary.LittleEndian.Uint32(trailer[4*entryStart:])
		for j, four := range numbers {
			column[(groupHead+j)*GroupSize] = four
		}
	}
	return g
}

// setRuns fills a centroid's column with its runs. Each starts with the two 16-bit sums that undo the offset in a
// row's bytes, one for each half of the run.
func setRuns(column, numbers []uint32) {
	const signs, evenBytes = 0x80808080, 0x00ff00ff
	offset := uint32(active.levels + 1)
	for line := 0; len(numbers) > 0; {
		run, sums := numbers[:min(len(numbers), runDims/4)], uint32(0)
		for j, four := range run {
			column[(line+1+j)*GroupSize] = four
			unsigned := four ^ signs
			sums += unsigned&evenBytes + unsigned>>8&evenBytes
		}
		added := uint32(len(run)) * 2 * 128
		column[line*GroupSize] = offset*(added-sums&0xffff)&0xffff | offset*(added-sums>>16)<<16
		line, numbers = line+1+len(run), numbers[len(run):]
	}
}
