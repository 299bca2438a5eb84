// Package exchange checks, through the binary alone, the features that send rows from worker to worker:
// --by-cluster and dedup. It also checks that descriptions and lists of clusters outlast kills.
package exchange

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

var local = store.New(store.Options{})

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// near returns a point with normal noise in each dimension.
func near(random *rand.Rand, centre []float32, noise float64) []float32 {
	point := slices.Clone(centre)
	for j := range point {
		point[j] += float32(noise * random.NormFloat64())
	}
	return point
}

// withCopies returns rows in loose clusters, of which a fifth are copies of others with more or less noise.
// Every 500th has a missing value.
func withCopies(random *rand.Rand, count, dims int) (rows [][]float32) {
	var centres [][]float32
	for range 20 {
		centres = append(centres, near(random, make([]float32, dims), 1))
	}
	for len(rows) < count {
		row := near(random, centres[random.IntN(len(centres))], 1)
		if len(rows) > 0 && random.IntN(5) == 0 {
			row = near(random, rows[random.IntN(len(rows))], 0.1*float64(random.IntN(6)))
		}
		rows = append(rows, row)
	}
	random.Shuffle(count, func(a, b int) { rows[a], rows[b] = rows[b], rows[a] })
	for i := 7; i < count; i += 500 {
		rows[i][0] = float32(math.NaN())
	}
	return rows
}

// writeRows stores rows as columns f0, f1 and so on.
func writeRows(t *testing.T, rows [][]float32) string {
	t.Helper()
	return drive.WriteParquet(t, filepath.Join(t.TempDir(), "rows.parquet"), drive.Names(len(rows[0])), slices.Concat(rows...), 1<<12)
}

// runInto runs a command into a new folder, and returns that.
func runInto(t *testing.T, args ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	drive.Run(t, 0, nil, append(args, "-o", out)...)
	return out
}

// assignments returns the contents of the files of a result's assignments, by name.
func assignments(t *testing.T, st store.Reader, out string) map[string]string {
	t.Helper()
	objects, err := st.List(t.Context(), store.Join(out, result.AssignmentsFolder))
	require.NoError(t, err)
	require.NotEmpty(t, objects)
	files := map[string]string{}
	for _, object := range objects {
		data, _, err := st.Get(t.Context(), object.Location)
		require.NoError(t, err)
		files[store.Below(out, object.Location)] = string(data)
	}
	return files
}

func requireSameFiles(t *testing.T, want, got map[string]string) {
	t.Helper()
	require.Len(t, got, len(want))
	for name, contents := range want {
		require.True(t, contents == got[name], "%s differs", name)
	}
}

// requireOneAnswer runs a job in one process, and then on a pool: once on the local disk and once in a bucket.
// There it kills the coordinator when a phase begins, and in the next attempt a worker.
func requireOneAnswer(t *testing.T, phase, input string, job ...string) {
	t.Helper()
	onPool := func(t *testing.T, env, allowed []string, args ...string) {
		pool := []string{"--nats", rig.NATS(t).URL, "--patience", "20s"}
		var workers []*rig.Process
		for _, threads := range []string{"1", "1", "3"} {
			workers = append(workers, rig.Start(t, env, rig.Binary(t), slices.Concat([]string{"worker", "--threads", threads}, pool, allowed)...))
		}
		start := func() *rig.Process {
			coordinator := rig.Start(t, env, rig.Binary(t), slices.Concat(args, pool, []string{"--workers", "3"})...)
			coordinator.AwaitStderr("phase: name=" + phase)
			return coordinator
		}
		start().Kill()
		coordinator := start()
		workers[0].Kill()
		require.Zero(t, coordinator.Wait(), coordinator.Stderr())
	}
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		out := filepath.Join(t.TempDir(), "out")
		onPool(t, nil, []string{"--allow", filepath.Dir(input), "--allow", filepath.Dir(out)}, slices.Concat(job, []string{input, "-o", out})...)
		alone := runInto(t, slices.Concat(job, []string{input, "--threads", "1", "--memory", "400MiB"})...)
		requireSameFiles(t, assignments(t, local, alone), assignments(t, local, out))
		requireSameFindings(t, local, alone, out)
	})
	// The files name their input, and in CSV that name can be replaced.
	t.Run("s3", func(t *testing.T) {
		t.Parallel()
		bucket := rig.S3(t)
		st, uploaded, out := bucket.Store(), bucket.URL+"/rows.parquet", bucket.URL+"/out"
		data, err := os.ReadFile(input)
		require.NoError(t, err)
		_, err = st.Put(t.Context(), uploaded, func(w io.Writer) error {
			_, err := io.Copy(w, bytes.NewReader(data))
			return err
		})
		require.NoError(t, err)
		onPool(t, bucket.Env, nil, slices.Concat(job, []string{uploaded, "-o", out, "--format", "csv"})...)
		got := assignments(t, st, out)
		for name, contents := range got {
			got[name] = strings.ReplaceAll(contents, uploaded, input)
		}
		alone := runInto(t, slices.Concat(job, []string{input, "--format", "csv"})...)
		requireSameFiles(t, assignments(t, local, alone), got)
		requireSameFindings(t, st, alone, out)
	})
}

// requireSameFindings compares two models and their tables of clusters, and requires that the second job left no temporary file.
func requireSameFindings(t *testing.T, st store.Reader, first, second string) {
	t.Helper()
	want, err := result.ReadModel(t.Context(), st, first)
	require.NoError(t, err)
	got, err := result.ReadModel(t.Context(), st, second)
	require.NoError(t, err)
	require.Equal(t, want.Checksum, got.Checksum)
	require.Equal(t, want.Duplicates, got.Duplicates)
	wantClusters, _, err := st.Get(t.Context(), store.Join(first, result.ClustersName))
	require.NoError(t, err)
	gotClusters, _, err := st.Get(t.Context(), store.Join(second, result.ClustersName))
	require.NoError(t, err)
	require.True(t, bytes.Equal(wantClusters, gotClusters), "%s differs", result.ClustersName)
	left, err := st.List(t.Context(), store.Join(second, "_kmeans"))
	require.NoError(t, err)
	require.False(t, slices.ContainsFunc(left, func(o store.Object) bool { return strings.Contains(o.Location, "_exchange") }), left)
}
