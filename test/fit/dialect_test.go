package fit

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
)

func TestPredictReadsTextAsTheFitDidUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	spreadsheet := text(t, "gr\xf6\xdfe:7\n1.234:2\n9.876:3\n")
	model := filepath.Join(t.TempDir(), "model")
	drive.Run(t, 0, nil, "fit", spreadsheet, "-k", "2", "-o", model,
		"--header", "yes", "--delimiter", ":", "--decimal", "comma", "--encoding", "latin1")

	predict := func(code int, args ...string) string {
		out := filepath.Join(t.TempDir(), "out")
		drive.Run(t, code, nil, append([]string{"predict", model, "-o", out}, args...)...)
		return out
	}
	require.Contains(t, read(t, predict(0, spreadsheet), "model.json"), `"inertia": 0,`)

	plain := text(t, "größe,7\n1234.0,2\n9876.0,3\n")
	predict(65, plain)
	overridden := predict(0, plain, "--delimiter", "auto", "--decimal", "auto", "--encoding", "utf-8")
	require.Contains(t, read(t, overridden, "model.json"), `"inertia": 0,`)
}
