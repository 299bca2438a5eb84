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
