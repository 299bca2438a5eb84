package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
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
	return page.String()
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
