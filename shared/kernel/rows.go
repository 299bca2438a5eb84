package kernel

import "math"

// Box is the magnitude to which Centre clamps a value, so that no float32 square or sum overflows.
const Box = 0x1p40

// Rows is a row-major matrix in the precision of its source, with the steps that lead to its canonical values.
type Rows struct {
	// One of F32 and F64 is set.
	F32  []float32
	F64  []float64
	Dims int
	// Transform comes from NewTransform. Nil leaves the values as they are.
	Transform []float64
	// Factors, if set, has a last multiplier for each row. It needs a Transform.
	Factors []float64
	// lifted says that the last of Dims is 0 in every row, and is not stored.
	lifted bool
}

// NewTransform returns the steps that replace a NaN or Inf with fill, and then x with (x - offset) × scale.
// An empty slice stands for zeros, or for scale ones.
func NewTransform(dims int, fill, offset, scale []float64) []float64 {
	transform := make([]float64, 3*Stride(dims))
	for j := range dims {
		steps := transform[stepsAt(j):]
		steps[2*lanes] = 1
		for i, step := range [][]float64{fill, offset, scale} {
			if len(step) > 0 {
				steps[i*lanes] = step[j]
			}
		}
	}
	return transform
}

// stepsAt locates a column's fill in a transform. Its offset and scale follow, a vector apart.
func stepsAt(column int) int { return column/lanes*3*lanes + column%lanes }

// Widen writes the canonical values of the listed rows to dst, each padded to Stride.
func (r *Rows) Widen(dst []float64, rows []int32) {
	if r.lifted {
		r.widenLifted(dst, rows)
		return
	}
	dst = dst[:len(rows)*Stride(r.Dims)]
	if r.F64 != nil {
		active.widen64(dst, r.F64, rows, ahead(rows, 8*r.Dims), r.Dims, r.Transform, r.Factors)
	} else {
		active.widen32(dst, r.F32, rows, ahead(rows, 4*r.Dims), r.Dims, r.Transform, r.Factors)
	}
}

// Centre is Widen followed by (x - centre) × zoom, clamped to ±Box and rounded to float32. Centre is padded too.
func (r *Rows) Centre(dst []float32, rows []int32, centre []float64, zoom float64) {
	if r.lifted {
		r.centreLifted(dst, rows, centre, zoom)
		return
	}
	dst, centre = dst[:len(rows)*Stride(r.Dims)], centre[:Stride(r.Dims)]
	if r.F64 != nil {
		active.centre64(dst, r.F64, rows, ahead(rows, 8*r.Dims), r.Dims, r.Transform, r.Factors, centre, zoom)
	} else {
		active.centre32(dst, r.F32, rows, ahead(rows, 4*r.Dims), r.Dims, r.Transform, r.Factors, centre, zoom)
	}
}

// ahead returns the rows to prefetch while rows are read: those a little further on in their slice's capacity,
// where a caller that works through a long list in batches has the next ones.
func ahead(rows []int32, rowBytes int) []int32 {
	const bytes, fewest, most = 4096, 2, 96
	return rows[:cap(rows)][min(max(bytes/rowBytes, fewest), most, cap(rows)-len(rows)):]
}

func canonical(x float64, row int32, column int, transform, factors []float64) float64 {
	if len(transform) == 0 {
		return x
	}
	steps := transform[stepsAt(column):]
	if math.IsNaN(x) || math.IsInf(x, 0) {
		x = steps[0]
	}
	x = float64((x - steps[lanes]) * steps[2*lanes])
	if len(factors) > 0 {
		x = float64(x * factors[row])
	}
	return x
}

func widenGo[T float32 | float64](dst []float64, src []T, rows, _ []int32, dims int, transform, factors []float64) {
	clear(dst)
	for i, row := range rows {
		out := dst[i*Stride(dims):]
		for j, x := range src[int(row)*dims:][:dims] {
			out[j] = canonical(float64(x), row, j, transform, factors)
		}
	}
}

func centreGo[T float32 | float64](
	dst []float32, src []T, rows, _ []int32, dims int, transform, factors, centre []float64, zoom float64,
) {
	clear(dst)
	for i, row := range rows {
		out := dst[i*Stride(dims):]
		for j, x := range src[int(row)*dims:][:dims] {
			out[j] = float32(min(max((canonical(float64(x), row, j, transform, factors)-centre[j])*zoom, -Box), Box))
		}
	}
}

// Narrow sets dst to src, and reports whether that changed no number.
func Narrow(dst []float32, src []float64) bool {
	tail := len(src) &^ (lanes - 1)
	return active.narrow(dst[:tail], src[:tail]) && narrowGo(dst[tail:], src[tail:])
}

func narrowGo(dst []float32, src []float64) bool {
	for i, x := range src {
		dst[i] = float32(x)
		if float64(dst[i]) != x && !math.IsNaN(x) {
			return false
		}
	}
	return true
}
