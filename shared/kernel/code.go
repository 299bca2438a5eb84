package kernel

import (
	"encoding/binary"
	"math"
	"slices"
)

// A row's code x̂ is a step times one small whole number for each value. It is stored as Stride bytes, each
// the number plus levels+1, and then as four float32: the step, a bound on ‖x - x̂‖, ‖x̂‖² and ‖x‖².
const (
	trailerStep = iota
	trailerError
	trailerCodeNorm
	trailerRowNorm
	trailerWords
)

// minPeak keeps steps, and their products, clear of underflow.
const minPeak = 0x1p-40

// Why sums of 16 bits are exact.
//
// AVX2 multiplies bytes twice as fast if it adds the products in 16 bits. It does so for a run of runDims numbers at a
// time, with one sum for the first two of every four numbers and one for the other two: the halves of the run.
// Those sums wrap around, so each is right modulo 2^16, and is therefore exact if its true value fits. By
// Cauchy-Schwarz it does, if the lengths of the two halves multiply to less than 2^15. So a code's step is made
// large enough that no half is longer than these, in steps, before it is rounded. Rounding 32 numbers adds at
// most √32/2 < 2.9 to a length, and (147 + 2.9)(215 + 2.9) < 2^15. Most rows need hardly a larger step for that.
const (
	runDims         = 64
	rowHalfRun      = 147
	centroidHalfRun = 215
)

// CodeBytes is the size of one row's code.
func CodeBytes(dims int) int { return (Stride(dims) + 4*trailerWords + 15) &^ 15 }

// CodesBytes is the memory for the codes of some rows. Measure reads whole vectors, and so a little past the last.
func CodesBytes(rows, dims int) int { return rows*CodeBytes(dims) + cacheLine }

// Quantize writes the codes of rows that came from Centre or Project. Errors is empty, or says how far each row
// already is from the point that it stands for. Such codes serve Filter, and not Measure.
func Quantize(dst []byte, rows, errors []float32, dims int) {
	quantize(dst, rows, errors, Stride(dims), active.levels, rowHalfRun)
}

func quantize(dst []byte, rows, errors []float32, stride int, levels int32, halfRun float32) {
	if !active.shortSums {
		halfRun = infinity
	}
	count, size := len(rows)/stride, CodeBytes(stride)
	active.quantize(dst[:count*size], rows, stride, float32(levels), halfRun)
	for i, more := range errors[:min(len(errors), count)] {
		trailer := dst[i*size+stride:]
		binary.LittleEndian.PutUint32(trailer[4*trailerError:], math.Float32bits((word(trailer, trailerError)+more)*(1+0x1p-20)))
	}
}

// codeError bounds the distance from a code to the unrounded row, given the float32 sums of squares of the
// residuals and of the code.
// The residuals' sum is low by at most (dims+2) × 2^-24 ≤ 2^-7 of itself, or by underflow less than 2^-120;
// and rounding the row to float32 moved it by at most 2^-24 of its length, which is at most the sum of those two.
func codeError(residuals, norm float32) float32 {
	return (1+0x1p-7)*sqrt(residuals) + 0x1p-22*sqrt(norm) + 0x1p-60
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func squaredLength(row []float32) (sum float32) {
	for _, x := range row {
		sum += x * x
	}
	return sum
}

func peak(values []float32) float32 { return max(float32(Magnitude(values)), minPeak) }

// whole rounds a number under 2^22 to the nearest whole one.
func whole(x float32) float32 { return float32(x+0x1.8p23) - 0x1.8p23 }

// encode sets numbers to row ÷ step, rounded. It returns their squared length times step², and codeError.
func encode(numbers []int32, row []float32, step float32) (norm, bound float32) {
	var (
		squares   int32
		residuals float64
		inverse   = 1 / step
	)
	for j, x := range row {
		number := whole(x * inverse)
		residual := float64(x) - float64(number)*float64(step)
		numbers[j] = int32(number)
		squares += numbers[j] * numbers[j]
		residuals += residual * residual
	}
	norm = float32(squares) * step * step
	return norm, codeError(float32(residuals), norm)
}

func longestHalfRun(row []float32) (longest float32) {
	for run := range slices.Chunk(row, runDims) {
		var halves [2]float32
		for j, x := range run {
			halves[j/2%2] += x * x
		}
		longest = max(longest, halves[0], halves[1])
	}
	return sqrt(longest)
}

func quantizeGo(dst []byte, src []float32, stride int, levels, halfRun float32) {
	numbers := make([]int32, stride)
	for ; len(src) > 0; src, dst = src[stride:], dst[CodeBytes(stride):] {
		step := peak(src[:stride]) / levels
		if halfRun < infinity {
			step = max(step, longestHalfRun(src[:stride])/halfRun)
		}
		norm, bound := encode(numbers, src[:stride], step)
		for j, number := range numbers {
			dst[j] = byte(number + int32(levels) + 1)
		}
		for i, value := range [trailerWords]float32{step, bound, norm, squaredLength(src[:stride])} {
			binary.LittleEndian.PutUint32(dst[stride+4*i:], math.Float32bits(value))
		}
	}
}
