package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// eachSet runs a test with every set that this CPU has, and the same random numbers.
func eachSet(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	defer func(name string) { require.NoError(t, Use(name)) }(Name())
	for _, name := range Names() {
		require.NoError(t, Use(name))
		t.Run(name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(7, 7))) })
	}
}

func numbers(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

func normals(rng *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return values
}

func choices(rng *rand.Rand, n, below int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(rng.IntN(below))
	}
	return rows
}

// fenced returns a copy of values that ends at a page which may not be touched.
func fenced[T float32 | float64 | ~int32 | int64 | uint8](t *testing.T, values []T) []T {
	page, size := unix.Getpagesize(), len(arrow.GetBytes(values))
	end := (size/page + 1) * page
	memory, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	require.NoError(t, unix.Mprotect(memory[end:], unix.PROT_NONE))
	copied := arrow.GetData[T](memory[end-size : end : end])
	copy(copied, values)
	return copied
}

func sameBits[T float32 | float64](t *testing.T, want, got []T) {
	t.Helper()
	require.Equal(t, arrow.GetBytes(want), arrow.GetBytes(got), "want %v\ngot %v", want, got)
}

func TestUseRefusesAnUnknownSet(t *testing.T) {
	require.ErrorContains(t, Use("mmx"), "generic")
}

func TestRowsMatchTheirTwinsAtEveryTail(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		const count = 5
		for dims := 1; dims <= 35; dims++ {
			for variant := range 6 {
				values, rows := normals(rng, count*dims), fenced(t, append(choices(rng, 6, count), count-1))
				values[0] *= 1e30
				r := Rows{Dims: dims}
				if variant >= 2 {
					values[rng.IntN(len(values))] = []float64{math.NaN(), math.Inf(-1)}[dims%2]
					r.Transform = NewTransform(dims, normals(rng, dims), normals(rng, dims), normals(rng, dims))
				}
				if variant >= 4 {
					r.Factors = fenced(t, normals(rng, count))
				}
				size, centre := len(rows)*Stride(dims), append(normals(rng, dims), make([]float64, lanes)...)
				wantWide, wantCentred := make([]float64, size), make([]float32, size)
				if variant%2 == 0 {
					r.F64 = fenced(t, values)
					widenGo(wantWide, r.F64, rows, nil, dims, r.Transform, r.Factors)
					centreGo(wantCentred, r.F64, rows, nil, dims, r.Transform, r.Factors, centre, 4)
				} else {
					r.F32 = fenced(t, make([]float32, len(values)))
					for i, x := range values {
						r.F32[i] = float32(x)
					}
					widenGo(wantWide, r.F32, rows, nil, dims, r.Transform, r.Factors)
					centreGo(wantCentred, r.F32, rows, nil, dims, r.Transform, r.Factors, centre, 4)
				}
				wide, narrow := fenced(t, slices.Repeat([]float64{9}, size)), fenced(t, slices.Repeat([]float32{9}, size))
				r.Widen(wide, rows)
				r.Centre(narrow, rows, centre, 4)
				require.Equal(t, wantWide, wide, "dims %d, variant %d", dims, variant) // padding may be -0
				require.Equal(t, wantCentred, narrow, "dims %d, variant %d", dims, variant)
			}
		}
	})
}

func TestNarrowSeesEveryPlace(t *testing.T) {
	eachSet(t, func(t *testing.T, _ *rand.Rand) {
		for n := 1; n < 30; n++ {
			wide, narrow := fenced(t, slices.Repeat([]float64{0.75}, n)), fenced(t, make([]float32, n))
			for i := range n {
				for _, inexact := range []float64{0.1, 1e300, 1e-300} {
					wide[i] = inexact
					require.False(t, Narrow(narrow, wide))
				}
				wide[i] = []float64{math.NaN(), math.Inf(-1), float64(i)}[i%3]
				require.True(t, Narrow(narrow, wide))
				require.Equal(t, fmt.Sprint(wide), fmt.Sprint(narrow))
			}
		}
	})
}

func TestDistancesHaveTheSameBitsEverywhere(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, stride := range []int{8, 16, 24, 776} {
			points, centroids := fenced(t, normals(rng, 3*stride)), fenced(t, normals(rng, 4*stride))
			from, to := choices(rng, 20, 3), choices(rng, 20, 4)
			want, got := make([]float64, 20), fenced(t, make([]float64, 20))
			distancesGo(want, points, from, centroids, to, stride)
			Distances(got, points, from, centroids, to, stride)
			sameBits(t, want, got)
		}
		got := []float64{0}
		Distances(got, []float64{1, 2, 3, 0, 0, 0, 0, 0}, []int32{0}, []float64{4, 6, 3, 0, 0, 0, 0, 12}, []int32{0}, 8)
		require.Equal(t, []float64{169}, got)
	})
}

func TestATableHasTheCanonicalDistances(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		var table DistanceTable
		for dims := 1; dims <= 26; dims++ {
			const k = 3
			count, stride := 1+rng.IntN(70), Stride(dims)
			rows, points := make([]float64, count*stride), make([]float64, k*stride)
			(&Rows{F64: normals(rng, count*dims), Dims: dims}).Widen(rows, numbers(count))
			(&Rows{F64: normals(rng, k*dims), Dims: dims}).Widen(points, numbers(k))
			want, got := make([]float64, count), fenced(t, make([]float64, k*Stride(count)))
			table.Fill(got, rows, fenced(t, points), dims)
			for point := range k {
				distancesGo(want, rows, numbers(count), points[point*stride:], make([]int32, count), stride)
				sameBits(t, want, got[point*Stride(count):][:count])
			}
		}
	})
}

func TestRootsMatchTheirTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		squares, want := []float64{0, 0x1p-1070, math.Inf(1)}, make([]float64, 21)
		for len(squares) < len(want) {
			squares = append(squares, rng.ExpFloat64())
		}
		got := fenced(t, squares)
		rootsGo(want, squares)
		Roots(got, got)
		sameBits(t, want, got)
	})
}

func TestExtractLimbsMatchesItsTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		for trial := range 40 {
			dims, count, units := 1+rng.IntN(24), 1+trial%2, [2]float64{0x1p-10, 0x1p-30}
			var from []int32
			if trial%4 < 2 {
				from = choices(rng, 9, 3)
			}
			wantRows, to := make([]float64, 9*Stride(dims)), choices(rng, 9, 3)
			for row := range to {
				copy(wantRows[row*Stride(dims):], normals(rng, dims))
			}
			var wantLimbs, limbs [2][]int64
			for i := range count {
				wantLimbs[i] = make([]int64, 3*Stride(dims))
				limbs[i] = fenced(t, wantLimbs[i])
			}
			rows := fenced(t, wantRows)
			want := extractLimbsGo(wantLimbs, wantRows, dims, from, to, [2]float64{magicUnits * units[0], magicUnits * units[1]})
			require.Equal(t, want, ExtractLimbs(limbs, rows, dims, from, to, units))
			require.LessOrEqual(t, want, units[count-1]/2)
			require.Equal(t, wantLimbs, limbs)
			sameBits(t, wantRows, rows)
		}
	})
}

func TestExtractProductsMatchesItsTwin(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		const count, stride = 11, 24
		rows, factors := fenced(t, normals(rng, count*stride)), fenced(t, normals(rng, count))
		units, magics := [3]float64{0x1p-10, 0x1p-30, 0x1p-50}, [3]float64{0x1.8p42, 0x1.8p22, 0x1.8p2}
		var wantLimbs, limbs [3][]int64
		for i := range limbs {
			wantLimbs[i] = slices.Repeat([]int64{7}, stride)
			limbs[i] = fenced(t, wantLimbs[i])
		}
		wantRemainders, remainders := make([]float64, len(rows)), fenced(t, make([]float64, len(rows)))
		want := extractProductsGo(wantLimbs, wantRemainders, rows, factors, stride, magics)
		require.Positive(t, want)
		require.Equal(t, want, ExtractProducts(limbs, remainders, rows, factors, stride, units))
		require.Equal(t, wantLimbs, limbs)
		sameBits(t, wantRemainders, remainders)
	})
}

func TestMagnitudeSeesEveryPlace(t *testing.T) {
	eachSet(t, func(t *testing.T, _ *rand.Rand) {
		for n := 1; n < 40; n++ {
			wide, narrow := fenced(t, make([]float64, n)), fenced(t, make([]float32, n))
			require.Zero(t, Magnitude(wide))
			for i := range n {
				wide[i], narrow[i] = -math.Pi, -3
				require.InDelta(t, math.Pi, Magnitude(wide), 1e-5)
				require.GreaterOrEqual(t, Magnitude(wide), math.Pi)
				require.InDelta(t, 3, Magnitude(narrow), 0)
				wide[i], narrow[i] = math.SmallestNonzeroFloat64, float32(math.NaN())
				require.Positive(t, Magnitude(wide))
				require.True(t, math.IsNaN(Magnitude(narrow)))
				wide[i], narrow[i] = 0, 0
			}
		}
	})
}

func TestBoundsMatchTheirTwins(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		uniform := func(n int) []float32 {
			values := make([]float32, n)
			for i := range values {
				values[i] = float32(rng.IntN(8)) / 7
			}
			return values
		}
		for _, k := range []int{8, 16, 104} {
			const rows = 72
			wantUpper, wantLower, labels, drift := uniform(rows), uniform(3*rows), choices(rng, rows, k), fenced(t, uniform(k))
			wantUpper[3], wantUpper[4] = float32(math.Inf(-1)), float32(math.Inf(1))
			upper, lower, want, got := fenced(t, wantUpper), fenced(t, wantLower), make([]int32, rows), fenced(t, make([]int32, rows))
			require.Equal(t, want[:contestedGo(want, wantLower, wantUpper)], Contested(got, lower, upper))
			require.Equal(t, want[:contestedGo(want, wantLower[:rows], wantUpper)], Contested(got, lower[:rows], upper))

			margins, others := fenced(t, make([]Margin, rows)), choices(rng, rows, k)
			for row, amount := range uniform(rows) {
				margins[row] = NewMargin(labels[row], amount)
				require.Less(t, margins[row].Amount(), amount)
			}
			margins[5] = NoMargin
			require.Equal(t, want[:exhaustedGo(want, words(margins), drift)], Exhausted(got, margins, drift))
			require.Equal(t, want[:changedGo(want, others, words(margins), labelBits)], Relabelled(got, others, margins))

			growGo(wantUpper, labels, drift)
			Grow(upper, labels, drift)
			sameBits(t, wantUpper, upper)
			wantLower[0], lower[0] = -1, -1
			wantLeast := uniform(len(lower))
			least := fenced(t, wantLeast)
			shrinkGo(wantLower, wantLeast, 0.3*Outward)
			Shrink(lower, least, 0.3)
			require.InDeltaSlice(t, wantLower, lower, 0x1p-23) // either may fuse its two steps
			require.InDeltaSlice(t, wantLeast, least, 0x1p-23)

			before, after := choices(rng, rows, 2), choices(rng, rows, 2)
			require.Equal(t, want[:changedGo(want, before, after, -1)], Changed(got, before, after))
		}
	})
}
