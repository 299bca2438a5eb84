package kernel

import (
	"encoding/binary"
	"math"
)

// PanelRows is the number of rows that a scan takes at once, one in each lane.
const PanelRows = 32

// Found is what a scan knows about each row's distances, which are not squared, to the centroids of a tile.
type Found struct {
	// Index is the centroid that seems nearest. Its distance lies between Lower and Upper.
	Index [PanelRows]int32
	Lower [PanelRows]float32
	// Next is no more than the distance to any other.
	Next  [PanelRows]float32
	Upper [PanelRows]float32
}

// PanelWords is the room that Scan needs for rows of dims values.
func PanelWords(dims int) int { return PanelRows * Stride(dims) }

// Scan bounds the distances from PanelRows rows of src to the tile's centroids. Src holds the output of Quantize
// if the tile holds codes, and otherwise that of Centre. The rows are first transposed into panel.
func (t *Tile) Scan(found *Found, panel []uint32, src []byte, rows []int32) {
	rows = rows[:PanelRows]
	if t.coded {
		words := t.words + trailerWords
		active.pack(panel[:PanelRows*((words+3)&^3)], src, CodeBytes(4*t.words), rows, words)
		active.scanCodes(found, panel, t.lines, t.words, t.epsilon, t.step, t.slack)
	} else {
		active.pack(panel[:PanelWords(t.words)], src, 4*Stride(t.words), rows, t.words)
		active.scanFloats(found, panel, t.lines, t.words, t.epsilon)
	}
}

func packGo(panel []uint32, src []byte, rowBytes int, rows []int32, words int) {
	for lane, row := range rows {
		for word := range words {
			panel[word*PanelRows+lane] = binary.LittleEndian.Uint32(src[int(row)*rowBytes+4*word:])
		}
	}
}

// Why the bounds hold.
//
// Let x and c be a row and a centroid after centring and zooming, u = 2^-24, and S = ‖x‖² + ‖c‖².
// A scan computes A = ‖x‖² + ‖c‖² - 2x·c in float32.
//
// Floats. Rounding x and c to float32 changes D² = ‖x-c‖² by at most 2u(‖x‖+‖c‖)² ≤ 4uS. A sum of d products, in
// any order and fused or not, is off by at most γ = du/(1-du) of the sum of their magnitudes: that is γS for the
// two norms together, and γS for 2x·c. The remaining steps, the square root included, number under 20 and each
// add at most 2uS. So |A - D²| ≤ εS + tiny, with ε = epsilon(d), and tiny for all that underflows.
//
// Codes. The three sums are of whole numbers and exact, so the same holds for the codes x̂ and ĉ with
// ε = epsilon(0). By the triangle inequality, ‖x-c‖ is within ‖x-x̂‖ + ‖c-ĉ‖ of ‖x̂-ĉ‖.
//
// Lower bound. L = A - εS - tiny ≤ D². A scan gets it for free, by scaling both norms by 1-ε.
//
// Upper bound. D² ≤ L + 2εS + 2tiny, and ‖c‖² ≤ (‖x‖+D)² ≤ 2‖x‖² + 2D². Together,
// D² ≤ (L + 6ε‖x‖² + 2tiny) / (1-4ε), and 1/(1-4ε) < 1+5ε as ε < 0.01.
//
// Clamping. It is a projection onto a box, which brings no two points further apart, so lower bounds stay true.
// Upper bounds do not. But if x or c was clamped then ‖x‖² + D² ≥ Box²/2, and in that case Upper is +Inf.
const (
	tiny    = 0x1p-100
	clamped = 0x1p76
)

func epsilon(terms int) float32 { return 1.01 * 0x1p-24 * float32(2*terms+64) }

// scanGo is the part that both scans share. Product returns -2x·c for one lane and the tile's centroid at column.
func scanGo(found *Found, lane int, tile []uint32, words int, epsilon, norm, slack float32, product func(column []uint32) float32) {
	best, second := float32(math.Inf(1)), float32(math.Inf(1))
	layout := Tile{lines: tile, words: words}
	for i := range len(tile) / (headLines + words) {
		column := layout.column(i)
		score := math.Float32frombits(column[lineBias*TileGroup]) + product(column)
		if score < best {
			best, second, found.Index[lane] = score, best, int32(i)
		} else if score < second {
			second = score
		}
	}
	base := norm*(1-epsilon) - tiny
	low := max(best+base, 0)
	high := (low + 6*epsilon*norm + 2*tiny) * (1 + 5*epsilon)
	if high+norm >= clamped {
		high = float32(math.Inf(1))
	}
	found.Lower[lane] = sqrt(low) - slack
	found.Next[lane] = sqrt(max(second+base, 0)) - slack
	found.Upper[lane] = sqrt(high) + slack
}

func scanFloatsGo(found *Found, panel, tile []uint32, words int, epsilon float32) {
	for lane := range PanelRows {
		var norm float32
		for word := range words {
			x := math.Float32frombits(panel[word*PanelRows+lane])
			norm += x * x
		}
		scanGo(found, lane, tile, words, epsilon, norm, 0, func(column []uint32) float32 {
			var dot float32
			for word := range words {
				dot += math.Float32frombits(panel[word*PanelRows+lane]) * math.Float32frombits(column[(headLines+word)*TileGroup])
			}
			return -2 * dot
		})
	}
}

func scanCodesGo(found *Found, panel, tile []uint32, words int, epsilon, step, slack float32) {
	for lane := range PanelRows {
		trailer := func(i int) float32 { return math.Float32frombits(panel[(words+i)*PanelRows+lane]) }
		scanGo(found, lane, tile, words, epsilon, trailer(trailerNorm), trailer(trailerError)+slack, func(column []uint32) float32 {
			dot := int32(column[lineStart*TileGroup])
			for word := range words {
				x, c := panel[word*PanelRows+lane], column[(headLines+word)*TileGroup]
				dot += int32(uint8(x))*int32(int8(c)) + int32(uint8(x>>8))*int32(int8(c>>8)) +
					int32(uint8(x>>16))*int32(int8(c>>16)) + int32(uint8(x>>24))*int32(int8(c>>24))
			}
			return -2 * step * trailer(trailerStep) * float32(dot)
		})
	}
}
