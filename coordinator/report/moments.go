package report

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/feature"
)

// moments describes each dimension in the space that was clustered.
type moments struct {
	mean, deviation []float64
	// explained is the share of the variance that lies between clusters.
	explained []float64
}

// weightShares is some rows or clusters, and their shares of the weight that they have together.
type weightShares struct {
	indices []int
	shares  []float64
}

// shareWeights gives each index below n its share of the total weight, and leaves out those that have none.
func shareWeights(n int, weight func(i int) float64) weightShares {
	var (
		w     weightShares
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
func (s *sectionBuilder) sampleIsWhole() bool { return int64(len(s.Sample.Clusters)) == s.labelled }

// centroidsAreMeans reports whether each centroid is close to the plain mean of the rows that were given to it.
func (s *sectionBuilder) centroidsAreMeans() bool {
	return s.Model.Command != "predict" && s.Model.Converged && !s.fuzzy() && !s.cosine() && s.Model.Settings.Weights == ""
}

// measureMoments takes the variance within clusters from the sample. The rest comes from the centroids where those stand
// for more rows than the sample does, and otherwise from the sample too.
func (s *sectionBuilder) measureMoments(withFarPoints bool) moments {
	rows := s.rowShares(withFarPoints)
	within := make([]float64, s.dims)
	for n, i := range rows.indices {
		addSquares(within, rows.shares[n], s.row(i), s.centre(int(s.Sample.Clusters[i])))
	}
	m := moments{deviation: make([]float64, s.dims), explained: make([]float64, s.dims)}
	variances := make([]float64, s.dims)
	// A far row has pulled its centroid towards itself, so then only the sample can do without it.
	useCentroids := s.centroidsAreMeans() && !s.sampleIsWhole() && (withFarPoints || !slices.Contains(s.farRows, true))
	if useCentroids || len(rows.indices) == 0 {
		copy(variances, within)
		m.mean = addVariances(variances, s.clusterShares(withFarPoints), s.centre)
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

// rowShares weighs the rows of the sample.
func (s *sectionBuilder) rowShares(withFarPoints bool) weightShares {
	return shareWeights(len(s.Sample.Clusters), func(i int) float64 {
		switch {
		case !withFarPoints && (s.farRows[i] || s.farClusters[s.Sample.Clusters[i]]):
			return 0
		case s.Sample.Weights == nil:
			return 1
		}
		return s.Sample.Weights[i]
	})
}

// momentsBeforeLog gives the mean and the standard deviation of a logged dimension of the sample, in input units.
func (s *sectionBuilder) momentsBeforeLog(j int) (mean, deviation float64) {
	variance := make([]float64, 1)
	means := addVariances(variance, s.rowShares(true), func(i int) []float64 {
		return []float64{feature.InverseLog(s.pageUnits(j, s.row(i)[j]))}
	})
	return means[0], math.Sqrt(variance[0])
}

// clusterShares weighs the clusters by their sizes. If that leaves none, all count alike.
func (s *sectionBuilder) clusterShares(withFarPoints bool) weightShares {
	clusters := shareWeights(s.k, func(c int) float64 {
		if !withFarPoints && s.farClusters[c] {
			return 0
		}
		return float64(s.Model.Sizes[c])
	})
	if len(clusters.indices) == 0 {
		return shareWeights(s.k, func(int) float64 { return 1 })
	}
	return clusters
}

// addVariances adds the variances of some points to sums, and returns their mean.
func addVariances(sums []float64, points weightShares, point func(i int) []float64) []float64 {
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
