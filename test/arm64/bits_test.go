package arm64

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
)

const rows = 300

// commands run in the folder that writeInputs fills. Starting the emulator is most of their cost, so each
// combines several features.
var commands = []string{
	"fit narrow.parquet -k 7",
	"fit wide.parquet -k 70 --max-iter 5", // codes, and two tiles
	"fit wide.parquet -k 5 --init kmeans++ --metric cosine --restarts 2",
	"fit narrow.parquet -k 6 --init random --weights f0 --scale standard --outliers 0.05",
	"fit gaps.csv -k 9 --init furthest --missing mean --scale minmax --groups 3",
	"fit decimal.parquet -k 4 --init sharding --sample 150",
	"fit gaps.csv -k 4 --init sorted --method fuzzy --max-iter 8",
	"fit narrow.parquet -k 4 --init projection --method fuzzy --fuzziness 1.7 --weights f0 --max-iter 8",
	"fit narrow.parquet -k 5 --log f* --scale standard",
	"fit wide.parquet -k 20 --init tree --metric cosine --max-iter 0 --nearest 3",
	"fit narrow.parquet -k 6 --init tree --weights f0 --max-size 1.2x --max-iter 8",
	"fit narrow.parquet -k 2..5 --init spaced",
	"fit narrow.parquet -k 3 --previous earlier --scale standard",
	"fit narrow.parquet -k 3 --init start.parquet",
	"predict earlier gaps.csv --missing mean",
}

func TestSameBits(t *testing.T) {
	if os.Getenv("KMEANS_TEST_LONG") != "1" {
		t.Skip("KMEANS_TEST_LONG is not 1, and building the whole program for arm64 takes minutes")
	}
	t.Parallel()
	binary, inputs := crossBuild(t, "cmd/kmeans", "build"), writeInputs(t)
	for _, command := range commands {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			args := strings.Fields(command)
			for i, arg := range args {
				if _, err := os.Stat(filepath.Join(inputs, arg)); err == nil {
					args[i] = filepath.Join(inputs, arg)
				}
			}
			native := t.TempDir()
			drive.Run(t, 0, nil, append(args, "-o", native)...)
			want := read(t, native)
			for _, kernel := range []string{"neon", "generic"} {
				out := t.TempDir()
				emulate(t, newCPU, binary, append(args, "--kernel", kernel, "-o", out)...)
				got := read(t, out)
				drive.Same(t, want.Answer, got.Answer, kernel)
				require.Equal(t, want.Model, got.Model, kernel)
				requireSameFiles(t, native, out, filepath.Join(result.AssignmentsFolder, "*")) // memberships and scores too
			}
		})
	}
	t.Run("generate", func(t *testing.T) {
		t.Parallel()
		native, out := t.TempDir(), t.TempDir()
		args := []string{"generate", "--rows", "2000", "--dims", "9", "--seed", "3", "-o"}
		drive.Run(t, 0, nil, append(args, native)...)
		emulate(t, newCPU, binary, append(args, out)...)
		requireSameFiles(t, native, out, "*.parquet")
	})
}

// read returns a result without its times, and without the list of files, which holds the report's size.
func read(t *testing.T, folder string) *drive.Result {
	r := drive.Read(t, store.New(store.Options{}), folder)
	r.Finished, r.AsOf, r.Phases, r.Files = time.Time{}, time.Time{}, nil, nil
	return r
}

func requireSameFiles(t *testing.T, wantFolder, gotFolder, pattern string) {
	t.Helper()
	contents := func(folder string) (files [][]byte) {
		paths, err := filepath.Glob(filepath.Join(folder, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			files = append(files, data)
		}
		return files
	}
	require.True(t, slices.EqualFunc(contents(wantFolder), contents(gotFolder), bytes.Equal), "%s differs", pattern)
}

// writeInputs returns a folder of tables, and of one result called earlier.
func writeInputs(t *testing.T) string {
	const dims, wideDims = 5, 51
	folder, rng, names := t.TempDir(), rand.New(rand.NewPCG(6, 4)), drive.Names(dims)
	in := func(name string) string { return filepath.Join(folder, name) }
	narrow := blobs[float64](rng, dims)
	drive.WriteParquet(t, in("narrow.parquet"), names, narrow, 128)
	drive.WriteParquet(t, in("wide.parquet"), drive.Names(wideDims), blobs[float32](rng, wideDims), 128)
	drive.WriteParquet(t, in("start.parquet"), names, narrow[:3*dims], 128)
	writeDecimals(t, in("decimal.parquet"), names, narrow)

	text := strings.Join(names, ",") + "\n"
	for row := range slices.Chunk(blobs[float64](rng, dims), dims) {
		cells := make([]string, dims)
		for j, x := range row {
			if rng.IntN(40) > 0 {
				cells[j] = fmt.Sprintf("%.*g", 3+rng.IntN(18), x)
			}
		}
		text += strings.Join(cells, ",") + "\n"
	}
	require.NoError(t, os.WriteFile(in("gaps.csv"), []byte(text), 0o644))

	drive.Run(t, 0, nil, "fit", in("gaps.csv"), "-k", "4", "--missing", "mean", "--scale", "standard", "--outliers", "0.05", "-o", in("earlier"))
	return folder
}

// blobs returns overlapping groups of positive values, with another scale in each column.
func blobs[T float32 | float64](rng *rand.Rand, dims int) (values []T) {
	for range rows {
		group := rng.IntN(6)
		for j := range dims {
			values = append(values, T(math.Abs(rng.NormFloat64()+4+3*math.Sin(float64(group*(j+1))))*float64(1+j%3)))
		}
	}
	return values
}

// writeDecimals gives each column another scale, up to one whose digits exceed 64 bits.
func writeDecimals(t *testing.T, path string, names []string, values []float64) {
	fields := make([]arrow.Field, len(names))
	for j, name := range names {
		fields[j] = arrow.Field{Name: name, Type: &arrow.Decimal128Type{Precision: int32(6 + 7*j), Scale: int32(2 + 7*j)}}
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for i, x := range values {
		j := i % len(names)
		require.NoError(t, builder.Field(j).AppendValueFromString(fmt.Sprintf("%.*f", 2+7*j, x)))
	}
	var file bytes.Buffer
	table := array.NewTableFromRecords(builder.Schema(), []arrow.RecordBatch{builder.NewRecordBatch()})
	require.NoError(t, pqarrow.WriteTable(table, &file, rows, nil, pqarrow.DefaultWriterProps()))
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o644))
}
