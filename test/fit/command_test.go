package fit

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

const people = "id,name,height,mass\n1,ann,1.5,60\n2,bo,1.75,82.5\n3,cy,1.62,58\n4,di,1.9,91\n5,ed,,70\n"

func TestWrongUsage(t *testing.T) {
	t.Parallel()
	input := text(t, people)
	for flags, message := range map[string]string{
		"":                          "-k is required",
		"-k 0":                      "-k must be",
		"-k 5..2":                   "-k must be",
		"-k 2 --colums x":           "unknown flag: --colums",
		"-k 2 --columns heigh":      `the nearest name is "height"`,
		"-k 2 --columns name":       `"name" is of type text`,
		"-k 2 --scale z":            "none, standard, minmax",
		"-k 2 --init kmeans+":       "neither a file nor one of",
		"-k 2 --tol NaN":            "--tol must be",
		"-k 2 --max-iter -1":        "--max-iter must be",
		"-k 2 --max-iter many":      "--max-iter",
		"-k 2 --sample 1":           "--sample must be",
		"-k 2 --outliers 5":         "--outliers must be",
		"-k 2 --workers 3":          "need --nats",
		"-k 2 --memory lots":        "must be a size",
		"-k 2 --memory 1MiB":        "--memory is 1.0 MiB",
		"-k 2 --kernel z80":         "--kernel",
		"-k 2 --log-format xml":     "--log-format must be",
		"-k 2 --config absent.yaml": "absent.yaml",
		"-k 2 --metrics-addr port":  "--metrics-addr",
		"-k 2 absent.csv":           "absent.csv",
	} {
		refused(t, 64, message, flags, input)
	}
	refused(t, 64, "needs INPUT", "-k 2")
	refused(t, 64, "has 1 rows, but k is 2", "-k 2 --init", text(t, "height,mass\n1,2\n"), input)
	require.Contains(t, drive.Run(t, 64, nil, "fit", input, "-k", "2").Stderr(), "-o is required")
	require.Contains(t, drive.Run(t, 64, nil, "fti").Stderr(), "fit")
	drive.Run(t, 64, nil, "fit", input, "-k", "2", "-o", input)
	require.Equal(t, people, read(t, input))
}

func TestBadData(t *testing.T) {
	t.Parallel()
	for content, message := range map[string]string{
		"x,y\n":                                      "no rows",
		"name\nann\nbo\n":                            "no numeric column",
		"x\n1\n2\n3\nfour\n5\n6\n7\n":                `rows.csv: column "x", row 3 \(line 5\)`,
		"x,y\n1,2\n3,4\n5,6,7\n8,9\n10,11\n":         `rows.csv: row 2 \(line 4\)`,
		"x\n" + strings.Repeat("1\n", 1e6) + "one\n": `column "x", row 1000000 `,
	} {
		refused(t, 65, message, "-k 1", text(t, content))
	}
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	t.Parallel()
	input, out := text(t, people), filepath.Join(t.TempDir(), "out")
	config := write(t, filepath.Join(t.TempDir(), "job.yaml"), "k: 2\nseed: 1\nmax-iter: 11\ntol: 0.5\ncolumns: [height]\nkeep: [name]\noutput: "+out)
	env := []string{"KMEANS_CONFIG=" + config, "KMEANS_SEED=2", "KMEANS_MAX_ITER=22", "KMEANS_COLUMNS=mass,height"}
	drive.Run(t, 0, env, "fit", input, "--seed", "3")
	s := drive.Read(t, local, out).Settings
	require.Equal(t, "3 22 0.5 [mass height] [name]", fmt.Sprint(s.Seed, s.MaxIter, s.Tol, s.Columns, s.Keep))
	require.Contains(t, drive.Run(t, 64, append(env, "KMEANS_TOL=low"), "fit", input).Stderr(), "KMEANS_TOL")

	for content, message := range map[string]string{
		"k: 2\nmax-itre: 5\n": `line 2: unknown key "max-itre"; the nearest is "max-iter"`,
		"k: 2\nseed: x\n":     "line 2: seed",
		"k: 2\nK: 3\n":        "twice",
		"- k\n":               "flag: value",
	} {
		refused(t, 64, message, "--config", write(t, config, content), input)
	}
}

func TestSummary(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	require.Equal(t, `Rows       5 in 1 file
Missing    height 1; 1 row skipped
Features   height, mass (2 dimensions)
Left out   id: an id
           name: not numeric (text)
Clusters   2, converged after 1 iteration
Sizes      2 / 2
Inertia    38.14345
Note       "mass" holds 99% of the variance, so it decides the clusters almost alone. --scale standard evens the features out.
Report     `+out+"/report.html\n", drive.Run(t, 0, nil, "fit", text(t, people), "-k", "2", "-o", out).Stdout())

	values := blobs(seeded(t), 100, 2, 1, 0)
	require.Empty(t, fit(t, "-k 2", table(t, 2, values...)).Notes)
	for i := range 100 {
		values[2*i] = float64(i) / 50
	}
	notes := fit(t, "-k 2", table(t, 2, values...)).Notes
	require.Len(t, notes, 1)
	require.Regexp(t, `"f0" only ever rises.*--exclude "f0"`, notes[0])
}

