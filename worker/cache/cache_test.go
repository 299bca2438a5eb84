package cache_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// These tests measure child processes, and so must themselves stay small: they load no result.

const (
	budget  = 224 << 20
	spilled = "cached on disk"
	reread  = "read again in every pass"
)

var limited = []string{"--memory", "224MiB"}

func TestRowsBeyondMemory(t *testing.T) {
	root := t.TempDir()
	input := filepath.Join(root, "input") // 256 MB
	drive.Run(t, 0, nil, "generate", "-o", input, "--rows", "500000", "--dims", "128", "--vector")
	job := func(name string) []string {
		return []string{"fit", input, "-o", filepath.Join(root, name), "-k", "8", "--init", "random", "--max-iter", "3"}
	}
	fit := func(t *testing.T, name string, more ...string) *rig.Process {
		return rig.Start(t, nil, rig.Binary(t), append(job(name), more...)...)
	}
	roomy := fit(t, "roomy", "--memory", "2GiB")
	require.Zero(t, roomy.Wait(), roomy.Stderr())
	require.Greater(t, roomy.PeakRSS(), int64(budget))
	requireSame := func(t *testing.T, name string, p *rig.Process) {
		require.Zero(t, p.Wait(), p.Stderr())
		for _, file := range []string{"centroids.parquet", "assignments"} {
			output, err := exec.Command("diff", "-r", filepath.Join(root, "roomy", file), filepath.Join(root, name, file)).CombinedOutput()
			require.NoError(t, err, "%s", output)
		}
	}
	requireWithin := func(t *testing.T, p *rig.Process) {
		t.Logf("peak RSS %d MiB", p.PeakRSS()>>20)
		if !testing.Short() { // as under the race detector, whose own memory would count
			require.LessOrEqual(t, p.PeakRSS(), int64(budget))
		}
	}

	t.Run("spilled", func(t *testing.T) {
		folder := t.TempDir()
		args := append(slices.Clone(limited), "--cache-dir", folder)
		killed := fit(t, "spilled", args...)
		killed.AwaitStderr(spilled)
		killed.Kill()
		left, err := os.ReadDir(folder)
		require.NoError(t, err)
		require.Empty(t, left)

		p := fit(t, "spilled", args...)
		requireSame(t, "spilled", p)
		require.NotContains(t, p.Stderr(), reread)
		requireWithin(t, p)
	})

	t.Run("read again", func(t *testing.T) {
		p := fit(t, "reread", append(slices.Clone(limited), "--cache-dir", t.TempDir(), "--cache-size", "50MiB")...)
		requireSame(t, "reread", p)
		require.Contains(t, p.Stderr(), spilled)
		require.Contains(t, p.Stderr(), reread)
		requireWithin(t, p)
	})

	t.Run("no room on disk", func(t *testing.T) {
		// The limit on a file's size, in blocks, lets the result through and no shard's rows.
		args := slices.Concat([]string{"-c", `ulimit -f 16384 && exec "$@"`, "sh", rig.Binary(t)}, job("full"), limited)
		p := rig.Start(t, nil, "sh", append(args, "--cache-dir", t.TempDir())...)
		requireSame(t, "full", p)
		require.Contains(t, p.Stderr(), reread)
	})

	t.Run("two jobs on a worker", func(t *testing.T) {
		url := rig.NATS(t).URL
		worker := rig.Start(t, nil, rig.Binary(t), append([]string{"worker", "--nats", url, "--allow", root, "--cache-dir", t.TempDir()}, limited...)...)
		first := fit(t, "first", "--nats", url)
		worker.AwaitStderr(spilled)
		first.Signal(syscall.SIGSTOP) // with the worker's memory full of its rows
		second := fit(t, "second", "--nats", url)
		second.AwaitStderr("name=seed")
		first.Signal(syscall.SIGCONT)
		requireSame(t, "first", first)
		requireSame(t, "second", second)
		worker.Kill()
		requireWithin(t, worker)
	})
}

func TestARefusalNamesASizeThatWorks(t *testing.T) {
	input := t.TempDir()
	drive.Run(t, 0, nil, "generate", "-o", input, "--rows", "4000", "--dims", "256")
	args := []string{"fit", input, "-o", t.TempDir(), "-k", "500", "--init", "random", "--max-iter", "1", "--threads", "8", "--memory"}
	refusal := drive.Run(t, 64, nil, append(args, "10MiB")...).Stderr()
	named := regexp.MustCompile(`need (.*) of memory`).FindStringSubmatch(refusal)
	require.NotNil(t, named, refusal)
	drive.Run(t, 0, nil, append(args, named[1])...)
}
