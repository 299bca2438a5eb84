package features

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

var starts = []string{"auto", "kmeans++", "furthest", "random", "sharding", "sorted", "projection", "spaced"}

// expectation is a line of the corpus's expected.tsv.
type expectation struct {
	path    string
	args    []string
	inertia float64
}

func expectations(t *testing.T, benchmarks bool) (all []expectation) {
	t.Helper()
	text, err := os.ReadFile(rig.Corpus(t, "expected.tsv"))
	require.NoError(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		cells := strings.Split(line, "\t")
		inertia, err := strconv.ParseFloat(cells[5], 64)
		require.NoError(t, err)
		if strings.HasPrefix(cells[0], "benchmarks/") == benchmarks {
			all = append(all, expectation{cells[0], append(strings.Fields(cells[1]), rig.Corpus(t, cells[0])), inertia})
		}
	}
	return all
}

// ratios fits a benchmark on 10 seeds, or usually on 2, and returns each inertia over the reference.
func (e expectation) ratios(t *testing.T, start string) (ratios []float64) {
	t.Helper()
	for seed := range ifLong(10, 2) {
		r := drive.Fit(t, slices.Concat(e.args, []string{"--init", start, "--seed", strconv.Itoa(seed)})...)
		ratios = append(ratios, r.Inertia/e.inertia)
	}
	return ratios
}

func closeRuns(ratios []float64) int {
	return len(slices.DeleteFunc(slices.Clone(ratios), func(ratio float64) bool { return ratio > 1.001 }))
}

func TestOneDefaultRunFindsTheBenchmarksClusters(t *testing.T) {
	t.Parallel()
	var all []float64
	for _, e := range expectations(t, true) {
		ratios := e.ratios(t, "auto")
		t.Logf("%s: %d of %d, at worst %.5f", e.path, closeRuns(ratios), len(ratios), slices.Max(ratios))
		all = append(all, ratios...)
	}
	require.Len(t, all, ifLong(100, 20))
	assert.GreaterOrEqual(t, closeRuns(all), 95*len(all)/100)
}

// TestCompareStarts prints the table of docs/clustering.md.
func TestCompareStarts(t *testing.T) {
	if !long() {
		t.Skip("KMEANS_TEST_LONG is not 1")
	}
	for _, start := range starts {
		t.Run(start, func(t *testing.T) {
			t.Parallel()
			line, good := "| `"+start+"` |", 0
			for _, e := range expectations(t, true) {
				ratios := slices.Sorted(slices.Values(e.ratios(t, start)))
				assert.Greater(t, ratios[0], 0.999, "far below the best known inertia")
				line += fmt.Sprintf(" %.2f |", (ratios[4]+ratios[5])/2)
				good += closeRuns(ratios)
			}
			t.Logf("%s %d |", line, good)
		})
	}
}

func TestRestartsReachTheBestKnownInertia(t *testing.T) {
	t.Parallel()
	for _, e := range expectations(t, false) {
		t.Run(e.path, func(t *testing.T) {
			args, limit := append(e.args, "--restarts", "10"), 1.001
			if filepath.Base(e.path) == "embeddings.parquet" {
				limit = 1.01
			}
			inertia := drive.Fit(t, args...).Inertia
			t.Logf("ratio %.6f", inertia/e.inertia)
			assert.LessOrEqual(t, inertia, limit*e.inertia)
		})
	}
}

func TestASampleIsDrawnFromAllOfASortedInput(t *testing.T) {
	t.Parallel()
	eachSeed(t, "blobs", func(t *testing.T, seed int) {
		data := blobs(newRandom(seed), 20, 4, 5000)
		input := data.write(t)
		sampled := drive.Fit(t, input, "-k", "20", "--sample", "1000", "--seed", strconv.Itoa(seed))
		data.ids(t, sampled)
		assert.Equal(t, slices.Repeat([]int64{5000}, 20), sampled.Sizes)
		// The mean of 50 rows lies a fiftieth of the variance from that of all.
		assert.InDelta(t, 1.02, sampled.Inertia/drive.Fit(t, input, "-k", "20").Inertia, 0.012)
	})
}
