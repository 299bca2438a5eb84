package parquetfile

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/test/rig"
)

func TestPythonWriters(t *testing.T) {
	folder := rig.PythonFiles(t)

	paths, _ := filepath.Glob(filepath.Join(folder, "same-*"))
	require.Len(t, paths, 33)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { checkSameValues(t, load(t, path), folder) })
	}
	t.Run("odd columns", func(t *testing.T) { checkOddColumns(t, load(t, filepath.Join(folder, "odd.parquet"))) })
	t.Run("pandas index", func(t *testing.T) {
		s := load(t, filepath.Join(folder, "indexed.parquet"))
		require.True(t, s.column("key").RowLabel)
		require.False(t, s.column("x").RowLabel)
	})
	t.Run("checksum", func(t *testing.T) {
		s := load(t, filepath.Join(folder, "same-pyarrow-none-1.0.parquet"))
		s.data[100] ^= 1
		_, err := s.whole("int8")
		require.EqualError(t, err, `column "int8", row group 0: a page does not match its checksum`)
	})
	t.Run("damage", func(t *testing.T) {
		checkMutations(t, load(t, filepath.Join(folder, "odd.parquet")).data, mutations)
		for _, name := range []string{"same-pyarrow-encodings", "same-duckdb-none-V2", "same-polars-zstd"} {
			checkMutations(t, load(t, filepath.Join(folder, name+".parquet")).data, mutations/20)
		}
	})
}

// beyondArrowGo names the columns that can be features but cannot be carried: 32-bit integers with differences of
// 33 bits, and fixed-length bytes in the delta encoding.
func beyondArrowGo(file, column string) bool {
	return strings.Contains(file, "-V2") && strings.HasSuffix(column, "int32") ||
		strings.Contains(file, "encodings") && column == "decimal28"
}

func checkSameValues(t *testing.T, s *sample, folder string) {
	rng := rand.New(rand.NewPCG(3, 4))
	require.EqualValues(t, 3000, s.rows())
	for _, column := range s.Columns {
		row := rng.Int64N(s.rows())
		part := s.request(row, 1+rng.Int64N(s.rows()-row), column.Name)
		if !beyondArrowGo(t.Name(), column.Name) {
			all, err := cells(s.request(0, s.rows(), column.Name))
			require.NoError(t, err, column.Name)
			some, err := cells(part)
			require.NoError(t, err, column.Name)
			require.Equal(t, all[0][row:][:part.Rows], some[0], column.Name)
			if column.Name == "text" {
				require.Equal(t, "row "+strconv.FormatInt(row, 10), some[0][0])
				continue
			}
		} else {
			_, err := cells(s.request(0, s.rows(), column.Name))
			require.Equal(t, fault.Data, fault.KindOf(err), column.Name)
		}

		raw, err := os.ReadFile(filepath.Join(folder, column.Name+".f64"))
		require.NoError(t, err)
		want := arrow.GetData[float64](raw)
		got, err := s.whole(column.Name)
		require.NoError(t, err)
		requireSame(t, want, got, column.Name)
		got, err = read[float64](part, 1+rng.IntN(200))
		require.NoError(t, err)
		requireSame(t, want[int(row)*part.Dims:][:len(got)], got, column.Name, row)
	}
}

