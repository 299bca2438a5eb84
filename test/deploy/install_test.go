package deploy_test

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
)

func TestWorkflow(t *testing.T) {
	t.Parallel()
	needs(t, "actionlint")
	run(t, root, "actionlint", ".github/workflows/ci.yml")
}

func TestReleaseConfig(t *testing.T) {
	t.Parallel()
	needs(t, "goreleaser")
	run(t, root, "goreleaser", "check")
}

// go install refuses a module that has either directive.
func TestModuleCanBeInstalled(t *testing.T) {
	t.Parallel()
	require.NotRegexp(t, `"(Replace|Exclude)": \[`, run(t, root, "go", "mod", "edit", "-json"))
}

func TestDemoInAClone(t *testing.T) {
	t.Parallel()
	needs(t, "make")
	folder := clone(t)
	require.Regexp(t, `Clusters +12, converged`, run(t, folder, "make", "demo"))
	require.FileExists(t, filepath.Join(folder, "demo/result/report.html"))
	require.Empty(t, run(t, folder, "git", "status", "--porcelain"))
	runFirstExample(t, filepath.Join(folder, "bin/kmeans"))
}

func TestReleaseSnapshot(t *testing.T) {
	if os.Getenv("KMEANS_TEST_RELEASE") != "1" {
		t.Skip("KMEANS_TEST_RELEASE is not 1, and compiling for four targets takes minutes")
	}
	folder, unpacked := clone(t), t.TempDir()
	release := exec.CommandContext(t.Context(), "goreleaser", "release", "--snapshot") // it may outlast the rig's patience
	release.Dir = folder
	output, err := release.CombinedOutput()
	require.NoError(t, err, "%s", output)

	archives, err := filepath.Glob(folder + "/dist/*.tar.gz")
	require.NoError(t, err)
	require.Len(t, archives, 4)
	ours := slices.IndexFunc(archives, func(name string) bool { return strings.Contains(name, runtime.GOOS+"_"+runtime.GOARCH) })
	run(t, unpacked, "tar", "xzf", archives[ours])
	require.Contains(t, run(t, unpacked, "./kmeans", "version"), "-SNAPSHOT-")
	runFirstExample(t, filepath.Join(unpacked, "kmeans"))
}

// clone returns a copy of the last commit.
func clone(t *testing.T) string {
	needs(t, "git")
	repository, err := filepath.Abs(root)
	require.NoError(t, err)
	if _, err := os.Stat(filepath.Join(repository, ".git")); err != nil {
		t.Skip("this is not a git checkout")
	}
	folder := t.TempDir()
	run(t, folder, "git", "clone", "--quiet", "file://"+repository, ".")
	return folder
}

// runFirstExample moves a binary away from where it was built, and runs the README's first example with it.
func runFirstExample(t *testing.T, binary string) {
	if runtime.GOOS == "linux" {
		file, err := elf.Open(binary)
		require.NoError(t, err)
		defer file.Close()
		require.Nil(t, file.Section(".interp"), "the binary is not static")
	}
	folder := t.TempDir()
	require.NoError(t, os.Rename(binary, filepath.Join(folder, "kmeans")))
	run(t, folder, strings.Fields("./kmeans generate -o data --rows 1000000 --dims 16 --clusters 8")...)
	run(t, folder, strings.Fields("./kmeans fit data -k 8 -o out")...)
	result := drive.Read(t, store.New(store.Options{}), filepath.Join(folder, "out"))
	require.EqualValues(t, 1_000_000, result.Rows)
	require.Len(t, result.Sizes, 8)
}
