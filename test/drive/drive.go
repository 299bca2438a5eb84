// Package drive uses the kmeans binary as a person would, and reads its results back. Only tests import it.
package drive

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/rig"
)

// Run runs kmeans with more environment variables, and requires an exit code.
func Run(t testing.TB, code int, env []string, args ...string) *rig.Process {
	t.Helper()
	process := rig.Start(t, env, rig.Binary(t), args...)
	require.Equal(t, code, process.Wait(), "kmeans %s\n%s", strings.Join(args, " "), process.Stderr())
	return process
}

// Fit runs kmeans fit into a new local folder, and reads the result.
func Fit(t testing.TB, args ...string) *Result {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	Run(t, 0, nil, append([]string{"fit", "-o", out}, args...)...)
	return Read(t, store.New(store.Options{}), out)
}

// Result is a published result in Parquet format.
type Result struct {
	*result.Model
	Folder string
	Answer

	parts []arrow.Table
}

// Answer is what must have the same bits however a job is run. A skipped row has label -1 and distance -1.
type Answer struct {
	Centroids []float64
	Labels    []int32
	Distances []float64
	Total     float64 // the inertia
}

// Read reads the result in a folder of a store.
func Read(t testing.TB, st store.Reader, folder string) *Result {
	t.Helper()
	model, centroids, _, err := result.Load(t.Context(), st, folder)
	require.NoError(t, err)
	r := &Result{Model: model, Folder: folder}
	parts, err := st.List(t.Context(), store.Join(folder, result.AssignmentsFolder))
	require.NoError(t, err)
	for _, part := range parts {
		data, _, err := st.Get(t.Context(), part.Location)
		require.NoError(t, err)
		table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		require.NoError(t, err)
		r.parts = append(r.parts, table)
	}
	r.Answer = Answer{centroids, Column[int32](t, r, "cluster", -1), Column(t, r, "distance", -1.0), model.Inertia}
	require.Len(t, r.Labels, int(model.Rows))
	return r
}

// Parts returns the files of the assignments, in order.
func (r *Result) Parts() []arrow.Table { return r.parts }

// Column returns one column of the assignments, with null in place of each null.
func Column[T comparable](t testing.TB, r *Result, name string, null T) (values []T) {
	t.Helper()
	for _, part := range r.parts {
		found := part.Schema().FieldIndices(name)
		require.Len(t, found, 1, "column %q", name)
		for _, chunk := range part.Column(found[0]).Data().Chunks() {
			typed, ok := chunk.(interface{ Value(int) T })
			require.True(t, ok, "column %q is %s", name, chunk.DataType())
			for i := range chunk.Len() {
				values = append(values, null)
				if chunk.IsValid(i) {
					values[len(values)-1] = typed.Value(i)
				}
			}
		}
	}
	return values
}

// Same requires two answers to be equal, without printing millions of labels if they are not.
func Same(t testing.TB, want, got Answer, context ...any) {
	t.Helper()
	require.Equal(t, want.Total, got.Total, context...)
	require.True(t, bytes.Equal(arrow.GetBytes(want.Centroids), arrow.GetBytes(got.Centroids)), context...)
	require.True(t, bytes.Equal(arrow.GetBytes(want.Labels), arrow.GetBytes(got.Labels)), context...)
	require.True(t, bytes.Equal(arrow.GetBytes(want.Distances), arrow.GetBytes(got.Distances)), context...)
}

// Names returns the column names f0, f1 and so on.
func Names(dims int) (names []string) {
	for j := range dims {
		names = append(names, "f"+strconv.Itoa(j))
	}
	return names
}

// WriteParquet writes row-major values under the given column names, in row groups of groupRows, and returns path.
func WriteParquet[T float32 | float64](t testing.TB, path string, names []string, values []T, groupRows int) string {
	t.Helper()
	rows := len(values) / len(names)
	fields, columns := make([]arrow.Field, len(names)), make([][]arrow.Array, len(names))
	for j, name := range names {
		column := make([]T, rows)
		for i := range column {
			column[i] = values[i*len(names)+j]
		}
		fields[j] = arrow.Field{Name: name, Type: arrow.GetDataType[T](), Nullable: true}
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(column))}
		columns[j] = []arrow.Array{array.MakeFromData(array.NewData(fields[j].Type, rows, buffers, nil, 0, 0))}
	}
	var file bytes.Buffer
	table := array.NewTableFromSlice(arrow.NewSchema(fields, nil), columns)
	require.NoError(t, pqarrow.WriteTable(table, &file, int64(groupRows), nil, pqarrow.DefaultWriterProps()))
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o644))
	return path
}
