package exchange

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

func cosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for j := range a {
		x, y := float64(a[j]), float64(b[j])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}

// firstMatches is a full search. It gives each row's first match in an order of the rows, or -1.
func firstMatches(rows [][]float32, order []int, threshold float64) []int64 {
	matches := slices.Repeat([]int64{-1}, len(rows))
	for place, row := range order {
		first := slices.IndexFunc(order[:place], func(other int) bool { return cosine(rows[row], rows[other]) >= threshold })
		if first >= 0 {
			matches[row] = int64(order[first])
		}
	}
	return matches
}

func inputOrder(count int) (order []int) {
	for row := range count {
		order = append(order, row)
	}
	return order
}

func countMatches(matches []int64) int {
	return len(slices.DeleteFunc(slices.Clone(matches), func(match int64) bool { return match < 0 }))
}

// dedup runs the command, requires that the columns of every mark agree with the rows, and returns the matches.
func dedup(t *testing.T, input string, rows [][]float32, threshold float64, flags ...string) (*drive.Result, []int64) {
	t.Helper()
	got := drive.Read(t, local, runInto(t, append([]string{"dedup", input, "--similarity", fmt.Sprint(threshold)}, flags...)...))
	matches, files := drive.Column[int64](t, got, "duplicate_of_row", -1), drive.Column(t, got, "duplicate_of_file", "")
	marked, similarities := drive.Column(t, got, "duplicate", true), drive.Column(t, got, "similarity", -1.0)
	for row, match := range matches {
		isRight := !marked[row] && files[row] == "" && similarities[row] == -1
		if match >= 0 {
			isRight = marked[row] && files[row] == input && similarities[row] >= threshold &&
				math.Abs(cosine(rows[row], rows[match])-similarities[row]) < 1e-12
		}
		require.True(t, isRight, "row %d", row)
	}
	require.EqualValues(t, countMatches(matches), got.Duplicates.Count)
	return got, matches
}

func TestDedupAgreesWithAFullSearch(t *testing.T) {
	t.Parallel()
	rows := withCopies(newRandom(3), 2500, 37)
	input, want := writeRows(t, rows), firstMatches(rows, inputOrder(len(rows)), 0.95)

	_, matches := dedup(t, input, rows, 0.95, "-k", "3")
	require.Equal(t, want, matches, "every row is compared in all three clusters that it may need")

	// The sample is all rows here, so the recorded recall is the true one.
	for _, flags := range [][]string{nil, {"--probes", "1"}} {
		got, matches := dedup(t, input, rows, 0.95, flags...)
		for row, match := range matches {
			require.True(t, match < 0 || want[row] <= match && match < int64(row), "row %d", row)
		}
		recall := float64(countMatches(matches)) / float64(countMatches(want))
		require.Equal(t, 100, got.K)
		require.Equal(t, recall, *got.Duplicates.Recall)
		require.Equal(t, flags == nil, recall >= 0.99, recall)
		require.Equal(t, flags != nil, strings.Contains(strings.Join(got.Notes, ""), "--probes"))
	}
}

func TestDedupTriesMoreClustersWhileTheRecallIsLow(t *testing.T) {
	t.Parallel()
	random := newRandom(4)
	var rows [][]float32
	for range 1000 {
		row := near(random, make([]float32, 64), 1)
		rows = append(rows, row, near(random, row, 0.9))
	}
	input := writeRows(t, rows)
	fixed, _ := dedup(t, input, rows, 0.7, "--probes", "3", "--init", "random")
	adapted, _ := dedup(t, input, rows, 0.7, "--init", "random")
	require.Less(t, *fixed.Duplicates.Recall, 0.9)
	require.Greater(t, *adapted.Duplicates.Recall, 0.97)
}

func TestPreferPutsHigherValuesFirst(t *testing.T) {
	t.Parallel()
	random := newRandom(5)
	rows := withCopies(random, 1200, 9)
	choices := []float32{float32(math.Inf(1)), 1e30, 2, 0.5, 0, -0.5, -3, float32(math.NaN())}
	var (
		table  [][]float32
		places []int
	)
	for _, row := range rows {
		place := random.IntN(len(choices))
		table, places = append(table, append(slices.Clone(row), choices[place])), append(places, place)
	}
	order := inputOrder(len(rows))
	slices.SortStableFunc(order, func(a, b int) int { return places[a] - places[b] })

	got, matches := dedup(t, writeRows(t, table), rows, 0.97, "-k", "2", "--prefer", "f9", "--sample", "300", "--max-iter", "2")
	require.Equal(t, drive.Names(9), got.Columns)
	require.EqualValues(t, 3, got.RowsSkipped, "a missing preference skips no row")
	require.Equal(t, firstMatches(rows, order, 0.97), matches)
}

