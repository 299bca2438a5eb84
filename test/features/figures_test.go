package features

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
)

// recount computes a result's figures again, from the input and the labels alone.
type recount struct {
	*testing.T
	result        *drive.Result
	page, summary string
	cosine        bool

	// These cover the labelled rows. Space has them as they were clustered, and shown as the page describes them.
	positions    []int
	space, shown [][]float64
	weights      []float64
	labels       []int32
}

// newRecount fits rows, whose last column is a weight, until no row moves.
func newRecount(t *testing.T, names []string, rows [][]float64, flags string) *recount {
	t.Helper()
	out, dims := t.TempDir(), len(names)
	args := []string{"fit", writeRows(t, append(slices.Clone(names), "w"), rows), "-o", out, "--tol", "0", "--columns", strings.Join(names, ",")}
	r := &recount{T: t, cosine: strings.Contains(flags, "cosine")}
	r.summary = drive.Run(t, 0, nil, append(args, strings.Fields(flags)...)...).Stdout()
	r.result = drive.Read(t, store.New(store.Options{}), out)
	r.page = readReport(t, out)
	for i, row := range rows {
		if floats.HasNaN(row) {
			continue
		}
		r.positions, r.labels, r.weights = append(r.positions, i), append(r.labels, r.result.Labels[i]), append(r.weights, 1)
		r.shown, r.space = append(r.shown, row[:dims]), append(r.space, slices.Clone(row[:dims]))
		if strings.Contains(flags, "--weights") {
			r.weights[len(r.weights)-1] = row[dims]
		}
	}
	for j := range dims {
		values, offset, width := columnOf(r.shown, j), 0.0, 1.0
		if strings.Contains(flags, "standard") {
			offset, width = stat.PopMeanStdDev(values, r.weights)
		} else if strings.Contains(flags, "minmax") {
			offset, width = floats.Min(values), floats.Max(values)-floats.Min(values)
		}
		for _, row := range r.space {
			row[j] = (row[j] - offset) / width
		}
	}
	if r.cosine {
		for _, row := range r.space {
			floats.Scale(1/floats.Norm(row, 2), row)
		}
		r.shown = r.space
	}
	return r
}

func readReport(t *testing.T, folder string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(folder, result.ReportName))
	require.NoError(t, err)
	return string(page)
}

func columnOf(rows [][]float64, j int) (values []float64) {
	for _, row := range rows {
		values = append(values, row[j])
	}
	return values
}

// members returns the weights, with 0 for the rows of other clusters, and the number of the cluster's rows.
func (r *recount) members(id int32) (weights []float64, size float64) {
	weights = make([]float64, len(r.labels))
	for i, label := range r.labels {
		if label == id {
			weights[i], size = r.weights[i], size+1
		}
	}
	return weights, size
}

// distances returns each row's published distance to the mean of a cluster, and its squared Euclidean distance.
func (r *recount) distances(id int32) (published, squared []float64) {
	weights, _ := r.members(id)
	centre := make([]float64, len(r.space[0]))
	for j := range centre {
		centre[j] = stat.Mean(columnOf(r.space, j), weights)
	}
	if r.cosine {
		floats.Scale(1/floats.Norm(centre, 2), centre)
	}
	for _, row := range r.space {
		distance := floats.Distance(row, centre, 2)
		squared = append(squared, distance*distance)
		if r.cosine {
			distance = 1 - floats.Dot(row, centre)
		}
		published = append(published, distance)
	}
	return published, squared
}

// find returns the groups of each match in a section of the page, of which there must be so many.
func (r *recount) find(section, pattern string, count int) (matches [][]string) {
	r.Helper()
	_, text, _ := strings.Cut(r.page, section)
	text, _, _ = strings.Cut(text, "</section>")
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		matches = append(matches, match[1:])
	}
	require.Len(r, matches, count, "%s in %s", pattern, section)
	return matches
}

func (r *recount) parse(text string) float64 {
	r.Helper()
	value, err := strconv.ParseFloat(strings.NewReplacer(",", "", "−", "-", "%", "", ">", "", "&gt;", "", "&#43;", "").Replace(text), 64)
	require.NoError(r, err)
	return value
}

