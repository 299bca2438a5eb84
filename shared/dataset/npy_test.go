package dataset_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
)

func asNumPy(values []float32, dims int) string {
	header := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }\n", len(values)/dims, dims)
	return string(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))) + header + string(arrow.GetBytes(values))
}

func TestAnArrayIsCutIntoShards(t *testing.T) {
	stored, want := make([]float32, 1<<20), make([]float64, 1<<20)
	for i := range stored {
		stored[i], want[i] = float32(i), float64(i)
	}
	enter(t, files{"embeddings": asNumPy(stored, 64)})
	plan := open(t, local, dataset.Options{}, "embeddings")
	require.Equal(t, dataset.Layout{Columns: []string{"vector"}, Vector: true, Dims: 64}, plan.Layout)
	require.Len(t, plan.Shards, 4)
	require.True(t, slices.Equal(want, readAll(t, local, plan)))
}

func TestAnArrayHasNoNamesToMatch(t *testing.T) {
	enter(t, files{"a.npy": asNumPy([]float32{1, 2, 3, 4}, 2), "b.npy": asNumPy([]float32{1, 2, 3}, 3)})
	plan := open(t, local, choosing(dataset.Selection{Columns: []string{"embedding"}, FromModel: true}), "a.npy")
	require.Equal(t, []float64{1, 2, 3, 4}, readAll(t, local, plan))

	start, err := dataset.ReadColumns(t.Context(), local, "a.npy", dataset.Layout{Columns: []string{"x", "y"}, Dims: 2})
	require.NoError(t, err)
	require.Equal(t, []float64{1, 2, 3, 4}, start)

	requireFault(t, failure(t, dataset.Options{}, "*.npy"), fault.Data, "b.npy", "3 values, not 2")
}
