package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
)

func TestConfigErrorsNameTheCauseAndQuoteNoValue(t *testing.T) {
	for contents, want := range map[string]string{
		"":                        "",
		"# nothing\n---\n":        "",
		"keep: [a, b]\n---\n":     "",
		"hunter2":                 "`flag: value`",
		"- hunter2":               "`flag: value`",
		"keep: ,hunter2":          "put quotes around",
		"keep: [hunter2, null]":   "empty or null",
		"keep: a\n---\nhunter2\n": "more than one YAML document",
	} {
		path := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
		root, command := &cobra.Command{}, &cobra.Command{}
		command.Flags().StringSlice("keep", nil, "")
		root.AddCommand(command)
		err := applyConfig(command, path)
		if want == "" {
			require.NoError(t, err, contents)
			continue
		}
		require.ErrorContains(t, err, want, contents)
		require.NotContains(t, err.Error(), "hunter")
	}
}
