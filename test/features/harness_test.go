// Package features checks, through the binary alone, what the clustering flags promise: the quality of the starts,
// the choice of k, predict, series, outliers, fuzzy c-means and Ward's tree.
//
// KMEANS_TEST_LONG=1 runs the seeded tests on more seeds and shapes, and prints the comparison of the starts.
package features

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

func long() bool { return os.Getenv("KMEANS_TEST_LONG") == "1" }

// ifLong chooses the size of a test.
func ifLong[T any](inLongRun, usually T) T {
	if long() {
		return inLongRun
	}
	return usually
}

// eachSeed runs a test on a few seeds in parallel.
func eachSeed(t *testing.T, name string, test func(t *testing.T, seed int)) {
	t.Helper()
	for seed := range ifLong(5, 1) {
		t.Run(name+"/seed="+strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}

func newRandom(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// points is rows, and the group that each was drawn from.
type points struct {
	Rows   [][]float64
	Groups []int
}

// centres returns points in a cube of side 60 that are at least 14 apart.
func centres(random *rand.Rand, count, dims int) (all [][]float64) {
	for len(all) < count {
		centre, apart := make([]float64, dims), true
		for j := range centre {
			centre[j] = 60 * random.Float64()
		}
		for _, other := range all {
			var squared float64
			for j, x := range other {
				squared += (x - centre[j]) * (x - centre[j])
			}
			apart = apart && squared >= 14*14
		}
		if apart {
			all = append(all, centre)
		}
	}
	return all
}

// add appends a group of rows with unit variance in each column.
func (p *points) add(random *rand.Rand, group int, centre []float64, rows int) {
	for range rows {
		row := make([]float64, len(centre))
		for j, x := range centre {
			row[j] = x + random.NormFloat64()
		}
		p.Rows, p.Groups = append(p.Rows, row), append(p.Groups, group)
	}
}

func (p *points) shuffle(random *rand.Rand) *points {
	random.Shuffle(len(p.Rows), func(a, b int) {
		p.Rows[a], p.Rows[b], p.Groups[a], p.Groups[b] = p.Rows[b], p.Rows[a], p.Groups[b], p.Groups[a]
	})
	return p
}

// blobs returns equal groups, one after another.
func blobs(random *rand.Rand, groups, dims, rowsEach int) *points {
	p := new(points)
	for group, centre := range centres(random, groups, dims) {
		p.add(random, group, centre, rowsEach)
	}
	return p
}

// write stores the rows as columns f0, f1 and so on.
func (p *points) write(t *testing.T) string {
	t.Helper()
	return writeRows(t, drive.Names(len(p.Rows[0])), p.Rows)
}

func writeRows(t *testing.T, names []string, rows [][]float64) string {
	t.Helper()
	var values []float64
	for _, row := range rows {
		values = append(values, row...)
	}
	return drive.WriteParquet(t, filepath.Join(t.TempDir(), "rows.parquet"), names, values, 1<<16)
}

// ids requires that no group is split between clusters, and returns each group's cluster.
func (p *points) ids(t *testing.T, r *drive.Result) map[int]int32 {
	t.Helper()
	ids := map[int]int32{}
	for row, group := range p.Groups {
		if id, seen := ids[group]; seen && id != r.Labels[row] {
			require.Failf(t, "a group is split", "group %d is in clusters %d and %d", group, id, r.Labels[row])
		}
		ids[group] = r.Labels[row]
	}
	return ids
}

// into runs a command that publishes into out, and reads the result.
func into(t *testing.T, out string, args ...string) *drive.Result {
	t.Helper()
	drive.Run(t, 0, nil, append(args, "-o", out)...)
	return drive.Read(t, store.New(store.Options{}), out)
}

// reference calls a function of testdata/reference.py with a result's folder and its input.
func reference[T any](t *testing.T, function string, args ...string) (answer T) {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), rig.Python(t), append([]string{"testdata/reference.py", function}, args...)...)
	command.Stderr = &stderr
	output, err := command.Output()
	require.NoError(t, err, stderr.String())
	require.NoError(t, json.Unmarshal(output, &answer))
	return answer
}
