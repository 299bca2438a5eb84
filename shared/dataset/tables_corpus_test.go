package dataset_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/test/rig"
)

// TestConformanceTables checks each line of the table in the corpus's lakes/README.md.
func TestConformanceTables(t *testing.T) {
	lakes := rig.Corpus(t, "lakes")
	readme, err := os.ReadFile(filepath.Join(lakes, "README.md"))
	require.NoError(t, err)
	// Some of the Iceberg tables name files by paths that are relative to this folder.
	t.Chdir(filepath.Join(lakes, "iceberg"))
	checked := 0
	for line := range strings.Lines(string(readme)) {
		if !strings.HasPrefix(line, "| `") {
			continue
		}
		cells := strings.Split(line, "|")
		column, rows, sum := strings.TrimSpace(cells[2]), strings.TrimSpace(cells[3]), strings.TrimSpace(cells[4])
		for i, name := range strings.Split(cells[1], "`") {
			if i%2 == 0 || name == "../expected.tsv" {
				continue
			}
			input := filepath.Join(lakes, name)
			if _, err := os.Stat(input); err != nil {
				input = filepath.Join("data/persistent", name)
			}
			checked++
			t.Run(name, func(t *testing.T) { checkConformance(t, input, column, rows, sum) })
		}
	}
	require.GreaterOrEqual(t, checked, 22)
}

func checkConformance(t *testing.T, input, column, rows, sum string) {
	if rows == "exit 65" {
		requireFault(t, failure(t, dataset.Options{}, input), fault.Data, "Delta table", "version")
		return
	}
	plan := open(t, local, choosing(dataset.Selection{Columns: []string{column}, Keep: []string{"*"}}), input)
	var total float64
	for _, value := range readAll(t, local, plan) {
		if value != null {
			total += value
		}
	}
	require.Equal(t, strings.TrimPrefix(rows, "exit 65, or "), strconv.FormatInt(plan.Rows, 10))
	require.Equal(t, sum, strconv.FormatFloat(total, 'f', -1, 64))
	require.Len(t, carried(t, plan), int(plan.Rows))
}

func TestDeltaPartitionValuesHaveTheirTypes(t *testing.T) {
	input := rig.Corpus(t, "lakes", "delta", "data-reader-partition-values")
	selection := dataset.Selection{
		Columns: []string{"as_boolean", "as_date", "as_timestamp", "as_big_decimal"},
		Keep:    []string{"as_string_lit_null", "as_date", "as_float"},
	}
	plan := open(t, local, choosing(selection), input)
	const day, instant = 1631059200e9, 1631099471e9
	require.Equal(t, []float64{1, day, instant, 0, 0, day, instant, 1, null, null, null, null}, readAll(t, local, plan))
	require.Equal(t, []string{"null|2021-09-08|0", "null|2021-09-08|1", "(null)|(null)|(null)"}, carried(t, plan))
}

func TestDeltaColumnMappingReachesNestedFields(t *testing.T) {
	for _, mode := range []string{"id", "name"} {
		input := rig.Corpus(t, "lakes", "delta", "table-with-columnmapping-mode-"+mode)
		plan := open(t, local, choosing(dataset.Selection{Columns: []string{"IntegerType"}, Keep: []string{"*"}}), input)
		require.Contains(t, plan.CarriedSchema().String(), "aca")
		require.NotContains(t, plan.CarriedSchema().String(), "col-")
		require.NotContains(t, strings.Join(carried(t, plan), ""), "col-")
	}
}
