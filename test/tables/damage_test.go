package tables

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/test/rig"
)

// Logs have no checksums, so damage may go unnoticed. But it must never cause a panic or an internal error.
func TestADamagedLogIsNeverAnInternalError(t *testing.T) {
	// Damage can turn a path into one in S3.
	st := rig.S3(t).Store()
	for table, logs := range map[string]string{"delta/visits": "_delta_log/0*[234].*", "iceberg/typed": "metadata/*"} {
		folder, random := t.TempDir(), rand.New(rand.NewPCG(1, 0))
		require.NoError(t, os.CopyFS(folder, os.DirFS(filepath.Join(warehouse, table))))
		names, err := filepath.Glob(filepath.Join(folder, logs))
		require.NoError(t, err)
		refused := 0
		for _, name := range names {
			sound, err := os.ReadFile(name)
			require.NoError(t, err)
			for range 30 {
				damaged, at := slices.Clone(sound), random.IntN(len(sound))
				damaged[at] ^= 1 << random.IntN(8)
				require.NoError(t, os.WriteFile(name, damaged, 0o600))
				_, err := dataset.Open(t.Context(), st, []string{folder}, dataset.Options{})
				if err != nil {
					refused++
					require.NotEqual(t, fault.Internal, fault.KindOf(err), "byte %d of %s: %v", at, name, err)
				}
			}
			require.NoError(t, os.WriteFile(name, sound, 0o600))
		}
		require.Greater(t, refused, 20, table)
	}
}
