package kernel

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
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
	// Rest is set by Contenders, and is no more than the distance to any centroid that is not one.
	Rest [PanelRows]float32

	// A centroid's lower bound is √(its score + base) - slack.
	base, slack [PanelRows]float32
}

// Scanner bounds the distances from a panel of rows to a tile. The zero Scanner is ready for use.
type Scanner struct {
	Found
	// These have a line of PanelRows values for each word of a row, each centroid, and each 32 centroids.
	panel  []uint32
	scores []float32
	masks  []uint32

	count    int
	hasMasks bool
}

// ScannerBytes is about the memory that a Scanner holds.
func ScannerBytes(dims, centroids int) int { return 4 * PanelRows * (Stride(dims) + centroids) }

// Scan takes PanelRows rows of src, which holds the output of Quantize if the tile holds codes, and otherwise
// that of Centre. It first transposes them, so that each lane has one.
func (s *Scanner) Scan(t *Tile, src []byte, rows []int32) {
	lines := (t.words + trailerWords + 3) &^ 3 // pack writes four at a time
	if len(s.panel) < PanelRows*lines {
		s.panel = aligned[uint32](PanelRows * lines)
	}
	if cap(s.scores) < PanelRows*t.size {
		s.scores, s.masks = aligned[float32](PanelRows*t.size), aligned[uint32](t.size+2*PanelRows)
	}
	s.scores, s.count, s.hasMasks = s.scores[:PanelRows*t.size], t.count, false
	if t.coded {
		active.pack(s.panel, src, CodeBytes(4*t.words), rows[:PanelRows], t.words+trailerWords)
		active.scanCodes(&s.Found, s.scores, s.panel, t.lines, t.words, t.epsilon, t.step, t.slack, t.reach)
	} else {
		active.pack(s.panel, src, 4*Stride(t.words), rows[:PanelRows], t.words)
		active.scanFloats(&s.Found, s.scores, s.panel, t.lines, t.words, t.epsilon)
	}
}

// aligned returns values that start on a cache line.
func aligned[T uint32 | float32](count int) []T {
	return arrow.GetData[T](memory.DefaultAllocator.Allocate(4 * count))
}

// Contenders returns the centroids that may be as near to a lane's row as the one at Index, beside that one.
// Bit i stands for centroid first+i, and first is a multiple of 64 below the tile's size.
func (s *Scanner) Contenders(lane, first int) uint64 {
	if !s.hasMasks {
		active.contenders(&s.Found, s.masks, s.scores)
		s.hasMasks = true
	}
	masks := s.masks[first/32*PanelRows+lane:]
	// A shift by 64 or more, as by a negative number taken as unsigned, gives 0.
	mask := (uint64(masks[PanelRows])<<32 | uint64(masks[0])) &^ (1 << uint(int(s.Index[lane])-first))
	return mask & (1<<uint(s.count-first) - 1)
}

// contendersGo strikes out the centroids whose lower bound is clearly above Upper.
func contendersGo(found *Found, masks []uint32, scores []float32) {
	for i := range masks {
		masks[i] = math.MaxUint32
	}
	for lane := range PanelRows {
		limit, rest := found.limit(lane), float32(math.Inf(1))
		for c := range len(scores) / PanelRows {
			if score := scores[c*PanelRows+lane]; score > limit {
				masks[c/32*PanelRows+lane] ^= 1 << (c % 32)
				rest = min(rest, score)
			}
		}
		found.Rest[lane] = found.lowerBound(lane, rest)
	}
}

// limit is the score above which a centroid's lower bound exceeds Upper, whatever the rounding.
// Where base is negative its factor errs the wrong way, but reach² is then at least twice as large, and makes up.
func (f *Found) limit(lane int) float32 {
	reach := f.Upper[lane] + f.slack[lane]
	return reach*reach*(1+0x1p-18) - f.base[lane]*(1-0x1p-18)
}

