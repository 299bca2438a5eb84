package rig

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Binary returns the path of cmd/kmeans, which is built once for each test process unless KMEANS_TEST_BINARY names a build.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("KMEANS_TEST_BINARY"); path != "" {
		return path
	}
	path, err := buildKmeans()
	require.NoError(t, err)
	return path
}

var buildKmeans = sync.OnceValues(func() (string, error) {
	folder, err := os.MkdirTemp("", "kmeans-binary-")
	if err != nil {
		return "", err
	}
	if err := outliveTests(`cat; rm -rf "$0"`, nil, folder); err != nil {
		return "", err
	}
	path := filepath.Join(folder, "kmeans")
	_, err = runGo("build", "-o", path, "github.com/kmeans/kmeans/cmd/kmeans")
	return path, err
})

// sourceFolder is noted before any test can change the working directory.
var sourceFolder, _ = os.Getwd()

func runGo(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = sourceFolder, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

// lifelines keeps pipes from the garbage collector, which would close them.
var lifelines sync.Map

// outliveTests starts a shell script whose standard input ends when this process does, however that happens.
// It cleans up what the tests of a package share, without a TestMain in each.
func outliveTests(script string, env []string, args ...string) error {
	cmd := exec.Command("sh", append([]string{"-c", script}, args...)...)
	cmd.Env = Environment(env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the reach of Ctrl-C
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	lifelines.Store(cmd, lifeline)
	return cmd.Start()
}
