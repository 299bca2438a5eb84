package fit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

func TestEqualsScikitLearnAndNumPy(t *testing.T) {
	t.Parallel()
	fits := slices.Collect(bytes.Lines(python(t, rig.Python(t), nil, "testdata/reference.py", rig.Corpus(t, "benchmarks"))))
	require.Len(t, fits, 13)
	for _, line := range fits {
		var want struct {
			Input, Flags     string
			Start, Centroids []float64
			Labels           []int32
			Iterations       int
		}
		require.NoError(t, json.Unmarshal(line, &want))
		t.Run(filepath.Base(want.Input)+want.Flags, func(t *testing.T) {
			start := text(t, asCSV([]string{"x", "y"}, want.Start))
			got := fit(t, want.Flags+" --columns x,y --tol 0", "-k", strconv.Itoa(len(want.Start)/2), "--init", start, want.Input)
			require.Equal(t, want.Iterations, got.Iterations)
			require.True(t, slices.Equal(want.Labels, got.Labels), "the labels differ")
			require.InEpsilonSlice(t, want.Centroids, got.Centroids, 1e-9)
		})
	}
}

func naiveLloyd(values, centroids []float64, dims int) (_ []float64, iterations int) {
	for before := []float64(nil); !slices.Equal(before, centroids); iterations++ {
		labels, _ := nearestOf(values, centroids, dims)
		before, centroids = centroids, make([]float64, len(centroids))
		counts := make([]float64, len(centroids)/dims)
		for _, label := range labels {
			counts[label]++
		}
		for i, x := range values {
			label := int(labels[i/dims])
			centroids[label*dims+i%dims] += x / counts[label]
		}
	}
	return centroids, iterations
}

func TestEqualsNaiveLloyd(t *testing.T) {
	t.Parallel()
	random := seeded(t)
	for range 10 * setting(t, "KMEANS_TEST_ROUNDS", 1) {
		dims, k := 1+random.IntN(2<<random.IntN(7)), 1+random.IntN(40)
		values := blobs(random, 1000+random.IntN(1000), dims, k, 0.5)
		want, iterations := naiveLloyd(values, values[:k*dims], dims)
		got := fit(t, "--tol 0", "-k", strconv.Itoa(k), "--init", table(t, dims, values[:k*dims]...), table(t, dims, values...))
		require.Equal(t, iterations, got.Iterations, "%d dimensions, k %d", dims, k)
		requireClose(t, want, got.Centroids, 1e-9)
		requireConsistent(t, got, values)
	}
}

func TestIntegerWeightsEqualRepeatedRows(t *testing.T) {
	t.Parallel()
	const dims, k = 4, 7
	random := seeded(t)
	values := blobs(random, 3000, dims, k, 1)
	var weighted, repeated []float64
	for row := range slices.Chunk(values, dims) {
		weight := random.IntN(6)
		weighted, repeated = append(append(weighted, row...), float64(weight)), append(repeated, slices.Repeat(row, weight)...)
	}
	for _, flags := range []string{"", "--scale standard", "--scale minmax", "--metric cosine"} {
		flags += fmt.Sprintf(" -k %d --tol 0 --init", k)
		start := table(t, dims, values[:k*dims]...)
		want, got := fit(t, flags, start, table(t, dims, repeated...)), fit(t, flags, start, "--weights", "f4", table(t, dims+1, weighted...))
		requireClose(t, want.Centroids, got.Centroids, 1e-12)
		require.InEpsilon(t, want.Inertia, got.Inertia, 1e-12, flags)
	}
}

func TestCorpus(t *testing.T) {
	t.Parallel()
	for _, line := range strings.Split(strings.TrimSpace(read(t, rig.Corpus(t, "expected.tsv"))), "\n")[1:] {
		cells := strings.Split(line, "\t") // path, flags, rows, rows_skipped, dims, inertia
		t.Run(cells[0], func(t *testing.T) {
			input, flags := rig.Corpus(t, cells[0]), cells[1]
			r := fit(t, flags, input)
			require.Equal(t, strings.Join(cells[2:5], " "), fmt.Sprint(r.Rows, r.RowsSkipped, r.Dims))
			inertia, err := strconv.ParseFloat(cells[5], 64)
			require.NoError(t, err)
			if r.K == 1 {
				require.InDelta(t, inertia, r.Inertia, 1e-9*inertia)
			} else {
				require.InEpsilon(t, inertia, r.Inertia, 0.02)
			}
		})
	}
}

func TestEveryWriterGivesOneAnswer(t *testing.T) {
	t.Parallel()
	interpreter, folder := rig.Python(t), t.TempDir()
	python(t, interpreter, nil, "../../shared/dataset/testdata/write.py", folder)
	paths, err := filepath.Glob(filepath.Join(folder, "*"))
	require.NoError(t, err)
	require.Greater(t, len(paths), 10)
	want := fit(t, "-k 4", paths[0])
	for _, path := range paths[1:] {
		drive.Same(t, want.Answer, fit(t, "-k 4", path).Answer, path)
	}
}