// shows requires a printed figure to be right to three significant digits.
func (r *recount) shows(want float64, text, what string) {
	r.Helper()
	assert.InDelta(r, want, r.parse(text), 0.005*math.Abs(want)+1e-12, what)
}

func (r *recount) checkSizesAndDistances() {
	k, labelled := r.result.K, float64(len(r.labels))
	sizes := r.find(`id="sizes"`, `"tag">(\d+)</span><td class="n">(.*?)<td class="n">(.*?)<`, k)
	extremes := r.find(`id="extremes"`, `<td>(\d+) <span class="hint">at&nbsp;(.*?)<`, 2*k)
	summarySizes := strings.Split(regexp.MustCompile(`Sizes +(.*)`).FindStringSubmatch(r.summary)[1], " / ")
	var inertia float64
	for c, id := range r.result.Clusters {
		weights, size := r.members(id)
		assert.Equal(r, []float64{float64(id), size, size}, []float64{r.parse(sizes[c][0]), r.parse(sizes[c][1]), r.parse(summarySizes[c])})
		assert.InDelta(r, 100*size/labelled, r.parse(sizes[c][2]), 0.5*size/labelled)

		published, squared := r.distances(id)
		assert.InDelta(r, math.Sqrt(stat.Mean(squared, weights)), r.result.Radii[c], 1e-6*r.result.Radii[c]+1e-9)
		inertia += floats.Dot(weights, squared)
		var own []int
		for i, label := range r.labels {
			if label == id {
				own = append(own, i)
			}
		}
		nearer := func(a, b int) int { return cmp.Compare(published[a], published[b]) }
		for end, i := range []int{slices.MinFunc(own, nearer), slices.MaxFunc(own, nearer)} {
			assert.Equal(r, strconv.Itoa(r.positions[i]), extremes[2*c+end][0])
			assert.InDelta(r, published[i], r.parse(extremes[2*c+end][1]), 0.005*published[i]+1e-14)
		}
	}
	if r.cosine {
		inertia /= 2
	}
	r.shows(inertia, r.find("<header>", `Inertia</dt><dd class="value">(.*?)<`, 1)[0][0], "inertia")
	assert.InEpsilon(r, inertia, r.parse(regexp.MustCompile(`Inertia +(.*)`).FindStringSubmatch(r.summary)[1]), 1e-8)
}

func (r *recount) checkColumns() {
	dims := r.result.Dims
	cards := r.find(`id="profiles"`, `<b>(.*?)</b>.*? · ([a-z ]+) (.*?)</small>`, r.result.K*dims)
	for j, row := range r.find(`id="columns"`, `</bdi><td class="n">(.*?)<td class="n">(.*?)<td class="n">(.*)`, dims) {
		values := columnOf(r.shown, j)
		mean, variance := stat.PopMeanVariance(values, r.weights)
		r.shows(mean, row[0], "mean")
		r.shows(math.Sqrt(variance), row[1], "spread")
		var between float64
		for c, id := range r.result.Clusters {
			weights, _ := r.members(id)
			centre, card := stat.Mean(values, weights), cards[c*dims+j]
			between += floats.Sum(weights) / floats.Sum(r.weights) * (centre - mean) * (centre - mean)
			r.shows(centre, card[0], "centre")
			if card[1] != "usually" {
				r.shows(mean, card[2], card[1])
			}
		}
		assert.InDelta(r, 100*between/variance, r.parse(row[2]), 0.5*between/variance+1e-9)
	}
}

func (r *recount) checkOutliers() {
	flags, flagged := drive.Column(r, r.result, "outlier", false), 0
	threshold := r.find(`id="outliers"`, `more than (.*?) times`, 1)[0][0]
	var highestUnflagged float64
	for _, id := range r.result.Clusters {
		weights, _ := r.members(id)
		_, squared := r.distances(id)
		for i, label := range r.labels {
			if label == id && flags[r.positions[i]] {
				flagged++
			} else if label == id {
				highestUnflagged = max(highestUnflagged, math.Sqrt(squared[i]/stat.Mean(squared, weights)))
			}
		}
	}
	r.shows(highestUnflagged, threshold, "threshold")
	r.shows(100*float64(flagged)/float64(len(r.labels)), r.find(`id="outliers"`, fmt.Sprintf(`<b>%d rows</b> \((.*?)\)`, flagged), 1)[0][0], "share")
	assert.Contains(r, r.summary, fmt.Sprintf("Outliers   %d rows", flagged))
}

