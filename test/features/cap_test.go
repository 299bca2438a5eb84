package features

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
)

// lopsided returns groups of very different sizes, some close together and some far apart.
func lopsided(random *rand.Rand, rows, dims int) *points {
	p := new(points)
	for group, centre := range centres(random, 5, dims) {
		p.add(random, group, centre, []int{rows / 2, rows / 4, rows / 8, rows / 16, rows / 16}[group])
	}
	return p.shuffle(random)
}

// capShapes change rows into inputs that are hard for a cap.
var capShapes = map[string]func(*rand.Rand, [][]float64){
	"apart": func(*rand.Rand, [][]float64) {},
	"heavy tail": func(random *rand.Rand, rows [][]float64) {
		for _, row := range rows {
			for j := range row {
				row[j] = math.Exp(random.NormFloat64())
			}
		}
	},
	"mostly equal": func(random *rand.Rand, rows [][]float64) {
		for _, row := range rows {
			if random.IntN(5) < 3 {
				copy(row, rows[0])
			}
		}
	},
	"few values": func(random *rand.Rand, rows [][]float64) {
		for _, row := range rows {
			clear(row)
			row[0], row[1] = math.Floor(2*random.ExpFloat64()), math.Floor(3*random.ExpFloat64())
		}
	},
}

func TestCapIsNearTheOptimalAssignment(t *testing.T) {
	t.Parallel()
	eachSeed(t, "small", func(t *testing.T, seed int) {
		random := newRandom(seed)
		var args, names []string
		for _, shape := range []string{"apart", "heavy tail", "mostly equal", "few values"} {
			for _, size := range []string{"1x", "1.2x"} {
				p := lopsided(random, 640, 2+random.IntN(20))
				capShapes[shape](random, p.Rows)
				input := p.write(t)
				flags := fmt.Sprintf("-k %d --max-size %s --max-iter %d", 3+random.IntN(20), size, []int{0, 3, 300}[random.IntN(3)])
				r := drive.Fit(t, append(strings.Fields(flags), input)...)
				require.LessOrEqual(t, float64(slices.Max(r.Sizes)), r.MaxSize)
				args, names = append(args, input, r.Folder), append(names, shape+" "+flags)
			}
		}
		for i, ratio := range reference[[]float64](t, "capped", args...) {
			t.Log(names[i], ratio)
			require.InDelta(t, 1, ratio, 0.01, names[i])
		}
	})
}

// The three sizes meet the three ways to find prices: from all rows, from a sample, and from the clusters' sizes.
func TestNoClusterExceedsItsCap(t *testing.T) {
	t.Parallel()
	for shape, change := range capShapes {
		eachSeed(t, shape, func(t *testing.T, seed int) {
			random := newRandom(seed + 10*len(shape))
			for _, job := range []struct{ rows, k int }{{800, 2 + random.IntN(30)}, {20_000, 2 + random.IntN(12)}, {20_000, 130}} {
				p := lopsided(random, job.rows, 2+random.IntN(8))
				change(random, p.Rows)
				requireWithinCap(t, random, p.Rows, job.k)
			}
		})
	}
}

// requireWithinCap fits with the tightest cap that is accepted, or a looser one, and with or without weights.
func requireWithinCap(t *testing.T, random *rand.Rand, rows [][]float64, k int) {
	t.Helper()
	names, weighted := append(drive.Names(len(rows[0])), "w"), random.IntN(2) == 0
	var total, heaviest float64
	for i := range rows {
		weight := 1.0
		if weighted {
			weight = math.Floor(16*random.ExpFloat64()) / 8
		}
		rows[i], total, heaviest = append(rows[i], weight), total+weight, max(heaviest, weight)
	}
	size, flags := math.Ceil(total/float64(k)), "--exclude w"
	if weighted {
		size, flags = size+heaviest, "--weights w"
	}
	size += float64(random.IntN(2)) * math.Floor(size/5)
	flags += fmt.Sprintf(" -k %d --max-size %v --max-iter %d --init random", k, size, random.IntN(8))
	r := drive.Fit(t, append(strings.Fields(flags), writeRows(t, names, rows))...)

	loads, sizes := make([]float64, k), make([]int64, k)
	for i, label := range r.Labels {
		loads[label] += rows[i][len(names)-1]
		sizes[label]++
		var squared float64
		for j, x := range r.Centroids[int(label)*r.Dims:][:r.Dims] {
			squared += (x - rows[i][j]) * (x - rows[i][j])
		}
		if math.Abs(math.Sqrt(squared)-r.Distances[i]) > 1e-9 {
			require.Failf(t, "the distance is not that to the row's cluster", "row %d, %s", i, flags)
		}
	}
	require.LessOrEqual(t, slices.Max(loads), size, flags)
	require.Equal(t, sizes, r.Sizes, flags)
}

func TestPredictAppliesThePrices(t *testing.T) {
	t.Parallel()
	p := lopsided(newRandom(0), 1600, 8)
	input := p.write(t)
	fitted := drive.Fit(t, input, "-k", "7", "--max-size", "1.1x", "--scale", "standard", "--outliers", "0.01", "--groups", "2")
	require.Equal(t, 2, fitted.FormatVersion)
	require.Equal(t, 251.0, fitted.MaxSize)
	require.Positive(t, slices.Max(fitted.Prices))

	// The prices alone place rows that are all different, so predict repeats the fit.
	again := into(t, filepath.Join(t.TempDir(), "again"), "predict", fitted.Folder, input)
	drive.Same(t, fitted.Answer, again.Answer)
	require.Equal(t, 2, again.FormatVersion)
	require.Equal(t, fitted.Prices, again.Prices)

	copies := &points{Rows: slices.Repeat(p.Rows[:1], 1000)}
	uncapped := into(t, filepath.Join(t.TempDir(), "copies"), "predict", fitted.Folder, copies.write(t))
	require.Equal(t, int64(1000), slices.Max(uncapped.Sizes))
}

func TestACapThatNeverBindsChangesNothing(t *testing.T) {
	t.Parallel()
	input := lopsided(newRandom(0), 1600, 8).write(t)
	capped := drive.Fit(t, input, "-k", "8", "--max-size", "1500")
	drive.Same(t, drive.Fit(t, input, "-k", "8").Answer, capped.Answer)
	require.Zero(t, slices.Max(capped.Prices))
}

func TestCapsThatAreRefused(t *testing.T) {
	t.Parallel()
	var rows [][]float64
	for i := range 100 {
		rows = append(rows, []float64{float64(i), float64(1 + i%2)})
	}
	input := writeRows(t, []string{"x", "w"}, rows)
	for flags, message := range map[string]string{
		"-k 3 --max-size 33":                "Give at least 34",
		"-k 2..5 --max-size 40":             "2 clusters of at most 40 rows",
		"-k 3 --max-size 51 --weights w":    "Give at least 52",
		"-k 3 --max-size 0.9x":              "below the mean",
		"-k 3 --max-size 0":                 strconv.Quote("0"),
		"-k 3 --max-size nan":               strconv.Quote("nan"),
		"-k 3 --max-size 2x --method fuzzy": "--method fuzzy",
	} {
		process := drive.Run(t, 64, nil, append([]string{"fit", input, "-o", filepath.Join(t.TempDir(), "out")}, strings.Fields(flags)...)...)
		require.Contains(t, process.Stderr(), message, flags)
	}
}
