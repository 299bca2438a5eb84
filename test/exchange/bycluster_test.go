package exchange

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// Each job is run with and without --by-cluster, and testdata/check.py compares what DuckDB and pyarrow read.
func TestReadersSeeTheSameRowsSortedByCluster(t *testing.T) {
	t.Parallel()
	input := filepath.Join(rig.PythonFiles(t), "rows")
	all := []string{"--columns", "x,y", "-k", "5", "--keep", "*", "--outliers", "0.05", "--groups", "2", "--nearest", "2"}
	var folders []string
	for _, job := range [][]string{
		slices.Concat([]string{"fit", input, "--method", "fuzzy"}, all),
		slices.Concat([]string{"fit", input, "--method", "fuzzy", "--format", "csv"}, all),
		slices.Concat([]string{"dedup", input, "--similarity", "0.999999"}, all),
	} {
		folders = append(folders, runInto(t, job...), runInto(t, append(job, "--by-cluster")...))
	}
	// Predict follows its own flag, and not the fit's.
	predict := []string{"predict", folders[1], input}
	folders = append(folders, runInto(t, predict...), runInto(t, append(predict, "--by-cluster")...))
	output, err := exec.CommandContext(t.Context(), rig.Python(t), append([]string{"testdata/check.py"}, folders...)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestManyClustersShareFiles(t *testing.T) {
	t.Parallel()
	input := writeRows(t, withCopies(newRandom(1), 24_000, 32))
	got := drive.Fit(t, input, "-k", "10001", "--init", "random", "--max-iter", "0", "--by-cluster")
	names := slices.Sorted(maps.Keys(assignments(t, local, got.Folder)))
	require.Greater(t, len(names), 2)
	for _, name := range names {
		require.Equal(t, result.AssignmentsFolder, filepath.Dir(name))
	}
	rows, sizes := drive.Column[int64](t, got, "source_row", -1), make([]int64, got.K)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(rows))), len(rows))
	labelled := len(rows) - int(got.RowsSkipped)
	require.Equal(t, slices.Repeat([]int32{-1}, int(got.RowsSkipped)), got.Labels[labelled:])
	place := func(i int) []float64 { return []float64{float64(got.Labels[i]), got.Distances[i], float64(rows[i])} }
	for i := range labelled {
		sizes[got.Labels[i]]++
		require.True(t, i == 0 || slices.Compare(place(i-1), place(i)) < 0, "row %d is out of order", i)
	}
	require.Equal(t, got.Sizes, sizes)
}

func TestDescriptionsAndNearestClustersHaveOneAnswer(t *testing.T) {
	t.Parallel()
	rows := withCopies(newRandom(3), 24_000, 32)
	for i, row := range rows {
		row[31] = float32(i % 5)
	}
	requireOneAnswer(t, "label", writeRows(t, rows), "fit", "-k", "7", "--max-iter", "2", "--exclude", "f3?", "--describe", "f3?", "--nearest", "3")
}

func TestByClusterHasOneAnswer(t *testing.T) {
	t.Parallel()
	input := writeRows(t, withCopies(newRandom(2), 24_000, 32))
	requireOneAnswer(t, "label", input, "fit", "-k", "7", "--init", "random", "--max-iter", "2", "--by-cluster", "--keep", "f1*")
}
