package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
)

// blobs is a fit of rows that lie around k random centres, dealt to the clusters in turn.
func blobs(rows, dims, k int) Input {
	random := rand.New(rand.NewPCG(1, 2))
	m := &result.Model{
		Command: "fit", K: k, Rows: int64(rows), Dims: dims, Iterations: 3, Converged: true, Inertia: float64(rows * dims),
		History:  []result.Iteration{{Shift: 4}, {Shift: 0.01}, {}},
		Settings: result.Settings{K: fmt.Sprint(k), Metric: "euclidean", Scale: "none"},
	}
	in := Input{Model: m}
	for j := range dims {
		m.Columns = append(m.Columns, fmt.Sprint("x", j))
	}
	for range k * dims {
		in.Scaled = append(in.Scaled, 10*random.NormFloat64())
	}
	for c := range k {
		m.Clusters = append(m.Clusters, int32(c))
		m.Sizes = append(m.Sizes, int64((rows+k-1-c)/k))
		m.Radii = append(m.Radii, math.Sqrt(float64(dims)))
		in.Nearest = append(in.Nearest, Row{"a.csv", int64(c), 0.5})
		in.Farthest = append(in.Farthest, Row{"b.csv", int64(c + k), 3})
	}
	for i := range min(rows, SampleRows(dims)) {
		in.Sample.Positions = append(in.Sample.Positions, int64(i))
		in.Sample.Clusters = append(in.Sample.Clusters, int32(i%k))
		for _, v := range in.Scaled[i%k*dims:][:dims] {
			in.Sample.Values = append(in.Sample.Values, v+random.NormFloat64())
		}
	}
	return in
}

// withEverySection adds what the optional flags record. All the user's text in it is text.
func withEverySection(in Input, text string) Input {
	m := in.Model
	m.Columns[0], m.Settings.Weights, m.Notes, m.IDs = text, text, []string{text}, []string{text + "id"}
	m.LeftOut = []result.LeftOut{{Column: text, Reason: text}}
	m.RowsSkipped, m.Rows, m.Missing = 5, m.Rows+5, []result.ColumnCount{{Column: text, Rows: 5}}
	m.Outliers = &result.Outliers{Threshold: 3.5, Flagged: 2, Radii: make([]float64, m.K)}
	m.Drift = &result.Drift{Previous: text, Vanished: []result.Vanished{{Cluster: int32(m.K), Size: 40, Runs: 2}}}
	m.Tree, m.Choice = &result.Tree{}, &result.Choice{Elbow: 2, SilhouetteRows: 100}
	in.Descriptions = []result.Description{
		{Column: text, Typical: slices.Repeat([][]string{{text, text + text, ""}}, m.K)},
		{Column: text, Shares: slices.Repeat([][]result.Share{{{Value: shorten(text, 80), Share: 0.7}, {Share: 0.3}}}, m.K), Counted: make([]int64, m.K)},
		{Column: text, Means: slices.Repeat([]float64{-123456789}, m.K)},
	}
	for c := range m.K {
		in.Nearest[c].File = text
		m.Drift.Changes = append(m.Drift.Changes, result.Change{Cluster: int32(c), Status: "kept", Moved: float64(c), SizeChange: 7})
		m.Choice.Candidates = append(m.Choice.Candidates, result.Candidate{K: c + 1, Inertia: 1e6 / float64(c+1), Silhouette: float64(c) / float64(m.K)})
		// The clusters join a chain one by one, and the last is a group of its own.
		m.Tree.Groups = append(m.Tree.Groups, int32(c/max(m.K-1, 1)))
		if c == 1 {
			m.Tree.Merges = append(m.Tree.Merges, result.Merge{Left: 0, Right: 1, Height: 1})
		} else if c > 1 {
			m.Tree.Merges = append(m.Tree.Merges, result.Merge{Left: c, Right: m.K + c - 2, Height: float64(c)})
		}
	}
	return in
}

// customers is two clusters in income and age, scaled, with ids 0 and 7.
// Income has a mean of 50,000 and a deviation of 20,000. Age has 40 and 10, all of it within the clusters.
func customers() Input {
	return Input{
		Model: &result.Model{
			Command: "fit", K: 2, Rows: 4, Dims: 2, Columns: []string{"income", "age"},
			Clusters: []int32{0, 7}, Sizes: []int64{2, 2}, Radii: []float64{1, 1},
			Preprocessing: result.Preprocessing{Offset: []float64{50000, 40}, Scale: []float64{1.0 / 20000, 0.1}},
		},
		Scaled:   []float64{-1, 0, 1, 0},
		Sample:   Sample{[]float64{-1, -1, -1, 1, 1, -1, 1, 1}, []int64{0, 1, 2, 3}, []int32{0, 0, 1, 1}, nil},
		Nearest:  []Row{{"a.csv", 0, 1}, {"a.csv", 2, 1}},
		Farthest: []Row{{"a.csv", 1, 1.5}, {"a.csv", 3, 2.5}},
	}
}

func render(t *testing.T, in Input) string {
	t.Helper()
	var page strings.Builder
	require.NoError(t, Write(&page, in))
	return page.String()
}
