package result

import (
	"bytes"
	"context"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

var disk = store.New(store.Options{})

func newModel(format string, k, dims int, columns ...string) *Model {
	m := &Model{
		FormatVersion: FormatVersion, Command: "fit", Version: "test", Finished: time.Unix(1e9, 0).UTC(),
		K: k, Dims: dims, Columns: columns, Vector: len(columns) != dims,
		Sizes: make([]int64, k), Radii: make([]float64, k),
		Settings: Settings{Scale: "none", Metric: "euclidean", Missing: "skip", Method: "kmeans", Format: format},
	}
	for i := range int32(k) {
		m.Clusters = append(m.Clusters, 2*i)
	}
	return m
}

func fullModel() *Model {
	m := newModel(Parquet, 3, 2, "<x>", "y")
	m.Preprocessing.Offset = []float64{0.1, 1e300}
	m.Outliers = &Outliers{Radii: []float64{1, 0, 2}}
	m.Choice = &Choice{}
	m.Drift = &Drift{
		Changes:  []Change{{Home: &Home{[]float64{3, 4}, 0.5}}, {}, {}},
		Vanished: []Vanished{{Cluster: 1, Centroid: []float64{1, 2}}},
	}
	m.Tree = &Tree{Merges: []Merge{{Left: 0, Right: 1}, {Left: 2, Right: 3}}, Groups: []int32{0, 0, 1}}
	return m
}

func encode(t testing.TB, m *Model) []byte {
	data, err := m.Encode()
	require.NoError(t, err)
	return data
}

func save(t testing.TB, location string, data []byte) {
	require.NoError(t, os.MkdirAll(filepath.Dir(location), 0o755))
	require.NoError(t, os.WriteFile(location, data, 0o644))
}

func publish(t testing.TB, folder string, m *Model, centroids []float64) {
	var table bytes.Buffer
	require.NoError(t, WriteCentroids(&table, m, centroids))
	save(t, filepath.Join(folder, CentroidsName(m.Settings.Format)), table.Bytes())
	save(t, filepath.Join(folder, ModelName), encode(t, m))
}

func TestEncodeIsReadableAndRoundTrips(t *testing.T) {
	m := fullModel()
	data := encode(t, m)
	assert.NotContains(t, string(data), "null")
	assert.Contains(t, string(data), "\n  \"clusters\": [0, 2, 4],\n")
	assert.Contains(t, string(data), `"<x>"`)
	assert.Equal(t, fullModel(), m)
	got, err := decodeModel(ModelName, data)
	require.NoError(t, err)
	assert.Equal(t, m.withEmptyLists(), got)
	assert.Less(t, bytes.Count(encode(t, newModel(CSV, 65536, 2, "v")), []byte("\n")), 60)
}

func TestReadModelTellsRefusalsApart(t *testing.T) {
	folder := t.TempDir()
	_, err := ReadModel(t.Context(), disk, folder)
	require.ErrorIs(t, err, store.ErrNotFound)
	for text, want := range map[string]error{
		``: ErrForeign, `null`: ErrForeign, `[1]`: ErrForeign,
		`{"format": "layers-model"}`:                                 ErrForeign,
		`{"format_version": 7}`:                                      ErrForeign,
		`{"format_version": 3, "kmeans_version": "9", "k": "three"}`: ErrNewer,
		`{"format_version": 1, "kmeans_version": "1", "k": "three"}`: ErrDamaged,
	} {
		save(t, filepath.Join(folder, ModelName), []byte(text))
		_, err := ReadModel(t.Context(), disk, folder)
		require.ErrorIs(t, err, want, text)
		assert.NotEqual(t, fault.Internal, fault.KindOf(err))
	}
}

func TestDamageIsNamed(t *testing.T) {
	for want, damage := range map[string]func(*Model){
		"k is 0":          func(m *Model) { m.K = 0 },
		"columns has":     func(m *Model) { m.Dims = 3 },
		"sizes has":       func(m *Model) { m.Sizes = m.Sizes[1:] },
		"radii has a neg": func(m *Model) { m.Radii[1] = -1 },
		"rising":          func(m *Model) { m.Clusters[1] = 0 },
		"preprocessing":   func(m *Model) { m.Preprocessing.Fill = []float64{1} },
		"not fit dims":    func(m *Model) { m.Preprocessing.Log = []int{m.Dims} },
		"outside":         func(m *Model) { m.Files = []store.Object{{Location: "../data.parquet"}} },
		"settings.format": func(m *Model) { m.Settings.Format = "xlsx" },
		"fuzziness":       func(m *Model) { m.Settings.Method = "fuzzy" },
		"outliers.radii":  func(m *Model) { m.Outliers.Radii = nil },
		"a home in":       func(m *Model) { m.Drift.Changes[0].Home.Centroid = nil },
		"hold id 2":       func(m *Model) { m.Drift.Vanished[0].Cluster = 2 },
		"a centroid in":   func(m *Model) { m.Drift.Vanished[0].Centroid = nil },
		"join node 4":     func(m *Model) { m.Tree.Merges[1].Right = 4 },
		"more groups":     func(m *Model) { m.Tree.Groups[0] = 3 },
	} {
		m := fullModel()
		damage(m)
		_, err := decodeModel(ModelName, encode(t, m))
		require.ErrorIs(t, err, ErrDamaged, want)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzDecodeModel(f *testing.F) {
	f.Add(encode(f, fullModel()))
	f.Add(encode(f, newModel(CSV, 1, 3, "v")))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := decodeModel(ModelName, data)
		if err != nil {
			require.NotEqual(t, fault.Internal, fault.KindOf(err))
			return
		}
		_, err = decodeModel(ModelName, encode(t, m))
		require.NoError(t, err)
		require.NoError(t, WriteCentroids(io.Discard, m, make([]float64, m.K*m.Dims)))
	})
}

func TestNames(t *testing.T) {
	var names []string
	for _, shard := range []int{0, 9, 10, 99999, 100000, 999999, 1000000} {
		names = append(names, PartName(shard, Parquet))
	}
	assert.Equal(t, "assignments/part-00000.parquet", names[0])
	assert.True(t, slices.IsSorted(names), names)
	assert.Equal(t, []string{"input_input_Cluster", "INPUT_cluster", "input_input_input_cluster", "group"},
		dataset.InputNames([]string{"Cluster", "INPUT_cluster", "cluster", "group"}, []string{"cluster"}))
}

func anyFloats(n int) []float64 {
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{math.Copysign(0, -1), math.SmallestNonzeroFloat64, -math.MaxFloat64, 0.1, 3}
	for len(values) < n {
		values = append(values, math.Ldexp(random.NormFloat64(), random.IntN(2000)-1000))
	}
	return values[:n]
}

func TestLoadReturnsTheBitsWritten(t *testing.T) {
	for _, format := range []string{Parquet, CSV} {
		for _, m := range []*Model{
			newModel(format, 7, 7, "cluster", "=1+1", "input_cluster", "a,\"b\r\n", "0", "a.b", "A.B"),
			newModel(format, 3, 4, "Cluster"),
			newModel(format, 1, 1, "x"),
			newModel(format, map[string]int{Parquet: 1100, CSV: 5}[format], 1000, "-v"),
		} {
			folder, want := filepath.Join(t.TempDir(), "_run [1]*", "cluster=3"), anyFloats(m.K*m.Dims)
			publish(t, folder, m, want)
			_, got, at, err := Load(t.Context(), disk, filepath.Join(folder, ModelName))
			require.NoError(t, err)
			assert.Equal(t, folder, at)
			assert.True(t, slices.EqualFunc(want, got, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }))
		}
	}
}

