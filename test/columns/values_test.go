package columns

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
)

// withGaps replaces every tenth value of a column.
func withGaps(c column, gap string) column {
	return column{c.name, c.kind, func(row int) string {
		if row%10 == 0 {
			return gap
		}
		return c.value(row)
	}}
}

func TestValuesOfNAAreMissingInEveryFormat(t *testing.T) {
	depth := number("depth", single, func(row int) float64 { return float64(row%8) / 4 })
	want := drive.Fit(t, table(t, "parquet", grouped("a"), withGaps(depth, "null")), "-k", "3")
	for _, format := range formats {
		input := table(t, format, grouped("a"), withGaps(depth, "-999.9"))
		r := drive.Fit(t, input, "-k", "3", "--na", "unknown,-999.90")
		drive.Same(t, want.Answer, r.Answer, format)
		drive.Same(t, want.Answer, predict(t, r, input).Answer, format)
		require.Zero(t, predict(t, r, input, "--na", "").RowsSkipped)
	}
	words := table(t, "csv", grouped("a"), withGaps(depth, "unknown"))
	drive.Same(t, want.Answer, drive.Fit(t, words, "-k", "3", "--na", "unknown").Answer)
}

func TestAFeatureThatIsAlwaysMissingIsRefused(t *testing.T) {
	for _, format := range formats {
		good := table(t, format, grouped("a"), grouped("bb"))
		bad := table(t, format, grouped("a"), column{"bb", float, func(int) string { return "null" }})
		model := drive.Fit(t, good, "-k", "3", "--missing", "mean")
		for _, missing := range []string{"mean", "skip"} {
			for _, command := range [][]string{
				{"fit", bad, "-k", "3", "--columns", "a,bb"}, {"fit", bad, "-k", "3", "--previous", model.Folder}, {"predict", model.Folder, bad},
			} {
				message := refused(t, append(command, "--missing", missing, "--max-skipped", "1")...)
				require.Contains(t, message, `column "bb" is missing in every row`)
			}
		}
	}
}

func TestADimensionThatIsAlwaysMissingIsRefused(t *testing.T) {
	vectors := func(layouts ...string) string {
		return table(t, "parquet", column{"v", arrow.ListOf(float), func(row int) string { return fmt.Sprintf(layouts[row%len(layouts)], row) }})
	}
	model := drive.Fit(t, vectors("[%d, 1]"), "-k", "3", "--missing", "mean")
	require.Zero(t, predict(t, model, vectors("[%d, null]", "[null, %d]")).RowsSkipped)
	require.Contains(t, refused(t, "predict", model.Folder, vectors("[%d, null]")), "missing in every row")
}

func TestScalingLeavesRoundingErrorsAlone(t *testing.T) {
	share := number("share", single, func(row int) float32 { return []float32{1, 0.99999994, 1.0000001, 1}[row%4] })
	total := number("total", float, func(row int) float64 { return []float64{0.3, 0.30000000000000004}[row%2] })
	for _, input := range []string{filepath.Join("testdata", "near-constant.csv"), table(t, "parquet", grouped("a"), share, total)} {
		for _, scale := range []string{"minmax", "standard"} {
			r := drive.Fit(t, input, "-k", "3", "--scale", scale)
			require.Equal(t, threeGroups, r.Sizes)
			require.Equal(t, 1.0, r.Preprocessing.Scale[1])
		}
	}
	neighbours := number("n", single, func(row int) int { return 16_000_000 + row%2 })
	require.Equal(t, []float64{2}, drive.Fit(t, table(t, "parquet", neighbours), "-k", "2", "--scale", "standard").Preprocessing.Scale)
}

func TestANoDataValueIsRefusedUntilItIsExplained(t *testing.T) {
	require.Contains(t, refused(t, "fit", "testdata/sentinel.csv", "-k", "2..8", "--scale", "standard"), "--na -9999.")
	explained := drive.Fit(t, "testdata/sentinel.csv", "-k", "2..8", "--scale", "standard", "--na", "-9999")
	require.Equal(t, 3, explained.K)
	require.Positive(t, explained.RowsSkipped)
	require.Zero(t, drive.Fit(t, "testdata/sentinel.csv", "-k", "3", "--columns", "a,b,c").RowsSkipped)

	age := number("age", integer, func(row int) int { return 18 + row%70 })
	income := number("income", float, func(row int) int { return 1000 * row })
	for value, c := range map[string]column{"999": age, "-999.25": grouped("density"), "-99": income} {
		for _, format := range formats {
			input := table(t, format, grouped("a"), withGaps(c, value))
			message := refused(t, "fit", input, "-k", "3")
			require.Contains(t, message, fmt.Sprintf("column %q", c.name))
			require.Contains(t, message, "--na "+value+".")
			require.EqualValues(t, 9, drive.Fit(t, input, "-k", "3", "--na", value).RowsSkipped)
		}
	}
}

func TestCosineGoesByDirectionAlone(t *testing.T) {
	r := drive.Fit(t, "testdata/tiny-cosine.csv", "-k", "2", "--metric", "cosine")
	require.Equal(t, r.Labels[0], r.Labels[5])
	require.Less(t, r.Distances[5], 0.01)

	lengths := []float64{1, 3, 0.7, 1e-200, 11e100, 1e-160, 13}
	x := number("x", float, func(row int) float64 { return lengths[row%7] * []float64{0.1, 0.7}[row%2] })
	y := number("y", float, func(row int) float64 { return lengths[row%7] * 0.3 })
	input := table(t, "parquet", x, y)
	require.Contains(t, refused(t, "fit", input, "-k", "3", "--metric", "cosine"), "only 2 distinct rows")
	r = drive.Fit(t, input, "-k", "2", "--metric", "cosine")
	require.Equal(t, []int64{45, 45}, r.Sizes)
	require.Less(t, r.Inertia, 1e-20)
}

func TestTheToleranceHoldsWhenMostRowsAreEqual(t *testing.T) {
	rare := func(name string, every int) column {
		return number(name, float, func(row int) float64 {
			if row%every > 0 {
				return 7
			}
			return 100 * noise(row, len(name))
		})
	}
	for _, input := range []string{
		"testdata/mostly-zero.parquet", write(t, t.TempDir(), "rows.parquet", 5000, rare("a", 40), rare("bb", 60)),
	} {
		r := drive.Fit(t, input, "-k", "5", "--method", "fuzzy", "--tol", "0.1")
		require.True(t, r.Converged)
		require.Less(t, r.Iterations, 15)
	}
}
