// Package deploy_test checks the ways to install and deploy kmeans, as far as that goes without a container engine.
package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/rig"
)

const root = "../.."

// needs skips the test if a tool is not on PATH. With KMEANS_TEST_DEPLOY=1 it fails instead.
func needs(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			require.NotEqual(t, "1", os.Getenv("KMEANS_TEST_DEPLOY"), err)
			t.Skip(err)
		}
	}
}

// run requires a tool to succeed in a folder, and returns its standard output.
func run(t *testing.T, folder string, command ...string) string {
	t.Helper()
	process := rig.Start(t, nil, "sh", append([]string{"-c", `cd "$0" && exec "$@"`, folder}, command...)...)
	exits(t, 0, process)
	return process.Stdout()
}

func exits(t *testing.T, code int, process *rig.Process) {
	t.Helper()
	got := process.Wait()
	require.Equal(t, code, got, "%s%s", process.Stdout(), process.Stderr())
}

// machine runs a container's command as a local process. Only addresses, paths and the bucket's name are changed.
type machine struct {
	t     *testing.T
	path  string
	local *strings.Replacer
}

// newMachine takes pairs of a text in the container and what stands for it here. Every server is moved to loopback.
func newMachine(t *testing.T, pairs ...string) *machine {
	natsServer := strings.TrimSpace(run(t, root, "go", "tool", "-n", "nats-server"))
	return &machine{
		t:     t,
		path:  strings.Join([]string{filepath.Dir(rig.Binary(t)), filepath.Dir(natsServer), os.Getenv("PATH")}, ":"),
		local: strings.NewReplacer(append(pairs, "0.0.0.0", "127.0.0.1")...),
	}
}

func (m *machine) start(env map[string]string, command []string) *rig.Process {
	settings := []string{"PATH=" + m.path}
	for name, value := range env {
		settings = append(settings, name+"="+m.local.Replace(value))
	}
	var words []string
	for _, word := range command {
		words = append(words, m.local.Replace(word))
	}
	return rig.Start(m.t, settings, "env", words...) // env looks the program up on the new PATH
}

func port(address string) string { return address[strings.LastIndex(address, ":")+1:] }
