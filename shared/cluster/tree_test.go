package cluster

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/hashrand"
)

func inertiaOf(t *testing.T, data Data, centroids Matrix) float64 {
	measured, err := data.Measure(t.Context(), centroids, nil)
	require.NoError(t, err)
	return data.Inertia(measured)
}

func TestLevelsRiseEvenlyToK(t *testing.T) {
	for k, want := range map[int][]int{1: {1, 1}, 10: {4, 10}, 4096: {64, 4096}, 65536: {256, 65536}, 1 << 20: {102, 10404, 1 << 20}} {
		require.Equal(t, want, levels(k))
	}
}

func TestAutoFindsEveryOneOfManySeparateClusters(t *testing.T) {
	const k, dims = 1200, 8
	for seed := range uint64(2) {
		points := blobs(rand.New(rand.NewPCG(seed, 3)), 20*k, dims, k, 30)
		data, means := inMemory(points, nil, k), newMatrix(k, dims)
		for i := range points.Len() {
			addScaled(means.Row(i%k), 1.0/20, points.Row(i))
		}
		fit := &Fit{Centroids: Matrix{start(t, points, nil, "auto", k, hashrand.Seed(seed)), dims}}
		_, err := Lloyd(t.Context(), data, fit, Loop{MaxIter: 20})
		require.NoError(t, err)
		require.InEpsilon(t, inertiaOf(t, data, means), inertiaOf(t, data, fit.Centroids), 1e-3, "seed %d", seed)
	}
}

func TestTreeFindsASmallDistantCluster(t *testing.T) {
	points := blobs(rand.New(rand.NewPCG(8, 8)), 200_000, 2, 4, 1000)
	points.Values = append(points.Values, 90000, 90000, 90001, 90000)
	for seed := range hashrand.Seed(3) {
		require.Contains(t, start(t, points, nil, "tree", 30, seed), 90000.0)
	}
}

// everyStep saves a tree's state whenever it can.
type everyStep struct {
	state *TreeState
	saved [][]byte
}

func (*everyStep) Due() bool { return true }

func (e *everyStep) Save(context.Context) error {
	data, err := cbor.Marshal(e.state)
	e.saved = append(e.saved, data)
	return err
}

func TestATreeResumesToTheSameBits(t *testing.T) {
	points := blobs(rand.New(rand.NewPCG(4, 4)), 9000, 5, 300, 4)
	grow := func(state *TreeState, threads int, checkpoint Checkpoint) Matrix {
		data := inMemory(points, nil, 200)
		data.Threads = threads
		centroids, err := (&tree{Data: data, TreeState: state, checkpoint: checkpoint}).grow(t.Context(), 200, true)
		require.NoError(t, err)
		return centroids
	}
	steps := &everyStep{state: new(TreeState)}
	want := grow(steps.state, 2, steps)
	require.GreaterOrEqual(t, len(steps.saved), 6)
	for i, saved := range steps.saved {
		var state TreeState
		require.NoError(t, cbor.Unmarshal(saved, &state))
		require.True(t, state.Valid())
		state.Fitted = state.Fitted[:len(state.Fitted)/2] // as if the stage had been cut short
		require.Equal(t, want, grow(&state, 1+i%3, nil), "checkpoint %d", i)
	}
}

func TestTreeKeepsBetterWarmCentroids(t *testing.T) {
	points := blobs(rand.New(rand.NewPCG(5, 5)), 3000, 4, 100, 50)
	data := inMemory(points, nil, 100)
	for _, k := range []int{60, 100, 140} {
		seeder := Seeder{Data: inMemory(points, nil, 140), K: k, Warm: Matrix{points.Values[:100*4], 4}}
		centroids, err := seeder.Start(t.Context(), "tree", k, 0)
		require.NoError(t, err)
		require.Equal(t, k, centroids.Len())
		if k == 100 {
			require.InEpsilon(t, 4*2900, inertiaOf(t, data, centroids), 0.05)
		}
	}
}
