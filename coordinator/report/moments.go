package report

import (
	"math"
	"slices"
)

// moments describes each dimension in the space that was clustered.
type moments struct {
	mean, deviation []float64
	// explained is the share of the variance that lies between clusters.
	explained []float64
}

// weighted is some rows or clusters, and their shares of the weight that they have together.
type weighted struct {
	indices []int
	shares  []float64
}

// weigh takes the indices below n that have weight.
func weigh(n int, weight func(i int) float64) weighted {
	var (
		w     weighted
		total float64
	)
	for i := range n {
		if weight(i) > 0 {
			w.indices, w.shares = append(w.indices, i), append(w.shares, weight(i))
			total += weight(i)
		}
	}
	for i := range w.shares {
		w.shares[i] /= total
	}
	return w
}

// sampleIsWhole reports whether the sample holds every labelled row, so that what is measured on it is exact.
func (s *survey) sampleIsWhole() bool { return int64(len(s.Sample.Clusters)) == s.labelled }

// centroidsAreMeans reports whether each centroid is close to the plain mean of the rows that were given to it.
func (s *survey) centroidsAreMeans() bool {
	return s.Model.Command != "predict" && s.Model.Converged && !s.fuzzy() && !s.cosine() && s.Model.Settings.Weights == ""
}

// measure takes the variance within clusters from the sample. The rest comes from the centroids where those stand
// for more rows than the sample does, and otherwise from the sample too.
func (s *survey) measure(withRemote bool) moments {
	rows := weigh(len(s.Sample.Clusters), func(i int) float64 {
		switch {
		case !withRemote && (s.remoteRows[i] || s.remoteClusters[s.Sample.Clusters[i]]):
			return 0
		case s.Sample.Weights == nil:
			return 1
		}
		return s.Sample.Weights[i]
	})
	within := make([]float64, s.dims)
	for n, i := range rows.indices {
		addSquares(within, rows.shares[n], s.row(i), s.centre(int(s.Sample.Clusters[i])))
	}
	m := moments{deviation: make([]float64, s.dims), explained: make([]float64, s.dims)}
	variances := make([]float64, s.dims)
	// A remote row has pulled its centroid towards itself, so then only the sample can do without it.
	centroidsServe := s.centroidsAreMeans() && !s.sampleIsWhole() && (withRemote || !slices.Contains(s.remoteRows, true))
	if centroidsServe || len(rows.indices) == 0 {
		copy(variances, within)
		m.mean = addVariances(variances, s.weighClusters(withRemote), s.centre)
	} else {
		m.mean = addVariances(variances, rows, s.row)
	}
	for j, variance := range variances {
		// A constant column keeps a deviation of 0, and not one of rounding error.
		deviation := math.Sqrt(variance)
		if deviation > 1e-13*math.Abs(m.mean[j]) {
			m.deviation[j], m.explained[j] = deviation, max(1-within[j]/variance, 0)
		}
	}
	return m
}

// weighClusters weighs the clusters by their sizes. If that leaves none, all count alike.
func (s *survey) weighClusters(withRemote bool) weighted {
	clusters := weigh(s.k, func(c int) float64 {
		if !withRemote && s.remoteClusters[c] {
			return 0
		}
		return float64(s.Model.Sizes[c])
	})
	if len(clusters.indices) == 0 {
		return weigh(s.k, func(int) float64 { return 1 })
	}
	return clusters
}

// addVariances adds the variances of some points to sums, and returns their mean.
func addVariances(sums []float64, points weighted, point func(i int) []float64) []float64 {
	mean := make([]float64, len(sums))
	for n, i := range points.indices {
		for j, v := range point(i) {
			mean[j] += float64(points.shares[n] * v)
		}
	}
	for n, i := range points.indices {
		addSquares(sums, points.shares[n], point(i), mean)
	}
	return mean
}

func addSquares(sums []float64, weight float64, a, b []float64) {
	for j, v := range a {
		sums[j] += float64(weight * (v - b[j]) * (v - b[j]))
	}
}
