package axes

import (
	"math"
	"slices"
)

// Orthonormal returns orthonormal vectors that span what those in values do, in the same order, by modified
// Gram-Schmidt. Both are row-major. It leaves out a vector that is not finite, or adds next to nothing to those before it.
func Orthonormal(values []float32, dims int) (orthonormal []float32) {
	const negligible = 1e-12 // of the squared length
	var kept [][]float64
	for row := range slices.Chunk(values, dims) {
		vector := make([]float64, dims)
		for j, x := range row {
			vector[j] = float64(x)
		}
		before := dot(vector, vector)
		if math.IsNaN(before) || math.IsInf(before, 0) {
			continue
		}
		for _, earlier := range kept {
			addScaled(vector, -dot(vector, earlier), earlier)
		}
		if dot(vector, vector) <= float64(negligible*before) {
			continue
		}
		normalise(vector)
		kept = append(kept, vector)
		for _, x := range vector {
			orthonormal = append(orthonormal, float32(x))
		}
	}
	return orthonormal
}

// Mixed turns orthonormal vectors within the space that they span, so that each new one has a part of all the old.
// Points that vary most along the first few then vary about equally along all, which suits codes with one step.
// The turns are those of a Walsh-Hadamard transform.
func Mixed(orthonormal []float32, dims int) []float32 {
	mixed, count := slices.Clone(orthonormal), len(orthonormal)/dims
	for step := 1; step < count; step *= 2 {
		for i := 0; i+step < count; i++ {
			if i&step != 0 {
				continue
			}
			a, b := mixed[i*dims:][:dims], mixed[(i+step)*dims:][:dims]
			for j := range a {
				a[j], b[j] = (a[j]+b[j])*(1/math.Sqrt2), (a[j]-b[j])*(1/math.Sqrt2)
			}
		}
	}
	return mixed
}
