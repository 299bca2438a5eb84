package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const (
	// maxListed is the longest list or table on the page.
	maxListed = 24
	// With more clusters than that, the page describes this many of the largest, of the smallest, and of those
	// that lie farthest out.
	shownOfEach = 4

	// A point is remote if it is remoteFactor times as far out as bulkShare of the sample. One such point
	// would flatten every plot and decide every average.
	bulkShare    = 0.98
	remoteFactor = 10
)

// survey is the input, with the facts about it that several sections need.
type survey struct {
	Input
	k, dims  int
	labelled int64
	// remoteRows is by row of the sample, and remoteClusters by centroid.
	remoteRows, remoteClusters []bool
	// mean, deviation and between describe each dimension in the space that was clustered, without what is
	// remote. between is the share of the variance that lies between clusters.
	mean, deviation, between []float64
	// shown holds the indices of the clusters that are described one by one, in rising order.
	shown []int
}

func newSurvey(in Input) *survey {
	s := &survey{Input: in, k: in.Model.K, dims: in.Model.Dims}
	for _, size := range in.Model.Sizes {
		s.labelled += size
	}
	s.findRemote()
	s.measureSpread()
	s.chooseShown()
	return s
}

func (s *survey) centroid(c int) []float64 { return s.Scaled[c*s.dims:][:s.dims] }
func (s *survey) row(i int) []float64      { return s.Sample.Values[i*s.dims:][:s.dims] }

// cosine reports whether rows were given unit length, which cannot be undone.
func (s *survey) cosine() bool { return s.Model.Settings.Metric == "cosine" }

func (s *survey) fuzzy() bool { return s.Model.Settings.Method == "fuzzy" }

// unit is the length in input units of one unit of dimension j in the space that was clustered.
func (s *survey) unit(j int) float64 {
	if scale := s.Model.Preprocessing.Scale; len(scale) > 0 && scale[j] != 0 {
		return 1 / scale[j]
	}
	return 1
}

func (s *survey) inputUnits(j int, v float64) float64 {
	v *= s.unit(j)
	if offset := s.Model.Preprocessing.Offset; len(offset) > 0 {
		v += offset[j]
	}
	return v
}

// quantity formats a value of dimension j, in input units, finely enough to tell the clusters apart.
func (s *survey) quantity(j int, v float64) string {
	return numberTo(v, s.deviation[j]*s.unit(j)/10)
}

func (s *survey) clusterName(c int) string { return fmt.Sprintf("cluster %d", s.Model.Clusters[c]) }

func (s *survey) dimensionName(j int) string {
	if s.Model.Vector {
		return fmt.Sprintf("%s[%d]", clip(s.Model.Columns[0], maxName), j)
	}
	return clip(s.Model.Columns[j], maxName)
}

func (s *survey) findRemote() {
	n := len(s.Sample.Clusters)
	s.remoteRows, s.remoteClusters = make([]bool, n), make([]bool, s.k)
	if n == 0 {
		return
	}
	// The median of three rows lies in the bulk of the data even if one of them is wild, which a mean does not.
	middle := make([]float64, s.dims)
	a, b, c := s.row(0), s.row(n/2), s.row(n-1)
	for j := range middle {
		middle[j] = max(min(a[j], b[j]), min(max(a[j], b[j]), c[j]))
	}
	squares := make([]float64, n)
	for i := range squares {
		squares[i] = squaredDistance(s.row(i), middle)
	}
	limit := remoteFactor * remoteFactor * slices.Sorted(slices.Values(squares))[int(bulkShare*float64(n-1))]
	if limit == 0 {
		return
	}
	for i, square := range squares {
		s.remoteRows[i] = square > limit
	}
	for c := range s.remoteClusters {
		s.remoteClusters[c] = squaredDistance(s.centroid(c), middle) > limit
	}
}

