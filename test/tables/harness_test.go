// Package tables checks that Delta and Iceberg tables are read as their own libraries read them. The deltalake and
// pyiceberg libraries wrote the tables in testdata/warehouse, and testdata/write.py says how.
package tables

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
)

const warehouse = "testdata/warehouse"

var (
	local      = store.New(store.Options{})
	tableNames = []string{"delta/visits", "delta/typed", "iceberg/visits", "iceberg/typed"}
)

// snapshot is what a table's own library reads from it. The first column is the id, the second is a number without
// nulls, and the rows are in the order of their ids.
type snapshot struct {
	// ID is empty for the table as it is now.
	ID      string `json:"snapshot"`
	Columns []string
	Rows    [][]string
}

// history returns a table's snapshots, oldest first, and then the table as it is now.
func history(t *testing.T, table string) []snapshot {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(warehouse, table+".jsonl"))
	require.NoError(t, err)
	var snapshots []snapshot
	for line := range bytes.Lines(text) {
		var s snapshot
		require.NoError(t, json.Unmarshal(line, &s))
		snapshots = append(snapshots, s)
	}
	return snapshots
}

func newest(t *testing.T, table string) snapshot {
	t.Helper()
	snapshots := history(t, table)
	return snapshots[len(snapshots)-1]
}

// only returns the snapshot with just the rows that have this text in a column.
func (s snapshot) only(column, text string) snapshot {
	at := slices.Index(s.Columns, column)
	s.Rows = slices.DeleteFunc(slices.Clone(s.Rows), func(row []string) bool { return row[at] != text })
	return s
}

// fitArgs is a fit whose one centroid is the mean of the snapshot's second column, and which copies every column.
func (s snapshot) fitArgs(input, out string, more ...string) []string {
	return append([]string{"fit", input, "-o", out, "-k", "1", "--columns", s.Columns[1], "--keep", "*"}, more...)
}

// fit runs that fit into a new folder, and requires its result to hold the snapshot.
func (s snapshot) fit(t *testing.T, env []string, input string, more ...string) *drive.Result {
	t.Helper()
	out := t.TempDir()
	drive.Run(t, 0, env, s.fitArgs(input, out, more...)...)
	return s.requireFitIn(t, out)
}

func (s snapshot) requireFitIn(t *testing.T, out string) *drive.Result {
	t.Helper()
	got := s.requireRowsIn(t, out)
	var sum float64
	for _, row := range s.Rows {
		sum += number(t, row[1])
	}
	require.InDelta(t, sum/float64(len(s.Rows)), got.Centroids[0], 1e-9)
	return got
}

// requireRowsIn requires the assignments of a result to hold exactly the snapshot's columns and rows.
func (s snapshot) requireRowsIn(t *testing.T, out string) *drive.Result {
	t.Helper()
	got := drive.Read(t, local, out)
	var rows [][]string
	for _, part := range got.Parts() {
		const standardColumns = 4
		require.EqualValues(t, standardColumns+len(s.Columns), part.NumCols(), part.Schema().String())
		for batches := array.NewTableReader(part, 0); batches.Next(); {
			batch := batches.RecordBatch()
			for i := range int(batch.NumRows()) {
				var row []string
				for _, name := range s.Columns {
					require.True(t, batch.Schema().HasField(name), name)
					row = append(row, asText(batch.Column(batch.Schema().FieldIndices(name)[0]), i))
				}
				rows = append(rows, row)
			}
		}
	}
	slices.SortFunc(rows, func(a, b []string) int { return cmp.Compare(number(t, a[0]), number(t, b[0])) })
	require.Equal(t, s.Rows, rows)
	if s.ID != "" {
		require.Equal(t, s.ID, got.Tables[0].Snapshot)
	}
	return got
}

// asText gives a value as write.py does.
func asText(values arrow.Array, i int) string {
	if values.IsNull(i) {
		return ""
	}
	if times, isTime := values.(*array.Timestamp); isTime {
		return times.Value(i).ToTime(times.DataType().(*arrow.TimestampType).Unit).Format("2006-01-02 15:04:05.000000")
	}
	return strings.Clone(values.ValueStr(i))
}

func number(t *testing.T, text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// upload copies a local folder into a store.
func upload(t *testing.T, folder string, st store.Store, to string) {
	t.Helper()
	files := os.DirFS(folder)
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		_, err = st.Put(t.Context(), store.Join(to, name), func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
		return err
	}))
}