func (f *Found) lowerBound(lane int, score float32) float32 {
	return sqrt(max(score+f.base[lane], 0)) - f.slack[lane]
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
// two norms together, and γS for 2x·c. The remaining steps number under 20 and each add at most 2uS,
// but for the square root, which adds 4uS. So |A - D²| ≤ εS + tiny, with ε = epsilon(d), and tiny for all that
// underflows. This needs d ≤ 2^16, where γ < 1.01du and ε < 0.01.
//
// Codes. The three sums are of whole numbers, at most 127²d < 2^30, and exact. So the same holds for the codes x̂
// and ĉ with ε = epsilon(0). By the triangle inequality, ‖x-c‖ is within ‖x-x̂‖ + ‖c-ĉ‖ of ‖x̂-ĉ‖.
//
// Codes near the centre. With the row's own norm in place of its code's, A estimates ‖x-ĉ‖², and is off by the
// rounding of the floats' case and by 2|(x-x̂)·ĉ| ≤ 2‖x-x̂‖‖ĉ‖, which then joins tiny; and ‖x-c‖ is within
// ‖c-ĉ‖ of ‖x-ĉ‖. That beats the triangle inequality where the centroids are nearer to the centre than to the
// rows, as they are in noise.
//
// Lower bound. L = A - εS - tiny ≤ D². A scan gets it for free, by scaling both norms by 1-ε.
//
// Upper bound. D² ≤ L + 2εS + 2tiny, and ‖c‖² ≤ (‖x‖+D)² ≤ 2‖x‖² + 2D². Together,
// D² ≤ (L + 6ε‖x‖² + 2tiny) / (1-4ε), and 1/(1-4ε) < 1+5ε as ε < 0.01.
//
// Clamping. It is a projection onto a box, which brings no two points further apart, so lower bounds stay true.
// Upper bounds do not. But if x or c was clamped then ‖x‖² + D² ≥ Box²/2, and in that case Upper is +Inf.
// Codes keep their largest value, so it is the same for them.
const (
	tiny    = 0x1p-100
	clamped = 0x1p76
)

func epsilon(terms int) float32 { return 1.01 * 0x1p-24 * float32(2*terms+64) }

// bound turns a lane's two least scores, which it finds in Lower and Next, into its bounds.
func (f *Found) bound(lane int, epsilon, norm, margin, slack float32) {
	best, second := f.Lower[lane], f.Next[lane]
	f.base[lane], f.slack[lane] = norm*(1-epsilon)-margin, slack
	high := (max(best+f.base[lane], 0) + 6*epsilon*norm + 2*margin) * (1 + 5*epsilon)
	if high+norm >= clamped {
		high = float32(math.Inf(1))
	}
	f.Lower[lane], f.Next[lane] = f.lowerBound(lane, best), f.lowerBound(lane, second)
	f.Upper[lane] = sqrt(high) + slack
}

// boundCodes is bound for every lane, given the lines of the panel that hold the codes' trailers.
func (f *Found) boundCodes(trailers []uint32, epsilon, slack, reach float32) {
	for lane := range PanelRows {
		trailer := func(i int) float32 { return math.Float32frombits(trailers[i*PanelRows+lane]) }
		if reach > 0 {
			f.bound(lane, epsilon, trailer(trailerRowNorm), tiny+reach*trailer(trailerError), slack)
		} else {
			f.bound(lane, epsilon, trailer(trailerCodeNorm), tiny, slack+trailer(trailerError))
		}
	}
}

// rankGo scores a lane and readies it for bound. Product returns -2x·c for the tile's centroid at column.
func rankGo(found *Found, scores []float32, lane int, tile []uint32, words int, product func(column []uint32) float32) {
	best, second := float32(math.Inf(1)), float32(math.Inf(1))
	layout := Tile{lines: tile, words: words}
	for i := range len(tile) / (headLines + words) {
		column := layout.column(i)
		score := math.Float32frombits(column[lineBias*TileGroup]) + product(column)
		scores[i*PanelRows+lane] = score
		if score < best {
			best, second, found.Index[lane] = score, best, int32(i)
		} else if score < second {
			second = score
		}
	}
	found.Lower[lane], found.Next[lane] = best, second
}

func scanFloatsGo(found *Found, scores []float32, panel, tile []uint32, words int, epsilon float32) {
	for lane := range PanelRows {
		var norm float32
		for word := range words {
			x := math.Float32frombits(panel[word*PanelRows+lane])
			norm += x * x
		}
		rankGo(found, scores, lane, tile, words, func(column []uint32) float32 {
			var dot float32
			for word := range words {
				dot += math.Float32frombits(panel[word*PanelRows+lane]) * math.Float32frombits(column[(headLines+word)*TileGroup])
			}
			return -2 * dot
		})
		found.bound(lane, epsilon, norm, tiny, 0)
	}
}

func scanCodesGo(found *Found, scores []float32, panel, tile []uint32, words int, epsilon, step, slack, reach float32) {
	for lane := range PanelRows {
		factor := -2 * step * math.Float32frombits(panel[(words+trailerStep)*PanelRows+lane])
		rankGo(found, scores, lane, tile, words, func(column []uint32) float32 {
			dot := int32(column[lineStart*TileGroup])
			for word := range words {
				x, c := panel[word*PanelRows+lane], column[(headLines+word)*TileGroup]
				dot += int32(uint8(x))*int32(int8(c)) + int32(uint8(x>>8))*int32(int8(c>>8)) +
					int32(uint8(x>>16))*int32(int8(c>>16)) + int32(uint8(x>>24))*int32(int8(c>>24))
			}
			return factor * float32(dot)
		})
	}
	found.boundCodes(panel[words*PanelRows:], epsilon, slack, reach)
}
