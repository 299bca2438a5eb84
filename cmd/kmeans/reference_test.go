package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md from the flags")

func TestCommandReference(t *testing.T) {
	const path = "../../docs/commands.md"
	page := commandReference()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page), 0o644))
	}
	committed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page, string(committed), "docs/commands.md is stale: run make generate")
}

func commandReference() string {
	root := new(app).root()
	root.InitDefaultCompletionCmd()
	var page strings.Builder
	fmt.Fprintf(&page, "<!-- Generated from the flags by `make generate`. -->\n\n# Commands\n\n%s\n", root.Long)
	page.WriteString("See [configs](../configs) for example files.\n\n| Command | Job |\n|---|---|\n")
	for _, command := range root.Commands() {
		fmt.Fprintf(&page, "| `%s` | %s |\n", command.CommandPath(), command.Short)
	}
	for _, command := range root.Commands() {
		if !command.HasAvailableFlags() {
			continue
		}
		fmt.Fprintf(&page, "\n## %s\n\n`kmeans %s`\n\n%s\n\n```console\n", command.CommandPath(), command.Use, command.Long)
		for example := range strings.Lines(command.Example) {
			fmt.Fprintf(&page, "$ %s\n", strings.TrimSpace(example))
		}
		fmt.Fprintf(&page, "```\n\n%s", flagTable(command.Flags()))
	}
	fmt.Fprintf(&page, "\n## Flags of every command\n\n%s", flagTable(root.PersistentFlags()))
	page.WriteString("\n## Columns\n\nWherever a flag takes `COLUMNS`, a name that matches no column is tried as a glob, such as `'pixel_*'`.\n")
	page.WriteString("\n## Exit codes\n\n| Code | Meaning | Run it again? |\n|--:|---|---|\n")
	for _, exit := range exitCodes {
		fmt.Fprintf(&page, "| %d | %s | %s |\n", exit.code, exit.meaning, exit.retry)
	}
	return page.String()
}

var exitCodes = []struct {
	code           int
	meaning, retry string
}{
	{0, "The result is published, or was already.", "It does nothing."},
	{int(fault.Internal), "An error of no other kind, which may be a bug.", "It may resume."},
	{2, "A crash, which is a bug.", "It may resume."},
	{int(fault.Usage), "A wrong flag, setting, path or credential, or OUT holds another job.", "Not as it is."},
	{int(fault.Data), "Input that is damaged, ambiguous, changed during the run, or too unlike its series.", "Not as it is."},
	{int(fault.Unavailable), "NATS, the store or the workers stayed out of reach, or a disk was full.", "It resumes."},
	{interruption(syscall.SIGINT).exitCode(), "Stopped by SIGINT.", "It resumes."},
	{interruption(syscall.SIGTERM).exitCode(), "Stopped by SIGTERM.", "It resumes."},
}

func flagTable(flags *pflag.FlagSet) string {
	table := "| Flag | Default | Meaning |\n|---|---|---|\n"
	markdown := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`)
	flags.VisitAll(func(f *pflag.Flag) {
		value, meaning := pflag.UnquoteUsage(f)
		name, preset := strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(value)), ""
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
			preset = "`" + f.DefValue + "`"
		}
		table += fmt.Sprintf("| `%s` | %s | %s |\n", name, preset, markdown.Replace(meaning))
	})
	return table
}
