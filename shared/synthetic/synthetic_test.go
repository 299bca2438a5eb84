package synthetic

import (
	"bytes"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

var disk = store.New(store.Options{})

func generate(t *testing.T, folder string, opts Options) []store.Object {
	files, err := Write(t.Context(), disk, folder, opts)
	require.NoError(t, err)
	return files
}

func contents(t *testing.T, location string) []byte {
	data, err := os.ReadFile(location)
	require.NoError(t, err)
	return data
}

func read(t *testing.T, object store.Object) map[string]arrow.Array {
	data := bytes.NewReader(contents(t, object.Location))
	table, err := pqarrow.ReadTable(t.Context(), data, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	columns := make(map[string]arrow.Array)
	for i, field := range table.Schema().Fields() {
		columns[field.Name], err = array.Concatenate(table.Column(i).Data().Chunks(), memory.DefaultAllocator)
		require.NoError(t, err)
	}
	return columns
}

func TestBlobsAreGaussianInBothShapes(t *testing.T) {
	opts := Options{Rows: 200_000, Dims: 2, Clusters: 2, Seed: 3}
	flat := read(t, generate(t, t.TempDir(), opts)[0])
	opts.Vector = true
	nested := read(t, generate(t, t.TempDir(), opts)[0])
	require.Len(t, flat, 4)
	require.Len(t, nested, 3)
	vectors := nested["vector"].(*array.List).ListValues().(*array.Float32).Values()
	// The same on every CPU, and in every release that has the same stamp.
	assert.Equal(t, uint32(0x854f808f), crc32.ChecksumIEEE(arrow.GetBytes(vectors)))

	var byBlob [2][]float64
	for i, value := range flat["f1"].(*array.Float32).Values() {
		require.True(t, value == vectors[2*i+1] && flat["id"].(*array.Int64).Value(i) == int64(i), i)
		blob := flat["blob_id"].(*array.Int32).Value(i)
		byBlob[blob] = append(byBlob[blob], float64(value))
	}
	for _, values := range byBlob {
		assert.InEpsilon(t, 100_000, len(values), 0.01)
		slices.Sort(values)
		for _, z := range []float64{-3, -2, -1, -0.5, 0.5, 1, 2, 3} {
			below, _ := slices.BinarySearch(values, values[len(values)/2]+z)
			assert.InDelta(t, math.Erfc(-z/math.Sqrt2)/2, float64(below)/float64(len(values)), 0.006, z)
		}
	}
}

func TestFilesAreBoundedAndIndependentOfThreads(t *testing.T) {
	opts := Options{Dims: 100, Clusters: 7, Threads: 1}
	opts.Rows = opts.fileRows() + 2
	one := generate(t, t.TempDir(), opts)
	opts.Threads = 3
	folder := t.TempDir()
	three := generate(t, folder, opts)
	require.Len(t, three, 2)
	for i := range three {
		assert.Less(t, three[i].Size, int64(65<<20))
		assert.True(t, bytes.Equal(contents(t, one[i].Location), contents(t, three[i].Location)))
	}
	assert.Equal(t, []int64{opts.Rows - 2, opts.Rows - 1}, read(t, three[1])["id"].(*array.Int64).Values())

	require.NoError(t, os.Remove(three[1].Location))
	resumed := generate(t, folder, opts)
	assert.True(t, three[0].SameVersion(resumed[0]))
	assert.Equal(t, contents(t, one[1].Location), contents(t, resumed[1].Location))

	generate(t, folder, Options{Rows: 5, Dims: 1, Clusters: 1, Overwrite: true})
	assert.NoFileExists(t, three[1].Location)
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	opts, folder := Options{Rows: 10, Dims: 2, Clusters: 2}, t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, ".DS_Store"), []byte("x"), 0o644))
	files := generate(t, folder, opts)
	assert.True(t, slices.EqualFunc(files, generate(t, folder, opts), store.Object.SameVersion))

	opts.Seed++
	_, err := Write(t.Context(), disk, folder, opts)
	require.ErrorContains(t, err, "--overwrite")

	ours := contents(t, files[0].Location)
	opts.Overwrite = true
	for name, data := range map[string][]byte{
		"sales.csv":          []byte("a,b\n"),
		"part-00001.parquet": bytes.Replace(ours, []byte("kmeans-generate"), []byte("another-program"), 1),
		"part-00002.parquet": nil,
	} {
		location := filepath.Join(folder, name)
		require.NoError(t, os.WriteFile(location, data, 0o644))
		_, err := Write(t.Context(), disk, folder, opts)
		require.ErrorContains(t, err, name)
		assert.Equal(t, fault.Usage, fault.KindOf(err))
		assert.Equal(t, ours, contents(t, files[0].Location))
		require.NoError(t, os.Remove(location))
	}
	assert.NotEqual(t, ours, contents(t, generate(t, folder, opts)[0].Location))
}

func TestBadOptions(t *testing.T) {
	for _, opts := range []Options{
		{Rows: 0, Dims: 1, Clusters: 1},
		{Rows: math.MaxInt64, Dims: 1, Clusters: 1},
		{Rows: 1, Dims: -3, Clusters: 1},
		{Rows: 1, Dims: 1 << 30, Clusters: 1},
		{Rows: 1, Dims: 1, Clusters: 0},
		{Rows: 1, Dims: 1, Clusters: 2},
		{Rows: 1, Dims: 1, Clusters: 1, Threads: -1},
	} {
		_, err := Write(t.Context(), disk, t.TempDir(), opts)
		assert.Equal(t, fault.Usage, fault.KindOf(err), opts)
	}
}

func BenchmarkWriteFile(b *testing.B) {
	for name, vector := range map[string]bool{"columns": false, "vector": true} {
		b.Run(name, func(b *testing.B) {
			opts := Options{Dims: 128, Clusters: 100, Vector: vector}
			b.SetBytes(groupBytes)
			for b.Loop() {
				require.NoError(b, writeFile(b.Context(), io.Discard, opts, 0, opts.groupRows()))
			}
		})
	}
}
