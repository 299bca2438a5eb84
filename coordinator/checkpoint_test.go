package coordinator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/result"
)

func FuzzCheckpoint(f *testing.F) {
	fit := cluster.Fit{Centroids: cluster.Matrix{Values: []float64{0.1, 2, 3, 4}, Dims: 2}, History: []result.Iteration{{Shift: 0.3}}}
	saved := checkpoint{Trials: 1, Best: []outcome{{Fit: fit, Sizes: []int64{1, 2}}}, Current: &fit, Series: &seriesState{
		Place: result.Place{AsOf: time.Unix(1e9, 123).UTC()},
		Latest: &result.Snapshot{Centroids: fit.Centroids.Values, Model: &result.Model{
			Command: "fit", K: 2, Dims: 2, Columns: []string{"x", "y"}, Settings: Defaults(),
			Clusters: []int32{0, 4}, Sizes: []int64{5, 6}, Radii: []float64{1, 2},
		}},
	}}
	data, err := encodeCheckpoint(saved)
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
		if c.Series != nil && c.Series.Latest != nil {
			e := newEarlier(c.Series.Latest)
			require.Len(t, e.Homes.Row(len(e.IDs)-1), e.Centroids.Dims)
		}
	})
}
