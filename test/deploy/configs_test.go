package deploy_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

func TestExampleConfigs(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), "data")
	drive.Run(t, 0, nil, "generate", "-o", data, "--rows", "3000", "--clusters", "5")
	fit := func(t *testing.T, out string, args ...string) *result.Model {
		drive.Run(t, 0, nil, append([]string{"fit", data, "-o", out}, args...)...)
		model, err := result.ReadModel(t.Context(), store.New(store.Options{}), out)
		require.NoError(t, err)
		return model
	}
	checks := map[string]func(t *testing.T, config string){
		"segments.yaml": func(t *testing.T, config string) {
			out := t.TempDir()
			model := fit(t, out, config)
			require.Len(t, model.Choice.Candidates, 9)
			require.EqualValues(t, 30, model.Outliers.Flagged)
			require.FileExists(t, filepath.Join(out, "centroids.csv"))
		},
		"embeddings.yaml": func(t *testing.T, config string) {
			model := fit(t, t.TempDir(), config)
			require.Equal(t, 1024, model.K)
			require.Equal(t, "cosine", model.Settings.Metric)
		},
		"pool.yaml": func(t *testing.T, config string) {
			out, here := t.TempDir(), []string{config, "--nats", rig.NATS(t).URL, "--metrics-addr", "127.0.0.1:0"}
			for range 2 {
				worker := rig.Start(t, nil, rig.Binary(t), append([]string{"worker", "--allow", data, "--allow", out}, here...)...)
				worker.AwaitStderr(`"@message":"serving metrics"`)
			}
			require.Equal(t, 5, fit(t, out, append(here, "-k", "5")...).K)
		},
	}
	files, err := filepath.Glob(root + "/configs/*")
	require.NoError(t, err)
	require.Len(t, files, len(checks))
	for _, file := range files {
		name := filepath.Base(file)
		require.Contains(t, checks, name)
		t.Run(name, func(t *testing.T) { checks[name](t, "--config="+file) })
	}
}
