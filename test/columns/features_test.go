package columns

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
)

func TestMisreadFiles(t *testing.T) {
	abc, embedding := []string{"a", "b", "c"}, []string{"embedding"}
	for name, want := range map[string]struct {
		columns []string
		dims    int
		skipped int64
	}{
		"first-vector-empty.parquet": {embedding, 8, 1}, "later-vector-empty.parquet": {embedding, 8, 1},
		"nested-1xd.parquet": {embedding, 8, 0}, "list-element-struct.parquet": {embedding, 8, 0}, "hf-folder": {embedding, 8, 0},
		"id-list.parquet": {abc, 3, 0}, "id-list-ragged.parquet": {abc, 3, 0}, "index-level.parquet": {abc, 3, 0},
		"id-first.csv": {abc, 3, 0}, "id-hash.csv": {abc, 3, 0}, "id-index.csv": {abc, 3, 0}, "key-zip.csv": {abc, 3, 0},
		"old-labels.csv": {[]string{"x", "y"}, 2, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := drive.Fit(t, filepath.Join("testdata", name), "-k", "3")
			require.Equal(t, want.columns, r.Columns)
			require.Equal(t, want.dims, r.Dims)
			require.Equal(t, []int64{30, 30, 30 - want.skipped}, r.Sizes)
		})
	}
}

func TestVectorsOfEveryShape(t *testing.T) {
	wrap := func(name string, t arrow.DataType) arrow.DataType {
		return arrow.StructOf(arrow.Field{Name: name, Type: t, Nullable: true})
	}
	shapes := []struct {
		kind          arrow.DataType
		layout, empty string
	}{
		{arrow.ListOf(single), "[%d, %d, 1, 2]", "[]"},
		{arrow.ListOf(arrow.ListOf(float)), "[[%d, %d, 1, 2]]", "[[]]"},
		{arrow.ListOf(arrow.ListOf(single)), "[[%d], [%d], [1], [2]]", "[]"},
		{arrow.ListOf(arrow.FixedSizeListOf(2, float)), "[[%d, %d], [1, 2]]", "null"},
		{wrap("values", arrow.ListOf(float)), `{"values": [%d, %d, 1, 2]}`, `{"values": []}`},
		{arrow.ListOf(wrap("item", single)), `[{"item": %d}, {"item": %d}, {"item": 1}, {"item": 2}]`, "[]"},
	}
	var want drive.Answer
	for _, format := range formats[:2] {
		for _, shape := range shapes {
			// The whole of the first batch or row group is empty.
			vector := column{"v", shape.kind, func(row int) string {
				if row < 41 || row == 77 {
					return shape.empty
				}
				return fmt.Sprintf(shape.layout, 100*(row%3), row%7)
			}}
			r := drive.Fit(t, table(t, format, scattered("n_tokens"), vector), "-k", "3")
			require.Equal(t, []int64{4, 42}, []int64{int64(r.Dims), r.RowsSkipped}, "%s in %s", shape.kind, format)
			if want.Labels == nil {
				want = r.Answer
			}
			drive.Same(t, want, r.Answer, "%s in %s", shape.kind, format)
		}
	}
}

func TestAStrayNumberNeverStandsInForAVector(t *testing.T) {
	always := func(value string) func(int) string { return func(int) string { return value } }
	reply := arrow.StructOf(arrow.Field{Name: "values", Type: arrow.ListOf(float)}, arrow.Field{Name: "model", Type: text})
	for _, vector := range []column{
		{"embedding", arrow.ListOf(single), always("[]")},
		{"embedding", text, always(`"AAAAAA=="`)},
		{"vector", reply, always(`{"values": [1, 2], "model": "m"}`)},
	} {
		input := table(t, "parquet", scattered("n_tokens"), vector)
		require.Contains(t, refused(t, "fit", input, "-k", "3"), fmt.Sprintf("column %q", vector.name))
		require.Equal(t, []string{"n_tokens"}, dryRun(t, "fit", input, "-k", "3", "--exclude", vector.name).Columns)
	}
}

func TestListsOfReferencesAreNoVectors(t *testing.T) {
	list := func(name string, element arrow.DataType) column {
		return column{name, arrow.ListOf(element), func(row int) string { return fmt.Sprintf("[%d, 5]", row) }}
	}
	for want, columns := range map[string][]column{
		"a bb":    {grouped("a"), grouped("bb"), list("friends", integer)},
		"a":       {grouped("a"), list("input_ids", integer), list("attention_mask", arrow.PrimitiveTypes.Int8)},
		"v":       {list("neighbours", integer), list("v", single)},
		"pixels":  {scattered("width"), scattered("height"), list("pixels", integer)},
		"sift":    {scattered("width"), scattered("height"), list("sift", arrow.PrimitiveTypes.Uint8)},
		"buckets": {scattered("total"), list("buckets", integer)},
	} {
		require.Equal(t, strings.Fields(want), dryRun(t, "fit", table(t, "parquet", columns...), "-k", "3").Columns)
	}
}

