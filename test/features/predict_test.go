package features

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// untidy returns rows of three features in unlike units, some of them missing, and then a weight that may be 0.
func untidy() [][]float64 {
	random := newRandom(0)
	rows := blobs(random, 6, 3, 500).shuffle(random).Rows
	for i, row := range rows {
		rows[i] = []float64{row[0]/7 + 1e3, row[1] * 13, row[2] - 30, float64(random.IntN(4)) / 3}
		if i%97 == 0 {
			rows[i][i%3] = math.NaN()
		}
	}
	return rows
}

// assignments returns the bytes of a result's parts.
func assignments(t *testing.T, folder string) (all string) {
	t.Helper()
	parts, err := filepath.Glob(filepath.Join(folder, result.AssignmentsFolder, "*"))
	require.NoError(t, err)
	require.NotEmpty(t, parts)
	for _, part := range parts {
		data, err := os.ReadFile(part)
		require.NoError(t, err)
		all += string(data)
	}
	return all
}

func TestPredictReproducesTheFit(t *testing.T) {
	t.Parallel()
	input := writeRows(t, []string{"a", "b", "c", "w"}, untidy())
	nats := rig.NATS(t)
	for range 2 {
		rig.Start(t, nil, rig.Binary(t), "worker", "--nats", nats.URL, "--allow", filepath.Dir(filepath.Dir(input)))
	}
	wider := drive.Fit(t, input, "-k", "30", "--columns", "a,b,c")
	places := [][]string{nil, {"--nats", nats.URL, "--workers", "2"}}
	for i, flags := range []string{
		"", "--scale standard", "--scale minmax", "--metric cosine", "--missing mean", "--weights w", "--sample 500",
		"--outliers 0.01 --groups 2", "--method fuzzy --fuzziness 1.7 --keep w", "--format csv --id w",
		"--scale standard --metric cosine --missing mean --weights w --method fuzzy --outliers 0.02 --groups 3 --format csv",
		"--outliers 0.01 --groups 3 --previous " + wider.Folder,
	} {
		fitted := filepath.Join(t.TempDir(), "out")
		drive.Run(t, 0, nil, append([]string{"fit", input, "-k", "6", "--columns", "a,b,c", "-o", fitted}, strings.Fields(flags)...)...)
		want, err := result.ReadModel(t.Context(), store.New(store.Options{}), fitted)
		require.NoError(t, err)
		if want.Drift != nil {
			require.Greater(t, slices.Max(want.Clusters), int32(5), "the ids have no gaps")
		}
		for _, where := range ifLong(places, [][]string{places[(i+1)%2]}) {
			out := filepath.Join(t.TempDir(), "out")
			drive.Run(t, 0, nil, append([]string{"predict", fitted, input, "-o", out}, where...)...)
			got, err := result.ReadModel(t.Context(), store.New(store.Options{}), out)
			require.NoError(t, err)
			same := assignments(t, fitted) == assignments(t, out)
			assert.True(t, same, "the assignments differ: %s %s", flags, where)
			assert.Equal(t, want.Inertia, got.Inertia, flags)
			assert.Equal(t, want.Sizes, got.Sizes, flags)
			assert.Equal(t, want.Outliers, got.Outliers, flags)
			assert.Equal(t, want.Checksum, got.Checksum, flags)
		}
	}
}

func TestPredictMatchesColumnsByName(t *testing.T) {
	t.Parallel()
	rows := untidy()
	fitted := drive.Fit(t, writeRows(t, []string{"a", "b", "c", "w"}, rows), "-k", "6", "--exclude", "w", "--scale", "standard")
	for _, row := range rows {
		slices.Reverse(row)
	}
	got := into(t, t.TempDir(), "predict", fitted.Folder, writeRows(t, []string{"other", "c", "b", "a"}, rows))
	drive.Same(t, fitted.Answer, got.Answer)

	lacking := writeRows(t, []string{"other", "c", "x", "a"}, rows)
	assert.Contains(t, drive.Run(t, 65, nil, "predict", fitted.Folder, lacking, "-o", t.TempDir()).Stderr(), `"b"`)
}

func TestPredictUsesTheStoredScalingAndThreshold(t *testing.T) {
	t.Parallel()
	data := blobs(newRandom(0), 4, 2, 500)
	fitted := drive.Fit(t, data.write(t), "-k", "4", "--scale", "minmax", "--outliers", "0.01")
	got := into(t, t.TempDir(), "predict", fitted.Folder, writeRows(t, drive.Names(2), [][]float64{data.Rows[0], {500, 500}}))
	assert.Equal(t, fitted.Distances[0], got.Distances[0])
	assert.Equal(t, []bool{false, true}, drive.Column(t, got, "outlier", false))
}

// The fixture was written by the first release, and is never written again.
func TestFormatVersion1StillOpens(t *testing.T) {
	t.Parallel()
	const fixture, input = "testdata/v1/result", "testdata/v1/customers.csv"
	stored := drive.Read(t, store.New(store.Options{}), fixture)
	require.Equal(t, 1, stored.FormatVersion)

	predicted := into(t, t.TempDir(), "predict", fixture, input)
	drive.Same(t, stored.Answer, predicted.Answer)
	assert.Equal(t, drive.Column(t, stored, "outlier_score", -1.0), drive.Column(t, predicted, "outlier_score", -1.0))
	assert.Equal(t, drive.Column[int32](t, stored, "group", -1), drive.Column[int32](t, predicted, "group", -1))

	next := drive.Fit(t, input, "-k", "3", "--scale", "standard", "--previous", fixture, "--seed", "5")
	assert.Equal(t, stored.Labels, next.Labels)
	assert.Equal(t, map[string]int{"kept": 3}, statuses(next))
}
