// Package arm64 checks, under qemu-user, that arm64 gives the same bits as the CPU that runs the tests.
package arm64

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/rig"
)

const (
	module = "github.com/kmeans/kmeans/"
	qemu   = "qemu-aarch64"
	// Of these two CPUs, only the newer has the dot product instructions.
	newCPU, oldCPU = "neoverse-n1", "cortex-a72"
)

// crossBuild runs a go command that builds one program for arm64, and returns the program's path.
// Without the emulator it skips the test, unless KMEANS_TEST_QEMU=1.
func crossBuild(t *testing.T, pkg string, command ...string) string {
	t.Helper()
	if _, err := exec.LookPath(qemu); err != nil {
		require.NotEqual(t, "1", os.Getenv("KMEANS_TEST_QEMU"), err)
		t.Skip(err)
	}
	path := filepath.Join(t.TempDir(), filepath.Base(pkg))
	// The libraries compile in half the time without inlining. The project keeps it, since it could change the bits.
	flags := []string{"-gcflags=all=-dwarf=false -l", "-gcflags=std=-dwarf=false", "-gcflags=" + module + "...=-dwarf=false"}
	cmd := exec.CommandContext(t.Context(), "go", slices.Concat(command, flags, []string{"-o", path, module + pkg})...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm64")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

// emulate runs an arm64 program, requires it to succeed, and returns its standard output.
func emulate(t *testing.T, cpu, program string, args ...string) string {
	t.Helper()
	process := rig.Start(t, nil, qemu, append([]string{"-cpu", cpu, program}, args...)...)
	require.Zero(t, process.Wait(), "%v\n%s%s", args, process.Stdout(), process.Stderr())
	return process.Stdout()
}

func TestPackages(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		pkg, run string
		cpus     []string
	}{
		{"shared/kernel", "/neon", []string{newCPU, oldCPU}},
		{"shared/nearest", "Nearest/neon", []string{newCPU}},
		{"shared/exact", "", []string{newCPU}},
	} {
		t.Run(c.pkg, func(t *testing.T) {
			t.Parallel()
			tests := crossBuild(t, c.pkg, "test", "-c", "-vet=off")
			for _, cpu := range c.cpus {
				require.Contains(t, emulate(t, cpu, tests, "-test.short", "-test.v", "-test.run", c.run), c.run)
			}
		})
	}
}
