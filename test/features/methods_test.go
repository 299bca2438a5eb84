package features

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
)

func TestFuzzyEqualsNumPy(t *testing.T) {
	t.Parallel()
	random := newRandom(0)
	rows := blobs(random, 3, 5, 300).shuffle(random).Rows
	// The start is rows of the input, so the first iteration has rows that lie on centroids.
	input, start := writeRows(t, drive.Names(5), rows), writeRows(t, drive.Names(5), rows[:4])
	args := []string{input, start}
	for _, fuzziness := range []string{"2", "1.1", "1.5", "3", "7.3"} {
		r := drive.Fit(t, input, "-k", "4", "--init", start, "--method", "fuzzy", "--fuzziness", fuzziness, "--tol", "0", "--max-iter", "20")
		centroids := writeRows(t, drive.Names(5), slices.Collect(slices.Chunk(r.Centroids, 5)))
		args = append(args, r.Folder, into(t, t.TempDir(), "predict", r.Folder, centroids).Folder)
	}
	gaps := reference[[]map[string]float64](t, "fuzzy", args...)
	require.Len(t, gaps, 5)
	for i, gap := range gaps {
		t.Log(gap)
		assert.Less(t, gap["centroids"], 1e-6, "case %d", i)
		assert.Less(t, gap["memberships"], 1e-6, "case %d", i)
		assert.Zero(t, gap["on_centroids"], "case %d", i)
	}
}

func TestWardEqualsSciPy(t *testing.T) {
	t.Parallel()
	random := newRandom(0)
	distinct := blobs(random, 4, 7, 50).Rows
	var repeated, grid, tenths [][]float64
	for _, row := range distinct[:60] {
		repeated = append(repeated, slices.Repeat([][]float64{row}, 1+random.IntN(9))...)
	}
	for i := range 64 {
		grid = append(grid, []float64{float64(i % 8), float64(i / 8)})
		tenths = append(tenths, []float64{0.1 * float64(i%4), 0.1 * float64(i/4%4), 0.1 * float64(i/16)})
	}
	var args []string
	for _, c := range []struct {
		rows [][]float64
		k    int
	}{{distinct, 200}, {repeated, 60}, {grid, 64}, {tenths, 64}} {
		input := writeRows(t, drive.Names(len(c.rows[0])), c.rows)
		args = append(args, drive.Fit(t, input, "-k", strconv.Itoa(c.k), "--groups", "5").Folder)
	}
	trees := reference[[]struct{ Greedy, Heights, Merges, Groups bool }](t, "ward", args...)
	require.Len(t, trees, 4)
	for i, tree := range trees {
		t.Logf("%+v", tree)
		assert.True(t, tree.Greedy, "case %d: a merge is not the cheapest", i)
	}
	// Ties leave a choice of trees, and the grids are full of them.
	for i, tree := range trees[:2] {
		assert.True(t, tree.Heights && tree.Groups, "case %d", i)
	}
	assert.True(t, trees[0].Merges)
}
