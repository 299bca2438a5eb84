package cluster

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Every pair of a simplex's corners ties, and after each merger they tie again but for rounding.
func TestWardEndsWhereEverythingTies(t *testing.T) {
	const k = 60
	for _, side := range []float64{0, 0.1, 1, 1e-160} {
		corners := newMatrix(k, k)
		for c := range k {
			corners.Row(c)[c] = side
		}
		tree, err := Ward(t.Context(), corners, slices.Repeat([]int64{3}, k), 7)
		require.NoError(t, err)
		require.Len(t, tree.Merges, k-1)
		require.EqualValues(t, 3*k, tree.Merges[k-2].Rows)
		require.EqualValues(t, 6, slices.Max(tree.Groups))
		for _, merge := range tree.Merges {
			require.InDelta(t, 6*side*side, merge.Height*merge.Height, 1e-12)
		}
	}
}

func BenchmarkWard(b *testing.B) {
	const k, dims = 10_000, 128
	centroids := blobs(rand.New(rand.NewPCG(1, 1)), k, dims, 100, 3)
	for b.Loop() {
		tree, err := Ward(b.Context(), centroids, slices.Repeat([]int64{1}, k), 10)
		require.NoError(b, err)
		require.EqualValues(b, k, tree.Merges[k-2].Rows)
	}
}
