package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Corpus returns the path of a file in the corpus of real inputs, or skips the test if there is no corpus.
func Corpus(t testing.TB, names ...string) string {
	t.Helper()
	return filepath.Join(append([]string{needs(t, "KMEANS_TEST_CORPUS")}, names...)...)
}

// Python returns a Python that has the packages of bench/python, or skips the test if there is none.
func Python(t testing.TB) string {
	t.Helper()
	return needs(t, "KMEANS_TEST_PYTHON")
}

// PythonFiles returns a folder that the package's testdata/write.py has filled.
func PythonFiles(t testing.TB) string {
	t.Helper()
	python, folder := Python(t), t.TempDir()
	output, err := exec.CommandContext(t.Context(), python, "testdata/write.py", folder).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return folder
}

func needs(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Skip(variable + " is not set")
	}
	return value
}
