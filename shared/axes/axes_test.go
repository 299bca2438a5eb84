package axes

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// cross has a mean of (10, 20, 30), and sums of squares of 200 along (0.6, 0.8, 0), 50 along (0.8, −0.6, 0)
// and 2 along (0, 0, 1).
var cross = []float64{16, 28, 30, 4, 12, 30, 14, 17, 30, 6, 23, 30, 10, 20, 31, 10, 20, 29}

func TestKnownAxesAtAnyScale(t *testing.T) {
	for _, scale := range []float64{1, 1e128, 1e-200} {
		values := slices.Clone(cross)
		for i := range values {
			values[i] *= scale
		}
		before := slices.Clone(values)
		mean, axes, share := Principal(values, 3, 5)
		assert.Equal(t, before, values)
		assert.InEpsilonSlice(t, []float64{10 * scale, 20 * scale, 30 * scale}, mean, 1e-14)
		assert.InDeltaSlice(t, []float64{0.6, 0.8, 0, 0.8, -0.6, 0, 0, 0, 1}, slices.Concat(axes...), 1e-4)
		assert.InDeltaSlice(t, []float64{200.0 / 252, 50.0 / 252, 2.0 / 252}, share, 1e-8)
	}
}

func TestTheFarthestRowMayLieOnALesserAxis(t *testing.T) {
	values := append([]float64{0, 3, 0, -3}, slices.Repeat([]float64{2, 0, -2, 0}, 10)...)
	_, axes, _ := Principal(values, 2, 1)
	assert.InDeltaSlice(t, []float64{1, 0}, axes[0], 1e-4)
}

func TestMissingDirectionsAreZero(t *testing.T) {
	for _, values := range [][]float64{nil, {0.1, 7}, {0.1, 7, 0.1, 7, 0.1, 7}} {
		_, axes, share := Principal(values, 2, 2)
		assert.Equal(t, [][]float64{{0, 0}, {0, 0}}, axes)
		assert.Equal(t, []float64{0, 0}, share)
	}
	_, axes, share := Principal([]float64{0.3, 0.4, 0.6, 0.8, 2.1, 2.8}, 2, 2)
	assert.InDeltaSlice(t, []float64{0.6, 0.8, 0, 0}, slices.Concat(axes...), 1e-12)
	assert.InDeltaSlice(t, []float64{1, 0}, share, 1e-12)
}

// stretched returns whole numbers, which vary 30 times as much in the first dimension and 10 times in the second.
func stretched(rows, dims int) []float64 {
	random := rand.NewPCG(1, 2)
	values := make([]float64, rows*dims)
	for i := range values {
		values[i] = float64(random.Uint64()%201) - 100
	}
	for row := range slices.Chunk(values, dims) {
		row[0], row[1] = 30*row[0], 10*row[1]
	}
	return values
}

func TestFewRoundsFindStrongAxesInWideRows(t *testing.T) {
	_, axes, _ := Principal(stretched(1000, 301), 301, 2)
	assert.Greater(t, axes[0][0], 0.99)
	assert.Greater(t, axes[1][1], 0.99)
	assert.InDelta(t, 0, dot(axes[0], axes[1]), 1e-14)
}

// The seeding's results change if these bits do.
func TestTheSameBitsOnEveryCPU(t *testing.T) {
	mean, axes, share := Principal(stretched(100, 7), 7, 3)
	var digest uint64
	for _, v := range slices.Concat(mean, slices.Concat(axes...), share) {
		digest = digest*1099511628211 + math.Float64bits(v)
	}
	require.Equal(t, "2d42a762f3dd2810", fmt.Sprintf("%016x", digest))
}

func BenchmarkPrincipal(b *testing.B) {
	for _, shape := range [][2]int{{3000, 8}, {200, 784}} {
		b.Run(fmt.Sprintf("rows=%d/dims=%d", shape[0], shape[1]), func(b *testing.B) {
			values := stretched(shape[0], shape[1])
			for b.Loop() {
				Principal(values, shape[1], 2)
			}
		})
	}
}

func TestOrthonormalDropsWhatAddsNothingAndMixedKeepsTheSpan(t *testing.T) {
	const dims = 4
	infinite := float32(math.Inf(1))
	vectors := Orthonormal([]float32{3, 4, 0, 0, 6, 8, 0, 0, 1, 1, 1, 0, infinite, 0, 0, 0, 1, 0, 0, 0}, dims)
	require.InDeltaSlice(t, []float32{0.6, 0.8, 0, 0}, vectors[:dims], 1e-6)
	mixed := Mixed(vectors, dims)
	require.NotEqual(t, vectors, mixed)
	for _, values := range [][]float32{vectors, mixed} {
		require.Len(t, values, 3*dims)
		for i := range 9 {
			a, b, want := values[i/3*dims:], values[i%3*dims:], 0.0
			if i/3 == i%3 {
				want = 1
			}
			require.InDelta(t, want, a[0]*b[0]+a[1]*b[1]+a[2]*b[2], 1e-6)
			require.Zero(t, a[3])
		}
	}
}
