package library_test

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans"
	"github.com/kmeans/kmeans/test/drive"
)

const dims = 19

// awkwardRows has gaps, no-data values, rows of zeros, rows too short to square, and many ties.
func awkwardRows(t *testing.T, seed uint64) (path string, values []float64) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	values = make([]float64, 3000*dims)
	for row := range slices.Chunk(values, dims) {
		for j := range row {
			row[j] = float64((1 + j%3) * random.IntN(3))
		}
		switch kind := random.IntN(40); kind {
		case 0, 1, 2:
			row[random.IntN(dims)] = []float64{math.NaN(), math.Inf(-1), -99}[kind]
		case 3, 4:
			clear(row)
			row[0] = float64(kind-3) * 1e-200
		}
	}
	return drive.WriteParquet(t, filepath.Join(t.TempDir(), "rows.parquet"), drive.Names(dims), values, 1000), values
}

func fit(t *testing.T, input string, options kmeans.FitOptions) *kmeans.Model {
	t.Helper()
	options.Inputs, options.Output, options.NA = []string{input}, filepath.Join(t.TempDir(), "out"), []string{"-99"}
	options.MaxIter = new(3)
	model, err := kmeans.Fit(t.Context(), options)
	require.NoError(t, err)
	return model
}

func TestAssignAgreesWithPredict(t *testing.T) {
	t.Parallel()
	fitted, _ := awkwardRows(t, 1)
	input, values := awkwardRows(t, 2)
	for name, options := range map[string]kmeans.FitOptions{
		"plain":         {K: 300, Init: kmeans.InitRandom},
		"standard":      {K: 9, Scale: kmeans.ScaleStandard},
		"fill":          {K: 9, Scale: kmeans.ScaleMinMax, Missing: kmeans.MissingMean},
		"cosine":        {K: 9, Metric: kmeans.MetricCosine},
		"cosine scaled": {K: 60, Metric: kmeans.MetricCosine, Scale: kmeans.ScaleStandard, Missing: kmeans.MissingMean},
		"fuzzy":         {K: 3, Method: kmeans.MethodFuzzy},
		"prices":        {K: 9, MaxSize: "1x", Metric: kmeans.MetricCosine, Scale: kmeans.ScaleStandard},
		"many prices":   {K: 300, MaxSize: "1.1x", Init: kmeans.InitRandom},
		"logs":          {K: 9, Log: []string{"f1", "f2"}, Scale: kmeans.ScaleStandard, Missing: kmeans.MissingMean},
		// These are 16 dimensions, so the price needs more than the rows' padding.
		"categories and prices": {
			K: 9, Columns: append(drive.Names(10), "f11"), Categorical: []string{"f11"}, Log: []string{"f1"}, MaxSize: "1.1x", Missing: kmeans.MissingMean,
		},
		"ids with gaps": {K: 4, Previous: fit(t, fitted, kmeans.FitOptions{K: 30}).Path},
	} {
		t.Run(name, func(t *testing.T) {
			returned := fit(t, fitted, options)
			if options.Previous != "" {
				require.Greater(t, int(slices.Max(returned.Clusters)), returned.K)
			}
			loaded, err := kmeans.Load(t.Context(), returned.Path)
			require.NoError(t, err)
			out := filepath.Join(t.TempDir(), "out")
			drive.Run(t, 0, nil, "predict", returned.Path, input, "-o", out)
			want := drive.Read(t, local, out)

			byName := func(values []float64) (int, float64, error) {
				row := kmeans.Row{Numbers: map[string]float64{"unused": 1}}
				for j, column := range drive.Names(dims) {
					row.Numbers[column] = values[j]
				}
				return loaded.AssignRow(row)
			}
			assigners := []func([]float64) (int, float64, error){byName, returned.Assign, loaded.Assign}
			if options.Categorical != nil {
				require.Equal(t, 16, loaded.Dims)
				assigners = assigners[:1] // Assign takes indicators, and not the input's own columns.
			}
			var callers sync.WaitGroup
			for _, assign := range assigners {
				callers.Go(func() { assertAgrees(t, want, values, assign) })
			}
			callers.Wait()
		})
	}
}

func assertAgrees(t *testing.T, want *drive.Result, values []float64, assign func([]float64) (int, float64, error)) {
	for i, label := range want.Labels {
		cluster, distance, err := assign(values[i*dims:][:dims])
		agrees := cluster == int(label) && err == nil && distance == want.Distances[i]
		if label < 0 {
			agrees = cluster == -1 && assert.ErrorIs(t, err, kmeans.ErrMissing)
		}
		if !assert.True(t, agrees, "row %d: %d at %v (%v), not %d at %v", i, cluster, distance, err, label, want.Distances[i]) {
			return
		}
	}
}

func TestErrorsHaveKinds(t *testing.T) {
	t.Parallel()
	input, _ := awkwardRows(t, 1)
	inputs, output := []string{input}, filepath.Join(t.TempDir(), "out")
	for name, options := range map[string]kmeans.FitOptions{
		"-k is required":   {Inputs: inputs, Output: output},
		"-k must be":       {Inputs: inputs, Output: output, K: 5, MaxK: 2},
		"-o is required":   {Inputs: inputs, K: 2},
		"needs INPUT":      {Output: output, K: 2},
		"--scale must be":  {Inputs: inputs, Output: output, K: 2, Scale: "z"},
		"--max-drift must": {Inputs: inputs, Output: output, K: 2, MaxDrift: 0.5},
		"need --nats":      {Inputs: inputs, Output: output, K: 2, Workers: 2},
	} {
		_, err := kmeans.Fit(t.Context(), options)
		require.ErrorContains(t, err, name)
		require.Equal(t, kmeans.UsageError, kmeans.KindOf(err), name)
	}
	_, err := kmeans.Fit(t.Context(), kmeans.FitOptions{Inputs: inputs, Output: output, K: 2, Missing: kmeans.MissingError})
	require.Equal(t, kmeans.DataError, kmeans.KindOf(err))
	_, err = kmeans.Load(t.Context(), output)
	require.Equal(t, kmeans.UsageError, kmeans.KindOf(err))

	model := fit(t, input, kmeans.FitOptions{K: 2})
	for _, row := range [][]float64{nil, make([]float64, dims+1), slices.Repeat([]float64{1e200}, dims)} {
		_, _, err = model.Assign(row)
		require.Equal(t, kmeans.DataError, kmeans.KindOf(err))
	}
	_, _, err = model.AssignRow(kmeans.Row{})
	require.ErrorContains(t, err, `"f0"`)
}

func TestAssignHardlyAllocates(t *testing.T) {
	input, _ := awkwardRows(t, 1)
	model := fit(t, input, kmeans.FitOptions{K: 9, Metric: kmeans.MetricCosine, Scale: kmeans.ScaleStandard})
	row := slices.Repeat([]float64{1}, dims)
	// The race detector makes a sync.Pool drop a quarter of what it is given, so there the mean is 1 or 2.
	require.LessOrEqual(t, testing.AllocsPerRun(200, func() { _, _, _ = model.Assign(row) }), 2.0)
}
