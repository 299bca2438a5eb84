package cluster

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/nearest"
)

func start(t *testing.T, points Matrix, weights []float64, name string, k int, seed hashrand.Seed) []float64 {
	seeder := Seeder{Data: inMemory(points, weights, k), K: k, Seed: seed}
	centroids, err := seeder.Start(t.Context(), name, k, 0)
	require.NoError(t, err)
	require.Equal(t, k, centroids.Len())
	return centroids.Values
}

func TestClassicStartsFollowTheirDefinitions(t *testing.T) {
	points := column(8, 1, 30, 4, 2, 3) // the mean is 8
	for name, want := range map[string][]float64{"sharding": {1.5, 3.5, 19}, "sorted": {8, 3, 1}, "spaced": {1, 15.5, 30}} {
		require.Equal(t, want, start(t, points, nil, name, 3, 0), name)
	}
	require.Contains(t, [][]float64{{1, 3, 8}, {30, 4, 2}}, start(t, points, nil, "projection", 3, 0)) // an axis has two ends
}

func TestFurthestTakesTheFarthestRowEachTime(t *testing.T) {
	points := blobs(rand.New(rand.NewPCG(1, 1)), 3000, 3, 5, 3)
	centroids := Matrix{start(t, points, nil, "furthest", 60, 4), 3}
	least := slices.Repeat([]float64{1e300}, points.Len())
	for c := range centroids.Len() - 1 {
		for i := range least {
			least[i] = min(least[i], Distance(points.Row(i), centroids.Row(c)))
		}
		require.Equal(t, points.Row(slices.Index(least, slices.Max(least))), centroids.Row(c+1))
	}
}

func TestPlusPlusDrawsBySquaredDistance(t *testing.T) {
	// The heavy row comes first. Then 1, 10 and 11 are drawn as 1 : 100 : 121, and after 10 or 11 the other two as 1 : 1.
	points, weights, ones := column(0, 1, 10, 11), []float64{1e9, 1, 1, 1}, 0
	const runs = 600
	for seed := range hashrand.Seed(runs) {
		if slices.Contains(start(t, points, weights, "kmeans++", 3, seed), 1) {
			ones++
		}
	}
	require.InDelta(t, 0.5, float64(ones)/runs, 0.07)
}

func TestNoStartTakesARowWithoutWeightOrOneTwice(t *testing.T) {
	points, weights := column(1e6, 1, 1, 1, 2, 2, 3, -1e6), []float64{0, 1, 1, 1, 1, 1, 1, 0}
	for _, name := range Starts {
		for seed := range hashrand.Seed(5) {
			centroids := start(t, points, weights, name, 3, seed)
			require.InDeltaSlice(t, []float64{2, 2, 2}, centroids, 1, name)
			if IsRandom(name) {
				require.ElementsMatch(t, []float64{1, 2, 3}, centroids, name)
			}
		}
	}
}

func TestAutoFindsASmallDistantCluster(t *testing.T) {
	points := blobs(rand.New(rand.NewPCG(8, 8)), 400_000, 2, 4, 1000)
	for row := range 3 {
		points.Row(1234 * row)[0] += 700 // small beside the spread of the blobs, but worth a centroid
	}
	points.Values = append(points.Values, 9000, 9000, 9001, 9000)
	for seed := range hashrand.Seed(3) {
		require.Contains(t, start(t, points, nil, "auto", 8, seed), 9000.5)
	}
}

func TestSpreadIsTheVarianceWithoutWildRows(t *testing.T) {
	require.Equal(t, Spread{[]float64{1e15 + 3}, []float64{5}}, SpreadOf(column(1e15, 1e15+2, 1e15+4, 1e15+6), nil))
	require.Equal(t, Spread{[]float64{3}, []float64{5}}, SpreadOf(column(0, 2, 1e30, 4, 6), nil))
}

func TestMatchKeepsIDsThroughAnAbsence(t *testing.T) {
	match := func(centroids, earlier Matrix, live int) (ids []int32) {
		rows := Matrix{Dims: 1}
		for _, x := range centroids.Values {
			rows.Values = append(rows.Values, x-1.2, x-0.5, x+0.5, x+1.2)
		}
		series := Earlier{nearest.Sequence(earlier.Len()), column(earlier.Values[:live]...), earlier, slices.Repeat([]float64{1}, earlier.Len())}
		matches, err := inMemory(rows, nil, 4).Match(t.Context(), centroids, series, 0)
		require.NoError(t, err)
		for _, m := range matches {
			ids = append(ids, m.Earlier)
		}
		return ids
	}
	require.Equal(t, []int32{2, 0, 1}, match(column(23, 2, 12), column(0, 10, 20), 3), "drift")
	require.Equal(t, []int32{-1, 1, 2}, match(column(9.1, 10.8, 20), column(0, 10, 20), 3), "the first is absent, and the second splits")
	require.Equal(t, []int32{3, 0, 1}, match(column(0, 9.9, 20), column(10.8, 20, 9.1, 0), 3), "it returns, and the split heals")
	require.Equal(t, []int32{0}, match(column(0.7), column(-0.8, 0.8), 2), "a split heals while the group drifts towards the younger half")
	require.Equal(t, []int32{1}, match(column(3), column(0, 3.1), 2), "an older neighbour is absent")
}

func TestMatchGoesByAMergedClustersHome(t *testing.T) {
	data := inMemory(column(-1, 1, 9, 11, 19, 21), nil, 3)
	apart := Earlier{nearest.Sequence(3), column(0, 10, 20), column(0, 10, 20), []float64{1, 1, 1}}
	matches, err := data.Match(t.Context(), column(10), apart, 0)
	require.NoError(t, err)
	require.Equal(t, []Match{{Earlier: 0, Merged: true}}, matches)

	merged := apart
	merged.Centroids = column(10) // which lies on the group of id 1
	matches, err = data.Match(t.Context(), column(20, 10, 0), merged, 0)
	require.NoError(t, err)
	require.Equal(t, []Match{{Earlier: 2}, {Earlier: 1}, {Earlier: 0}}, matches)
}