func TestLineItemsAreNotClusteredOnTheirKeys(t *testing.T) {
	keys := []string{"l_orderkey", "l_partkey", "l_suppkey"}
	for _, format := range formats {
		input := table(t, format, scattered(keys[0]), scattered(keys[1]), scattered(keys[2]), scattered("l_linenumber"),
			grouped("l_quantity"), grouped("l_tax"), scattered("ship_to_zip"), scattered("kmeans_cluster"))
		out := filepath.Join(t.TempDir(), "out")
		summary := drive.Run(t, 0, nil, "fit", input, "-k", "3", "-o", out).Stdout()
		for _, line := range []string{
			"l_quantity, l_tax (2 dimensions)", "l_orderkey, l_partkey, l_suppkey: named like a key", "30 / 30 / 30",
			"l_linenumber, ship_to_zip: named like a code", "kmeans_cluster: named like a label",
		} {
			require.Contains(t, summary, line, format)
		}
		require.Equal(t, keys, dryRun(t, "fit", input, "-k", "3").IDs)
		require.Equal(t, []string{"l_quantity", "l_tax"}, dryRun(t, "fit", input, "-k", "3", "--id", keys[0]).Columns)
	}
}

func TestOrdinaryTablesKeepEveryFeature(t *testing.T) {
	whole := func(name string, value func(row int) int) column { return number(name, integer, value) }
	awkward := []column{
		whole("score", func(row int) int { return min(row*15, 999) }),
		whole("capital_gain", func(row int) int { return []int{0, row * 400, 99999}[row%3] }),
		whole("price", func(row int) int { return []int{9, 29, 99, 999}[row%4] }),
		whole("fee", func(row int) int { return 999 * (row % 2) }),
		whole("balance", func(row int) int { return max(row*100-2000, -999) }),
		whole("salary", func(row int) int { return []int{9999, 20000 + row*900}[min(row%20, 1)] }),
		whole("visits", func(row int) int { return []int{999, row % 9}[min(row, 1)] }),
		whole("rank", func(row int) int { return row + 1 }),
		whole("year", func(row int) int { return 1990 + row/3 }),
		whole("churned", func(row int) int { return row % 2 }),
		whole("signal_dbm", func(row int) int { return max(-30-row, -99) }),
	}
	for name := range strings.FieldsSeq("key_presses uv_index lines_of_code key humid monkey cluster_size label_count id_count " +
		"zip_size sales_per_sku code_coverage reynolds_number class_size target_price num_keys COVID distance_to_cluster row") {
		awkward = append(awkward, scattered(name))
	}
	require.Len(t, awkward, 30)
	for i, c := range awkward {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := drive.Fit(t, table(t, formats[i%len(formats)], grouped("a"), c), "-k", "3", "--scale", "standard")
			require.Equal(t, []string{"a", c.name}, r.Columns)
			require.Zero(t, r.RowsSkipped)
		})
	}
}

func TestFilesOfFailedAndReplacedWritesArePassedOver(t *testing.T) {
	require.EqualValues(t, 30, drive.Fit(t, "testdata/uncommitted", "-k", "3").Rows)

	folder := t.TempDir()
	for name, rows := range map[string]int{
		"0-tid-1-replaced": 1, "0-tid-2-good": 2, "1-tid-2-retried": 4, "0-tid-3-failed": 8, "0-tid-4-vacuumed": 16,
	} {
		write(t, folder, "day=1/part-"+name+".parquet", rows, grouped("a"))
	}
	writeText(t, folder, "day=1/_started_3", "")
	writeText(t, folder, "day=1/_committed_1", `{"added": ["part-0-tid-1-replaced.parquet"], "removed": []}`)
	writeText(t, folder, "day=1/_committed_2", `{"added": ["part-0-tid-2-good.parquet"], "removed": ["part-0-tid-1-replaced.parquet"]}`)
	glob := filepath.Join(folder, "day=1", "*.parquet")
	expanded, err := filepath.Glob(glob)
	require.NoError(t, err)
	for _, inputs := range [][]string{{folder}, {glob}, expanded} {
		require.EqualValues(t, 2+16, dryRun(t, append([]string{"fit", "-k", "1"}, inputs...)...).Rows)
	}
}

func TestDescriptionsAndCachesOfADataSetArePassedOver(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"dataset_dict.json", "train/dataset_info.json", "train/state.json"} {
		writeText(t, folder, name, `{"splits": []}`)
	}
	write(t, folder, "train/data-00000-of-00001.arrow", 50, grouped("a"))
	write(t, folder, "train/cache-1c80317fa3b1799d.arrow", 50, grouped("a"))
	require.EqualValues(t, 50, dryRun(t, "fit", folder, "-k", "3").Rows)

	writeText(t, folder, "train/rows.json", `{"a": 1}`)
	require.Contains(t, refused(t, "fit", folder, "-k", "3"), "rows.json")
}

func TestDryRunWritesNothing(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	summary := drive.Run(t, 0, nil, "fit", "testdata/key-zip.csv", "-k", "3", "--dry-run", "-o", out).Stdout()
	for _, line := range []string{"90 in 1 file", "a, b, c (3 dimensions)", "zip: named like a code", "Memory"} {
		require.Contains(t, summary, line)
	}
	require.GreaterOrEqual(t, dryRun(t, "fit", "testdata/key-zip.csv", "-k", "3", "-o", out).WorkerBytes, int64(90*3*8))

	model := drive.Fit(t, "testdata/key-zip.csv", "-k", "3", "--columns", "c,a")
	require.Equal(t, []string{"c", "a"}, dryRun(t, "predict", model.Folder, "testdata/id-first.csv", "-o", out).Columns)
	refused(t, "predict", model.Folder, "testdata/old-labels.csv", "--dry-run")
	_, err := os.Stat(out)
	require.ErrorIs(t, err, os.ErrNotExist)
}
