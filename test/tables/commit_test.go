package tables

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// growingTable is a copy of a table whose last commits are held back. They add rows and change the columns.
type growingTable struct {
	folder        string
	before, after snapshot
	// heldBack maps the files of those commits to where they wait.
	heldBack map[string]string
}

var lastCommits = map[string]string{"delta/visits": "_delta_log/*0[34].json", "iceberg/visits": "metadata/0000[6-8]-*.json"}

func newGrowingTable(t *testing.T, table string) *growingTable {
	snapshots := history(t, table)
	g := &growingTable{folder: t.TempDir(), before: snapshots[2], after: snapshots[len(snapshots)-2], heldBack: map[string]string{}}
	require.NoError(t, os.CopyFS(g.folder, os.DirFS(filepath.Join(warehouse, table))))
	// The very last change to the Iceberg table renames the feature.
	g.remove(t, "metadata/00009-*.json")
	waiting := t.TempDir()
	for _, name := range g.glob(t, lastCommits[table]) {
		g.heldBack[name] = filepath.Join(waiting, filepath.Base(name))
		require.NoError(t, os.Rename(name, g.heldBack[name]))
	}
	return g
}

func (g *growingTable) glob(t *testing.T, pattern string) []string {
	names, err := filepath.Glob(filepath.Join(g.folder, pattern))
	require.NoError(t, err)
	return names
}

func (g *growingTable) remove(t *testing.T, pattern string) {
	for _, name := range g.glob(t, pattern) {
		require.NoError(t, os.Remove(name))
	}
}

func (g *growingTable) commit(t *testing.T) {
	for name, waiting := range g.heldBack {
		require.NoError(t, os.Rename(waiting, name))
	}
}

// startWithoutWorkers returns a coordinator that has planned its input and claimed OUT, and can go no further.
func startWithoutWorkers(t *testing.T, nats *rig.NATSServer, args []string) *rig.Process {
	p := rig.Start(t, nil, rig.Binary(t), append(args, "--nats", nats.URL, "--log-level", "debug")...)
	p.AwaitStderr("phase: name=connect")
	return p
}

func TestACommitChangesNothingInARunningOrFinishedJob(t *testing.T) {
	nats := rig.NATS(t)
	for table := range lastCommits {
		t.Run(table, func(t *testing.T) {
			g, out := newGrowingTable(t, table), t.TempDir()
			args := g.before.fitArgs(g.folder, out)
			coordinator := startWithoutWorkers(t, nats, args)
			g.commit(t)
			rig.Start(t, nil, rig.Binary(t), "worker", "--nats", nats.URL, "--allow", g.folder, "--allow", out)
			require.Zero(t, coordinator.Wait(), coordinator.Stderr())
			first := g.before.requireFitIn(t, out)

			require.Contains(t, drive.Run(t, 0, nil, args...).Stderr(), "already finished")
			require.Equal(t, first.Finished, g.before.requireFitIn(t, out).Finished)

			drive.Run(t, 0, nil, append(args, "--overwrite")...)
			g.after.requireFitIn(t, out)

			// Nothing of the table is needed to see that the job is finished.
			require.NoError(t, os.RemoveAll(g.folder))
			require.Contains(t, drive.Run(t, 0, nil, args...).Stderr(), "already finished")
		})
	}
}

func TestAnInterruptedJobResumesOnItsSnapshot(t *testing.T) {
	nats := rig.NATS(t)
	for table := range lastCommits {
		for signal, flag := range map[syscall.Signal]string{syscall.SIGKILL: "--overwrite=false", syscall.SIGTERM: "--overwrite"} {
			g, out := newGrowingTable(t, table), t.TempDir()
			args := g.before.fitArgs(g.folder, out, flag)
			coordinator := startWithoutWorkers(t, nats, args)
			coordinator.Signal(signal)
			require.NotZero(t, coordinator.Wait())
			g.commit(t)
			drive.Run(t, 0, nil, args...)
			g.before.requireFitIn(t, out)
		}
	}
}

func TestAJobWhoseSnapshotHasExpiredNeedsOverwriting(t *testing.T) {
	g, out := newGrowingTable(t, "iceberg/visits"), t.TempDir()
	args := g.before.fitArgs(g.folder, out)
	startWithoutWorkers(t, rig.NATS(t), args).Kill()
	g.commit(t)
	g.remove(t, "metadata/snap-"+g.before.ID+"-*")
	require.Contains(t, drive.Run(t, 65, nil, args...).Stderr(), "pass --overwrite to start again")
	drive.Run(t, 0, nil, append(args, "--overwrite")...)
	g.after.requireFitIn(t, out)
}

func TestAJobThatFailedOnItsDataReadsTheMendedTable(t *testing.T) {
	g, out := newGrowingTable(t, "delta/visits"), t.TempDir()
	args := []string{"fit", g.folder, "-k", "30", "--columns", "x", "-o", out}
	require.Contains(t, drive.Run(t, 65, nil, args...).Stderr(), "only 21 distinct rows")
	g.commit(t)
	drive.Run(t, 0, nil, args...)
}

// The clock cannot be moved, so the test changes the date that the first run recorded.
func TestTodayIsTheDayOnWhichTheJobFirstStarted(t *testing.T) {
	input, out := t.TempDir(), t.TempDir()
	today := time.Now().UTC().Format(time.DateOnly)
	for day, values := range map[string][]float64{"2001-02-03": {1, 2, 3}, today: {7}} {
		drive.WriteParquet(t, filepath.Join(input, "day="+day, "rows.parquet"), []string{"x"}, values, 10)
	}
	args := []string{"fit", input, "-k", "1", "-o", out, "--where", "day>=today-1d", "--overwrite"}
	startWithoutWorkers(t, rig.NATS(t), args).Kill()

	claim := filepath.Join(out, "_kmeans", "claim.json")
	text, err := os.ReadFile(claim)
	require.NoError(t, err)
	_, date, found := bytes.Cut(text, []byte(`"today":"`))
	require.True(t, found, "%s", text)
	copy(date, "2001-02-04")
	require.NoError(t, os.WriteFile(claim, text, 0o600))

	for _, command := range [][]string{args, args[:len(args)-1]} {
		drive.Run(t, 0, nil, command...)
		got := drive.Read(t, local, out)
		require.Equal(t, "2001-02-04", got.Today)
		require.EqualValues(t, 4, got.Rows)
	}
	drive.Run(t, 0, nil, args...)
	require.EqualValues(t, 1, drive.Read(t, local, out).Rows)
}
