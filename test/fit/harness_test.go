package fit

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
)

var local = store.New(store.Options{})

func setting(t *testing.T, variable string, otherwise uint64) uint64 {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return otherwise
	}
	value, err := strconv.ParseUint(text, 10, 64)
	require.NoError(t, err, variable)
	return value
}

func seeded(t *testing.T) *rand.Rand {
	t.Helper()
	seed := setting(t, "KMEANS_TEST_SEED", 1)
	t.Logf("KMEANS_TEST_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// blobs returns rows around k centres, the i-th row around centre i mod k.
func blobs(random *rand.Rand, rows, dims, k int, apart float64) []float64 {
	centres, values := make([]float64, k*dims), make([]float64, rows*dims)
	for i := range centres {
		centres[i] = apart * random.NormFloat64()
	}
	for i := range values {
		values[i] = centres[i%len(centres)] + random.NormFloat64()
	}
	return values
}

// table writes row-major values as Parquet, with the columns f0, f1 and so on.
func table[T float32 | float64](t *testing.T, dims int, values ...T) string {
	t.Helper()
	return drive.WriteParquet(t, filepath.Join(t.TempDir(), "rows.parquet"), drive.Names(dims), values, 1<<20)
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// text writes a CSV file.
func text(t *testing.T, content string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "rows.csv"), content)
}

func asCSV(names []string, values []float64) string {
	out := []byte(strings.Join(names, ",") + "\n")
	for row := range slices.Chunk(values, len(names)) {
		for _, x := range row {
			if !math.IsNaN(x) {
				out = strconv.AppendFloat(out, x, 'g', -1, 64)
			}
			out = append(out, ',')
		}
		out[len(out)-1] = '\n'
	}
	return string(out)
}

// fit takes its flags as one string, and then any arguments that may hold spaces.
func fit(t *testing.T, flags string, args ...string) *drive.Result {
	t.Helper()
	return drive.Fit(t, append(strings.Fields(flags), args...)...)
}

// refused requires a fit to fail with a message, and to leave nothing behind.
func refused(t *testing.T, code int, message, flags string, args ...string) {
	t.Helper()
	parent := t.TempDir()
	process := drive.Run(t, code, nil, slices.Concat([]string{"fit", "-o", filepath.Join(parent, "out")}, strings.Fields(flags), args)...)
	require.Regexp(t, message, process.Stderr())
	require.Empty(t, process.Stdout())
	left, err := os.ReadDir(parent)
	require.NoError(t, err)
	require.Empty(t, left)
}

func python(t *testing.T, interpreter string, env []string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), interpreter, args...)
	command.Env, command.Stderr = append(os.Environ(), append(env, "OMP_NUM_THREADS=1")...), &stderr
	stdout, err := command.Output()
	require.NoError(t, err, stderr.String())
	return stdout
}

func squared(a, b []float64) (sum float64) {
	for j := range a {
		sum += (a[j] - b[j]) * (a[j] - b[j])
	}
	return sum
}

// nearestOf labels rows the slow way. The lowest index wins a tie.
func nearestOf(values, centroids []float64, dims int) (labels []int32, inertia float64) {
	for row := range slices.Chunk(values, dims) {
		best, least := 0, math.Inf(1)
		for c := range len(centroids) / dims {
			if distance := squared(row, centroids[c*dims:]); distance < least {
				best, least = c, distance
			}
		}
		labels, inertia = append(labels, int32(best)), inertia+least
	}
	return labels, inertia
}

// requireConsistent requires labels, sizes and inertia to follow from the published centroids.
func requireConsistent(t *testing.T, r *drive.Result, values []float64) {
	t.Helper()
	labels, inertia := nearestOf(values, r.Centroids, r.Dims)
	require.True(t, slices.Equal(labels, r.Labels), "a row does not have its nearest centroid")
	require.InDelta(t, inertia, r.Inertia, 1e-10*inertia)
	sizes := make([]int64, r.K)
	for _, label := range labels {
		sizes[label]++
	}
	require.Equal(t, sizes, r.Sizes)
	require.NotContains(t, sizes, int64(0))
}

// requireClose compares values relative to the largest of them.
func requireClose(t *testing.T, want, got []float64, tolerance float64) {
	t.Helper()
	require.Len(t, got, len(want))
	require.InDeltaSlice(t, want, got, tolerance*max(slices.Max(want), -slices.Min(want)))
}
