package outdir

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// zero leaves a file as a power cut can: with its size and time, and without its contents.
func zero(t *testing.T, file string) {
	t.Helper()
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, make([]byte, info.Size()), 0o600))
	require.NoError(t, os.Chtimes(file, info.ModTime(), info.ModTime()))
}

func TestAZeroedFileIsWrittenAgain(t *testing.T) {
	st := store.New(store.Options{})
	for name, overwrite := range map[string]bool{"model.json": false, "centroids.csv": false, first.files[1]: true} {
		out, rerun := t.TempDir(), first
		rerun.overwrite = overwrite
		require.NoError(t, first.run(t.Context(), st, out))
		_, err := rerun.claim(t.Context(), st, out)
		require.ErrorIs(t, err, ErrFinished)
		zero(t, filepath.Join(out, name))
		require.NoError(t, rerun.run(t.Context(), st, out), name)
		requireResult(t, st, out, first)
	}
}

// journal records the steps whose order decides what a power cut leaves.
type journal struct {
	store.Store
	mu    sync.Mutex
	steps []string
}

func (j *journal) note(verb string, locations ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, location := range locations {
		j.steps = append(j.steps, verb+" "+location)
	}
}

func (j *journal) Sync(ctx context.Context, locations ...string) error {
	defer j.note("sync", locations...)
	return j.Store.Sync(ctx, locations...)
}

func (j *journal) Delete(ctx context.Context, locations ...string) error {
	j.note("delete", locations...)
	return j.Store.Delete(ctx, locations...)
}

func (j *journal) Place(ctx context.Context, from store.Object, to string) (store.Object, error) {
	j.note("place", to)
	return j.Store.Place(ctx, from, to)
}

func (j *journal) Get(ctx context.Context, location string) ([]byte, store.Object, error) {
	j.note("get", path.Base(location))
	return j.Store.Get(ctx, location)
}

func (j *journal) requireOrder(t *testing.T, steps ...string) {
	t.Helper()
	later := j.steps
	for _, step := range steps {
		at := slices.Index(later, step)
		require.NotEqual(t, -1, at, "%q is missing or early among %q", step, steps)
		later = later[at+1:]
	}
}

func byCluster(name string, clusters int) job {
	j := job{name: name, files: []string{"clusters.parquet"}, overwrite: true, lease: maxLease}
	for cluster := range clusters {
		j.files = append(j.files, fmt.Sprintf("assignments/cluster=%d/part-00000.parquet", cluster))
	}
	return j
}

func TestEveryFileIsSyncedBeforeTheModelAppears(t *testing.T) {
	st, out := store.New(store.Options{}), t.TempDir()
	require.NoError(t, first.run(t.Context(), st, out))
	recorded, next := &journal{Store: st}, byCluster("next", 3)
	require.NoError(t, next.run(t.Context(), recorded, out))
	for _, name := range next.files {
		for _, synced := range []string{name, path.Dir(name), "assignments"} {
			recorded.requireOrder(t, "delete "+out+"/model.json", "sync "+out, "place "+filepath.Join(out, name),
				"sync "+filepath.Join(out, synced), "place "+out+"/model.json", "sync "+out)
		}
	}
}

func TestFoldersOfClustersAreReplaced(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, out string) {
		recorded := &journal{Store: st}
		require.NoError(t, byCluster("many", 40).run(t.Context(), recorded, out))
		claimReads := slices.DeleteFunc(recorded.steps, func(step string) bool { return step != "get "+claimName })
		require.LessOrEqual(t, len(claimReads), 3, "the claim is not read for each file")
		few := byCluster("few", 2)
		require.NoError(t, few.run(t.Context(), st, out))
		requireResult(t, st, out, few)
		require.Len(t, contents(t, st, out, true), len(few.files)+2)
		require.NoDirExists(t, out+"/assignments/cluster=2")
	})
}

// workFolderOnly is a store in which only the work folder can be written.
type workFolderOnly struct{ store.Store }

func (w workFolderOnly) Place(_ context.Context, _ store.Object, location string) (store.Object, error) {
	return store.Object{}, fault.Usage.Errorf("%s: permission denied", location)
}

func TestAnUnwritableFolderEndsTheJobAtItsStart(t *testing.T) {
	d := first.mustClaim(t, workFolderOnly{store.New(store.Options{})}, t.TempDir())
	d.probing.Wait()
	requireFault(t, context.Cause(d.Context()), fault.Usage, "permission denied")
}
