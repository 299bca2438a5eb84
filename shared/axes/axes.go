// Package axes finds the directions in which rows vary most. It imports only the standard library.
//
// The seeding depends on its answers, so they are the same bits on every CPU: it uses only + − × ÷ and √ in a
// fixed order, and converts each product to float64, which forbids the compiler to fuse it into an addition.
package axes

import (
	"math"
	"slices"
)

const (
	// An axis is refined for minRounds, and beyond that up to maxRounds while it has cost fewer than budget
	// values visited. Rounds that are cut short leave a mix of axes with much the same variance.
	minRounds = 4
	maxRounds = 64
	budget    = 1 << 18
	// settled is the cosine between two rounds' directions at which more rounds are of no use.
	settled = 1 - 1e-10
	// noise is the share of the variance below which what is left is rounding error.
	noise = 1e-24
)

// Principal returns the mean of the rows in values, which is row-major, and approximations of their first
// min(count, dims) principal axes, with the share of the variance that lies along each. It uses power iteration
// with deflation, in time and memory proportional to len(values).
//
// The axes are orthonormal, and the largest component of each is positive. Where the rows vary in too few
// directions, the remaining axes are all zero, with a share of 0. Values must be finite and at most 1e130 in size.
func Principal(values []float64, dims, count int) (mean []float64, axes [][]float64, share []float64) {
	mean, residuals := centre(values, dims)
	total := dot(residuals, residuals)
	axes = make([][]float64, min(count, dims))
	share = make([]float64, len(axes))
	for i := range axes {
		axis := make([]float64, dims)
		axes[i] = axis
		if sketch(axis, residuals) <= float64(noise*total) {
			clear(axis)
			continue
		}
		refine(axis, residuals)
		// Rounding leaves a trace of the earlier axes in the rows, which counts when little else is left.
		for _, earlier := range axes[:i] {
			addScaled(axis, -dot(axis, earlier), earlier)
		}
		normalise(axis)
		orient(axis)
		share[i] = deflate(residuals, axis) / total
	}
	return mean, axes, share
}

// centre returns the mean, and the rows less the mean, scaled to at most 2 in size so that no power overflows.
func centre(values []float64, dims int) (mean, centred []float64) {
	mean = make([]float64, dims)
	if len(values) == 0 {
		return mean, nil
	}
	// Summing differences from the first row makes the mean of a constant column exact.
	first, largest := values[:dims], 0x1p-1000
	for row := range slices.Chunk(values, dims) {
		for j, v := range row {
			d := v - first[j]
			mean[j] += d
			if size := math.Abs(d); size > largest {
				largest = size
			}
		}
	}
	for j := range mean {
		mean[j] = first[j] + mean[j]/float64(len(values)/dims)
	}
	centred = slices.Clone(values)
	scale := 1 / largest
	for row := range slices.Chunk(centred, dims) {
		for j, m := range mean {
			row[j] = float64((row[j] - m) * scale)
		}
	}
	return mean, centred
}

// sketch sets axis to a sum of the rows with arbitrary weights, and returns its squared length. A single row
// would be a poor start, since it can lie exactly along a lesser axis and never leave it.
func sketch(axis, rows []float64) float64 {
	state := uint64(1)
	for row := range slices.Chunk(rows, len(axis)) {
		state = state*6364136223846793005 + 1442695040888963407 // Knuth's MMIX generator
		addScaled(axis, float64(int64(state)>>11)/(1<<52), row)
	}
	return dot(axis, axis)
}

// refine multiplies axis by the rows' covariance matrix again and again, without forming that matrix.
func refine(axis, rows []float64) {
	normalise(axis)
	next := make([]float64, len(axis))
	for range min(max(budget/len(rows), minRounds), maxRounds) {
		clear(next)
		for row := range slices.Chunk(rows, len(axis)) {
			addScaled(next, dot(row, axis), row)
		}
		normalise(next)
		cosine := dot(next, axis)
		copy(axis, next)
		if cosine >= settled {
			return
		}
	}
}

// deflate removes from each row its part along axis, and returns the sum of squares removed.
func deflate(rows, axis []float64) (removed float64) {
	for row := range slices.Chunk(rows, len(axis)) {
		along := dot(row, axis)
		addScaled(row, -along, axis)
		removed += float64(along * along)
	}
	return removed
}

func normalise(v []float64) {
	if length := math.Sqrt(dot(v, v)); length > 0 {
		for j := range v {
			v[j] /= length
		}
	}
}

func orient(axis []float64) {
	if -slices.Min(axis) > slices.Max(axis) {
		for j := range axis {
			axis[j] = -axis[j]
		}
	}
}

// dot keeps four sums, so that an addition need not wait for the one before it.
func dot(a, b []float64) float64 {
	var s0, s1, s2, s3 float64
	b = b[:len(a)]
	j := 0
	for ; j < len(a)-3; j += 4 {
		s0 += float64(a[j] * b[j])
		s1 += float64(a[j+1] * b[j+1])
		s2 += float64(a[j+2] * b[j+2])
		s3 += float64(a[j+3] * b[j+3])
	}
	for ; j < len(a); j++ {
		s0 += float64(a[j] * b[j])
	}
	return (s0 + s1) + (s2 + s3)
}

func addScaled(sum []float64, factor float64, v []float64) {
	sum = sum[:len(v)]
	for j, x := range v {
		sum[j] += float64(factor * x)
	}
}
