package result

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/test/rig"
)

// fileRows is consecutive rows of an input file.
type fileRows struct {
	file  string
	first int64
	rows  int
}

func originOf(runs []fileRows, batches ...arrow.RecordBatch) *origin {
	o := &origin{close: func() {}}
	for _, run := range runs {
		o.ranges = append(o.ranges, fileRange{&dataset.File{Name: run.file}, run.first, run.rows})
	}
	if len(batches) > 0 {
		o.fields = batches[0].Schema().Fields()
	}
	o.next = func() (arrow.RecordBatch, error, bool) {
		if len(batches) == 0 {
			return nil, nil, false
		}
		batch := batches[0]
		batches = batches[1:]
		return batch, nil, true
	}
	return o
}

// randomLabels skips every skip-th row, or none if skip is 0.
func randomLabels(rows, k, skip, memberships int) (l Labels) {
	random := rand.New(rand.NewPCG(uint64(rows), uint64(k)))
	for i := range rows {
		cluster := random.Int32N(int32(k))
		if skip > 0 && i%skip == 0 {
			cluster = -1
		}
		l.add(Labels{
			Cluster: []int32{cluster}, Distance: []float64{random.Float64()},
			Score: []float64{float64(i)}, Outlier: []bool{i%3 == 0}, Group: []int32{cluster % 5},
		})
		for range memberships {
			l.Memberships = append(l.Memberships, random.Float64())
		}
	}
	return l
}

func writePart(w io.Writer, from *origin, columns PartColumns, labels Labels, blockRows int) error {
	rows := len(labels.Cluster)
	part, err := newPart(w, from, int64(rows), columns)
	if err != nil {
		return err
	}
	for at := 0; at < rows && err == nil; at += blockRows {
		err = part.Write(columns.Slice(labels, at, min(rows, at+blockRows)))
	}
	return errors.Join(err, part.Close())
}

func partBytes(t *testing.T, from *origin, columns PartColumns, labels Labels, blockRows int) []byte {
	var out bytes.Buffer
	require.NoError(t, writePart(&out, from, columns, labels, blockRows))
	return out.Bytes()
}

func readPart(t *testing.T, data []byte) (columns []arrow.Array, names []string) {
	table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	for i := range int(table.NumCols()) {
		column, err := array.Concatenate(table.Column(i).Data().Chunks(), memory.DefaultAllocator)
		require.NoError(t, err)
		columns = append(columns, column)
	}
	return columns, fieldNames(table.Schema().Fields())
}

type partCase struct {
	runs    []fileRows
	k, skip int
}

func (c partCase) labels(memberships int) Labels {
	rows := 0
	for _, run := range c.runs {
		rows += run.rows
	}
	return randomLabels(rows, c.k, c.skip, memberships)
}

// partCases reach each encoding of the clusters, each kind of levels, and the edges of runs, blocks and row groups.
func partCases() []partCase {
	var many []fileRows
	for i := range 300 {
		many = append(many, fileRows{fmt.Sprintf("é/%d", i), int64(i), 1 + i})
	}
	return []partCase{
		{[]fileRows{{"one", 0, 1}}, 1, 0},
		{[]fileRows{{"skipped", 0, 9}}, 3, 1},
		{[]fileRows{{"a", 0, 1003}}, 1, 0},
		{[]fileRows{{"a", 1 << 40, groupRows + 129}, {"b", 0, 130}}, 256, 0},
		{many, 257, 7},
		{[]fileRows{{"a", 5, 1001}}, 1 << 30, 100},
	}
}

func TestStandardColumns(t *testing.T) {
	for _, c := range partCases() {
		labels := c.labels(0)
		data := partBytes(t, originOf(c.runs), PartColumns{Format: Parquet}, labels, 4096)
		require.True(t, bytes.Equal(data, partBytes(t, originOf(c.runs), PartColumns{Format: Parquet}, labels, 777)))
		columns, names := readPart(t, data)
		require.Equal(t, []string{"cluster", "distance", "source_file", "source_row"}, names)
		require.Equal(t, len(labels.Cluster), columns[0].Len())
		i := 0
		for _, run := range c.runs {
			for row := range int64(run.rows) {
				want := [4]any{labels.Cluster[i], labels.Distance[i], run.file, run.first + row}
				if labels.Cluster[i] < 0 {
					want[0], want[1] = nil, nil
				}
				for j, column := range columns {
					if got := column.GetOneForMarshal(i); got != want[j] {
						t.Fatalf("k = %d: %s of row %d is %v, not %v", c.k, names[j], i, got, want[j])
					}
				}
				i++
			}
		}
	}
}

