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
	// Others is set by Contenders, and is no more than the distance to any centroid that is not one.
	Others [PanelRows]float32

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

// Scan takes PanelRows rows that came from Centre, and works in float32. It first transposes them, so that each lane has one.
func (s *Scanner) Scan(t *Tile, rows []float32) {
	s.makePanel(t.words)
	if cap(s.scores) < PanelRows*t.size {
		s.scores, s.masks = aligned[float32](PanelRows*t.size), aligned[uint32](t.size+2*PanelRows)
	}
	s.scores, s.count, s.hasMasks = s.scores[:PanelRows*t.size], t.count, false
	active.pack(s.panel, arrow.GetBytes(rows[:PanelRows*Stride(t.words)]), 4*Stride(t.words), allLanes[:], t.words)
	active.scanFloats(&s.Found, s.scores, s.panel, t.lines, t.words, t.epsilon)
}

func (s *Scanner) makePanel(words int) {
	lines := (words + 3) &^ 3 // pack writes four at a time
	if len(s.panel) < PanelRows*lines {
		s.panel = aligned[uint32](PanelRows * lines)
	}
}

var allLanes = func() (lanes [PanelRows]int32) {
	for lane := range lanes {
		lanes[lane] = int32(lane)
	}
	return lanes
}()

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
		limit, least := found.limit(lane), float32(math.Inf(1))
		for c := range len(scores) / PanelRows {
			if score := scores[c*PanelRows+lane]; score > limit {
				masks[c/32*PanelRows+lane] ^= 1 << (c % 32)
				least = min(least, score)
			}
		}
		found.Others[lane] = found.lowerBound(lane, least)
	}
}

// limit is the score above which a centroid's lower bound exceeds Upper.
func (f *Found) limit(lane int) float32 { return scoreLimit(f.Upper[lane]+f.slack[lane], f.base[lane]) }

// scoreLimit returns a score from which on √(score + base) exceeds reach, whatever the rounding.
// Where base is negative its factor errs the wrong way, but reach² is then at least twice as large, and makes up.
func scoreLimit(reach, base float32) float32 { return reach*reach*(1+0x1p-18) - base*(1-0x1p-18) }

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
// Rounding x and c to float32 changes D² = ‖x-c‖² by at most 2u(‖x‖+‖c‖)² ≤ 4uS. A sum of d products, in
// any order and fused or not, is off by at most γ = du/(1-du) of the sum of their magnitudes: that is γS for the
// two norms together, and γS for 2x·c. The remaining steps number under 20 and each add at most 2uS,
// but for the square root, which adds 4uS. So |A - D²| ≤ εS + tiny, with ε = epsilon(d), and tiny for all that
// underflows. This needs d ≤ 2^16, where γ < 1.01du and ε < 0.01.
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

var infinity = float32(math.Inf(1))

func epsilon(terms int) float32 { return 1.01 * 0x1p-24 * float32(2*terms+64) }

// bound turns a lane's two least scores, which it finds in Lower and Next, into its bounds.
func (f *Found) bound(lane int, epsilon, norm, slack float32) {
	best, second := f.Lower[lane], f.Next[lane]
	f.base[lane], f.slack[lane] = norm*(1-epsilon)-tiny, slack
	f.Lower[lane], f.Next[lane] = f.lowerBound(lane, best), f.lowerBound(lane, second)
	f.Upper[lane] = upperBound(best+f.base[lane], norm, epsilon, tiny) + slack
}

// upperBound takes the L of the proof above, the row's squared length, and the margin that stands for tiny.
func upperBound(low, norm, epsilon, margin float32) float32 {
	high := (max(low, 0) + 6*epsilon*norm + 2*margin) * (1 + 5*epsilon)
	if high+norm >= clamped {
		return infinity
	}
	return sqrt(high)
}

func scanFloatsGo(found *Found, scores []float32, panel, tile []uint32, words int, epsilon float32) {
	layout := Tile{lines: tile, words: words}
	for lane := range PanelRows {
		var norm float32
		for word := range words {
			x := math.Float32frombits(panel[word*PanelRows+lane])
			norm += x * x
		}
		best, second := infinity, infinity
		for i := range len(tile) / (headLines + words) {
			var dot float32
			column := layout.column(i)
			for word := range words {
				dot += math.Float32frombits(panel[word*PanelRows+lane]) * math.Float32frombits(column[(headLines+word)*TileGroup])
			}
			score := math.Float32frombits(column[lineBias*TileGroup]) - 2*dot
			scores[i*PanelRows+lane] = score
			if score < best {
				best, second, found.Index[lane] = score, best, int32(i)
			} else if score < second {
				second = score
			}
		}
		found.Lower[lane], found.Next[lane] = best, second
		found.bound(lane, epsilon, norm, 0)
	}
}
