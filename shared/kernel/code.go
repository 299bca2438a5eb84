package kernel

import (
	"encoding/binary"
	"math"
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

// CodeBytes is the size of one row's code.
func CodeBytes(dims int) int { return (Stride(dims) + 4*trailerWords + 15) &^ 15 }

// Quantize writes the codes of rows that came from Centre.
func Quantize(dst []byte, rows []float32, dims int) {
	active.quantize(dst[:len(rows)/Stride(dims)*CodeBytes(dims)], rows, Stride(dims), float32(active.levels))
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

func quantizeGo(dst []byte, src []float32, stride int, levels float32) {
	numbers := make([]int32, stride)
	for ; len(src) > 0; src, dst = src[stride:], dst[CodeBytes(stride):] {
		step := peak(src[:stride]) / levels
		norm, bound := encode(numbers, src[:stride], step)
		for j, number := range numbers {
			dst[j] = byte(number + int32(levels) + 1)
		}
		for i, value := range [trailerWords]float32{step, bound, norm, squaredLength(src[:stride])} {
			binary.LittleEndian.PutUint32(dst[stride+4*i:], math.Float32bits(value))
		}
	}
}
