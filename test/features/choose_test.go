package features

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

func TestARangePicksTheKnownK(t *testing.T) {
	t.Parallel()
	wide := ifLong("-k 2..25", "-k 12..18")
	for path, c := range map[string]struct {
		flags string
		k     int
	}{
		"benchmarks/s1.parquet":     {wide + " --columns x,y", 15},
		"benchmarks/s2.parquet":     {wide + " --columns x,y", 15},
		"tables/Mall_Customers.csv": {"-k 2..10 --exclude CustomerID,Age", 5},
	} {
		assert.Equal(t, c.k, drive.Fit(t, append(strings.Fields(c.flags), rig.Corpus(t, path))...).K, path)
	}
}

func TestScoresEqualScikitLearns(t *testing.T) {
	t.Parallel()
	data := blobs(newRandom(0), 5, 3, 300)
	data.add(newRandom(1), 5, []float64{300, 0, 0}, 1)
	input := data.write(t)
	var (
		folders []string
		got     []result.Candidate
	)
	for _, flags := range []string{
		"-k 2..9", "-k 2..2", "-k 11..12", "-k 9..9 --init random --max-iter 1", "-k 3..8 --scale standard",
		"-k 3..8 --metric cosine", "-k 3..8 --method fuzzy",
	} {
		r := drive.Fit(t, append(strings.Fields(flags), input)...)
		assert.Equal(t, len(data.Rows), r.Choice.SilhouetteRows)
		folders, got = append(folders, r.Folder), append(got, r.Choice.Candidates[r.K-r.Choice.Candidates[0].K])
	}
	want := reference[[]result.Candidate](t, "scores", append([]string{input}, folders...)...)
	require.Len(t, want, len(got))
	for i := range want {
		assert.InEpsilon(t, want[i].Inertia, got[i].Inertia, 1e-9, "case %d", i)
		assert.InEpsilon(t, want[i].Silhouette, got[i].Silhouette, 1e-9, "case %d", i)
		assert.InEpsilon(t, want[i].DaviesBouldin, got[i].DaviesBouldin, 1e-6, "case %d", i)
		assert.InEpsilon(t, want[i].CalinskiHarabasz, got[i].CalinskiHarabasz, 1e-9, "case %d", i)
	}
}

func TestTheSilhouetteOfManyRowsIsSampled(t *testing.T) {
	t.Parallel()
	r := drive.Fit(t, blobs(newRandom(0), 6, 8, 5000).write(t), "-k", "4..8")
	assert.Equal(t, []int{6, 6, 10_000}, []int{r.K, r.Choice.Elbow, r.Choice.SilhouetteRows})
}

func TestARangeStopsAtTheDistinctRows(t *testing.T) {
	t.Parallel()
	var rows [][]float64
	for i := range 40 {
		rows = append(rows, []float64{float64(i % 4), float64(i % 2)})
	}
	input := writeRows(t, drive.Names(2), rows)
	for _, start := range starts {
		r := drive.Fit(t, input, "-k", "1..50", "--init", start)
		assert.Equal(t, []int64{10, 10, 10, 10}, r.Sizes, start)
		assert.Zero(t, r.Inertia, start)
		assert.Len(t, r.Choice.Candidates, 4, start)
		assert.Contains(t, strings.Join(r.Notes, " "), "only 4 distinct rows", start)
	}
	assert.Contains(t, drive.Run(t, 65, nil, "fit", input, "-k", "5..9", "-o", t.TempDir()).Stderr(), "only 4 distinct rows")

	// With one row a cluster the silhouette is 0, and with k = 1 there is none.
	for count, k := range map[int]int{1: 1, 2: 2} {
		assert.Equal(t, k, drive.Fit(t, writeRows(t, drive.Names(2), rows[:count]), "-k", "1..3").K, strconv.Itoa(count))
	}
}
