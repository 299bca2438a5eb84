package nearest

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/kernel"
)

// kinds give the value in a column of a row that belongs to a group.
var kinds = map[string]func(rng *rand.Rand, group, column int) float64{
	"blobs":         func(rng *rand.Rand, g, j int) float64 { return rng.NormFloat64() + 3*math.Sin(float64(g*(j+1))) },
	"noise":         func(rng *rand.Rand, _, _ int) float64 { return rng.Float64() },
	"integer grid":  func(rng *rand.Rand, _, _ int) float64 { return float64(rng.IntN(3)) },
	"large offset":  func(rng *rand.Rand, _, _ int) float64 { return 1.7e18 + 1e4*rng.NormFloat64() },
	"mixed scales":  func(rng *rand.Rand, _, j int) float64 { return rng.NormFloat64() * math.Pow(1e3, float64(j%4)) },
	"heavy tails":   func(rng *rand.Rand, _, _ int) float64 { return math.Pow(rng.NormFloat64(), -3) },
	"tight and far": func(rng *rand.Rand, g, _ int) float64 { return 1e7*float64(g%3) + rng.NormFloat64() },
	"wild rows":     func(rng *rand.Rand, g, _ int) float64 { return rng.NormFloat64() * math.Pow(1e100, float64(g/19)) },
	"near a plane": func(rng *rand.Rand, g, j int) float64 {
		return math.Sin(float64(j))*float64(g%4) + math.Cos(float64(2*j))*float64(g/4) + 1e-3*rng.NormFloat64()
	},
	"near underflow": func(rng *rand.Rand, _, _ int) float64 { return rng.NormFloat64() * 1e-161 },
}

// bruteForce labels by the canonical distance alone.
func bruteForce(values, centroids []float64, dims int, ranks []int32) []int32 {
	k, padded := len(centroids)/dims, Pad(centroids, dims)
	ix, labels := Index{ranks: ranks}, make([]int32, len(values)/dims)
	for row := range labels {
		distances := distancesTo(Pad(values[row*dims:][:dims], dims), padded, Sequence(k))
		for c, distance := range distances {
			if best := labels[row]; distance < distances[best] || distance == distances[best] && ix.rank(int32(c)) < ix.rank(best) {
				labels[row] = int32(c)
			}
		}
	}
	return labels
}

// Each shape leads to another way of searching.
var shapes = []struct {
	dims, k int
	prepare func(*Frame, []float64)
}{
	{1, 5, nil}, {2, 300, nil}, {6, 1, nil}, {16, 70, nil}, {19, 140, nil}, {70, 100, nil}, {16, 600, nil}, {256, 128, projectOnRows},
}

func TestEveryKernelFindsTheCanonicalNearest(t *testing.T) {
	defer func(name string) { require.NoError(t, kernel.Use(name)) }(kernel.Name())
	for _, set := range kernel.Names() {
		require.NoError(t, kernel.Use(set))
		// Plain Go and emulators are slow, so they take each shape with only one kind of rows.
		slow := set == "generic" || testing.Short()
		for i, name := range slices.Sorted(maps.Keys(kinds)) {
			for j, shape := range shapes {
				if !slow || (i+j)%len(kinds) == len(shapes)-1 {
					t.Run(fmt.Sprintf("%s/%s/%dx%d", set, name, shape.dims, shape.k), func(t *testing.T) {
						followCentroids(t, kinds[name], shape.dims, shape.k, shape.prepare)
					})
				}
			}
		}
	}
}

func TestTheTreeFindsTheCanonicalNearest(t *testing.T) {
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			const dims, k = 2, 4100
			require.True(t, treePays(dims, k))
			followCentroids(t, kind, dims, k, nil)
		})
	}
}

