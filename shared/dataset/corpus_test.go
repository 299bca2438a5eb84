package dataset_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/test/rig"
)

func TestCorpus(t *testing.T) {
	corpus := rig.Corpus(t)
	expected, err := os.ReadFile(filepath.Join(corpus, "expected.tsv"))
	require.NoError(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(expected)), "\n")[1:] {
		cells := strings.Split(line, "\t")
		t.Run(cells[0], func(t *testing.T) { checkCorpusLine(t, filepath.Join(corpus, cells[0]), cells[1:]) })
	}
}

// checkCorpusLine takes the cells flags, rows, rows_skipped, dims and inertia.
func checkCorpusLine(t *testing.T, input string, cells []string) {
	flags := map[string][]string{}
	for pair := range slices.Chunk(strings.Fields(cells[0]), 2) {
		flags[pair[0]] = strings.Split(pair[1], ",")
	}
	opts := choosing(dataset.Selection{Columns: flags["--columns"], Exclude: flags["--exclude"]})
	plan := open(t, local, opts, input)
	all, err := collect(t, local, plan, 777)
	require.NoError(t, err)
	rows := slices.DeleteFunc(slices.Collect(slices.Chunk(all.values, plan.Dims)), func(row []float64) bool {
		return slices.ContainsFunc(row, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	})
	total := int(plan.Rows)
	require.Equal(t, cells[1:4], []string{strconv.Itoa(total), strconv.Itoa(total - len(rows)), strconv.Itoa(plan.Dims)})
	if flags["-k"][0] == "1" {
		want, err := strconv.ParseFloat(cells[4], 64)
		require.NoError(t, err)
		require.InDelta(t, want, squaresAroundMean(rows), 1e-9*want)
	}

	opts.Keep = []string{"*"}
	require.Len(t, carried(t, open(t, local, opts, input)), total)
}

func squaresAroundMean(rows [][]float64) (squares float64) {
	for d := range rows[0] {
		var sum float64
		for _, row := range rows {
			sum += row[d]
		}
		for _, row := range rows {
			deviation := row[d] - sum/float64(len(rows))
			squares += deviation * deviation
		}
	}
	return squares
}
