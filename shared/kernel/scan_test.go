package kernel

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func centred(values []float64, dims int, zoom float64) []float32 {
	rows := len(values) / dims
	dst := make([]float32, rows*Stride(dims))
	(&Rows{F64: values, Dims: dims}).Centre(dst, numbers(rows), make([]float64, Stride(dims)), zoom)
	return dst
}

// hardInputs reshape standard normal rows and centroids into what might break a bound.
var hardInputs = map[string]func(rng *rand.Rand, rows, centroids []float64, dims int){
	"plain":                  func(*rand.Rand, []float64, []float64, int) {},
	"large offset":           everyValue(func(_ *rand.Rand, x float64, _ int) float64 { return x + 1e5 }),
	"mixed scales":           everyValue(func(_ *rand.Rand, x float64, j int) float64 { return x * math.Pow(100, float64(j%7-3)) }),
	"heavy tails":            everyValue(func(rng *rand.Rand, x float64, _ int) float64 { return x / rng.NormFloat64() / rng.Float64() }),
	"squares that underflow": everyValue(func(_ *rand.Rand, x float64, _ int) float64 { return x * 1e-21 }),
	"denormals":              everyValue(func(_ *rand.Rand, x float64, _ int) float64 { return x * 1e-42 }),
	"around the clamp":       everyValue(func(rng *rand.Rand, x float64, _ int) float64 { return x * math.Ldexp(1, 30+rng.IntN(14)) }),
	"all roundings the one way": everyValue(func(_ *rand.Rand, x float64, j int) float64 {
		return max(127*float64(1-j), math.Floor(math.Abs(30*x))+0.499)
	}),
	"all roundings of 16 bits the one way": func(rng *rand.Rand, rows, centroids []float64, dims int) {
		for i := range rows {
			rows[i] = float64(rng.IntN(3)) + 0.499
		}
		for i := range centroids {
			centroids[i] = float64(rng.IntN(2)*40 - 20)
		}
		rows[0] = float64(shortLevels(dims))
	},
	// Sums of equal terms round the same way for long stretches, and these codes have the largest sums.
	"equal magnitudes": everyValue(func(_ *rand.Rand, x float64, _ int) float64 { return math.Copysign(1.0019, x+3) }),
	// These fill the sums of 16 bits, in both directions.
	"all values equal": everyValue(func(_ *rand.Rand, _ float64, _ int) float64 { return 1 }),
	"opposite corners": func(_ *rand.Rand, rows, centroids []float64, dims int) {
		for i := range rows {
			rows[i] = 1 + rows[i]/100
		}
		for i := range centroids {
			centroids[i] = float64(i/dims%2*2-1) + centroids[i]/100
		}
	},
	"rows at the centre": func(_ *rand.Rand, rows, _ []float64, dims int) {
		for i := range rows {
			rows[i] = math.Ldexp(rows[i], -5*(i/dims))
		}
	},
	"one wild centroid": func(_ *rand.Rand, _, centroids []float64, _ int) { centroids[0] = 1e100 },
	"centroids near the centre": func(_ *rand.Rand, _, centroids []float64, _ int) {
		for i := range centroids {
			centroids[i] /= 20
		}
	},
	"near ties": func(rng *rand.Rand, rows, centroids []float64, dims int) {
		for i := range centroids {
			centroids[i] = rows[i%dims] + math.Ldexp(centroids[i], -rng.IntN(30))
		}
	},
	// A row's rounding then points straight at the centroids, where Cauchy-Schwarz is tight.
	"residual along the centroid": func(rng *rand.Rand, rows, centroids []float64, dims int) {
		for i := range rows {
			if rows[i] = math.Round(20*rows[i]) + 0.499; i%dims == 0 {
				rows[i] = float64(active.levels)
			}
		}
		for i := range centroids {
			centroids[i] = math.Copysign(10, float64(i/dims%2)-0.5) + rng.Float64()/100
		}
	},
}

func everyValue(change func(rng *rand.Rand, x float64, column int) float64) func(*rand.Rand, []float64, []float64, int) {
	return func(rng *rand.Rand, rows, centroids []float64, dims int) {
		for _, values := range [][]float64{rows, centroids} {
			for i, x := range values {
				values[i] = change(rng, x, i%dims)
			}
		}
	}
}

func trueDistance(a, b []float64, zoom float64) float64 {
	var sum float64
	for j := range a {
		difference := (a[j] - b[j]) * zoom
		sum += difference * difference
	}
	return math.Sqrt(sum)
}

// trueDistances has those from each row to every centroid.
func trueDistances(rows, centroids []float64, dims int, zoom float64) [][]float64 {
	distances := make([][]float64, len(rows)/dims)
	for row := range distances {
		for centroid := range slices.Chunk(centroids, dims) {
			distances[row] = append(distances[row], trueDistance(rows[row*dims:][:dims], centroid, zoom))
		}
	}
	return distances
}

func scanOnce(t *testing.T, rows, centroids []float64, dims int, zoom float64) *Scanner {
	tile, scanner := new(Tile), new(Scanner)
	tile.SetFloats(centred(centroids, dims, zoom), dims)
	scanner.Scan(tile, fenced(t, centred(rows, dims, zoom)))
	return scanner
}

