package cluster

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
)

func inMemory(points Matrix, weights []float64, k int) Data {
	spread := SpreadOf(points, weights)
	return Data{
		Runner: exec.NewInMemory(kernel.Rows{F64: points.Values, Dims: points.Dims}, weights, k, 2), Dims: points.Dims, Rows: int64(points.Len()),
		Threads: 2, Space: pass.Space{Centre: spread.Centre, Radius: spread.Radius()},
	}
}

func column(values ...float64) Matrix { return Matrix{values, 1} }

// blobs returns rows that take turns among groups, whose centres lie about apart standard deviations from each other.
func blobs(rng *rand.Rand, rows, dims, groups int, apart float64) Matrix {
	centres, points := newMatrix(groups, dims), newMatrix(rows, dims)
	for i := range centres.Values {
		centres.Values[i] = apart * rng.NormFloat64()
	}
	for i := range points.Values {
		points.Values[i] = centres.Values[i%len(centres.Values)] + rng.NormFloat64()
	}
	return points
}

// naiveLloyd is the textbook's, in plain float64. It reports false if a cluster falls empty.
func naiveLloyd(points Matrix, weights []float64, centroids Matrix) (_ Matrix, sizes []int64, iterations int, ok bool) {
	var labels []int
	for {
		iterations++
		next, totals, now := newMatrix(centroids.Len(), points.Dims), make([]float64, centroids.Len()), make([]int, points.Len())
		sizes = make([]int64, centroids.Len())
		for i := range now {
			least := math.Inf(1)
			for c := range totals {
				var distance float64
				for j, x := range points.Row(i) {
					distance += (x - centroids.Row(c)[j]) * (x - centroids.Row(c)[j])
				}
				if distance < least {
					now[i], least = c, distance
				}
			}
			addScaled(next.Row(now[i]), weights[i], points.Row(i))
			totals[now[i]] += weights[i]
			sizes[now[i]]++
		}
		if slices.Contains(totals, 0) || slices.Equal(labels, now) {
			return centroids, sizes, iterations, !slices.Contains(totals, 0)
		}
		for i := range next.Values {
			next.Values[i] /= totals[i/points.Dims]
		}
		centroids, labels = next, now
	}
}

func TestLloydEqualsTheNaiveOne(t *testing.T) {
	compared := 0
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 1))
		dims, k := 1+rng.IntN(70), 1+rng.IntN(90)
		points := blobs(rng, 300+rng.IntN(900), dims, 1+rng.IntN(30), 2*rng.Float64())
		weights := slices.Repeat([]float64{1}, points.Len())
		data := inMemory(points, nil, k)
		if seed%2 == 1 {
			for i := range weights {
				weights[i] = 0.1 + rng.Float64()
			}
			data = inMemory(points, weights, k)
		}
		start := Matrix{points.Values[:k*dims], dims}
		want, wantSizes, iterations, ok := naiveLloyd(points, weights, start)
		if !ok {
			continue
		}
		compared++
		fit := &Fit{Centroids: start}
		sizes, err := Lloyd(t.Context(), data, fit, Loop{MaxIter: 1000})
		require.NoError(t, err)
		require.True(t, fit.Converged)
		require.Len(t, fit.History, iterations, "seed %d", seed)
		require.Equal(t, wantSizes, sizes, "seed %d", seed)
		require.InDeltaSlice(t, want.Values, fit.Centroids.Values, 1e-12, "seed %d", seed)
	}
	require.Greater(t, compared, 30)
}

// forgetful answers each pass from one of two tables, as if a worker were lost now and then.
type forgetful struct {
	tables [2]pass.Runner
	rng    *rand.Rand
}

func (f forgetful) Run(ctx context.Context, request *pass.Request) (pass.Result, error) {
	return f.tables[f.rng.IntN(4)/3].Run(ctx, request)
}

func TestLostStateChangesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	points := blobs(rng, 2000, 20, 10, 0.5)
	steady, shaky := inMemory(points, nil, 70), inMemory(points, nil, 70)
	shaky.Runner = forgetful{[2]pass.Runner{shaky.Runner, inMemory(points, nil, 70).Runner}, rng}
	var fits [2]Fit
	for i, data := range []Data{steady, shaky} {
		fits[i].Centroids = Matrix{points.Values[:70*20], 20}
		_, err := Lloyd(t.Context(), data, &fits[i], Loop{MaxIter: 100})
		require.NoError(t, err)
	}
	require.Greater(t, len(fits[0].History), 10)
	require.Equal(t, fits[0], fits[1])
}

func TestEmptyClustersTakeOverFarRows(t *testing.T) {
	for _, c := range []struct {
		name              string
		rows, start, want Matrix
	}{
		{"the first in a tie", column(1, 2, 3), column(4, 0, 1), column(3, 2, 1)},
		{"never an only row", column(0, 1, 100), column(0.4, 60, -50), column(0, 100, 1)},
		{"never a copy", column(0, 1, 9, 9, 5), column(0, -50, -60), column(10.0/3, 9, 5)},
	} {
		fit := &Fit{Centroids: c.start}
		require.NoError(t, lloyd(t.Context(), newLocalPartition(inMemory(c.rows, nil, 3), c.start), fit, Loop{MaxIter: 1}))
		require.Equal(t, c.want, fit.Centroids, c.name)
	}
}

func TestManyDuplicatesConvergeWithNoEmptyCluster(t *testing.T) {
	const distinct = 40
	points := newMatrix(2000, 1)
	for i := range points.Values {
		points.Values[i] = float64(i % distinct * (i % distinct))
	}
	for _, k := range []int{distinct - 1, distinct} {
		for _, maxIter := range []int{1, 300} {
			t.Run(fmt.Sprint(k, maxIter), func(t *testing.T) {
				fit := &Fit{Centroids: newMatrix(k, 1)}
				sizes, err := Lloyd(t.Context(), inMemory(points, nil, k), fit, Loop{MaxIter: maxIter})
				require.NoError(t, err)
				require.Equal(t, maxIter > 1, fit.Converged)
				require.NotContains(t, sizes, int64(0))
			})
		}
	}
}

func TestRowsTooCloseToTellApartAreRefused(t *testing.T) {
	_, err := Lloyd(t.Context(), inMemory(column(1e-200, 2e-200, 3e-200), nil, 2), &Fit{Centroids: column(0, 1)}, Loop{MaxIter: 9})
	require.ErrorContains(t, err, "too close together")
}
