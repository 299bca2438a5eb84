package kernel

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// ExtractLimbs takes the nearest whole number of units out of every value in rows, and leaves the remainder in its place.
// It adds the i-th row's numbers to row to[i] of the first limb and, unless from is empty, subtracts them from row
// from[i]. It then does the same for the second limb, unless that is empty, and returns the largest magnitude left.
// Rows and limbs are padded to Stride. A unit is a power of two, and no value exceeds 2^50 of them.
func ExtractLimbs(limbs [2][]int64, rows []float64, dims int, from, to []int32, units [2]float64) float64 {
	return active.extractLimbs(limbs, rows[:len(to)*Stride(dims)], dims, from, to, [2]float64{magicUnits * units[0], magicUnits * units[1]})
}

// Floats near magicUnits units are one unit apart, so adding that rounds to units, and the bits count them.
const magicUnits = 0x1.8p52

func takeUnits(x, magic float64) (units int64, remainder float64) {
	rounded := x + magic
	return int64(math.Float64bits(rounded) - math.Float64bits(magic)), x - (rounded - magic)
}

func extractLimbsGo(limbs [2][]int64, rows []float64, dims int, from, to []int32, magics [2]float64) (largest float64) {
	stride := Stride(dims)
	for i, group := range to {
		row := rows[i*stride:][:dims]
		for j, x := range row {
			for limb := 0; limb < len(limbs) && len(limbs[limb]) > 0; limb++ {
				var units int64
				units, x = takeUnits(x, magics[limb])
				limbs[limb][int(group)*stride+j] += units
				if len(from) > 0 {
					limbs[limb][int(from[i])*stride+j] -= units
				}
			}
			row[j], largest = x, max(largest, math.Abs(x))
		}
	}
	return largest
}

// ExtractProducts is ExtractLimbs for each of rows times its factor, for one row of each of three limbs, by falling unit.
// Each unit is at least 2^-50 of the one before.
// The sums stay in registers. What is left goes to remainders, whose padding must be zeros, and rows stay as they are.
func ExtractProducts(limbs [3][]int64, remainders, rows, factors []float64, dims int, units [3]float64) float64 {
	stride := Stride(dims)
	for i := range units {
		limbs[i], units[i] = limbs[i][:stride][:dims], magicUnits*units[i]
	}
	return active.extractProducts(limbs, remainders[:len(rows)], rows, factors[:len(rows)/stride], stride, units)
}

func extractProductsGo(limbs [3][]int64, remainders, rows, factors []float64, stride int, magics [3]float64) (largest float64) {
	for i, factor := range factors {
		for j, x := range rows[i*stride:][:len(limbs[0])] {
			x = float64(x * factor)
			for limb, magic := range magics {
				var units int64
				units, x = takeUnits(x, magic)
				limbs[limb][j] += units
			}
			remainders[i*stride+j], largest = x, max(largest, math.Abs(x))
		}
	}
	return largest
}

// Magnitude returns a number with the exponent of the largest magnitude in values, and no smaller.
// It is 0 only if all are, and is NaN or Inf if any is.
func Magnitude[T float32 | float64](values []T) float64 {
	words := arrow.GetData[uint32](arrow.GetBytes(values))
	if len(words) == len(values) {
		return float64(math.Float32frombits(active.maxMasked(words, 0x7fffffff_7fffffff)))
	}
	high := active.maxMasked(words, 0x7fffffff_00000000)
	if high == 0 && active.maxMasked(words, 0x00000000_ffffffff) == 0 {
		return 0
	}
	return math.Float64frombits(uint64(high)<<32 | math.MaxUint32)
}

// maxMaskedGo returns the largest of words, the even ones under mask's low half and the odd under its high half.
func maxMaskedGo(words []uint32, mask uint64) uint32 {
	var largest uint32
	for i, word := range words {
		largest = max(largest, word&uint32(mask>>(i%2*32)))
	}
	return largest
}
