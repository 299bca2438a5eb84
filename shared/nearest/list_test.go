package nearest

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/kernel"
)

func TestListsEqualBruteForce(t *testing.T) {
	defer func(name string) { require.NoError(t, kernel.Use(name)) }(kernel.Name())
	shapes := []struct{ dims, k, n int }{{1, 5, 5}, {2, 300, 2}, {2, 4100, 7}, {8, 40, 1}, {19, 140, 128}, {64, 200, 4}}
	for _, set := range kernel.Names() {
		require.NoError(t, kernel.Use(set))
		for name, kind := range kinds {
			for i, shape := range shapes {
				t.Run(fmt.Sprint(set, "/", name, "/", shape), func(t *testing.T) {
					checkLists(t, kind, shape.dims, shape.k, shape.n, (i+len(name))%2 == 0)
				})
			}
		}
	}
}

// checkLists lists some rows. If they are lifted, the centroids have a last coordinate that the rows do not store.
func checkLists(t *testing.T, kind func(*rand.Rand, int, int) float64, dims, k, n int, lifted bool) {
	const rowCount = 45
	rng := rand.New(rand.NewPCG(uint64(dims), uint64(k)))
	draw := func(points, dims int) (values []float64) {
		for range points {
			group := rng.IntN(20)
			for j := range dims {
				values = append(values, kind(rng, group, j))
			}
		}
		return values
	}
	values := draw(rowCount, dims)
	rows := kernel.Rows{F64: values, Dims: dims}
	if lifted {
		rows = rows.Lift()
	}
	centroids, ranks := draw(k, rows.Dims), count(k)
	copy(centroids[rows.Dims:], centroids[:rows.Dims]) // an exact tie
	slices.Reverse(ranks)
	usable := slices.DeleteFunc(count(rowCount), func(row int32) bool { return row%17 == 3 })
	shape := Shape{Dims: rows.Dims, K: k}
	state := shape.NewState(slices.Repeat([]byte{0xff}, shape.StateBytes(rowCount)), rowCount, usable)
	ix := NewIndex(NewFrame(rows.Dims, values[:dims], math.Abs(values[0]-values[dims])*math.Sqrt(float64(dims))), centroids, ranks, nil)

	var lists Lists
	new(Searcher).List(&lists, ix, &rows, state, usable, n)
	state.TakeLabels(ix, &lists)
	require.Equal(t, int32(-1), lists.Centroids[3*n])
	for _, row := range usable {
		point := make([]float64, kernel.Stride(rows.Dims))
		copy(point, values[int(row)*dims:][:dims])
		squared, want := distancesTo(point, Pad(centroids, rows.Dims), Sequence(k)), count(k)
		slices.SortFunc(want, func(a, b int32) int {
			return cmp.Or(cmp.Compare(squared[a], squared[b]), cmp.Compare(ranks[a], ranks[b]))
		})
		require.Equal(t, want[:n], lists.Centroids[int(row)*n:][:n], "row %d", row)
		require.Equal(t, squared[want[n-1]], lists.last(row))
		require.Equal(t, want[0], state.Labels[row])
	}
}
