// Package upgrade checks, through the binary alone, that the results of the first release stay finished and usable.
// testdata/write.py made them with the commands in testdata/commands.txt.
package upgrade

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// unpack makes a copy of the old inputs and results the working directory, and returns the commands that made them.
func unpack(t *testing.T) [][]string {
	t.Helper()
	rig.Binary(t) // built from the module's directory
	text, err := os.ReadFile("testdata/commands.txt")
	require.NoError(t, err)
	archive, err := zip.OpenReader("testdata/first-release.zip")
	require.NoError(t, err)
	defer archive.Close()
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", archive))
	modified := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for path := range modificationTimes(t, "in") {
		require.NoError(t, os.Chtimes(path, modified, modified))
	}
	var commands [][]string
	for line := range strings.Lines(string(text)) {
		commands = append(commands, strings.Fields(line))
	}
	return commands
}

func modificationTimes(t *testing.T, folder string) map[string]time.Time {
	t.Helper()
	times := map[string]time.Time{}
	require.NoError(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			times[path] = info.ModTime()
		}
		return err
	}))
	return times
}

func read(t *testing.T, folder string) *drive.Result {
	t.Helper()
	absolute, err := filepath.Abs(folder)
	require.NoError(t, err)
	return drive.Read(t, store.New(store.Options{}), absolute)
}

func TestFinishedJobsAreLeftAlone(t *testing.T) {
	commands := unpack(t)
	before := modificationTimes(t, ".")
	for _, command := range commands {
		drive.Run(t, 0, nil, command...)
		drive.Run(t, 0, nil, append(command, "--overwrite")...)
	}
	require.Equal(t, before, modificationTimes(t, "."))
}

func TestOtherInputOrSettingsAreAnotherJob(t *testing.T) {
	unpack(t)
	drive.Run(t, 64, nil, "fit", "in/keyed.csv", "-k", "3", "--seed", "1", "-o", "keyed")
	drive.Run(t, 64, nil, "fit", "in/keyed.csv", "in/plain.parquet", "-k", "3", "-o", "keyed")

	require.NoError(t, os.WriteFile("in/uncommitted/more.csv", []byte("a,b,c\n1,2,3\n"), 0o600))
	drive.Run(t, 64, nil, "fit", "in/uncommitted", "-k", "3", "-o", "uncommitted")

	require.NoError(t, os.Chtimes("in/keyed.csv", time.Now(), time.Now()))
	drive.Run(t, 64, nil, "fit", "in/keyed.csv", "-k", "3", "-o", "keyed")
	drive.Run(t, 0, nil, "fit", "in/keyed.csv", "-k", "3", "-o", "keyed", "--overwrite")
	require.Equal(t, []string{"a", "b", "c"}, read(t, "keyed").Columns)
}

func TestADamagedResultIsMadeAgain(t *testing.T) {
	commands := unpack(t)
	require.NoError(t, os.Remove("fit/centroids.parquet"))
	drive.Run(t, 0, nil, commands[0]...)
	require.Equal(t, []int64{20, 20, 20}, read(t, "fit").Sizes)
}

func TestPredictGivesTheOldLabels(t *testing.T) {
	unpack(t)
	for model, input := range map[string]string{
		"fit": "plain.parquet", "fuzzy": "plain.parquet", "outliers": "plain.parquet", "groups": "plain.parquet",
		"keyed": "keyed.csv", "sentinel": "sentinel.csv", "nested": "nested.parquet", "series/2026-01-02": "keyed.csv",
	} {
		out := filepath.Join("again", model)
		drive.Run(t, 0, nil, "predict", model, "in/"+input, "-o", out)
		drive.Same(t, read(t, model).Answer, read(t, out).Answer, model)
	}
	drive.Run(t, 0, nil, "predict", "csv", "in/plain.parquet", "--format", "parquet", "-o", "again/csv")
	require.Equal(t, read(t, "started").Labels, read(t, "again/csv").Labels)
}

func TestASeriesKeepsItsFeatures(t *testing.T) {
	unpack(t)
	for _, night := range []string{"series/2026-01-03", "series/2026-01-04"} {
		drive.Run(t, 0, nil, "fit", "in/keyed.csv", "-k", "3", "--scale", "standard", "--previous", "series", "-o", night)
		require.Equal(t, []string{"a", "b", "c", "customer_key"}, read(t, night).Columns)
		require.Equal(t, read(t, "series/2026-01-02").Labels, read(t, night).Labels)
	}
	drive.Run(t, 0, nil, "fit", "in/nested.parquet", "-k", "3", "--previous", "nested", "-o", "next")
	require.Equal(t, []string{"n_tokens"}, read(t, "next").Columns)
}