// requireBounds checks all that each filter claims against the distances in float64.
func requireBounds(t *testing.T, name string, rows, centroids []float64, dims int, zoom float64) {
	distances := trueDistances(rows, centroids, dims, zoom)
	name = fmt.Sprintf("%s, dims %d, k %d", name, dims, len(centroids)/dims)
	s := scanOnce(t, rows, centroids, dims, zoom)
	for lane, distances := range distances {
		best := distances[s.Index[lane]]
		holds := float64(s.Lower[lane]) <= best && best <= float64(s.Upper[lane])
		for c, distance := range distances {
			if c != int(s.Index[lane]) {
				contends := s.Contenders(lane, c&^63)>>(c&63)&1 == 1
				holds = holds && float64(s.Next[lane]) <= distance &&
					(contends || best < distance && float64(s.Others[lane]) <= distance)
			}
		}
		require.True(t, holds, "%s, scan, lane %d", name, lane)
	}
	codes := encodeWhole(t, rows, centroids, dims, zoom)
	codes.requireMeasure(t, name, distances)
	codes.requireFilter(t, name, distances)
	if !Sweeps() || len(centroids) > SweepCentroids*dims {
		return
	}
	for lane, margin := range sweepOnce(t, rows, centroids, dims, zoom) {
		label, amount := margin.Label(), float64(margin.Amount())
		for c, distance := range distances[lane] {
			holds := c == int(label) || amount <= -1 || amount+distances[lane][label] <= distance
			require.True(t, holds, "%s, sweep, lane %d", name, lane)
		}
	}
}

// sweepOnce returns what a sweep makes of one panel, whose rows it lists backwards.
func sweepOnce(t *testing.T, rows, centroids []float64, dims int, zoom float64) []Margin {
	codes, list := fenced(t, make([]byte, ShortCodesBytes(PanelRows, dims))), fenced(t, allLanes[:])
	Shorten(codes, fenced(t, centred(rows, dims, zoom)), dims)
	var tile Tile
	tile.SetShortCodes(centred(centroids, dims, zoom), dims)
	margins := fenced(t, make([]Margin, PanelRows))
	slices.Reverse(list)
	new(Scanner).Sweep(margins, &tile, codes, list, dims)
	slices.Reverse(margins)
	return margins
}

func requireBoundsOn(t *testing.T, rng *rand.Rand, name string, dims, k int) {
	rows, centroids := normals(rng, PanelRows*dims), normals(rng, k*dims)
	hardInputs[name](rng, rows, centroids, dims)
	requireBounds(t, name, rows, centroids, dims, 1)
}

// isSampled leaves out most cases of a short run, which is one under an emulator.
func isSampled(number int) bool { return !testing.Short() || number%5 == 0 }

func TestScanBoundsHoldOnHardInputs(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		for i, name := range slices.Sorted(maps.Keys(hardInputs)) {
			for j, shape := range [][2]int{{1, 1}, {2, 9}, {3, 70}, {7, 2}, {17, 33}, {46, 128}, {64, 131}, {301, 8}} {
				if isSampled(i + j) {
					requireBoundsOn(t, rng, name, shape[0], shape[1])
				}
			}
		}
	})
}

func TestScanBoundsHoldOnTheWidestRows(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under an emulator")
	}
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		for _, name := range []string{"equal magnitudes", "all roundings the one way", "residual along the centroid"} {
			requireBoundsOn(t, rng, name, 1<<16, 2)
		}
	})
}

// Two values that overflow are clamped to the same place, whether they were equal or far apart.
func TestScanBoundsHoldWhenTheZoomOverflows(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		const dims, k, zoom = 5, 12, 0x1p400
		rows, centroids := normals(rng, PanelRows*dims), normals(rng, k*dims)
		everyValue(func(rng *rand.Rand, x float64, column int) float64 {
			if column == 0 && x > 0 {
				return []float64{1e300, 2e300, -math.MaxFloat64}[rng.IntN(3)]
			}
			return x / zoom
		})(rng, rows, centroids, dims)
		requireBounds(t, "overflow", rows, centroids, dims, zoom)
	})
}

// Bounds of 0 and +Inf would hold too.
func TestScanBoundsAreTight(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		const dims, k = 50, 40
		rows, centroids := normals(rng, PanelRows*dims), normals(rng, k*dims)
		s, contenders := scanOnce(t, rows, centroids, dims, 1), 0
		for lane := range PanelRows {
			require.Less(t, s.Upper[lane]-s.Lower[lane], 1e-4*s.Upper[lane])
			contenders += bits.OnesCount64(s.Contenders(lane, 0))
		}
		require.Less(t, contenders, 2)
		if Sweeps() {
			// One far centroid costs the others no precision.
			centroids[0] = 1e6
			margins := sweepOnce(t, rows, centroids, dims, 1)
			for lane, distances := range trueDistances(rows, centroids, dims, 1) {
				slices.Sort(distances)
				require.InDelta(t, distances[1]-distances[0], margins[lane].Amount(), 4e-3*distances[0])
			}
		}
	})
}
