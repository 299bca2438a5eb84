package result

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/test/rig"
)

// FuzzStandardColumns holds that the library reads back what pages.go wrote, for any labels and any gaps in the rows.
func FuzzStandardColumns(f *testing.F) {
	f.Add(uint16(1000), uint32(3), uint8(0), uint8(0))
	f.Add(uint16(129), uint32(70_000), uint8(5), uint8(3))
	f.Add(uint16(3000), uint32(300), uint8(1), uint8(40))
	f.Fuzz(func(t *testing.T, size uint16, k uint32, skip, gapBits uint8) {
		rows := 1 + int(size)
		labels := randomLabels(rows, 1+int(k>>2), int(skip), 0)
		rng, numbers := rand.New(rand.NewPCG(uint64(k), 1)), make([]int64, rows)
		for i := 1; i < rows; i++ {
			numbers[i] = numbers[i-1] + 1 + rng.Int64N(1<<(gapBits%41))
		}
		columns := writeStandardColumns(t, labels, run{file: "a", rows: rows, numbers: numbers})
		require.True(t, slices.Equal(numbers, columns[3].(*array.Int64).Values()))
		for i, cluster := range labels.Cluster {
			want := [3]any{cluster, labels.Distance[i], "a"}
			if cluster < 0 {
				want[0], want[1] = nil, nil
			}
			for j := range want {
				if got := columns[j].GetOneForMarshal(i); got != want[j] {
					t.Fatalf("column %d of row %d is %v, not %v", j, i, got, want[j])
				}
			}
		}
	})
}

// writeStandardColumns writes one row group, and returns what the library reads of it.
func writeStandardColumns(t *testing.T, labels Labels, rows run) []arrow.Array {
	var out bytes.Buffer
	part, err := newParquetPart(&out, &origin{}, PartColumns{Format: Parquet}, new(buffers))
	require.NoError(t, err)
	group := part.footer.AppendRowGroup()
	pages := pageWriter{out: part.out, group: group}
	pages.standardColumns(slices.Clone(labels.Cluster), slices.Clone(labels.Distance), labelled(labels.Cluster), []run{rows})
	group.SetNumRows(rows.rows)
	require.NoError(t, errors.Join(pages.err, group.Finish(0, 0), part.finish()))
	columns, _ := readPart(t, out.Bytes())
	return columns
}

// BenchmarkStandardColumns writes assignments as a Part does, and with the library's typed column writers, which are
// its quickest way.
func BenchmarkStandardColumns(b *testing.B) {
	const rows, name = 8 * groupRows, "data/part-00000.parquet"
	labels := randomLabels(rows, 8, 0, 0)
	b.Run("own", func(b *testing.B) {
		rig.LoopOnCPU(b, rows, "row", func() {
			from := &origin{ranges: []fileRange{{&dataset.File{Name: name}, 0, rows}}, close: func() {}}
			require.NoError(b, writePart(io.Discard, from, PartColumns{Format: Parquet}, labels, 4096))
		})
	})
	b.Run("library", func(b *testing.B) {
		properties := parquet.NewWriterProperties(append(slices.Clone(plainColumns), parquet.WithDictionaryFor(fileColumn, true),
			parquet.WithEncodingFor(rowColumn, parquet.Encodings.DeltaBinaryPacked))...)
		schema, err := pqarrow.ToParquet(arrow.NewSchema(standardFields, nil), properties, pqarrow.DefaultWriterProps())
		require.NoError(b, err)
		present, names := slices.Repeat([]int16{1}, groupRows), slices.Repeat([]parquet.ByteArray{[]byte(name)}, groupRows)
		numbers := make([]int64, groupRows)
		for i := range numbers {
			numbers[i] = int64(i)
		}
		rig.LoopOnCPU(b, rows, "row", func() {
			out := file.NewParquetWriter(io.Discard, schema.Root(), file.WithWriterProps(properties))
			for from := 0; from < rows; from += groupRows {
				group, err := out.AppendRowGroupChecked()
				require.NoError(b, err)
				writeWithLibrary(b, group, labels.Cluster[from:][:groupRows], present)
				writeWithLibrary(b, group, labels.Distance[from:][:groupRows], present)
				writeWithLibrary(b, group, names, nil)
				writeWithLibrary(b, group, numbers, nil)
			}
			require.NoError(b, out.Close())
		})
	})
}

func writeWithLibrary[T any](b *testing.B, group file.SerialRowGroupWriter, values []T, definitions []int16) {
	type typedWriter interface {
		WriteBatch(values []T, definitions, repetitions []int16) (int64, error)
	}
	column, err := group.NextColumn()
	require.NoError(b, err)
	_, err = column.(typedWriter).WriteBatch(values, definitions, nil)
	require.NoError(b, err)
}