func batchOf(t *testing.T, rows string, fields ...arrow.Field) arrow.RecordBatch {
	for i := range fields {
		fields[i].Nullable = true
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	require.NoError(t, err)
	return batch
}

func TestCarriedTypes(t *testing.T) {
	text, whole := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	for _, c := range []struct {
		of   arrow.DataType
		a, b string
	}{
		{text, `"x"`, `"(null)"`},
		{arrow.BinaryTypes.LargeString, `"x"`, `""`},
		{arrow.FixedWidthTypes.Boolean, `true`, `false`},
		{arrow.PrimitiveTypes.Uint8, `255`, `0`},
		{arrow.FixedWidthTypes.Date32, `"2027-01-04"`, `"1969-12-31"`},
		{arrow.FixedWidthTypes.Duration_ms, `"5ms"`, `"7ms"`},
		{&arrow.Decimal128Type{Precision: 9, Scale: 2}, `"1.25"`, `"-3.75"`},
		{arrow.Null, `null`, `null`},
		{arrow.ListOf(text), `["x",null]`, `[]`},
		{arrow.LargeListOf(whole), `[1,null]`, `[3]`},
		{arrow.FixedSizeListOf(2, whole), `[1,null]`, `[3,4]`},
		{arrow.StructOf(arrow.Field{Name: "s", Type: text, Nullable: true}), `{"s":"x"}`, `{"s":null}`},
		{arrow.MapOf(text, whole), `[{"key":"x","value":1}]`, `[{"key":"y","value":null}]`},
	} {
		t.Run(c.of.String(), func(t *testing.T) {
			batch := batchOf(t, fmt.Sprintf(`[{"v":%s},{"v":%[1]s},{"v":null},{"v":%s}]`, c.a, c.b), arrow.Field{Name: "v", Type: c.of})
			from := originOf([]fileRows{{"a", 0, 7}}, batch, batch.NewSlice(1, 4))
			columns, _ := readPart(t, partBytes(t, from, PartColumns{Format: Parquet}, randomLabels(7, 2, 0, 0), 2))
			got, err := columns[4].MarshalJSON()
			require.NoError(t, err)
			assert.JSONEq(t, fmt.Sprintf(`[%s,%[1]s,null,%s,%[1]s,null,%[2]s]`, c.a, c.b), string(got))
		})
	}
}

func TestWideCarriedColumnsEndRowGroups(t *testing.T) {
	batch := batchOf(t, fmt.Sprintf(`[{"v":%q}]`, strings.Repeat("x", groupBytes/4)), arrow.Field{Name: "v", Type: arrow.BinaryTypes.String})
	labels := randomLabels(10, 2, 3, 0)
	from := originOf([]fileRows{{"a", 0, 10}}, slices.Repeat([]arrow.RecordBatch{batch}, 10)...)
	data := partBytes(t, from, PartColumns{Format: Parquet}, labels, 10)
	reader, err := file.NewParquetReader(bytes.NewReader(data))
	require.NoError(t, err)
	assert.Equal(t, 3, reader.NumRowGroups())
	columns, _ := readPart(t, data)
	assert.Equal(t, labels.Distance[8], columns[1].GetOneForMarshal(8))
	assert.Equal(t, "[0 1 2 3 4 5 6 7 8 9]", columns[3].String())
}

func TestCSVPart(t *testing.T) {
	batch := batchOf(t, `[{"Group":"=1+1","@n":-2},{"Group":"-1.5"},{"Group":"0001","@n":3}]`,
		arrow.Field{Name: "Group", Type: arrow.BinaryTypes.String}, arrow.Field{Name: "@n", Type: arrow.PrimitiveTypes.Int64})
	labels := Labels{
		Cluster: []int32{1, -1, 0}, Distance: []float64{0.5, 9, 0}, Score: []float64{7, 9, 0}, Outlier: []bool{true, true, false},
		Group: []int32{4, 9, 5}, Memberships: []float64{0.25, 0.75, 9, 9, 1, 0},
	}
	got := partBytes(t, originOf([]fileRows{{"+a,b", 7, 2}, {"c", 0, 1}}, batch), PartColumns{Format: CSV, Outliers: true, Groups: true, Memberships: 2}, labels, 2)
	assert.Equal(t, `cluster,distance,source_file,source_row,input_Group,'@n,outlier_score,outlier,group,membership_0,membership_1
1,0.5,"'+a,b",7,'=1+1,-2,7,true,4,0.25,0.75
,,"'+a,b",8,-1.5,,,,,,
0,0,c,0,0001,3,0,false,5,1,0
`, string(got))
}

func TestAsText(t *testing.T) {
	for _, cell := range []string{"", "a=b", "-1", "+1.50", "-1,5", "-.5e-3", "0001"} {
		assert.Equal(t, cell, asText(cell))
	}
	for _, cell := range []string{"=A1", "-1+1", "+A1", "@SUM(1)", "\t=1", " =1", "-", "-1\n+A1"} {
		assert.Equal(t, "'"+cell, asText(cell))
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestPartReportsFailures(t *testing.T) {
	for _, format := range []string{Parquet, CSV} {
		columns := PartColumns{Format: format}
		for _, rows := range []int{1, 20000} {
			require.ErrorIs(t, writePart(fullDisk{}, originOf([]fileRows{{"a", 0, rows}}), columns, randomLabels(rows, 2, 0, 0), 999), io.ErrClosedPipe)
		}
		for rows, want := range map[int]string{1: "no label", 3: "too many"} {
			part, err := newPart(io.Discard, originOf([]fileRows{{"a", 0, 2}}), 2, columns)
			require.NoError(t, err)
			require.ErrorContains(t, errors.Join(part.Write(randomLabels(rows, 2, 0, 0)), part.Close()), want)
		}
	}
}

// The same assignments are written in both formats, and each reader's view of the Parquet must equal the CSV.
func TestOtherProgramsReadTheParts(t *testing.T) {
	python := rig.Python(t)
	folder := t.TempDir()
	for shard, c := range partCases() {
		labels := c.labels(2)
		ids := numbers(labels.Score, nil)
		batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "Distance", Type: ids.DataType()}}, nil), []arrow.Array{ids}, -1)
		for _, format := range []string{Parquet, CSV} {
			data := partBytes(t, originOf(c.runs, batch), PartColumns{Format: format, Outliers: true, Groups: true, Memberships: 2}, labels, 4096)
			save(t, filepath.Join(folder, format, PartName(shard, format)), data)
		}
	}
	output, err := exec.CommandContext(t.Context(), python, "testdata/read_parts.py", folder).CombinedOutput()
	require.NoError(t, err, string(output))
}

func BenchmarkPart(b *testing.B) {
	const rows = 1_000_000
	for _, c := range []struct {
		name    string
		columns PartColumns
		k, skip int
	}{
		{"parquet", PartColumns{Format: Parquet}, 100, 0},
		{"parquet/k=1024", PartColumns{Format: Parquet}, 1024, 0},
		{"parquet/skipped", PartColumns{Format: Parquet}, 100, 100},
		{"parquet/optional", PartColumns{Format: Parquet, Outliers: true, Groups: true, Memberships: 4}, 4, 0},
		{"csv", PartColumns{Format: CSV}, 100, 0},
	} {
		b.Run(c.name, func(b *testing.B) {
			labels := randomLabels(rows, c.k, c.skip, c.columns.Memberships)
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, writePart(io.Discard, originOf([]fileRows{{"data/part-00000.parquet", 0, rows}}), c.columns, labels, 4096))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
		})
	}
}
