package cluster

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
)

// Matrix is points, row-major.
type Matrix struct {
	Values pass.Floats
	Dims   int
}

func newMatrix(rows, dims int) Matrix { return Matrix{make([]float64, rows*dims), dims} }

// Len is the number of points.
func (m Matrix) Len() int { return len(m.Values) / max(m.Dims, 1) }

// Row is one point, in the matrix's memory.
func (m Matrix) Row(i int) []float64 { return m.Values[i*m.Dims:][:m.Dims:m.Dims] }

// Clone returns a copy.
func (m Matrix) Clone() Matrix { return Matrix{slices.Clone(m.Values), m.Dims} }

// Take returns a copy of some points.
func (m Matrix) Take(rows []int32) Matrix {
	taken := newMatrix(len(rows), m.Dims)
	for i, row := range rows {
		copy(taken.Row(i), m.Row(int(row)))
	}
	return taken
}

// Ranked returns the points with the i-th at ranks[i]. Without ranks it returns m itself.
func (m Matrix) Ranked(ranks []int32) Matrix {
	if ranks == nil {
		return m
	}
	return m.Take(order(ranks))
}

// InOrder returns the points as the centroids of a request. Order is as in exec.Centroids, and may be nil.
func (m Matrix) InOrder(order []int32) exec.Centroids {
	return exec.Centroids{K: m.Len(), Values: m.Values, Order: order}
}

func (m Matrix) centroids() exec.Centroids { return m.InOrder(nil) }

func (m Matrix) concat(other Matrix) Matrix {
	return Matrix{slices.Concat(m.Values, other.Values), other.Dims}
}

// padded is a matrix in the form that the canonical distance takes.
type padded struct{ Matrix }

// pad may share the matrix's memory.
func (m Matrix) pad() padded {
	return padded{Matrix{nearest.Pad(m.Values, m.Dims), kernel.Stride(m.Dims)}}
}

// distanceBuffer measures canonical distances into memory that it reuses.
type distanceBuffer struct {
	distances []float64
	zeros     []int32
}

// measure returns the canonical distances from a padded point to some rows of m.
func (r *distanceBuffer) measure(point []float64, m padded, rows []int32) []float64 {
	if len(r.zeros) < len(rows) {
		r.distances, r.zeros = make([]float64, 2*len(rows)), make([]int32, 2*len(rows))
	}
	kernel.Distances(r.distances, point, r.zeros, m.Values, rows, m.Dims)
	return r.distances[:len(rows)]
}

// gaps returns the canonical distance from each point of a to the same point of b.
func gaps(a, b Matrix) []float64 {
	distances, rows := make([]float64, a.Len()), nearest.Sequence(a.Len())
	kernel.Distances(distances, a.pad().Values, rows, b.pad().Values, rows, kernel.Stride(a.Dims))
	return distances
}

// Distance is the Euclidean distance between two points.
func Distance(a, b []float64) float64 {
	return math.Sqrt(gaps(Matrix{a, len(a)}, Matrix{b, len(b)})[0])
}

func sum(values []float64) (total float64) {
	for _, x := range values {
		total += x
	}
	return total
}

// addScaled adds factor × x to dst.
func addScaled(dst []float64, factor float64, x []float64) {
	for j := range dst {
		dst[j] += float64(factor * x[j])
	}
}