func TestCSVCentroids(t *testing.T) {
	var text strings.Builder
	require.NoError(t, WriteCentroids(&text, newModel(CSV, 2, 2, "=v"), []float64{-1.5, 2, 0.1, 1e-7}))
	require.NoError(t, WriteCentroids(&text, newModel(CSV, 1, 2, "CLUSTER", "distance"), []float64{1, 2}))
	assert.Equal(t, "cluster,'=v_0,'=v_1\n0,-1.5,2\n2,0.1,1e-07\ncluster,input_CLUSTER,distance\n0,1,2\n", text.String())
}

func TestLoadRefusesOtherCentroids(t *testing.T) {
	for _, format := range []string{Parquet, CSV} {
		folder := t.TempDir()
		publish(t, folder, newModel(format, 2, 2, "x", "y"), []float64{1, 2, 3, 4})
		location := filepath.Join(folder, CentroidsName(format))
		refused := func() {
			t.Helper()
			_, _, _, err := Load(t.Context(), disk, folder)
			require.ErrorIs(t, err, ErrDamaged)
			assert.Equal(t, fault.Data, fault.KindOf(err), err)
		}
		for _, other := range []*Model{newModel(format, 2, 2, "x", "y"), newModel(format, 3, 2, "x", "y"), newModel(format, 2, 1, "z")} {
			var table bytes.Buffer
			require.NoError(t, WriteCentroids(&table, other, anyFloats(other.K*other.Dims)))
			save(t, location, table.Bytes())
			refused()
		}
		save(t, location, []byte("PAR1"))
		refused()
		require.NoError(t, os.Remove(location))
		refused()
	}
}

func BenchmarkCentroids(b *testing.B) {
	m, centroids, folder := newModel(Parquet, 1024, 768, "v"), anyFloats(1024*768), b.TempDir()
	publish(b, folder, m, centroids)
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, WriteCentroids(io.Discard, m, centroids))
		}
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			_, _, _, err := Load(context.Background(), disk, folder)
			require.NoError(b, err)
		}
	})
}
