package outdir

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/rig"
)

// job stands for a run: each of its files holds its name, which is also its fingerprint.
type job struct {
	name      string
	files     []string
	overwrite bool
	lease     time.Duration
}

// Each pair of these shares some names and not others.
var (
	first  = job{name: "first", files: []string{"assignments/part-00000.csv", "assignments/part-00001.csv", "centroids.csv"}}
	second = job{name: "second", files: []string{"assignments/part-00000.csv", "centroids.parquet"}, overwrite: true}
	third  = job{name: "third", files: []string{"centroids.csv", "centroids.parquet"}, overwrite: true}
)

func (j job) withLease(lease time.Duration) job {
	j.lease = lease
	return j
}

func (j job) claim(ctx context.Context, st store.Store, out string) (*Dir, error) {
	return Claim(ctx, st, out, Options{Fingerprint: j.name, Overwrite: j.overwrite, Lease: j.lease})
}

func (j job) mustClaim(t *testing.T, st store.Store, out string) *Dir {
	t.Helper()
	d, err := j.claim(t.Context(), st, out)
	require.NoError(t, err)
	t.Cleanup(func() { d.Release(nil) })
	d.probing.Wait() // so that its file does not come and go while a test looks at OUT
	return d
}

func (j job) run(ctx context.Context, st store.Store, out string) (err error) {
	d, err := j.claim(ctx, st, out)
	if errors.Is(err, ErrFinished) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { d.Release(err) }()
	if err := d.SaveCheckpoint(ctx, []byte(j.name)); err != nil {
		return err
	}
	staged, err := j.stage(ctx, d)
	if err != nil {
		return err
	}
	return d.Publish(ctx, newModel(), staged)
}

func (j job) stage(ctx context.Context, d *Dir) ([]store.Object, error) {
	var staged []store.Object
	for _, name := range j.files {
		object, err := d.st.Put(ctx, store.Join(d.Staging(), name), writing(j.name))
		if err != nil {
			return nil, err
		}
		staged = append(staged, object)
	}
	return staged, nil
}

func newModel() *result.Model {
	return &result.Model{
		FormatVersion: result.FormatVersion, Command: "fit", Version: "test", K: 1, Dims: 1, Rows: 1,
		Columns: []string{"x"}, Clusters: []int32{0}, Sizes: []int64{1}, Radii: []float64{0},
		Settings: result.Settings{Scale: "none", Metric: "euclidean", Missing: "skip", Method: "kmeans", Format: result.CSV},
	}
}

func writing(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func put(t *testing.T, st store.Store, location, text string) {
	t.Helper()
	_, err := st.Put(t.Context(), location, writing(text))
	require.NoError(t, err)
}

type backendTest func(t *testing.T, st store.Store, out string)

func onEachBackend(t *testing.T, test backendTest) { onLocalAnd(t, rig.S3, test) }

// onQuickBackends is for tests that send thousands of requests. They use MinIO only with KMEANS_TEST_LONG=1.
func onQuickBackends(t *testing.T, test backendTest) {
	if os.Getenv("KMEANS_TEST_LONG") == "1" {
		onEachBackend(t, test)
		return
	}
	plain := func(http.Header, *http.Request) (int, string) { return 0, "" }
	onLocalAnd(t, func(t testing.TB) rig.Bucket { return rig.Imitation(t, plain) }, test)
}

func onLocalAnd(t *testing.T, newBucket func(testing.TB) rig.Bucket, test backendTest) {
	t.Parallel()
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		test(t, store.New(store.Options{}), t.TempDir()+"/out")
	})
	t.Run("s3", func(t *testing.T) {
		t.Parallel()
		bucket := newBucket(t)
		test(t, bucket.Store(), bucket.URL+"/out")
	})
}

// contents returns the files in out by name, with or without the work folder.
func contents(t *testing.T, st store.Store, out string, work bool) map[string]string {
	t.Helper()
	objects, err := st.List(t.Context(), out)
	require.NoError(t, err)
	files := map[string]string{}
	for _, object := range objects {
		if name := store.Below(out, object.Location); work || !strings.HasPrefix(name, workFolder) {
			data, _, err := st.Get(t.Context(), object.Location)
			require.NoError(t, err)
			files[name] = string(data)
		}
	}
	return files
}

// finished returns the result in out if it is this job's and all its files are as published, and otherwise nil.
func finished(ctx context.Context, st store.Store, out, fingerprint string) (*result.Model, error) {
	f, err := newFolder(st, out)
	if err != nil {
		return nil, err
	}
	claim, err := f.readClaim(ctx)
	if err != nil {
		return nil, err
	}
	model, err := f.readModel(ctx, claim.record)
	if err != nil || model == nil || model.Fingerprint != fingerprint {
		return nil, err
	}
	err = f.verify(ctx, model, claim.record, true)
	if errors.Is(err, errDamaged) {
		return nil, nil
	}
	return model, err
}

// requireResult checks that out holds the job's whole result and nothing else.
func requireResult(t *testing.T, st store.Store, out string, j job) {
	t.Helper()
	model, err := finished(t.Context(), st, out, j.name)
	require.NoError(t, err)
	require.NotNil(t, model, "%s is not finished", j.name)
	require.Len(t, model.Files, len(j.files))
	encoded, err := model.Encode()
	require.NoError(t, err)
	want := map[string]string{result.ModelName: string(encoded)}
	for _, name := range j.files {
		want[name] = j.name
	}
	got := contents(t, st, out, false)
	maps.DeleteFunc(got, func(name, _ string) bool { return path.Base(name) == probeName }) // A killed run may leave it.
	require.Equal(t, want, got)
}

func requireFault(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.Equal(t, kind, fault.KindOf(err), "%v", err)
}

// gated is a store that asks before each operation, and so can stop or pause its user at any step.
type gated struct {
	store.Store
	gate func(step int) error // Steps count from 0. While one waits here, so do all later ones.

	mu    sync.Mutex
	steps int
}

// through runs one operation at a time, so that none is under way while the user is paused.
func through[T any](g *gated, operation func() (T, error)) (none T, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.steps++
	if err := g.gate(g.steps - 1); err != nil {
		return none, err
	}
	return operation()
}

func (g *gated) List(ctx context.Context, folder string) ([]store.Object, error) {
	return through(g, func() ([]store.Object, error) { return g.Store.List(ctx, folder) })
}

func (g *gated) Put(ctx context.Context, location string, write func(io.Writer) error) (store.Object, error) {
	return through(g, func() (store.Object, error) { return g.Store.Put(ctx, location, write) })
}

func (g *gated) PutTemporary(ctx context.Context, location string, write func(io.Writer) error) (store.Object, error) {
	return through(g, func() (store.Object, error) { return g.Store.PutTemporary(ctx, location, write) })
}

func (g *gated) Swap(ctx context.Context, location string, data []byte, etag string) (store.Object, error) {
	return through(g, func() (store.Object, error) { return g.Store.Swap(ctx, location, data, etag) })
}

func (g *gated) Place(ctx context.Context, from store.Object, to string) (store.Object, error) {
	return through(g, func() (store.Object, error) { return g.Store.Place(ctx, from, to) })
}

func (g *gated) Delete(ctx context.Context, locations ...string) error {
	_, err := through(g, func() (struct{}, error) { return struct{}{}, g.Store.Delete(ctx, locations...) })
	return err
}
