package kernel

import (
	"encoding/binary"
	"math"
)

// SweepCentroids is the most that a sweep takes. It keeps a centroid's number in the last seven bits of its score.
const SweepCentroids = 1 << 7

// Sweeps reports whether the set in use has a sweep that is worth running.
func Sweeps() bool { return active.sweep != nil }

// A short code is a step times one 16-bit number for each value. A row's is stored as a word for each two numbers,
// and then one byte for the step: the bits of its float32 from stepShift up, less leastStepBits. Every row and every
// centroid has a step of its own, so that a far one costs the others no precision.
const (
	stepShift     = 22
	leastStepBits = 128
)

func pairs(dims int) int { return (dims + 1) / 2 }

// shortLevels is the largest magnitude in a short code. No sum of dims products of such reaches 2^31.
func shortLevels(dims int) float32 {
	return float32(int(math.Sqrt(float64(1<<30-1) / float64(pairs(dims)))))
}

// ShortCodeBytes is the size of one row's short code.
func ShortCodeBytes(dims int) int { return 4*pairs(dims) + 1 }

// ShortCodesBytes is the memory for the short codes of some rows, in whole panels. It is a multiple of 16. The kernels
// take whole vectors, and so reach a little past the last code.
func ShortCodesBytes(rows, dims int) int {
	return (rows+PanelRows-1)/PanelRows*PanelRows*ShortCodeBytes(dims) + 16
}

// Shorten writes the short codes of rows that came from Centre. It may overwrite the start of the next code in dst.
func Shorten(dst []byte, rows []float32, dims int) {
	size := ShortCodeBytes(dims)
	active.shorten(dst[:len(rows)/Stride(dims)*size+16], rows, Stride(dims), size, 1/shortLevels(dims))
}

func shortenGo(dst []byte, src []float32, stride, codeBytes int, perLevel float32) {
	for ; len(src) > 0; src, dst = src[stride:], dst[codeBytes:] {
		bits := (math.Float32bits(peak(src[:stride])*perLevel) + 1<<stepShift - 1) >> stepShift
		inverse := 1 / math.Float32frombits(bits<<stepShift)
		for j, x := range src[:codeBytes/2] {
			binary.LittleEndian.PutUint16(dst[2*j:], uint16(int16(whole(x*inverse))))
		}
		dst[codeBytes-1] = byte(bits - leastStepBits)
	}
}

// SetShortCodes fills the tile with the short codes of up to SweepCentroids rows that came from Centre.
// The last word of each is its step times -2.
func (t *Tile) SetShortCodes(centroids []float32, dims int) {
	stride := Stride(dims)
	t.reset(len(centroids)/stride, pairs(dims)+1)
	t.epsilon, t.errorShare = epsilon(2*SweepCentroids), 0
	numbers := make([]int32, stride)
	for i := range t.size {
		column, bias := t.column(i), float32(0x1p126) // the bits of +Inf leave no room for a number
		if i < t.count {
			centroid := centroids[i*stride:][:stride]
			step := peak(centroid) / shortLevels(dims)
			norm, bound := encode(numbers, centroid, step)
			bias, t.errorShare = norm*(1-t.epsilon), max(t.errorShare, bound/max(sqrt(norm), minPeak))
			for word := range pairs(dims) {
				column[(headLines+word)*TileGroup] = uint32(numbers[2*word]&0xffff | numbers[2*word+1]<<16)
			}
			column[(headLines+pairs(dims))*TileGroup] = math.Float32bits(-2 * step)
		}
		column[lineNumber*TileGroup], column[lineBias*TileGroup] = uint32(i), math.Float32bits(bias)
	}
}

// Why the bounds of a sweep hold.
//
// The distance D̂ between two codes is bounded as in codebook.go. Replacing seven bits of a score moves it by less than
// 256u of itself, which is at most 2S, so ε is epsilon(256).
//
// A row's error is taken at its worst. Each value is within half a step of its code, and its three roundings (to
// float32, of the inverse, and of the product) add at most 3u × 2^15 < 0.01 steps. That makes 0.51√d steps.
//
// A centroid's error is at most η max(‖ĉ‖, minPeak), where η is the tile's errorShare. Let X be √d times shortLevels of
// the row's steps, which is at least ‖x̂‖ and minPeak. Since ‖ĉ‖ ≤ X + D̂, that error is at most η(X + D̂).
//
// So the true distance is between (1-η)(D̂ - slack) and (1+η)(D̂ + slack), for a slack of (0.51√d steps + ηX) ÷ (1-η).

// Sweep finds the margin of each listed row for the centroid of the tile that seems nearest. Codes comes from Shorten.
// The list is a multiple of PanelRows long.
func (s *Scanner) Sweep(margins []Margin, t *Tile, codes []byte, rows []int32, dims int) {
	s.makePanel(t.words)
	share, size := t.errorShare*(1+0x1p-10)+0x1p-20, ShortCodeBytes(dims) // with room for the roundings
	var later []int32
	if last := len(rows) - PanelRows; last > 0 && int(rows[last]-rows[0])*size > last*cacheLine/2 { // the CPU fetches denser codes by itself
		later = ahead(rows, size)
	}
	active.sweep(sweepCall{
		margins: words(margins[:len(rows)]), codes: codes, rows: rows, ahead: later, panel: s.panel, tile: t.lines, words: t.words, codeBytes: size,
		epsilon: t.epsilon, inward: 1 - share, outward: 1 + share,
		slackSteps: sqrt(float32(dims)) * (0.51 + share*shortLevels(dims)) / (1 - share),
	})
}

// sweepCall holds the arguments of a sweep. Words counts the one with the step.
type sweepCall struct {
	margins                              []int32
	codes                                []byte
	rows, ahead                          []int32
	panel, tile                          []uint32
	words, codeBytes                     int
	epsilon, inward, outward, slackSteps float32
}

func sweepGo(call sweepCall) {
	var found Found
	layout, pairs := Tile{lines: call.tile, words: call.words}, call.words-1
	for i := range call.rows {
		if i%PanelRows == 0 {
			packGo(call.panel, call.codes, call.codeBytes, call.rows[i:][:PanelRows], call.words)
		}
		own := call.panel[i%PanelRows:]
		step := math.Float32frombits((own[pairs*PanelRows]&0xff + leastStepBits) << stepShift)
		best, second := infinity, infinity
		for c := range len(call.tile) / (headLines + call.words) {
			column := layout.column(c)
			product := shortDot(own, column[headLines*TileGroup:], pairs, TileGroup) * math.Float32frombits(column[(headLines+pairs)*TileGroup])
			score := math.Float32frombits(column[lineBias*TileGroup]) + product*step
			score = math.Float32frombits(math.Float32bits(score)&^labelBits | column[lineNumber*TileGroup])
			best, second = min(best, score), min(second, max(best, score))
		}
		found.Lower[0], found.Next[0] = best, second
		found.bound(0, call.epsilon, shortDot(own, own, pairs, PanelRows)*step*step, call.slackSteps*step)
		call.margins[i] = int32(NewMargin(int32(math.Float32bits(best)&labelBits), found.Next[0]*call.inward-found.Upper[0]*call.outward))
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
