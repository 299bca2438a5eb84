// Package library_test uses the public package as other programs do, and compares it with the command.
package library_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

var local = store.New(store.Options{})

// buildOutside builds testdata/outside in a module that lies outside the checkout. That module requires what ours
// does, so nothing is downloaded.
func buildOutside(t *testing.T) string {
	t.Helper()
	const ours = "github.com/kmeans/kmeans"
	checkout, err := filepath.Abs("../..")
	require.NoError(t, err)
	module := t.TempDir()
	require.NoError(t, os.CopyFS(module, os.DirFS("testdata/outside")))
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(module, name), content, 0o644))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/outside", "-require=" + ours + "@v0.0.0", "-replace=" + ours + "=" + checkout},
		{"build", "-o", "outside"},
	} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = module
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
	}
	return filepath.Join(module, "outside")
}

func TestTwoFitsInAnotherModule(t *testing.T) {
	t.Parallel()
	program, input := buildOutside(t), filepath.Join(t.TempDir(), "data")
	drive.Run(t, 0, nil, "generate", "-o", input, "--rows", "20000", "--dims", "20")
	flags := strings.Fields(input + " -k 20 --seed 3 --init random --scale standard --max-iter 15 --tol 0")
	want := drive.Fit(t, flags...)

	check := func(t *testing.T, st store.Store, root string, env []string) {
		kept, cancelled := store.Join(root, "kept"), store.Join(root, "cancelled")
		process := rig.Start(t, env, program, input, kept, cancelled)
		require.Zero(t, process.Wait(), process.Stderr())
		require.Empty(t, process.Stderr())
		require.Equal(t, "20\n", process.Stdout())
		got := drive.Read(t, st, kept)
		drive.Same(t, want.Answer, got.Answer)
		require.Equal(t, want.Fingerprint, got.Fingerprint)

		_, err := st.Stat(t.Context(), store.Join(cancelled, "model.json"))
		require.ErrorIs(t, err, store.ErrNotFound)
		drive.Run(t, 0, env, append([]string{"fit", "-o", cancelled}, flags...)...)
		drive.Same(t, want.Answer, drive.Read(t, st, cancelled).Answer, "the command finishes the cancelled job")
	}
	t.Run("local", func(t *testing.T) { check(t, local, t.TempDir(), nil) })
	t.Run("s3", func(t *testing.T) {
		bucket := rig.S3(t)
		check(t, bucket.Store(), bucket.URL, bucket.Env)
	})
}
