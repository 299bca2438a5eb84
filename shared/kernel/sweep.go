package kernel

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// SweepCentroids is the most that a sweep takes. It keeps a centroid's number in the last seven bits of its score.
const SweepCentroids = 1 << 7

// Sweeps reports whether the set in use has a sweep that is worth running.
func Sweeps() bool { return active.sweep != nil }

// Panels holds a block of rows as 16-bit codes, already transposed, so that a sweep can stream through them.
// A panel has a line for each two values of its PanelRows rows, and one step for all of them.
type Panels struct {
	steps []float32
	lines []uint32
	dims  int
}

func pairs(dims int) int { return (dims + 1) / 2 }

// shortLevels is the largest magnitude in a 16-bit code. No sum of dims products of such reaches 2^31.
func shortLevels(dims int) float32 {
	return float32(int(math.Sqrt(float64(1<<30-1) / float64(pairs(dims)))))
}

// PanelsBytes is the memory that NewPanels needs. It is a multiple of 16.
func PanelsBytes(rows, dims int) int {
	const spareLines = 3 // pack writes four at a time
	panels := (rows + PanelRows - 1) / PanelRows
	return 4*PanelRows*(panels*pairs(dims)+spareLines) + (4*panels+15)&^15
}

// NewPanels lays out panels in memory, whatever that holds.
func NewPanels(memory []byte, rows, dims int) Panels {
	words, panels := arrow.GetData[uint32](memory[:PanelsBytes(rows, dims)]), (rows+PanelRows-1)/PanelRows
	steps := len(words) - panels
	return Panels{steps: arrow.GetData[float32](arrow.GetBytes(words[steps:])), lines: words[:steps], dims: dims}
}

var allLanes = func() (lanes [PanelRows]int32) {
	for lane := range lanes {
		lanes[lane] = int32(lane)
	}
	return lanes
}()

// Set fills a panel from PanelRows rows that came from Centre, and destroys those. Panels are set in rising order.
func (p Panels) Set(panel int, rows []float32) {
	rows = rows[:PanelRows*Stride(p.dims)]
	p.steps[panel] = peak(rows) / shortLevels(p.dims)
	active.shorten(rows, 1/p.steps[panel])
	active.pack(p.lines[panel*pairs(p.dims)*PanelRows:], arrow.GetBytes(rows), 2*Stride(p.dims), allLanes[:], pairs(p.dims))
}

// shortenGo multiplies values, rounds them, and leaves them as int16 in the first half of their memory.
func shortenGo(values []float32, factor float32) {
	numbers := arrow.GetData[int16](arrow.GetBytes(values))
	for i, x := range values {
		numbers[i] = int16(whole(x * factor))
	}
}

// SetShortCodes fills the tile with the 16-bit codes of up to SweepCentroids rows that came from Centre.
func (t *Tile) SetShortCodes(centroids []float32, dims int) {
	stride := Stride(dims)
	t.reset(len(centroids)/stride, pairs(dims))
	t.epsilon, t.step, t.slack = epsilon(2*SweepCentroids), peak(centroids)/shortLevels(dims), 0
	numbers := make([]int32, stride)
	for i := range t.size {
		column, bias := t.column(i), float32(0x1p126) // the bits of +Inf leave no room for a number
		if i < t.count {
			norm, bound := encode(numbers, centroids[i*stride:][:stride], t.step)
			bias, t.slack = norm*(1-t.epsilon), max(t.slack, bound)
			for word := range t.words {
				column[(headLines+word)*TileGroup] = uint32(numbers[2*word]&0xffff | numbers[2*word+1]<<16)
			}
		}
		column[lineNumber*TileGroup], column[lineBias*TileGroup] = uint32(i), math.Float32bits(bias)
	}
}

// Sweep gives every row the centroid of the tile that seems nearest as its label, an upper bound on the distance
// to that, and a lower bound on the distance to any other. A row whose upper bound is negative keeps it, and its label.
//
// The bounds are those of Measure by the triangle inequality, and hold for the same reasons, but for two changes.
// Replacing seven bits of a score moves it by less than 256u of itself, which is at most 2S, so ε is epsilon(256).
// And a row's error is taken at its worst: each value is within half a step of its code, and its three roundings
// (to float32, of the factor, and of the product) add at most 3u × 2^15 < 0.01 steps.
func Sweep(t *Tile, p Panels, labels []int32, upper, lower []float32) {
	rows := len(p.steps) * PanelRows
	active.sweep(labels[:rows], upper[:rows], lower[:rows], p.steps, p.lines, t.lines, t.words,
		t.epsilon, t.step, t.slack, 0.51*sqrt(float32(p.dims)))
}

func sweepGo(labels []int32, upper, lower, steps []float32, panels, tile []uint32, words int, epsilon, step, slack, rowError float32) {
	var found Found
	layout := Tile{lines: tile, words: words}
	for row := range labels {
		own, rowStep := panels[row/PanelRows*words*PanelRows+row%PanelRows:], steps[row/PanelRows]
		best, second := float32(math.Inf(1)), float32(math.Inf(1))
		for i := range len(tile) / (headLines + words) {
			column := layout.column(i)
			dot := shortDot(own, column[headLines*TileGroup:], words, TileGroup)
			score := math.Float32frombits(column[lineBias*TileGroup]) - 2*step*rowStep*dot
			score = math.Float32frombits(math.Float32bits(score)&^(SweepCentroids-1) | column[lineNumber*TileGroup])
			best, second = min(best, score), min(second, max(best, score))
		}
		found.Lower[0], found.Next[0] = best, second
		found.bound(0, epsilon, shortDot(own, own, words, PanelRows)*rowStep*rowStep, slack+rowError*rowStep)
		lower[row] = found.Next[0]
		if upper[row] >= 0 {
			labels[row], upper[row] = int32(math.Float32bits(best)&(SweepCentroids-1)), found.Upper[0]
		}
	}
}

// shortDot multiplies a lane of a panel with a code whose words lie apart.
func shortDot(lane, code []uint32, words, apart int) float32 {
	var dot int32
	for word := range words {
		x, c := lane[word*PanelRows], code[word*apart]
		dot += int32(int16(x))*int32(int16(c)) + int32(int16(x>>16))*int32(int16(c>>16))
	}
	return float32(dot)
}
