// Package chaos_test breaks things under the real binary: processes, NATS, the store and the disk.
package chaos_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// TestMain runs more tests at once than there may be cores, since they mostly wait.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	local = store.New(store.Options{})
	// phases are those of a fit with one k, in order.
	phases = []string{"plan", "connect", "load", "prepare", "seed", "iterate", "label", "report", "publish"}
	// usual is a job that takes little CPU, and all of its iterations.
	usual = []string{"-k", "6", "--init", "random", "--tol", "0", "--max-iter", "20"}
	// other is another job, with other file names in its result.
	other = []string{"-k", "2", "--init", "random", "--max-iter", "1", "--format", "csv"}
	// endless is a job that has thousands of iterations to go when a test interrupts it.
	endless = []string{"-k", "40", "--init", "random", "--tol", "0", "--max-iter", "100000", "--restarts", "1000"}
	// tooLittleMemory lets a worker start, but not open a job.
	tooLittleMemory = []string{"--memory", "32MiB"}
)

func entering(phase string) string { return "phase: name=" + phase }

var phaseLine = regexp.MustCompile(entering(`(\w+)`))

// phaseOf returns the phase that a coordinator is in, or nothing if it has not begun or has ended.
func phaseOf(coordinator *rig.Process) string {
	lines := phaseLine.FindAllStringSubmatch(coordinator.Stderr(), -1)
	if len(lines) == 0 || ended(coordinator) {
		return ""
	}
	return lines[len(lines)-1][1]
}

func ended(p *rig.Process) bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

// noise writes rows without clusters, on which Lloyd's algorithm takes long to settle. They make three shards.
func noise(t *testing.T, seed uint64) (path string) {
	const rows, dims = 48_000, 16
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, rows*dims)
	for i := range values {
		values[i] = float32(random.IntN(256))
	}
	return drive.WriteParquet(t, filepath.Join(t.TempDir(), "rows.parquet"), drive.Names(dims), values, rows/3)
}

// upload copies a local file to a location of any kind.
func upload(t *testing.T, st store.Store, path, location string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	_, err = st.Put(t.Context(), location, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	require.NoError(t, err)
	return location
}

// site is where a test's jobs run. Without a NATS URL, each has its worker inside.
type site struct {
	t          *testing.T
	store      store.Store
	env        []string
	input, out string
	nats       string
	flags      []string // for every process
}

func onDisk(t *testing.T) *site {
	return &site{t: t, store: local, input: noise(t, 1), out: filepath.Join(t.TempDir(), "out")}
}

func inBucket(t *testing.T, bucket rig.Bucket) *site {
	st := bucket.Store()
	return &site{t: t, store: st, env: bucket.Env, input: upload(t, st, noise(t, 1), bucket.URL+"/rows.parquet"), out: bucket.URL + "/out"}
}

func onEachStore(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { t.Parallel(); test(t, onDisk(t)) })
	t.Run("s3", func(t *testing.T) { t.Parallel(); test(t, inBucket(t, rig.S3(t))) })
}

func (s *site) withNATS(args ...string) *rig.NATSServer {
	server := rig.NATS(s.t, args...)
	s.nats = server.URL
	return server
}

func (s *site) start(args ...string) *rig.Process {
	if s.nats != "" {
		args = append(args, "--nats", s.nats)
	}
	return rig.Start(s.t, s.env, rig.Binary(s.t), slices.Concat(args, s.flags)...)
}

func (s *site) fit(job []string, more ...string) *rig.Process {
	return s.start(slices.Concat([]string{"fit", s.input, "-o", s.out}, job, more)...)
}

// worker starts one that may touch the site's input and output.
func (s *site) worker(more ...string) *rig.Process {
	if !store.IsS3(s.out) {
		more = append(more, "--allow", filepath.Dir(s.input), "--allow", filepath.Dir(s.out))
	}
	return s.start(append([]string{"worker", "--log-level", "debug"}, more...)...)
}

// exits requires an exit code, and some texts on standard error.
func exits(t *testing.T, p *rig.Process, code int, texts ...string) {
	t.Helper()
	require.Equal(t, code, p.Wait(), p.Stderr())
	for _, text := range texts {
		require.Contains(t, p.Stderr(), text)
	}
}

// finish runs a job as a scheduler would: again after exit 75, which a short patience on a busy machine can cause.
func (s *site) finish(job []string, more ...string) *rig.Process {
	s.t.Helper()
	p := s.fit(job, more...)
	for retries := 0; p.Wait() == 75 && retries < 5; retries++ {
		p = s.fit(job, more...)
	}
	exits(s.t, p, 0)
	return p
}

var undisturbedRuns sync.Map

// undisturbed returns the result of a job on noise(1) in one process on a local disk.
func undisturbed(t *testing.T, job []string) *drive.Result {
	run, _ := undisturbedRuns.LoadOrStore(fmt.Sprint(job), sync.OnceValue(func() *drive.Result {
		return drive.Fit(t, append([]string{noise(t, 1)}, job...)...)
	}))
	return run.(func() *drive.Result)()
}

// requireResult requires that OUT holds the undisturbed result of a job, and no file of another.
func (s *site) requireResult(job []string) {
	s.t.Helper()
	want, got := undisturbed(s.t, job), drive.Read(s.t, s.store, s.out)
	drive.Same(s.t, want.Answer, got.Answer)
	require.Equal(s.t, want.History, got.History)
	require.Equal(s.t, want.Sizes, got.Sizes)
	require.Equal(s.t, want.Choice, got.Choice)
	require.True(s.t, s.published())
}

// requireNoStagedFiles requires that the staging folder, which holds the exchange, is gone.
func (s *site) requireNoStagedFiles() {
	s.t.Helper()
	files, err := s.store.List(s.t.Context(), store.Join(s.out, "_kmeans"))
	require.NoError(s.t, err)
	for _, file := range files {
		require.NotContains(s.t, file.Location, "/staging/")
	}
}

// published reports whether there is a model.json, and if so requires that OUT holds exactly the files that it lists.
func (s *site) published() bool {
	s.t.Helper()
	model, err := result.ReadModel(s.t.Context(), s.store, s.out)
	if errors.Is(err, store.ErrNotFound) {
		return false
	}
	require.NoError(s.t, err)
	files, err := s.store.List(s.t.Context(), s.out)
	require.NoError(s.t, err)
	files = slices.DeleteFunc(files, func(file store.Object) bool {
		isProbe := filepath.Base(file.Location) == ".kmeans-probe" // A killed run may leave it.
		return isProbe || store.Within(store.Join(s.out, "_kmeans"), file.Location) || file.Location == store.Join(s.out, result.ModelName)
	})
	for i := range model.Files {
		model.Files[i].Checksum = "" // A listing has none.
		model.Files[i].Location = store.Join(s.out, model.Files[i].Location)
	}
	require.Equal(s.t, model.Files, files)
	return true
}
