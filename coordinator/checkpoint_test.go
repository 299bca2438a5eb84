package coordinator

import (
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/result"
)

func FuzzCheckpoint(f *testing.F) {
	fit := cluster.Fit{Centroids: cluster.Matrix{Values: []float64{0.1, 2, 3, 4}, Dims: 2}, History: []result.Iteration{{Shift: 0.3}}}
	saved := checkpoint{Trials: 1, Best: []outcome{{Fit: fit, Sizes: []int64{1, 2}}}, Current: &fit, Earlier: &earlier{
		IDs: []int32{0, 4}, Centroids: fit.Centroids, Homes: fit.Centroids, Radii: []float64{1, 2}, Sizes: []int64{5, 6}, Absent: []int{0, 1},
	}}
	data, err := cbor.Marshal(saved)
	require.NoError(f, err)
	decoded, err := decodeCheckpoint(data)
	require.NoError(f, err)
	require.Equal(f, saved, decoded)

	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := decodeCheckpoint(data)
		if err != nil {
			return
		}
		for _, best := range c.Best {
			require.Len(t, best.Fit.Centroids.Row(len(best.Sizes)-1), best.Fit.Centroids.Dims)
		}
		if c.Earlier != nil {
			require.Len(t, c.Earlier.Homes.Row(len(c.Earlier.IDs)-1), c.Earlier.Centroids.Dims)
		}
	})
}
