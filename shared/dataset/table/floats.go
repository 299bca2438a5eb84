package table

import (
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/encoded"
	"github.com/x448/float16"
)

// Floats fills dst with the values of a Number array, or one with a Unit, from index from on, with NaN for a null.
func Floats[F Float](dst []F, values arrow.Array, from int) {
	to := from + len(dst)
	switch a := values.(type) {
	case *array.Float32:
		Convert(dst, a.Values()[from:to])
	case *array.Float64:
		Convert(dst, a.Values()[from:to])
	case *array.Int8:
		Convert(dst, a.Values()[from:to])
	case *array.Int16:
		Convert(dst, a.Values()[from:to])
	case *array.Int32:
		Convert(dst, a.Values()[from:to])
	case *array.Int64:
		Convert(dst, a.Values()[from:to])
	case *array.Uint8:
		Convert(dst, a.Values()[from:to])
	case *array.Uint16:
		Convert(dst, a.Values()[from:to])
	case *array.Uint32:
		Convert(dst, a.Values()[from:to])
	case *array.Uint64:
		Convert(dst, a.Values()[from:to])
	case *array.Float16:
		for i, v := range a.Values()[from:to] {
			dst[i] = F(Half(v.Uint16()))
		}
	case *array.Date32, *array.Time32:
		Convert(dst, arrow.GetValues[int32](a.Data(), 1)[from:to])
	case *array.Date64, *array.Time64, *array.Timestamp, *array.Duration:
		Convert(dst, arrow.GetValues[int64](a.Data(), 1)[from:to])
	case *array.Boolean:
		for i := range dst {
			dst[i] = 0
			if a.Value(from + i) {
				dst[i] = 1
			}
		}
	case *array.Dictionary:
		for i := range dst {
			if a.IsValid(from + i) {
				Floats(dst[i:i+1], a.Dictionary(), a.GetValueIndex(from+i))
			}
		}
	case *array.RunEndEncoded:
		for i := range dst {
			Floats(dst[i:i+1], a.Values(), encoded.FindPhysicalIndex(a.Data(), a.Offset()+from+i))
		}
		return
	default:
		decimals(dst, values, from)
	}
	if values.NullN() > 0 {
		for i := range dst {
			if values.IsNull(from + i) {
				dst[i] = F(math.NaN())
			}
		}
	}
}

func decimals[F Float](dst []F, values arrow.Array, from int) {
	scale := values.DataType().(arrow.DecimalType).GetScale()
	for i := range dst {
		switch a := values.(type) {
		case *array.Decimal32:
			dst[i] = F(Decimal(int64(a.Value(from+i)), scale))
		case *array.Decimal64:
			dst[i] = F(Decimal(int64(a.Value(from+i)), scale))
		case *array.Decimal128:
			v := a.Value(from + i)
			if low := int64(v.LowBits()); v == decimal128.FromI64(low) {
				dst[i] = F(Decimal(low, scale))
			} else {
				dst[i] = F(BigDecimal(v.BigInt(), scale))
			}
		case *array.Decimal256:
			dst[i] = F(BigDecimal(a.Value(from+i).BigInt(), scale))
		}
	}
}

// Half is the value of a float16's bits, subnormal ones included.
func Half(bits uint16) float32 { return float16.Frombits(bits).Float32() }

// Decimal is the float64 nearest to unscaled × 10^-scale, which is what the same number gives as text.
func Decimal(unscaled int64, scale int32) float64 {
	// Both operands are then exact, so the division rounds once.
	if -1<<53 <= unscaled && unscaled <= 1<<53 && 0 <= scale && scale <= 22 {
		return float64(unscaled) / math.Pow10(int(scale))
	}
	return BigDecimal(big.NewInt(unscaled), scale)
}

// BigDecimal is Decimal for any number of digits.
func BigDecimal(unscaled *big.Int, scale int32) float64 {
	// The text is well formed, and a value out of range becomes ±Inf, which counts as missing.
	v, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", unscaled, -int64(scale)), 64)
	return v
}
