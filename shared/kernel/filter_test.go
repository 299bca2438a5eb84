package kernel

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// coded holds the codes of a panel of rows, and of some centroids.
type coded struct {
	codes  []byte
	book   *Codebook
	groups *Groups
}

func encodeWhole(t *testing.T, rows, centroids []float64, dims int, zoom float64) coded {
	all := numbers(len(centroids) / dims)
	c := coded{codes: fenced(t, make([]byte, CodesBytes(PanelRows, dims))), book: NewCodebook(len(all), dims)}
	Quantize(c.codes, fenced(t, centred(rows, dims, zoom)), nil, dims)
	c.book.Set(all, centred(centroids, dims, zoom), nil)
	c.groups = c.book.Groups(all)
	return c
}

// measure returns the bounds from every row to one centroid.
func (c coded) measure(centroid int) (lower, upper []float32) {
	lower, upper = make([]float32, PanelRows), make([]float32, PanelRows)
	c.book.Measure(lower, upper, c.codes, numbers(PanelRows), slices.Repeat([]int32{int32(centroid)}, PanelRows))
	return lower, upper
}

func (c coded) requireMeasure(t *testing.T, name string, distances [][]float64) {
	for centroid := range distances[0] {
		lower, upper := c.measure(centroid)
		for row, distances := range distances {
			if distance := distances[centroid]; !(float64(lower[row]) <= distance && distance <= float64(upper[row])) {
				t.Fatalf("%s: row %d is %g from centroid %d, not between %g and %g", name, row, distance, centroid, lower[row], upper[row])
			}
		}
	}
}

// requireFilter checks a filter under upper bounds that are exact, tied, loose and absent.
func (c coded) requireFilter(t *testing.T, name string, distances [][]float64) {
	upper := make([]float32, PanelRows)
	for row, distances := range distances {
		nearest := slices.Min(distances)
		upper[row] = float32([]float64{nearest, distances[0], nearest / 2, math.Inf(1)}[row%4])
	}
	rows := numbers(PanelRows)[3:] // which need padding
	slices.Reverse(rows)
	var found Survivors
	found.Filter(c.groups, c.codes, rows, fenced(t, upper))
	listed := map[[2]int32]bool{}
	for i, row := range found.Rows {
		listed[[2]int32{row, found.Centroids[i]}] = true
		if int(found.Centroids[i]) >= len(distances[0]) {
			t.Fatalf("%s: there is no centroid %d", name, found.Centroids[i])
		}
	}
	require.Len(t, listed, len(found.Rows), "%s: no pair is listed twice", name)
	for i, row := range rows {
		nearest := slices.Min(distances[row])
		for centroid, distance := range distances[row] {
			ruledOut := distance > min(nearest, float64(upper[row])) && 0 <= found.Bounds[i] && float64(found.Bounds[i]) <= distance
			if !ruledOut && !listed[[2]int32{row, int32(centroid)}] {
				t.Fatalf("%s: row %d lost centroid %d, at %g with the bounds %g and %g", name, row, centroid, distance, found.Bounds[i], upper[row])
			}
		}
	}
}

// Bounds of 0 and +Inf would hold too.
func TestBoundsOfCodesAreTight(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, dims := range []int{50, 200} {
			const k = 40
			rows, centroids := normals(rng, PanelRows*dims), normals(rng, k*dims)
			c := encodeWhole(t, rows, centroids, dims, 1)
			lower, upper := c.measure(0)
			for row := range PanelRows {
				require.Less(t, upper[row]-lower[row], 0.05*upper[row])
			}
			var found Survivors
			found.Filter(c.groups, c.codes, numbers(PanelRows), slices.Repeat([]float32{infinity}, PanelRows))
			require.Less(t, len(found.Rows), 5*PanelRows)
			for row, distances := range trueDistances(rows, centroids, dims, 1) {
				require.Greater(t, float64(found.Bounds[row]), slices.Min(distances))
			}
		}
	})
}

func TestQuantizeChoosesTheStepOfItsTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, dims := range []int{8, 64, 72, 200} {
			for _, halfRun := range []float32{50, infinity} {
				row := centred(normals(rng, dims), dims, 1)
				want, got := make([]byte, CodeBytes(dims)), make([]byte, CodeBytes(dims))
				quantizeGo(want, row, dims, 63, halfRun)
				active.quantize(got, row, dims, 63, halfRun)
				require.InEpsilon(t, word(want[dims:], trailerStep), word(got[dims:], trailerStep), 1e-5)
			}
		}
	})
}