// projectOnRows gives a frame the leading axes of the rows, whether they pay or not.
func projectOnRows(frame *Frame, values []float64) {
	count := len(values) / frame.dims
	sample := make([]float32, count*kernel.Stride(frame.dims))
	(&kernel.Rows{F64: values, Dims: frame.dims}).Centre(sample, Sequence(count), frame.centre, frame.zoom)
	if directions, leftOut := leadingAxes(sample, frame.dims, projectedStep-1); len(directions) > 0 {
		frame.axes.chosen.Store(kernel.NewProjection(directions, frame.dims, leftOut[len(leftOut)-1]))
	}
}

// followCentroids moves centroids in all the ways that bounds must survive, and checks every search.
func followCentroids(t *testing.T, kind func(*rand.Rand, int, int) float64, dims, k int, prepare func(*Frame, []float64)) {
	const rows = 211
	rng := rand.New(rand.NewPCG(uint64(dims), uint64(k)))
	draw := func(n int) (values []float64) {
		for range n {
			group := rng.IntN(20)
			for j := range dims {
				values = append(values, kind(rng, group, j))
			}
		}
		return values
	}
	values, centroids := draw(rows), draw(k)
	usable := slices.DeleteFunc(count(rows), func(row int32) bool { return row%17 == 3 })
	shape := Shape{Dims: dims, K: k}
	state := shape.NewState(slices.Repeat([]byte{0xff}, shape.StateBytes(rows)), rows, usable)
	frame := NewFrame(dims, values[:dims], math.Abs(values[0]-values[dims])*math.Sqrt(float64(dims)))
	if prepare != nil {
		prepare(frame, values)
	}
	var (
		searcher Searcher
		ix       *Index
		ranks    []int32
	)
	for step := range 11 {
		before := slices.Clone(state.Labels)
		ix = NewIndex(frame, centroids, ranks, ix)
		moved, from := searcher.Search(ix, &kernel.Rows{F64: values, Dims: dims}, state)
		for i, row := range moved {
			require.Equal(t, before[row], from[i])
			before[row] = state.Labels[row]
		}
		require.Equal(t, state.Labels, before, "step %d: every change is reported", step)
		want := bruteForce(values, centroids, dims, ranks)
		for _, row := range usable {
			if state.Labels[row] != want[row] {
				t.Fatalf("step %d: row %d has the label %d, not %d", step, row, state.Labels[row], want[row])
			}
		}

		centroids = slices.Clone(centroids)
		switch target := draw(k); step {
		case 0: // ties go the other way
			ranks = count(k)
			slices.Reverse(ranks)
		case 4: // one jumps onto a row
			copy(centroids, values[:dims])
		case 6: // all are new
			centroids = target
		case 8: // a few move far, and the block misses an index
			copy(centroids, target[:(k/20+1)*dims])
			ix = NewIndex(frame, slices.Clone(centroids), ranks, ix)
			copy(centroids[len(centroids)-dims:], values[dims:])
		case 9: // a few move far
			for c := 0; c < k; c += 23 {
				copy(centroids[c*dims:][:dims], values[c%rows*dims:])
			}
		default:
			for i := range centroids {
				centroids[i] += (target[i] - centroids[i]) * math.Pow(0.1, float64(1+step%3))
			}
		}
	}
}

// drifting holds rows in many dimensions of falling variance, and an index that a test moves.
type drifting struct {
	dims      int
	rows      kernel.Rows
	centroids []float64
	frame     *Frame
	state     *State
	ix        *Index
	searcher  Searcher
}

func newDrifting(rows, dims, k int, decay float64) *drifting {
	rng, values := rand.New(rand.NewPCG(2, 3)), make([]float64, (rows+k)*dims)
	for i := range values {
		values[i] = rng.NormFloat64() * math.Pow(float64(1+i%dims), -decay)
	}
	shape := Shape{Dims: dims, K: k}
	return &drifting{
		dims: dims, rows: kernel.Rows{F64: values[:rows*dims], Dims: dims}, centroids: values[rows*dims:],
		frame: NewFrame(dims, nil, 1), state: shape.NewState(make([]byte, shape.StateBytes(rows)), rows, Sequence(rows)),
	}
}