func (r *recount) checkGroups() {
	sizes := map[int32]float64{}
	for _, group := range drive.Column[int32](r, r.result, "group", -1) {
		sizes[group]++
	}
	for _, row := range r.find(`id="groups"`, `"tag group">(\d+)</span>.*?<td class="n">(.*?)<td class="n">(.*?)<`, 2) {
		size := sizes[int32(r.parse(row[0]))]
		assert.Equal(r, size, r.parse(row[1]))
		r.shows(100*size/float64(len(r.labels)), row[2], "the share of a group")
	}
}

// checkOrder compares how often a row is in the cluster of the one before it with how often any two rows share one.
func (r *recount) checkOrder() {
	var neighbours, pairs float64
	for i, label := range r.labels {
		for j, other := range r.labels[:i] {
			if label == other {
				pairs++
			}
			if label == other && j == i-1 {
				neighbours++
			}
		}
	}
	count := float64(len(r.labels))
	caption := r.find(`id="order"`, `<figcaption>.* before it (.*?) of the time; .* would be (.*?%)`, 1)[0]
	r.shows(100*neighbours/(count-1), caption[0], "neighbours")
	r.shows(100*pairs/(count*(count-1)/2), caption[1], "pairs")
}

// shoppers has features of unlike scales, a few gaps, and then a weight.
func shoppers(rowsEach int) [][]float64 {
	random := newRandom(3)
	rows := blobs(random, 4, 3, rowsEach).shuffle(random).Rows[7:]
	for i, row := range rows {
		rows[i] = []float64{row[0] * 300, row[1]/1e4 - 0.002, row[2] + 5, 0.1 + row[2]*random.Float64()*row[2]}
		if i%101 == 50 {
			rows[i][1] = math.NaN()
		}
	}
	return rows
}

var shopperNames = []string{"spend", "margin", "visits"}

func TestEveryFigureIsTrue(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{
		"", "--scale standard", "--scale minmax --weights w", "--metric cosine", "--scale standard --metric cosine --weights w",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			r := newRecount(t, shopperNames, shoppers(200), "-k 4 --outliers 0.02 --groups 2 "+flags)
			r.checkSizesAndDistances()
			r.checkColumns()
			r.checkOutliers()
			r.checkGroups()
			r.checkOrder()
			assert.Contains(t, r.summary, "Rows       793 in 1 file\nMissing    margin 8; 8 rows skipped")
			assert.Contains(t, r.page, "8 of 793 rows (1.01%)")
			assert.NotContains(t, r.page, "estimated")
		})
	}
}

