// Package docs_test runs the sh and python blocks of the README and the manual. Other blocks are only shown.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/rig"
)

var (
	fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	link   = regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)
)

func eachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	manual, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, manual)
	for _, path := range append(manual, "../../README.md") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			check(t, path, string(text))
		})
	}
}

// The blocks of a page share a folder, and each is a process of its own.
// With no Python, a page is skipped from its first python block on, as later blocks may need what that one writes.
func TestBlocksRun(t *testing.T) {
	env := []string{"PATH=" + filepath.Dir(rig.Binary(t)) + ":" + os.Getenv("PATH")}
	eachPage(t, func(t *testing.T, _, text string) {
		folder := t.TempDir()
		for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
			language, code := text[at[2]:at[3]], text[at[4]:at[5]]
			args := []string{"-e", "-o", "pipefail", "-c"}
			switch language {
			case "sh":
				args = append(args, `cd "$0" && eval "$1"`, folder, code)
			case "python":
				args = append(args, `cd "$0" && exec "$1" -c "$2"`, folder, rig.Python(t), code)
			default:
				continue
			}
			process, line := rig.Start(t, env, "bash", args...), strings.Count(text[:at[0]], "\n")+1
			require.Zero(t, process.Wait(), "line %d:\n%s\n%s", line, code, process.Stderr())
		}
	})
}

func TestLinksLeadToFiles(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), match[1]))
			assert.NoError(t, err)
		}
	})
}