func checkOddColumns(t *testing.T, s *sample) {
	for name, want := range map[string][]float64{
		"spark":  {nan, nan, nan, 4, 0, 5, 1, 2, 3, 0, 0, 0},
		"half":   {1.5, -2, 0x1p-24, 65504},
		"fixed":  {1, 2, 3, nan, 5, 6, 7, 255},
		"single": {1, nan, nan, 4},
		"hollow": {1, nan, 3, 4},
		"flag":   {1, 0, nan, 1},
		"day":    {0, 1, 2, 20000},
		"moment": {0, 1, 2, 1 << 60},
	} {
		for row := range int64(4) {
			req := s.request(row, 4-row, name)
			got, err := read[float64](req, 3)
			require.NoError(t, err, name)
			requireSame(t, want[int(row)*req.Dims:], got, name, row)
		}
	}
	for name, want := range map[string]string{
		"ragged":  `column "ragged", row 2: the vector has 1 values, not 2`,
		"outside": `column "outside", row 2: index 3 is outside a sparse vector of 3 values`,
	} {
		_, err := s.whole(name)
		require.EqualError(t, err, want)
		require.Equal(t, fault.Data, fault.KindOf(err))
	}
	_, err := read[float64](s.request(3, 1, "ragged"), 1)
	require.EqualError(t, err, `column "ragged", row 3: the vector has 3 values, not 2`)

	for _, name := range []string{"flag", "day", "moment", "wait", "map", "category"} {
		require.NotEqual(t, table.Number, s.column(name).Kind, name)
	}
	for _, column := range s.Columns {
		require.Equal(t, column.Name == "nothing" || column.Name == "blank", column.Empty, column.Name)
	}
	require.Equal(t, "timestamp[ns, tz=Europe/Paris]", s.column("moment").Type.String())
	for batch, err := range (Format{}).Records(t.Context(), s.request(1, 3)) {
		require.NoError(t, err)
		for i, column := range s.Columns {
			require.True(t, arrow.TypeEqual(column.Type, batch.Column(i).DataType()), column.Name)
		}
	}
	text, err := cells(s.request(1, 3, "category", "wait"))
	require.NoError(t, err)
	require.Equal(t, [][]string{{"y", "x", "(null)"}, {"2ms", "3ms", "4ms"}}, text)
}

func TestCorpus(t *testing.T) {
	corpus := rig.Corpus(t)
	expected, err := os.ReadFile(filepath.Join(corpus, "expected.tsv"))
	require.NoError(t, err)
	for line := range strings.Lines(string(expected)) {
		want := strings.Split(line, "\t")
		if !strings.HasPrefix(want[0], "formats/parquet/") {
			continue
		}
		t.Run(filepath.Base(want[0]), func(t *testing.T) {
			s := load(t, filepath.Join(corpus, want[0]))
			x, err := s.whole(strings.Split(strings.Fields(want[1])[3], ",")...)
			require.NoError(t, err)
			dims := len(x) / int(s.rows())
			skipped, inertia := spread(x, dims)
			require.Equal(t, want[2:5], []string{strconv.Itoa(int(s.rows())), strconv.Itoa(skipped), strconv.Itoa(dims)})
			wantInertia, err := strconv.ParseFloat(want[5], 64)
			require.NoError(t, err)
			require.InDelta(t, wantInertia, inertia, 1e-9*wantInertia)
			for _, column := range s.Columns {
				_, err := cells(s.request(s.rows()/2, s.rows()-s.rows()/2, column.Name))
				require.NoError(t, err, column.Name)
			}
		})
	}
	for path, dims := range map[string]int{"writers/embeddings.parquet": 384, "writers/spark-simple-ml-scaling/part*": 3} {
		paths, _ := filepath.Glob(filepath.Join(corpus, path))
		s := load(t, paths[0])
		name := map[int]string{384: "embedding", 3: "features"}[dims]
		x, err := s.whole(name)
		require.NoError(t, err)
		require.Len(t, x, dims*int(s.rows()))
	}
}

// spread counts the rows with a missing value, and sums the squares of the others around their mean.
func spread(x []float64, dims int) (skipped int, inertia float64) {
	var kept [][]float64
	for row := range slices.Chunk(x, dims) {
		if slices.ContainsFunc(row, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }) {
			skipped++
		} else {
			kept = append(kept, row)
		}
	}
	for d := range dims {
		var sum float64
		for _, row := range kept {
			sum += row[d]
		}
		for _, row := range kept {
			off := row[d] - sum/float64(len(kept))
			inertia += off * off
		}
	}
	return skipped, inertia
}
