package report

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot"
)

func sections(page string) (ids []string) {
	for _, match := range regexp.MustCompile(`<section id="(\w+)"`).FindAllStringSubmatch(page, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

func requireSmallAndFinite(t *testing.T, page string) {
	t.Helper()
	require.Less(t, len(page), 1<<20)
	require.Empty(t, regexp.MustCompile(`.{0,60}(NaN|Inf|ZgotmplZ|%!).{0,60}`).FindString(page))
}

func TestEveryShapeGivesASmallPage(t *testing.T) {
	for _, shape := range [][3]int{{1, 1, 1}, {2, 3, 2}, {500, 1, 3}, {500, 2, 1}, {5000, 2, 24}, {5000, 7, 25}, {900, 1536, 3}, {90000, 32, 1024}, {90000, 2, 10000}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			in := withEverySection(blobs(shape[0], shape[1], shape[2]), strings.Repeat("<長>", 1000))
			page := render(t, in)
			requireSmallAndFinite(t, page)
			assert.Equal(t, page, render(t, in))
		})
	}
}

func TestDegenerateValues(t *testing.T) {
	for name, change := range map[string]func(float64) float64{
		"zero":     func(float64) float64 { return 0 },
		"constant": func(float64) float64 { return 0.1 },
		"huge":     func(v float64) float64 { return v * 1e128 },
		"tiny":     func(v float64) float64 { return v * 1e-310 },
		"offset":   func(v float64) float64 { return v + 1e17 },
	} {
		for dims := 1; dims <= 3; dims++ {
			t.Run(fmt.Sprint(name, dims), func(t *testing.T) {
				in := blobs(100, dims, 3)
				for _, values := range [][]float64{in.Scaled, in.Sample.Values} {
					for i, v := range values {
						values[i] = change(v)
					}
				}
				page := render(t, in)
				requireSmallAndFinite(t, page)
				if name == "constant" {
					assert.Equal(t, 3*dims, strings.Count(page, "<em>typical</em>"))
				}
			})
		}
	}
}

func TestSectionsWithNothingToSayAreLeftOut(t *testing.T) {
	assert.Equal(t, []string{"scatter", "sizes", "about", "profiles", "groups", "choice", "order", "extremes", "drift", "outliers", "skipped", "columns", "convergence"},
		sections(render(t, withEverySection(blobs(100, 3, 4), "x"))))
	assert.Equal(t, []string{"scatter", "sizes", "extremes", "columns", "convergence"}, sections(render(t, blobs(100, 3, 1))))
}

func TestSettingsListTheFlagsThatWereGiven(t *testing.T) {
	in := customers()
	in.Model.Settings.MaxSize, in.Model.Settings.Log = "1.2x", []string{"income", "age"}
	listed := newSectionBuilder(in).settings()
	assert.Subset(t, listed, []fact{{Name: "--max-size", Value: "1.2x"}, {Name: "--log", Value: "income, age"}})
	assert.NotContains(t, listed, fact{Name: "--where"})
}

func TestPredictWithNoRows(t *testing.T) {
	for _, k := range []int{1, 3, 400} {
		in := blobs(0, 4, k)
		in.Model.Command, in.Model.History = "predict", nil
		clear(in.Nearest)
		clear(in.Farthest)
		page := render(t, in)
		requireSmallAndFinite(t, page)
		assert.Contains(t, page, "0 rows assigned to "+countOf(k, "existing cluster"))
		assert.Contains(t, page, "left "+countOf(k, "cluster")+" empty")
		assert.NotContains(t, sections(page), "extremes")
		assert.NotContains(t, page, "Iterations")
	}
}

func TestClustersAreDescribedInInputUnitsUnderTheirIDs(t *testing.T) {
	s := newSectionBuilder(customers())
	assert.Equal(t, profile{clusterTag(7), "2 rows · 50.0%", []trait{
		{"income", "70,000", "high", "50,000", 50, 17},
		{"age", "40.0", "typical", "40.0", 50, 0},
	}}, s.profiles().Cards[1])
	assert.Equal(t, []column{{"income", "50,000", "20,000", "100%"}, {"age", "40.0", "10.0", "0%"}}, s.columns().Used.Items)
	assert.Equal(t, extreme{clusterTag(7), [2]rowLocation{{"a.csv", "1.00", 2}, {"a.csv", "2.50", 3}}}, s.extremes().Rows[1])
	assert.Contains(t, render(t, s.Input), "<bdi>income</bdi> is low")

	axes := s.scatter().plot
	assert.InDeltaSlice(t, []float64{28400, 71600, 29.2, 50.8}, []float64{axes.X.Min, axes.X.Max, axes.Y.Min, axes.Y.Max}, 1e-6)
	assert.Contains(t, s.order().Caption, "before it 66.7% of the time; in shuffled rows that would be 33.3%")
}