func TestEqualRowsDoNotCostTheirSquare(t *testing.T) {
	t.Parallel()
	const each = 50_000
	random := newRandom(6)
	rows := withCopies(random, 200, 8)
	for _, row := range [][]float32{rows[0], rows[1]} {
		rows = append(rows, slices.Repeat([][]float32{row}, each)...)
	}
	for range each {
		rows = append(rows, near(random, rows[2], 1e-4))
	}
	input := writeRows(t, rows)
	for _, k := range []string{"auto", "1"} {
		got, matches := dedup(t, input, rows, 0.999, "-k", k)
		require.Equal(t, 3*each, countMatches(matches[200:]))
		require.Less(t, got.Duplicates.Pairs, int64(1000*len(rows)))
	}
}

func TestOneHugeClusterDoesNotCostItsSquare(t *testing.T) {
	t.Parallel()
	const originals, copies = 60_000, 2000
	random := newRandom(7)
	var rows [][]float32
	for range originals {
		rows = append(rows, near(random, make([]float32, 16), 1))
	}
	for range copies {
		rows = append(rows, near(random, rows[random.IntN(originals)], 0.03))
	}
	got, matches := dedup(t, writeRows(t, rows), rows, 0.995, "-k", "1")
	require.Greater(t, countMatches(matches[originals:]), copies*99/100)
	require.Less(t, got.Duplicates.Pairs, int64(originals*originals/2/10))
}

func TestDedupHasOneAnswer(t *testing.T) {
	t.Parallel()
	requireOneAnswer(t, "compare", writeRows(t, withCopies(newRandom(8), 24_000, 32)), "dedup", "--prefer", "f31")
}

func TestDedupFromGoGivesAModelForPredict(t *testing.T) {
	t.Parallel()
	input, out := rig.File(t, []byte("a,b,score\n1,0,1\n0,1,1\n2,0,5\n0,0,9\n")), filepath.Join(t.TempDir(), "out")
	options := kmeans.DedupOptions{Inputs: []string{input}, Output: out, Prefer: "score", Similarity: 1, Format: kmeans.FormatCSV}
	for range 2 {
		model, err := kmeans.Dedup(t.Context(), options)
		require.NoError(t, err)
		require.EqualValues(t, 1, model.Duplicates.Count)
	}
	require.Equal(t, strings.ReplaceAll("cluster,distance,source_file,source_row,duplicate,similarity,duplicate_of_file,duplicate_of_row\n"+
		"0,0,F,0,true,1,F,2\n1,0,F,1,false,,,\n0,0,F,2,false,,,\n,,F,3,false,,,\n", "F", input), assignments(t, local, out)["assignments/part-00000.csv"])

	predicted := drive.Read(t, local, runInto(t, "predict", out, input, "--format", "parquet"))
	require.Equal(t, []int32{0, 1, 0, -1}, predicted.Labels)
	require.Nil(t, predicted.Duplicates)
}

func TestDedupRefusesWhatItCannotDo(t *testing.T) {
	t.Parallel()
	input := rig.File(t, []byte("a,b,name\n1,0,x\n0,1,y\n"))
	for flags, message := range map[string]string{
		"--similarity 1.5":       "--similarity must be above 0 and at most 1",
		"--similarity 0":         "--similarity must be",
		"--probes -1":            "--probes must be between",
		"--metric euclidean":     "dedup compares rows by cosine",
		"-k 2..4":                "dedup needs a single k",
		"--prefer absent":        "--prefer",
		"--prefer name":          "where a number is needed",
		"--prefer a --weights b": "cannot be used together",
	} {
		process := drive.Run(t, 64, nil, append([]string{"dedup", input, "-o", t.TempDir()}, strings.Fields(flags)...)...)
		require.Contains(t, process.Stderr(), message)
	}
}