func TestTheFiguresOfDriftAreTrue(t *testing.T) {
	t.Parallel()
	const flags = "-k 4 --scale standard --weights w"
	before := newRecount(t, shopperNames, shoppers(200), flags)
	rows := shoppers(200)[:600]
	for _, row := range rows {
		row[2] += 3
	}
	now := newRecount(t, shopperNames, rows, flags+" --previous "+before.result.Folder)
	for c, row := range now.find(`id="drift"`, `</span><td class="n">(.*?)<td class="n">(.*?)<td class="n">(.*?)<td class="n">(.*)`, 4) {
		id := now.result.Clusters[c]
		weightsBefore, sizeBefore := before.members(id)
		weights, size := now.members(id)
		var moved float64
		for j := range shopperNames {
			values := columnOf(now.shown, j)
			step := stat.Mean(values, weights) - stat.Mean(columnOf(before.shown, j), weightsBefore)
			moved = math.Hypot(moved, step/stat.PopStdDev(values, now.weights))
		}
		_, squared := now.distances(id)
		assert.Equal(t, []float64{size, size - sizeBefore}, []float64{now.parse(row[0]), now.parse(row[1])})
		now.shows(moved, row[2], "moved")
		now.shows(math.Sqrt(stat.Mean(squared, weights)), row[3], "radius")
	}

	median := func(values []float64) float64 {
		return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
	}
	visits, deviations := columnOf(before.shown, 2), columnOf(before.shown, 2)
	floats.AddConst(-median(visits), deviations)
	for i, deviation := range deviations {
		deviations[i] = math.Abs(deviation)
	}
	slices.Sort(deviations)
	spread := stat.Quantile(0.9, stat.Empirical, deviations, nil) / 1.645
	printed := regexp.MustCompile(`([\d.]+) times the rows; medians moved by at most (\S+) spreads \(visits\)`).FindStringSubmatch(now.summary)
	require.NotNil(t, printed, now.summary)
	now.shows(float64(len(now.labels))/float64(len(before.labels)), printed[1], "rows")
	now.shows(math.Abs(median(columnOf(now.shown, 2))-median(visits))/spread, printed[2], "shift")
	assert.Contains(t, now.summary, "4 kept, 0 new, 0 returned and 0 vanished")
}

func TestAMeanIncludesAFarRow(t *testing.T) {
	t.Parallel()
	rows := shoppers(200)
	rows[0][0] = 4e9
	r := newRecount(t, shopperNames, rows, "-k 5 --scale standard")
	r.checkSizesAndDistances()
	r.checkColumns()

	// Here the sample is unlikely to hold the far row, and the centroids must tell.
	rows = shoppers(20000)
	rows[0][0] = 4e11
	r = newRecount(t, shopperNames, rows, "-k 5")
	spend := r.find(`id="columns"`, `(?s)estimated mean.*spend</bdi><td class="n">(.*?)<td class="n">(.*?)<`, 1)[0]
	mean, deviation := stat.PopMeanStdDev(columnOf(r.shown, 0), nil)
	r.shows(mean, spend[0], "mean")
	r.shows(deviation, spend[1], "spread")

	whale := drive.Fit(t, "testdata/series/whale.parquet", "-k", "3", "--scale", "standard")
	assert.Contains(t, readReport(t, whale.Folder), `spend</bdi><td class="n">5,814<`)
}

func TestSmallCentresKeepTheirDigits(t *testing.T) {
	t.Parallel()
	for _, input := range []string{"cents", "whale"} {
		fitted := drive.Fit(t, "testdata/series/"+input+".parquet", "-k", "4", "--scale", "standard")
		r := &recount{T: t, page: readReport(t, fitted.Folder)}
		for i, card := range r.find(`id="profiles"`, `<b>(.*?)</b>`, len(fitted.Centroids)) {
			r.shows(fitted.Centroids[i], card[0], input)
		}
	}
}

// Embeddings share a large component, along which every unit-length centroid lies far beyond the rows.
func TestCosineComparesCentresAndRowsAlike(t *testing.T) {
	t.Parallel()
	random := newRandom(0)
	data := blobs(random, 6, 200, 60).each(func(row []float64) {
		for j := range row {
			row[j] = (row[j]-30)/40 + random.NormFloat64()
		}
		row[7] -= 10
	})
	inputs := []string{data.write(t)}
	if corpus := os.Getenv("KMEANS_TEST_CORPUS"); corpus != "" {
		inputs = append(inputs, filepath.Join(corpus, "writers", "embeddings.parquet"))
	}
	for _, input := range inputs {
		page := readReport(t, drive.Fit(t, input, "-k", "12", "--metric", "cosine").Folder)
		verdicts := map[string]int{}
		for _, trait := range regexp.MustCompile(`"trait"><bdi>(.*?)</bdi>.*?<em>(.*?)</em>`).FindAllStringSubmatch(page, -1) {
			verdicts[trait[1]+" is "+trait[2]]++
		}
		require.NotEmpty(t, verdicts)
		for verdict, clusters := range verdicts {
			assert.LessOrEqual(t, clusters, 6, verdict)
		}
	}
}
