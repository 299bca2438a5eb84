package result

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/rig"
)

func TestPartFollowsTheInput(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, filepath.Join("data", "a.csv"), []byte("id,x,cluster\n0001,1,=A1\n0002,2,b\n"))
	save(t, filepath.Join("data", "b.csv"), []byte("id,x,cluster\n0003,3,-1.50\n"))
	plan, err := dataset.Open(t.Context(), disk, []string{"data"},
		dataset.Options{Columns: []string{"x"}, Keep: []string{"cluster"}})
	require.NoError(t, err)
	require.Len(t, plan.Shards, 1)
	write := func(format string) []byte {
		var out bytes.Buffer
		part, err := NewPart(t.Context(), disk, &out, plan, 0, PartColumns{Format: format})
		require.NoError(t, err)
		require.NoError(t, part.Write(Labels{Cluster: []int32{1, -1, 0}, Distance: []float64{0.5, 0, 2}}))
		require.NoError(t, part.Close())
		return out.Bytes()
	}
	assert.Equal(t, `cluster,distance,source_file,source_row,id,input_cluster
1,0.5,data/a.csv,0,0001,'=A1
,,data/a.csv,1,0002,b
0,2,data/b.csv,0,0003,-1.50
`, string(write(CSV)))
	columns, _ := readPart(t, write(Parquet))
	assert.Equal(t, `["0001" "0002" "0003"]`, columns[4].String())
	assert.Equal(t, `["=A1" "b" "-1.50"]`, columns[5].String())
}

func TestLoadFromS3(t *testing.T) {
	bucket := rig.S3(t)
	for _, variable := range bucket.Env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	st := store.New(store.Options{})
	for i, format := range []string{Parquet, CSV} {
		m, want, folder := newModel(format, 2, 3, "v"), anyFloats(6), store.Join(bucket.URL, "run "+format)
		m.Finished = m.Finished.AddDate(0, 0, i)
		_, err := st.Put(t.Context(), store.Join(folder, CentroidsName(format)), func(w io.Writer) error {
			return WriteCentroids(w, m, want)
		})
		require.NoError(t, err)
		_, err = st.Swap(t.Context(), store.Join(folder, ModelName), encode(t, m), "")
		require.NoError(t, err)
		_, got, at, err := Load(t.Context(), st, bucket.URL)
		require.NoError(t, err)
		assert.Equal(t, folder, at)
		assert.Equal(t, want, got)
	}
}
