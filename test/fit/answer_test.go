package fit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// Each job runs once plainly, and then with all that must not matter drawn at random.
func TestOneAnswer(t *testing.T) {
	t.Parallel()
	const cells, layouts = 700_000, 4
	random, root, server := seeded(t), t.TempDir(), rig.NATS(t)
	dims := []int{5, 9, 17, 40, 70}[random.IntN(5)]
	names := append(drive.Names(dims), "gaps", "w")
	values := blobs(random, cells/len(names), len(names), 12, 0.8)
	for row := range slices.Chunk(values, len(names)) {
		row[0], row[dims+1] = 1000+3*row[0], float64(random.IntN(40))/7
		if random.IntN(50) == 0 {
			row[dims] = math.NaN()
		}
		for j, x := range row {
			row[j] = float64(float32(x)) // so that files of either precision hold the same rows
		}
	}
	plain := drive.WriteParquet(t, filepath.Join(root, "plain.parquet"), names, values, 1<<20)
	for i := range layouts {
		scatter(t, random, filepath.Join(root, strconv.Itoa(i)), names, values)
	}

	jobs := []string{
		"--exclude gaps,w --sample 3000", "--exclude gaps,w --restarts 3 --init random", "--exclude w --scale standard",
		"--exclude w --scale minmax --missing mean", "--exclude gaps --weights w", "--exclude w --metric cosine",
		"--exclude w --method fuzzy --fuzziness 1.7 -k 4 --max-iter 4", "--weights w --scale standard --metric cosine --missing mean --sample 5000 --outliers 0.01",
	}
	for _, start := range cluster.Starts {
		jobs = append(jobs, "--exclude gaps,w --init "+start)
	}
	// Thousands of clusters fill many tiles, and make the default start a tree.
	thousands := fmt.Sprintf("--max-iter 3 -k %d ", 1024+random.IntN(2000))
	jobs = append(jobs, thousands+"--exclude gaps,w", thousands+"--weights w --scale standard --metric cosine --init tree")
	for i, job := range jobs {
		flags := fmt.Sprintf("-k %d --seed %d --max-iter 12 --tol 0 %s", 2+random.IntN(40), random.IntN(100), job)
		random := rand.New(rand.NewPCG(random.Uint64(), 0))
		t.Run(job, func(t *testing.T) {
			t.Parallel()
			want := fit(t, flags, plain)
			machine := func() []string {
				return []string{"--threads", strconv.Itoa(1 + random.IntN(5)), "--kernel", kernel.Names()[random.IntN(len(kernel.Names()))]}
			}
			for round := range int(setting(t, "KMEANS_TEST_ROUNDS", 1)) {
				args := func() []string {
					return slices.Concat(strings.Fields(flags), machine(), []string{filepath.Join(root, strconv.Itoa(random.IntN(layouts)))})
				}
				tight := args()
				drive.Same(t, want.Answer, fitSpilling(t, tight).Answer, "spilling: %v", tight)

				name, workers := fmt.Sprintf("pool-%d-%d", i, round), 1+(i+round)%5
				pool := []string{"--nats", server.URL, "--pool", name}
				for range workers {
					rig.Start(t, nil, rig.Binary(t), slices.Concat([]string{"worker", "--once", "--allow", root}, pool, machine())...)
				}
				out := filepath.Join(root, name)
				spread := slices.Concat([]string{"fit", "-o", out, "--workers", strconv.Itoa(workers)}, pool, args())
				if (i+round)%2 == 0 || strings.Contains(job, "tree") {
					spread = append(spread, "--exchange-above", "0")
				}
				drive.Run(t, 0, nil, spread...)
				drive.Same(t, want.Answer, drive.Read(t, local, out).Answer, "%v", spread)
			}
		})
	}
}

// fitSpilling fits in the least memory that kmeans accepts, which leaves no room for the rows.
func fitSpilling(t *testing.T, args []string) *drive.Result {
	t.Helper()
	out, memory := filepath.Join(t.TempDir(), "out"), 1
	for range 20 {
		tight := []string{"fit", "-o", out, "--memory", fmt.Sprint(memory, "MiB"), "--cache-dir", t.TempDir()}
		process := rig.Start(t, nil, rig.Binary(t), append(tight, args...)...)
		if process.Wait() == 0 {
			require.Regexp(t, "cached on disk|read again in every pass", process.Stderr())
			break
		}
		needed := regexp.MustCompile(`need (\d+) MiB of memory`).FindStringSubmatch(process.Stderr())
		require.NotNil(t, needed, process.Stderr())
		advised, _ := strconv.Atoi(needed[1])
		memory = max(memory+1, advised*98/100) // the advice has a margin
	}
	return drive.Read(t, local, out)
}

// scatter writes rows into a folder as files of random lengths, formats and row groups.
func scatter(t *testing.T, random *rand.Rand, folder string, names []string, values []float64) {
	t.Helper()
	require.NoError(t, os.MkdirAll(folder, 0o755))
	longest := len(values) / len(names) / (1 + random.IntN(8))
	for file := 0; len(values) > 0; file++ {
		part := values[:min(len(values), len(names)*(1+random.IntN(longest)))]
		values = values[len(part):]
		path, group := filepath.Join(folder, fmt.Sprintf("%04d", file)), 100<<random.IntN(10)+random.IntN(100)
		switch random.IntN(4) {
		case 0:
			drive.WriteParquet(t, path+".parquet", names, part, group)
		case 1:
			narrow := make([]float32, len(part))
			for i, x := range part {
				narrow[i] = float32(x)
			}
			drive.WriteParquet(t, path+".parquet", names, narrow, group)
		case 2:
			writeArrow(t, path+".arrow", names, part, group)
		default:
			write(t, path+".csv", asCSV(names, part))
		}
	}
}

func writeArrow(t *testing.T, path string, names []string, values []float64, batchRows int) {
	t.Helper()
	fields := make([]arrow.Field, len(names))
	for j, name := range names {
		fields[j] = arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64}
	}
	var file strings.Builder
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	writer, err := ipc.NewFileWriter(&file, ipc.WithSchema(builder.Schema()))
	require.NoError(t, err)
	for batch := range slices.Chunk(values, batchRows*len(names)) {
		for i, x := range batch {
			builder.Field(i % len(names)).(*array.Float64Builder).Append(x)
		}
		require.NoError(t, writer.Write(builder.NewRecordBatch()))
	}
	require.NoError(t, writer.Close())
	write(t, path, file.String())
}