func TestOutputAndLogs(t *testing.T) {
	t.Parallel()
	input := table(t, 2, blobs(seeded(t), 500, 2, 1, 0)...)
	run := func(code int, flags string) (out string, _ *rig.Process) {
		out = t.TempDir()
		return out, drive.Run(t, code, nil, append([]string{"fit", input, "-o", out, "--init", "random"}, strings.Fields(flags)...)...)
	}
	_, process := run(0, "-k 4 --quiet")
	require.Empty(t, process.Stdout()+process.Stderr())
	out, process := run(0, "-k 4 --quiet --json")
	withPath := strings.TrimSuffix(read(t, out, result.ModelName), "\n}\n") + ",\n  \"path\": \"" + out + "\"\n}\n"
	require.Equal(t, withPath, process.Stdout())
	require.Empty(t, process.Stderr())

	_, process = run(0, "-k 4")
	require.Regexp(t, `\[INFO\] +kmeans: iteration: k=4 number=1 shift=\S+\n.*number=2 shift=\S+ rows_moved=[1-9]`, process.Stderr())
	for flags, code := range map[string]int{"-k 4": 0, "-k 501": 65, "-k 0": 64} {
		_, process = run(code, flags+" --log-format json --log-level debug")
		var last struct {
			Message string `json:"@message"`
			Code    int    `json:"exit_code"`
		}
		for line := range strings.Lines(process.Stderr()) {
			require.NoError(t, json.Unmarshal([]byte(line), &last), line)
		}
		require.NotEmpty(t, last.Message)
		require.Equal(t, code, last.Code)
	}
}

func TestRunningAgain(t *testing.T) {
	t.Parallel()
	input, out := text(t, people), t.TempDir()
	mine := write(t, filepath.Join(out, "notes.txt"), "mine")
	run := func(code int, flags ...string) *rig.Process {
		return drive.Run(t, code, nil, append([]string{"fit", input, "-o", out}, flags...)...)
	}
	summary, model := run(0, "-k", "2").Stdout(), read(t, out, result.ModelName)
	again := run(0, "-k", "2", "--threads", "1", "--scale", "NONE")
	require.Equal(t, summary, again.Stdout())
	require.NotContains(t, again.Stderr(), "iteration")
	require.Contains(t, run(64, "-k", "3").Stderr(), "--overwrite")
	write(t, input, people+"6,flo,1.7,65\n")
	run(64, "-k", "2")
	run(65, "-k", "9", "--overwrite")
	require.Equal(t, model, read(t, out, result.ModelName))

	run(0, "-k", "3", "--overwrite", "--format", "csv")
	require.NoFileExists(t, filepath.Join(out, "centroids.parquet"))
	require.NoFileExists(t, filepath.Join(out, "assignments", "part-00000.parquet"))
	require.Equal(t, "mine", read(t, mine))
}

func TestTheEmbeddedRunOpensNoSocket(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	process := startEndlessFit(t)
	descriptors, err := filepath.Glob("/proc/" + strings.TrimSpace(process.Stdout()) + "/fd/*")
	require.NoError(t, err)
	require.NotEmpty(t, descriptors)
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		require.NotContains(t, target, "socket:")
	}
	process.Signal(syscall.SIGINT)
	require.Equal(t, 130, process.Wait(), process.Stderr())
}

// startEndlessFit returns once a fit with a million restarts is iterating. Its standard output is its process id.
func startEndlessFit(t *testing.T, flags ...string) *rig.Process {
	t.Helper()
	args := []string{"fit", table(t, 2, blobs(seeded(t), 5000, 2, 1, 0)...), "-k", "9", "--init", "random", "--restarts", "1000000", "-o", t.TempDir()}
	process := rig.Start(t, nil, "sh", slices.Concat([]string{"-c", `echo $$; exec "$0" "$@"`, rig.Binary(t)}, args, flags)...)
	process.AwaitStderr("number=3")
	return process
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	address := rig.FreeAddress(t)
	process := startEndlessFit(t, "--metrics-addr", address)
	get := func(path string) string {
		response, err := http.Get("http://" + address + path)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode)
		return string(body)
	}
	require.Equal(t, "ok\n", get("/healthz"))
	metrics := get("/metrics")
	for _, name := range []string{"iterations_total", "workers", "worker_jobs", `phase{phase="\w+"}`, `worker_rows_total{pass="assign"}`} {
		require.Regexp(t, "\nkmeans_"+name+" [1-9]", metrics)
	}
	process.Signal(syscall.SIGTERM)
	require.Equal(t, 143, process.Wait(), process.Stderr())
}

func TestHelpAndCompletion(t *testing.T) {
	t.Parallel()
	stdout := func(args ...string) string { return drive.Run(t, 0, nil, args...).Stdout() }
	for _, shell := range []string{"bash", "zsh", "fish"} {
		require.Contains(t, stdout("completion", shell), "__complete")
	}
	require.Contains(t, stdout("__complete", "fit", "--scale", ""), "none\nstandard\nminmax\n")
	require.Contains(t, stdout("__complete", "predict", "--format", ""), "parquet\ncsv\n")
	require.Regexp(t, `--missing .*\(default "skip"\)`, stdout("fit", "--help"))
	require.Regexp(t, `--missing .*\(default: as for the fit\)\n`, stdout("predict", "--help"))
	require.Regexp(t, `^kmeans \S+ `+runtime.GOOS, stdout("version"))
}