// randomAxes returns orthonormal axes, with noise of the given size added to each value.
func randomAxes(rng *rand.Rand, count, dims int, noise float64) []float64 {
	axes := make([]float64, count*dims)
	for i := range count {
		axes[i*dims+i] = 1
	}
	for range 8 * dims { // turns in random planes
		a, b := rng.IntN(dims), rng.IntN(dims-1)
		b = (a + 1 + b) % dims
		sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
		for axis := range slices.Chunk(axes, dims) {
			axis[a], axis[b] = cos*axis[a]+sin*axis[b], cos*axis[b]-sin*axis[a]
		}
	}
	for j := range axes {
		axes[j] += noise * rng.NormFloat64()
	}
	return axes
}

// flatten moves points into the span of axes, but for a share of what lay outside it.
func flatten(points, axes []float64, dims int, share float64) {
	for point := range slices.Chunk(points, dims) {
		inside := make([]float64, dims)
		for axis := range slices.Chunk(axes, dims) {
			along := 0.0
			for j, x := range axis {
				along += x * point[j]
			}
			for j, x := range axis {
				inside[j] += along * x
			}
		}
		for j := range point {
			point[j] = inside[j] + share*(point[j]-inside[j])
		}
	}
}

// project returns up to a panel of short rows, and their errors.
func project(p *Projection, values []float64, dims int) (short, errors []float32) {
	short, panel := make([]float32, PanelRows*Stride(p.Dims())), make([]float32, PanelRows*Stride(dims))
	copy(panel, centred(values, dims, 1))
	var bounds [PanelRows]float32
	new(Scanner).Project(short, &bounds, p, panel)
	return short[:len(values)/dims*Stride(p.Dims())], bounds[:len(values)/dims]
}

func requireProjection(t *testing.T, name string, p *Projection, rows, centroids []float64, dims int) {
	shortRows, rowErrors := project(p, rows, dims)
	shortCentroids, centroidErrors := project(p, centroids, dims)
	distances, stride := trueDistances(rows, centroids, dims, 1), Stride(p.Dims())
	// The codes' own errors could hide a wrong one of the projection, so the short rows are checked first.
	for row := range distances {
		for c, distance := range distances[row] {
			var squared float64
			for j, x := range shortRows[row*stride:][:stride] {
				difference := float64(x) - float64(shortCentroids[c*stride+j])
				squared += difference * difference
			}
			if bound := math.Sqrt(squared) - float64(rowErrors[row]) - float64(centroidErrors[c]); !(bound <= distance) {
				t.Fatalf("%s: row %d is %g from centroid %d, below the bound of %g", name, row, distance, c, bound)
			}
		}
	}
	all := numbers(len(centroidErrors))
	c := coded{codes: make([]byte, CodesBytes(PanelRows, p.Dims())), book: p.NewCodebook(len(all))}
	Quantize(c.codes, shortRows, rowErrors, p.Dims())
	c.book.Set(all, shortCentroids, centroidErrors)
	c.groups = c.book.Groups(all)
	c.requireFilter(t, name, distances)
}

// The bound is tightest for points in the span of the axes. Those are also where the length left out is least sure.
func TestProjectedBoundsHoldOnHardInputs(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		const dims, count, k = 45, 15, 20
		for i, noise := range []float64{0, 1e-6, 1e-3, 1e-2} {
			axes := randomAxes(rng, count, dims, noise)
			p := NewProjection(centred(axes, dims, 1), dims, float32(rng.IntN(2)))
			require.NotNil(t, p)
			for j, name := range slices.Sorted(maps.Keys(hardInputs)) {
				if !isSampled(i + j) {
					continue
				}
				for _, share := range []float64{1, 1e-3, 0} {
					rows, centroids := normals(rng, PanelRows*dims), normals(rng, k*dims)
					hardInputs[name](rng, rows, centroids, dims)
					flatten(rows, axes, dims, share)
					flatten(centroids, axes, dims, share)
					requireProjection(t, name, p, rows, centroids, dims)
				}
			}
		}
	})
}

func TestProjectionIsTightWithinItsAxes(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		const dims, count = 45, 15
		axes, rows := randomAxes(rng, count, dims, 0), normals(rng, PanelRows*dims)
		flatten(rows, axes, dims, 0)
		short, errors := project(NewProjection(centred(axes, dims, 1), dims, 0), rows, dims)
		for row, bound := range errors {
			length := trueDistance(rows[row*dims:][:dims], make([]float64, dims), 1)
			require.InEpsilon(t, length, sqrt(squaredLength(short[row*Stride(count):][:count])), 1e-5)
			require.Less(t, float64(bound), 0.02*length)
		}
	})
}

func TestAxesFarFromOrthonormalAreRefused(t *testing.T) {
	require.Nil(t, NewProjection(centred([]float64{1, 0, 0.6, 0.8}, 2, 1), 2, 0))
	require.Nil(t, NewProjection(slices.Repeat([]float32{float32(math.NaN())}, 8), 2, 0))
}
