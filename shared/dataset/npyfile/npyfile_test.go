package npyfile_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/npyfile"
	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/test/rig"
)

func file(descr, order, shape string, valueBytes int) []byte {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n", descr, order, shape)
	data := binary.LittleEndian.AppendUint16([]byte(npyfile.Magic+"\x01\x00"), uint16(len(header)))
	return append(append(data, header...), make([]byte, valueBytes)...)
}

// read decodes a file's rows from one on, both as numbers and as records, and requires the two to agree.
func read(t *testing.T, data []byte, first int64) ([]float64, error) {
	src := table.Source{ReaderAt: bytes.NewReader(data), Size: int64(len(data))}
	info, err := npyfile.Format{}.Inspect(t.Context(), src)
	if err != nil {
		return nil, err
	}
	dims, rows := info.Columns[0].Dims, max(info.Segments[0].Rows-first, 0)
	request := table.Request{Source: src, Detail: info.Detail, Segments: info.Segments, Row: first, Rows: rows, Columns: info.Columns, Dims: dims}
	cursor, err := npyfile.Format{}.Open(t.Context(), request)
	require.NoError(t, err)
	defer cursor.Close()
	values := make([]float64, int(rows)*dims)
	for block := range slices.Chunk(values, 777*dims) {
		require.NoError(t, cursor.Read64(block, nil))
	}

	var copied []float64
	for batch, err := range (npyfile.Format{}).Records(t.Context(), request) {
		require.NoError(t, err)
		part := make([]float64, int(batch.NumRows())*dims)
		table.Floats(part, batch.Column(0).(*array.FixedSizeList).ListValues(), 0)
		copied = append(copied, part...)
	}
	require.True(t, slices.Compare(values, copied) == 0, "the records differ from the numbers")
	return values, nil
}

// The i-th value of each array that testdata/write.py saves is i % 127, less 60 if the type has a sign.
func TestWhatNumPyWrites(t *testing.T) {
	names, err := filepath.Glob(filepath.Join(rig.PythonFiles(t), "*.npy"))
	require.NoError(t, err)
	require.Len(t, names, 48)
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		const dims, first = 7, 5
		values, err := read(t, data, first)
		require.NoError(t, err, name)
		require.GreaterOrEqual(t, len(values), 40*dims)
		offset := -60
		if strings.HasPrefix(filepath.Base(name), "u") {
			offset = 0
		}
		for i, value := range values {
			if want := float64((i+first*dims)%127 + offset); value != want {
				t.Fatalf("%s: value %d is %v, not %v", name, i, value, want)
			}
		}
	}
}

var refusals = map[string][]byte{
	"the shape (6,)":                    file("'<f4'", "False", "(6,)", 24),
	"the shape (1, 2, 3)":               file("'<f4'", "False", "(1, 2, 3)", 24),
	"the shape ()":                      file("'<f4'", "False", "()", 4),
	"pickled Python objects":            file("'|O'", "False", "(3,)", 99),
	"named fields":                      file("[('a', '<f4'), ('b', '<i8')]", "False", "(3,)", 36),
	`the dtype "<c8"`:                   file("'<c8'", "False", "(3, 2)", 48),
	`the dtype "|b1"`:                   file("'|b1'", "False", "(3, 2)", 6),
	"promises 3 rows":                   file("'<f4'", "False", "(3, 2)", 23),
	"promises 9223372036854775807 rows": file("'<f8'", "False", "(9223372036854775807, 2)", 16),
	"4 bytes follow":                    file("'<f4'", "False", "(3, 2)", 28),
	"has 0 dimensions":                  file("'<f4'", "False", "(3, 0)", 0),
	"has 65537 dimensions":              file("'|u1'", "False", "(1, 65537)", 65537),
	"header is damaged":                 file("'<f4'", "Maybe", "(3, 2)", 24),
	"version 9":                         []byte(npyfile.Magic + "\x09\x00\x00\x00\x00\x00"),
	"is not a .npy file":                []byte("x,y\n1,2\n3,4\n5,6\n"),
}

func TestRefusalsNameTheCause(t *testing.T) {
	for cause, data := range refusals {
		_, err := read(t, data, 0)
		require.ErrorContains(t, err, cause)
	}
}

// FuzzRead requires that no file causes a panic, and that one that passes inspection can be read to its end.
func FuzzRead(f *testing.F) {
	for _, data := range refusals {
		f.Add(data[:min(len(data), 200)])
	}
	f.Add(file("'>f2'", "True", "(3L, 2L)", 12))
	f.Add(file("'<i8'", "False", "(2, 2)", 32))
	f.Add(file("'|u1'", "True", "(0, 2)", 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		values, _ := read(t, data, 0)
		require.LessOrEqual(t, len(values), len(data))
	})
}