func TestAFarRowIsLeftOutOfThePlotAndNotOfTheMean(t *testing.T) {
	for _, dims := range []int{2, 5} {
		in := blobs(300, dims, 3)
		in.Sample.Values[0], in.Sample.Clusters[0] = 1e30, 3
		in.Scaled = append(in.Scaled, in.Sample.Values[:dims]...)
		in.Model.K, in.Model.Clusters, in.Model.Sizes = 4, []int32{0, 1, 2, 3}, []int64{99, 100, 100, 1}

		s := newSectionBuilder(in)
		scatter := s.scatter()
		assert.Less(t, scatter.plot.X.Max-scatter.plot.X.Min, 100.0)
		assert.Contains(t, scatter.Caption, "1 sampled row and 1 centre")
		assert.InEpsilon(t, newSectionBuilder(blobs(300, dims, 3)).all.deviation[0], s.core.deviation[0], 0.01)
		assert.InEpsilon(t, 1e30/300, s.all.mean[0], 1e-9)
		wild := s.trait(3, 0)
		assert.Equal(t, []string{"1e30", "very high"}, []string{wild.Value, wild.Rating})
	}
}

func TestOfManyClustersTheExtremesAreShown(t *testing.T) {
	in := blobs(100000, 2, 1000)
	in.Model.Sizes[500], in.Model.Sizes[600], in.Model.Sizes[700] = 5000, 1, 0
	in.Scaled[2*800] = 90
	shown := newSectionBuilder(in).shown
	assert.Subset(t, shown, []int{500, 600, 800})
	assert.NotContains(t, shown, 700)
	assert.Contains(t, render(t, in), "Shown here are 12 of the 1,000 clusters")
}

func labels(axis plot.Axis) (names []string) {
	for _, tick := range axis.Tick.Marker.Ticks(axis.Min, axis.Max) {
		names = append(names, tick.Label)
	}
	return names
}

func TestDendrogram(t *testing.T) {
	small := newSectionBuilder(withEverySection(blobs(30, 2, 3), "x")).groups()
	assert.Equal(t, []string{"cluster 2 · group 1", "cluster 0 · group 0", "cluster 1 · group 0"}, labels(small.Tree.plot.Y))
	assert.Equal(t, group{groupTag(0), "0, 1", share{"20", "66.7%", 100}}, small.Rows.Items[0])

	large := newSectionBuilder(withEverySection(blobs(1000, 2, 100), "x")).groups()
	leaves := labels(large.Tree.plot.Y)
	require.Len(t, leaves, maxListed)
	assert.Equal(t, "77 clusters · group 0", leaves[maxListed-1])
	assert.Contains(t, large.Tree.Caption, "into 2 groups. Only the last 23 merges")
}

func TestLongTablesKeepWhatMatters(t *testing.T) {
	in := withEverySection(blobs(1000, 2, 100), "x")
	in.Model.Drift.Changes[3].Status = "new"
	s := newSectionBuilder(in)
	changes := s.drift().Changes
	assert.Equal(t, []change{
		{clusterTag(3), "new", "10", "–", "–", "1.41"},
		{clusterTag(99), "kept", "10", "+7", "99.0", "1.41"},
	}, changes.Items[:2])
	assert.Equal(t, 76, changes.More)
	scores := s.choice().Scores
	assert.True(t, slices.ContainsFunc(scores.Items, func(s score) bool { return s.Chosen && s.K == 100 }))
	assert.Equal(t, 76, scores.More)
}

func TestNumbers(t *testing.T) {
	for _, c := range []struct {
		value, resolution float64
		want              string
	}{
		{44448.455, 0, "44,448"},
		{-0.012345, 0, "−0.0123"},
		{1.2345e-9, 0, "1.23e−09"},
		{1.2345e30, 0, "1.23e30"},
		{1700000006.04, 0.4, "1,700,000,006.0"},
		{1700000000123, 40, "1.70000000012e12"},
		{-0.03, 0.1, "0.0"},
		{0.30000000000000004, 0.1, "0.3"},
	} {
		assert.Equal(t, c.want, numberToResolution(c.value, c.resolution))
	}
	assert.Equal(t, []string{"0%", "0.000100%", "0.500%", "41.0%", "99.5%", ">99.9%", "100%"},
		[]string{percent(0), percent(1e-6), percent(0.005), percent(0.41), percent(0.995), percent(0.99999), percent(1)})
	assert.Equal(t, "abc…yz", shorten("abcdefwxyz", 6))
}

func TestAFailedWriteIsReported(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/report.html")
	require.NoError(t, err)
	require.NoError(t, file.Close())
	assert.ErrorIs(t, Write(file, customers()), os.ErrClosed)
}

func BenchmarkWrite(b *testing.B) {
	for _, shape := range [][3]int{{1000, 4, 5}, {1e6, 2, 16}, {1e6, 32, 64}, {1e5, 784, 256}, {1e6, 128, 10000}} {
		b.Run(fmt.Sprintf("rows=%d/dims=%d/k=%d", shape[0], shape[1], shape[2]), func(b *testing.B) {
			in := blobs(shape[0], shape[1], shape[2])
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, Write(io.Discard, in))
			}
		})
	}
}