// clusterWeights returns each cluster's share of the rows that are not remote. If there are none, every cluster counts.
func (s *survey) clusterWeights() []float64 {
	weights, total := make([]float64, s.k), 0.0
	for c, size := range s.Model.Sizes {
		if !s.remoteClusters[c] {
			weights[c] = float64(size)
			total += weights[c]
		}
	}
	if total == 0 {
		for c, size := range s.Model.Sizes {
			weights[c] = float64(size + 1)
			total += weights[c]
		}
	}
	for c := range weights {
		weights[c] /= total
	}
	return weights
}

// centroidsAreMeans reports whether each centroid is the plain mean of the rows that were given to it.
func (s *survey) centroidsAreMeans() bool {
	return s.Model.Command != "predict" && !s.fuzzy() && !s.cosine() && s.Model.Settings.Weights == ""
}

// measureSpread takes the variance within clusters from the sample. The rest comes from the centroids where those
// stand for every row, and from the sample too where they do not.
func (s *survey) measureSpread() {
	s.deviation, s.between = make([]float64, s.dims), make([]float64, s.dims)
	weights := s.clusterWeights()
	var rows []int
	for i, c := range s.Sample.Clusters {
		if !s.remoteRows[i] && weights[c] > 0 {
			rows = append(rows, i)
		}
	}
	within, each := make([]float64, s.dims), 1/float64(len(rows))
	for _, i := range rows {
		addSquares(within, each, s.row(i), s.centroid(int(s.Sample.Clusters[i])))
	}
	variances := make([]float64, s.dims)
	if s.centroidsAreMeans() || len(rows) == 0 {
		copy(variances, within)
		s.mean = addVariances(variances, weights, s.centroid)
	} else {
		s.mean = addVariances(variances, slices.Repeat([]float64{each}, len(rows)), func(i int) []float64 { return s.row(rows[i]) })
	}
	for j, variance := range variances {
		// A constant column keeps a deviation of 0, and not one of rounding error.
		if deviation := math.Sqrt(variance); deviation > 1e-13*math.Abs(s.mean[j]) {
			s.deviation[j], s.between[j] = deviation, max(1-within[j]/variance, 0)
		}
	}
}

// addVariances adds to sums the variances of points whose weights add up to 1, and returns their mean.
func addVariances(sums, weights []float64, point func(i int) []float64) []float64 {
	mean := make([]float64, len(sums))
	for i, weight := range weights {
		for j, v := range point(i) {
			mean[j] += weight * v
		}
	}
	for i, weight := range weights {
		addSquares(sums, weight, point(i), mean)
	}
	return mean
}

func (s *survey) chooseShown() {
	if s.k <= maxListed {
		s.shown = indices(s.k)
		return
	}
	size := func(c int) float64 { return float64(s.Model.Sizes[c]) }
	for _, score := range []func(int) float64{
		size,
		func(c int) float64 { return 1 / size(c) },
		func(c int) float64 { return squaredDistance(s.centroid(c), s.mean) },
	} {
		s.shown = append(s.shown, highest(s.k, shownOfEach, func(c int) float64 {
			if size(c) == 0 || slices.Contains(s.shown, c) {
				return -1
			}
			return score(c)
		})...)
	}
	slices.Sort(s.shown)
	s.shown = slices.Compact(s.shown)
}

// highest returns the count indices below n with the highest scores, best first. Ties go to the lowest index.
func highest(n, count int, score func(int) float64) []int {
	best, scores := make([]int, 0, count+1), make([]float64, n)
	for i := range scores {
		scores[i] = score(i)
		if len(best) == count && scores[i] <= scores[best[count-1]] {
			continue
		}
		at, _ := slices.BinarySearchFunc(best, i, func(a, b int) int {
			return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b))
		})
		best = slices.Insert(best, at, i)[:min(len(best)+1, count)]
	}
	return best
}

func indices(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func squaredDistance(a, b []float64) (sum float64) {
	for j, v := range a {
		sum += (v - b[j]) * (v - b[j])
	}
	return sum
}

func addSquares(sums []float64, weight float64, a, b []float64) {
	for j, v := range a {
		sums[j] += weight * (v - b[j]) * (v - b[j])
	}
}