// search returns the share of all distances that it scanned.
func (d *drifting) search() float64 {
	d.ix = NewIndex(d.frame, slices.Clone(d.centroids), nil, d.ix)
	d.searcher.Search(d.ix, &d.rows, d.state)
	return float64(d.searcher.work.scanned) / float64(d.state.rowCount*d.ix.k)
}

func TestAFewCentroidsThatMoveFarCostASmallPartOfAScan(t *testing.T) {
	d := newDrifting(128, 64, 2000, 0.5)
	require.InDelta(t, 1, d.search(), 0.01)
	for _, tile := range d.ix.tiles {
		d.centroids[int(tile[0])*d.dims]++
	}
	require.Less(t, d.search(), 0.15)
	require.Equal(t, bruteForce(d.rows.F64, d.centroids, d.dims, nil), d.state.Labels[:128])
}

func TestCentroidsThatStayAreNotScanned(t *testing.T) {
	d := newDrifting(128, 64, 2000, 0)
	d.search()
	for step := range 4 {
		for _, tile := range d.ix.tiles {
			d.centroids[int(tile[step])*d.dims] += 3
		}
		scanned := d.search()
		require.Equal(t, bruteForce(d.rows.F64, d.centroids, d.dims, nil), d.state.Labels[:128])
		if step > 0 { // the first search from bounds learns what they cost
			require.Less(t, scanned, 0.02)
		}
	}
}

func TestAGuessThatIsTooShortCostsOnlyTime(t *testing.T) {
	d := newDrifting(128, 256, 256, 1)
	d.search()
	d.frame.axes.chosen.Store(d.searcher.chooseProjection(64))
	for _, scale := range []float64{-8, -0.125} { // far from every row, and then back
		for i := range d.centroids {
			d.centroids[i] *= scale
		}
		d.search()
		require.Equal(t, d.ix.id, d.searcher.guesses.index)
		require.Equal(t, bruteForce(d.rows.F64, d.centroids, d.dims, nil), d.state.Labels[:128])
	}
}

func TestAProjectionIsChosenOnlyWhereItPays(t *testing.T) {
	for decay, pays := range map[float64]bool{0: false, 1: true} {
		d := newDrifting(64, 256, 256, decay)
		d.search()
		require.Equal(t, pays, d.searcher.chooseProjection(64) != nil, decay)
	}
}

func TestCodesPauseWhereTheySettleLittle(t *testing.T) {
	const rows, k, dims = 512, 64, 64
	for name, pauses := range map[string]bool{"blobs": false, "tight and far": true} {
		rng, values := rand.New(rand.NewPCG(1, 1)), make([]float64, rows*dims)
		for i := range values {
			values[i] = kinds[name](rng, i/dims%k, i%dims)
		}
		shape := Shape{Dims: dims, K: k}
		state := shape.NewState(make([]byte, shape.StateBytes(rows)), rows, Sequence(rows))
		new(Searcher).Search(NewIndex(NewFrame(dims, nil, 1), values[:k*dims], nil, nil), &kernel.Rows{F64: values, Dims: dims}, state)
		require.Equal(t, pauses, state.codesPause > 0, name)
	}
}

func TestADistanceThatOverflowsIsNoLowerBound(t *testing.T) {
	shape, frame := Shape{Dims: 1, K: 2}, NewFrame(1, nil, 0x1p420)
	state := shape.NewState(make([]byte, shape.StateBytes(1)), 1, Sequence(1))
	var ix *Index
	for want, centroids := range [][]float64{{0x1.8p511, 0x1.1p512}, {0x1.8p511, 0x1p511}} {
		ix = NewIndex(frame, centroids, nil, ix)
		new(Searcher).Search(ix, &kernel.Rows{F64: []float64{0}, Dims: 1}, state)
		require.Equal(t, int32(want), state.Labels[0])
	}
}
