package tables

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
)

// writeLog makes a Delta table of the file rows.parquet in a folder, which has the columns x and id, less some rows.
// The deltalake library cannot write deletion vectors.
func writeLog(t *testing.T, folder string, deleted *roaring64.Bitmap) {
	bitmap, err := deleted.ToPortableBytes()
	require.NoError(t, err)
	const formatVersion, magic = 1, 1681511377
	vector := append(binary.LittleEndian.AppendUint32(nil, magic), bitmap...)
	file := append(binary.BigEndian.AppendUint32([]byte{formatVersion}, uint32(len(vector))), vector...)
	vectorPath := filepath.Join(folder, "vector.bin")
	require.NoError(t, os.WriteFile(vectorPath, binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(vector)), 0o600))

	const schema = `{"type":"struct","fields":[{"name":"x","type":"double"},{"name":"id","type":"double"}]}`
	commit := fmt.Appendf(nil, `{"protocol":{"minReaderVersion":3,"readerFeatures":["deletionVectors"]}}
{"metaData":{"format":{"provider":"parquet"},"schemaString":%q}}
{"add":{"path":"rows.parquet","deletionVector":{"storageType":"p","pathOrInlineDv":%q,"offset":1,"cardinality":%d}}}
`, schema, "file://"+vectorPath, deleted.GetCardinality())
	require.NoError(t, os.Mkdir(filepath.Join(folder, "_delta_log"), 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "_delta_log", fmt.Sprintf("%020d.json", 0)), commit, 0o600))
}

func TestDeletedRowsLeaveNoTraceButInSourceRow(t *testing.T) {
	random, deleted := rand.New(rand.NewPCG(1, 0)), roaring64.New()
	var stored, live, liveIDs []float64
	var liveRows []int64
	for row := range int64(200_000) {
		values := []float64{float64(row%5*10) + random.Float64(), float64(row)}
		stored = append(stored, values...)
		// There are scattered deletes, a row group without any, and one that is deleted whole.
		if group := row / 30_000; group == 3 || group != 1 && random.Int64N(10) <= group {
			deleted.Add(uint64(row))
			continue
		}
		live, liveIDs, liveRows = append(live, values...), append(liveIDs, float64(row)), append(liveRows, row)
	}
	table, names := t.TempDir(), []string{"x", "id"}
	drive.WriteParquet(t, filepath.Join(table, "rows.parquet"), names, stored, 30_000)
	writeLog(t, table, deleted)
	export := drive.WriteParquet(t, filepath.Join(t.TempDir(), "rows.parquet"), names, live, 50_000)

	got := drive.Fit(t, table, "-k", "5")
	drive.Same(t, drive.Fit(t, export, "-k", "5").Answer, got.Answer)
	require.True(t, slices.Equal(liveRows, drive.Column[int64](t, got, "source_row", -1)))
	require.True(t, slices.Equal(liveIDs, drive.Column[float64](t, got, "id", -1)))

	inOrder, byCluster := t.TempDir(), t.TempDir()
	drive.Run(t, 0, nil, "predict", got.Folder, table, "--format", "csv", "-o", inOrder)
	require.True(t, slices.Equal(liveIDs, sourceRowsInCSV(t, inOrder)))
	drive.Run(t, 0, nil, "predict", got.Folder, table, "--format", "csv", "-o", byCluster, "--by-cluster")
	require.True(t, slices.Equal(liveIDs, slices.Sorted(slices.Values(sourceRowsInCSV(t, byCluster)))))
}

// sourceRowsInCSV returns the source rows of a result in CSV format, and requires each to equal its row's id.
func sourceRowsInCSV(t *testing.T, out string) []float64 {
	parts, err := local.List(t.Context(), filepath.Join(out, "assignments"))
	require.NoError(t, err)
	var rows, ids []float64
	for _, part := range parts {
		text, err := os.ReadFile(part.Location)
		require.NoError(t, err)
		lines, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		require.NoError(t, err)
		row, id := slices.Index(lines[0], "source_row"), slices.Index(lines[0], "id")
		for _, line := range lines[1:] {
			rows, ids = append(rows, number(t, line[row])), append(ids, number(t, line[id]))
		}
	}
	require.True(t, slices.Equal(ids, rows))
	return rows
}
