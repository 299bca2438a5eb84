package kernel

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// cacheLine is also the size of the widest vector.
const cacheLine = 64

// Codebook holds the 8-bit codes of centroids. Unlike those of rows, their numbers are signed.
// A centroid's entry is its numbers, padded with zeros to whole cache lines, and then a line with a few words.
type Codebook struct {
	entries []byte
	// excess is how much further apart two points may be than their codes allow: 0, or +Inf under a projection.
	excess float32
	pairSizes
}

// The words of an entry are the code's step, a bound on ‖c - ĉ‖, ‖ĉ‖², and the int32 from which a dot product
// starts, which undoes the offset in a row's bytes.
const (
	entryStep = iota
	entryError
	entryNorm
	entryStart
)

// pairSizes is read by the assembly.
type pairSizes struct {
	// A row's code has stride numbers and takes codeBytes, and an entry has width numbers.
	stride, codeBytes, width int
	epsilon                  float32
}

// NewCodebook returns room for the codes of count centroids.
func NewCodebook(count, dims int) *Codebook {
	width := wholeLines(Stride(dims))
	return &Codebook{
		entries:   arrow.GetBytes(aligned[uint32](count * (width + cacheLine) / 4)),
		pairSizes: pairSizes{stride: Stride(dims), codeBytes: CodeBytes(dims), width: width, epsilon: epsilon(dims)},
	}
}

func wholeLines(bytes int) int { return (bytes + cacheLine - 1) &^ (cacheLine - 1) }

func (b *Codebook) entry(centroid int32) []byte {
	return b.entries[int(centroid)*(b.width+cacheLine):][:b.width+cacheLine]
}

// Set encodes the listed centroids, whose values came from Centre. Errors is as for Quantize.
// Goroutines may set different centroids at the same time.
func (b *Codebook) Set(centroids []int32, values, errors []float32) {
	codes := make([]byte, len(centroids)*b.codeBytes)
	quantize(codes, values[:len(centroids)*b.stride], errors, b.stride, math.MaxInt8, centroidHalfRun)
	for i, centroid := range centroids {
		const signs, evenBytes = 0x8080808080808080, 0x00ff00ff00ff00ff
		code, entry, sum := codes[i*b.codeBytes:], b.entry(centroid), int32(0)
		for j := 0; j < b.stride; j += 8 {
			eight := binary.LittleEndian.Uint64(code[j:])
			binary.LittleEndian.PutUint64(entry[j:], eight^signs)
			sum += int32((eight&evenBytes+eight>>8&evenBytes)*0x0001000100010001>>48) - 8*128
		}
		copy(entry[b.width:], code[b.stride:][:4*entryStart])
		binary.LittleEndian.PutUint32(entry[b.width+4*entryStart:], uint32(-(active.levels+1)*sum))
	}
}

// Copy takes a centroid's code from another codebook of the same size.
func (b *Codebook) Copy(centroid int32, from *Codebook) {
	copy(b.entry(centroid), from.entry(centroid))
}

// Measure bounds the distance from rows[i] to centroids[i] from both sides, by their codes. Codes comes from Quantize,
// and must have the spare bytes that CodesBytes counts. The lists are a multiple of FilterRows long.
func (b *Codebook) Measure(lower, upper []float32, codes []byte, rows, centroids []int32) {
	active.measure(lower[:len(rows)], upper[:len(rows)], codes, b.entries, rows, centroids[:len(rows)], &b.pairSizes)
}

func measureGo(lower, upper []float32, codes, book []byte, rows, centroids []int32, sizes *pairSizes) {
	measureWith(byteDotGo, lower, upper, codes, book, rows, centroids, sizes)
}

// measureWith is Measure, given a function for the dot product of a row's numbers and a centroid's.
func measureWith(dot func(x, c []byte) int32, lower, upper []float32, codes, book []byte, rows, centroids []int32, sizes *pairSizes) {
	for i, row := range rows {
		x, c := codes[int(row)*sizes.codeBytes:], book[int(centroids[i])*(sizes.width+cacheLine):]
		lower[i], upper[i] = boundPair(dot(x[:sizes.width], c[:sizes.width]), x[sizes.stride:], c[sizes.width:], sizes.epsilon)
	}
}

func byteDotGo(x, c []byte) (dot int32) {
	for j, number := range c {
		dot += int32(x[j]) * int32(int8(number))
	}
	return dot
}

// word returns the i-th float32 of a trailer.
func word(trailer []byte, i int) float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(trailer[4*i:]))
}

// Why the bounds of codes hold.
//
// The proof in scan.go shows that A = ‖x‖² + ‖c‖² - 2x·c, computed in float32, is within εS + tiny of ‖x-c‖², where
// S = ‖x‖² + ‖c‖². For the codes x̂ and ĉ the three sums are of whole numbers, at most 127²d < 2^30, and exact. So the
// same holds of ‖x̂-ĉ‖² with ε = epsilon(0). There are two ways from there to ‖x-c‖.
//
// By the triangle inequality, ‖x-c‖ is within ‖x-x̂‖ + ‖c-ĉ‖ of ‖x̂-ĉ‖.
//
// With the row's own norm in place of its code's, A estimates ‖x-ĉ‖². It is off by the rounding of that norm, which
// ε = epsilon(d) covers, and by 2|(x-x̂)·ĉ| ≤ 2‖x-x̂‖‖ĉ‖. Then ‖x-c‖ is within ‖c-ĉ‖ of ‖x-ĉ‖. That is tighter where
// the centroid is nearer to the centre than to the row, as it is in noise.
//
// A code keeps its largest value to within 2%, so if x or c was clamped then S ≥ Box²/2, and the upper bound is +Inf.

// boundPair takes the trailers of a row and a centroid, and the dot product of their bytes.
func boundPair(dot int32, x, c []byte, epsilon float32) (lower, upper float32) {
	dot += int32(binary.LittleEndian.Uint32(c[4*entryStart:]))
	score := word(c, entryNorm) - 2*(float32(dot)*word(c, entryStep)*word(x, trailerStep))
	norm, margin, slack := word(x, trailerCodeNorm), float32(tiny), word(c, entryError)
	if word(c, entryNorm) < norm+score {
		norm = word(x, trailerRowNorm)
		margin += (2 + 0x1p-9) * word(x, trailerError) * sqrt(word(c, entryNorm))
	} else {
		slack += word(x, trailerError)
	}
	norms := norm + word(c, entryNorm)
	margin += epsilon * norms
	lower = max(sqrt(max(norm+score-margin, 0))-slack, 0)
	if norms >= clamped {
		return lower, infinity
	}
	return lower, sqrt(norm+score+margin) + slack
}
