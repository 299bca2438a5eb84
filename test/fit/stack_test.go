package fit

import (
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

func TestThreeWorkersFromS3ToS3(t *testing.T) {
	t.Parallel()
	bucket, server := rig.S3(t), rig.NATS(t)
	data, out, copied := bucket.URL+"/data", bucket.URL+"/out", filepath.Join(t.TempDir(), "data")
	for _, folder := range []string{data, copied} {
		drive.Run(t, 0, bucket.Env, "generate", "-o", folder, "--rows", "200000", "--dims", "8", "--clusters", "6")
	}
	var workers []*rig.Process
	for range 3 {
		workers = append(workers, rig.Start(t, bucket.Env, rig.Binary(t), "worker", "--once", "--nats", server.URL))
	}
	drive.Run(t, 0, bucket.Env, "fit", data, "-k", "6", "-o", out, "--nats", server.URL, "--workers", "3")
	for _, worker := range workers {
		require.Zero(t, worker.Wait(), worker.Stderr())
	}
	r := drive.Read(t, bucket.Store(), out)
	drive.Same(t, fit(t, "-k 6", copied).Answer, r.Answer)

	t.Run("other programs read it", func(t *testing.T) {
		var seen map[string]struct {
			Sizes     []int64
			Inertia   float64
			Centroids []float64
		}
		printed := python(t, rig.Python(t), nil, "testdata/read_result.py", bucket.Endpoint, rig.AccessKey, rig.SecretKey, out, t.TempDir())
		require.NoError(t, json.Unmarshal(printed, &seen))
		for _, reader := range []string{"pyarrow", "duckdb"} {
			require.Equal(t, r.Sizes, seen[reader].Sizes, reader)
			require.Equal(t, r.Centroids, seen[reader].Centroids, reader)
			require.InEpsilon(t, r.Inertia, seen[reader].Inertia, 1e-9, reader)
		}
	})
}

func TestOddKeysAreReadAsNamed(t *testing.T) {
	t.Parallel()
	bucket := rig.S3(t)
	for _, root := range []string{bucket.URL, t.TempDir()} {
		data := store.Join(root, "my data%20+#é")
		first, second := store.Join(data, "a b%2F.csv"), store.Join(data, "ü+#.csv")
		for location, content := range map[string]string{first: "x\n1\n", second: "x\n3\n", data + "2/other.csv": "x\n100\n"} {
			_, err := bucket.Store().Put(t.Context(), location, func(w io.Writer) error {
				_, err := io.Copy(w, strings.NewReader(content))
				return err
			})
			require.NoError(t, err)
		}
		out := store.Join(data, "out %+#é")
		drive.Run(t, 0, bucket.Env, "fit", data, "-k", "1", "-o", out)
		r := drive.Read(t, bucket.Store(), out)
		require.Equal(t, []float64{2}, r.Centroids)
		require.Equal(t, []string{first, second}, drive.Column(t, r, "source_file", ""))
	}
}
