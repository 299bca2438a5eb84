package result

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
)

func TestPartFollowsTheInput(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, filepath.Join("data", "a.csv"), []byte("id,x,cluster\n0001,1,=A1\n0002,2,b\n"))
	save(t, filepath.Join("data", "b.csv"), []byte("id,x,cluster\n0003,3,-1.50\n"))
	plan, err := dataset.Open(t.Context(), disk, []string{"data"},
		dataset.Options{Selection: dataset.Selection{Columns: []string{"x"}, Keep: []string{"cluster"}}})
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
