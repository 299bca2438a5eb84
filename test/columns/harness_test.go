// Package columns checks, through the binary alone, which columns and values become the features.
// The files in testdata are made up. Most have 90 rows in three equal groups.
package columns

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
)

var (
	integer = arrow.PrimitiveTypes.Int64
	float   = arrow.PrimitiveTypes.Float64
	single  = arrow.PrimitiveTypes.Float32
	text    = arrow.BinaryTypes.String

	formats     = []string{"parquet", "arrow", "csv"}
	threeGroups = []int64{30, 30, 30}
)

const tableRows = 90

// column makes each row's value, as JSON.
type column struct {
	name  string
	kind  arrow.DataType
	value func(row int) string
}

func number[T int | float32 | float64](name string, kind arrow.DataType, value func(row int) T) column {
	return column{name, kind, func(row int) string { return fmt.Sprint(value(row)) }}
}

// noise is a number from 0 up to 1 that depends on its arguments alone.
func noise(row, stream int) float64 {
	return rand.New(rand.NewPCG(uint64(row), uint64(stream))).Float64()
}

// grouped is a feature that tells the three groups apart.
func grouped(name string) column {
	return number(name, float, func(row int) float64 { return float64(10*(row%3)) + noise(row, len(name)) })
}

// scattered holds whole numbers that have nothing to do with the groups.
func scattered(name string) column {
	return number(name, integer, func(row int) int { return row * 7919 % 1000 })
}

// write stores a table under a name whose extension gives the format, and returns its path.
func write(t *testing.T, folder, name string, rows int, columns ...column) string {
	t.Helper()
	var file bytes.Buffer
	switch filepath.Ext(name) {
	case ".csv":
		writeCSV(&file, rows, columns)
	case ".arrow":
		batch := record(t, rows, columns)
		w := ipc.NewWriter(&file, ipc.WithSchema(batch.Schema()))
		for first := 0; first < rows; first += 40 {
			require.NoError(t, w.Write(batch.NewSlice(int64(first), int64(min(first+40, rows)))))
		}
		require.NoError(t, w.Close())
	default:
		batch := record(t, rows, columns)
		table := array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch})
		require.NoError(t, pqarrow.WriteTable(table, &file, int64(max(40, rows/8)), nil, pqarrow.DefaultWriterProps()))
	}
	return writeText(t, folder, name, file.String())
}

// table stores 90 rows in a new folder.
func table(t *testing.T, format string, columns ...column) string {
	t.Helper()
	return write(t, t.TempDir(), "rows."+format, tableRows, columns...)
}

func writeText(t *testing.T, folder, name, contents string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

func writeCSV(file *bytes.Buffer, rows int, columns []column) {
	cells := make([]string, len(columns))
	for row := -1; row < rows; row++ {
		for i, c := range columns {
			cells[i] = c.name
			if row >= 0 {
				cells[i] = strings.TrimPrefix(c.value(row), "null")
			}
		}
		fmt.Fprintln(file, strings.Join(cells, ","))
	}
}

func record(t *testing.T, rows int, columns []column) arrow.RecordBatch {
	t.Helper()
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, c := range columns {
		values := make([]string, rows)
		for row := range values {
			values[row] = c.value(row)
		}
		built, _, err := array.FromJSON(memory.DefaultAllocator, c.kind, strings.NewReader("["+strings.Join(values, ",")+"]"))
		require.NoError(t, err, c.name)
		fields, arrays = append(fields, arrow.Field{Name: c.name, Type: c.kind, Nullable: true}), append(arrays, built)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(rows))
}

// refused runs a command that must end with exit 65, and returns its message.
func refused(t *testing.T, args ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	message := drive.Run(t, 65, nil, append(args, "-q", "-o", out)...).Stderr()
	require.NoFileExists(t, filepath.Join(out, "model.json"))
	return message
}

func predict(t *testing.T, model *drive.Result, args ...string) *drive.Result {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	drive.Run(t, 0, nil, append([]string{"predict", model.Folder, "-o", out}, args...)...)
	return drive.Read(t, store.New(store.Options{}), out)
}

// preview is what --dry-run --json prints.
type preview struct {
	Rows        int64
	Columns     []string
	Dims        int
	IDs         []string                          `json:"id_columns"`
	LeftOut     []struct{ Column, Reason string } `json:"left_out"`
	WorkerBytes int64                             `json:"worker_bytes"`
}

func dryRun(t *testing.T, args ...string) (p preview) {
	t.Helper()
	output := drive.Run(t, 0, nil, append(args, "--dry-run", "--json")...).Stdout()
	require.NoError(t, json.Unmarshal([]byte(output), &p))
	return p
}
