package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/feature"
)

const (
	// maxListed is the longest list or table on the page.
	maxListed = 24
	// With more clusters than that, the page describes this many of the largest, of the smallest, and of those
	// that lie farthest out.
	shownOfEachKind = 4

	// A point is far if it lies farFactor times as far from the middle as coreShare of the sample does. One such
	// point would squeeze all the others into a corner of the plot, and would dominate the averages.
	coreShare = 0.98
	farFactor = 10
)

// sectionBuilder makes the sections of the page. It holds the input, and what several of them need to know about it.
type sectionBuilder struct {
	Input
	k, dims  int
	labelled int64
	// numbers counts the dimensions before the indicators.
	numbers int
	// farRows is by row of the sample, and farClusters by centroid.
	farRows, farClusters []bool
	hasFarPoints         bool
	// centres holds the points that stand for the clusters among the rows. See findCentres.
	centres []float64
	// all describes every row. The clusters are compared with core, which leaves out the far points.
	all, core moments
	// shown holds the indices of the clusters that are described one by one, in rising order.
	shown []int
}

func newSectionBuilder(in Input) *sectionBuilder {
	s := &sectionBuilder{Input: in, k: in.Model.K, dims: in.Model.Dims, numbers: in.Model.Dims - in.Model.Preprocessing.Indicators()}
	for _, size := range in.Model.Sizes {
		s.labelled += size
	}
	s.findCentres()
	s.findFarPoints()
	s.hasFarPoints = slices.Contains(s.farRows, true) || slices.Contains(s.farClusters, true)
	s.all = s.measureMoments(true)
	s.core = s.all
	if s.hasFarPoints {
		s.core = s.measureMoments(false)
	}
	s.chooseShown()
	return s
}

// findCentres takes the centroids as the centres, except with the cosine metric. There a centroid has unit length, so
// it lies outside its rows, and far outside in many dimensions. The centre is then the mean of the rows, which is the
// centroid times their mean cosine with it.
func (s *sectionBuilder) findCentres() {
	s.centres = s.Scaled
	if !s.cosine() {
		return
	}
	s.centres = slices.Clone(s.Scaled)
	for c, radius := range s.Model.Radii {
		meanCosine, centre := 1-float64(radius*radius)/2, s.centre(c)
		for j := range centre {
			centre[j] *= meanCosine
		}
	}
}

func (s *sectionBuilder) centre(c int) []float64 { return s.centres[c*s.dims:][:s.dims] }
func (s *sectionBuilder) row(i int) []float64    { return s.Sample.Values[i*s.dims:][:s.dims] }

// cosine reports whether rows were given unit length, which cannot be undone.
func (s *sectionBuilder) cosine() bool { return s.Model.Settings.Metric == "cosine" }

func (s *sectionBuilder) fuzzy() bool { return s.Model.Settings.Method == "fuzzy" }

// unit is the length, in the page's units, of one unit of dimension j in the space that was clustered.
// The page is in input units, unless rows were given unit length.
func (s *sectionBuilder) unit(j int) float64 {
	scale := s.Model.Preprocessing.Scale
	if s.cosine() || len(scale) == 0 || scale[j] == 0 {
		return 1
	}
	return 1 / scale[j]
}

// pageUnits converts a value of dimension j from the space that was clustered.
func (s *sectionBuilder) pageUnits(j int, v float64) float64 {
	offset := s.Model.Preprocessing.Offset
	if s.cosine() || len(offset) == 0 {
		return v
	}
	return float64(v*s.unit(j)) + offset[j]
}

// isLog and isIndicator report whether the page turns a dimension back into input units, or into a share of the rows.
func (s *sectionBuilder) isLog(j int) bool { return !s.cosine() && s.Model.Preprocessing.IsLog(j) }

func (s *sectionBuilder) isIndicator(j int) bool { return !s.cosine() && j >= s.numbers }

// axisName names a dimension where it is drawn as it was clustered.
func (s *sectionBuilder) axisName(j int) string {
	if s.Model.Preprocessing.IsLog(j) {
		return "log(1 + " + s.dimensionName(j) + ")"
	}
	return s.dimensionName(j)
}

// formatValue formats a value of dimension j in the space that was clustered. It has three significant digits, or more
// where those would not tell the clusters apart.
func (s *sectionBuilder) formatValue(j int, v float64) string {
	v, deviation := s.pageUnits(j, v), s.core.deviation[j]*s.unit(j)
	if s.isLog(j) {
		v = feature.InverseLog(v)
		deviation *= 1 + math.Abs(v) // the slope of the inverse
	}
	switch {
	case s.isIndicator(j):
		return percent(v)
	case math.Abs(v) < 1e-12*deviation:
		return "0" // The rest is rounding error.
	case deviation == 0:
		return number(v)
	}
	return numberToResolution(v, min(deviation/10, math.Abs(v)/100))
}

// meanName says what kind of mean the page gives.
func (s *sectionBuilder) meanName() string {
	name := "mean"
	if s.Model.Settings.Weights != "" && slices.ContainsFunc(s.Sample.Weights, func(w float64) bool { return w != 1 }) {
		name = "weighted mean"
	}
	if !s.sampleIsWhole() {
		name = "estimated " + name
	}
	return name
}

func (s *sectionBuilder) clusterName(c int) string {
	return fmt.Sprintf("cluster %d", s.Model.Clusters[c])
}

func (s *sectionBuilder) dimensionName(j int) string {
	if s.Model.Vector {
		return fmt.Sprintf("%s[%d]", shorten(s.Model.Columns[0], maxName), j)
	}
	return shorten(s.Model.Columns[j], maxName)
}

func (s *sectionBuilder) findFarPoints() {
	n := len(s.Sample.Clusters)
	s.farRows, s.farClusters = make([]bool, n), make([]bool, s.k)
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
	limit := farFactor * farFactor * slices.Sorted(slices.Values(squares))[int(coreShare*float64(n-1))]
	if limit == 0 {
		return
	}
	for i, square := range squares {
		s.farRows[i] = square > limit
	}
	for c := range s.farClusters {
		s.farClusters[c] = squaredDistance(s.centre(c), middle) > limit
	}
}

func (s *sectionBuilder) chooseShown() {
	if s.k <= maxListed {
		s.shown = indices(s.k)
		return
	}
	size := func(c int) float64 { return float64(s.Model.Sizes[c]) }
	for _, score := range []func(int) float64{
		size,
		func(c int) float64 { return 1 / size(c) },
		func(c int) float64 { return squaredDistance(s.centre(c), s.core.mean) },
	} {
		s.shown = append(s.shown, topIndices(s.k, shownOfEachKind, func(c int) float64 {
			if size(c) == 0 || slices.Contains(s.shown, c) {
				return -1
			}
			return score(c)
		})...)
	}
	slices.Sort(s.shown)
	s.shown = slices.Compact(s.shown)
}

// topIndices returns the count indices below n with the highest scores, best first. Ties go to the lowest index.
func topIndices(n, count int, score func(int) float64) []int {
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
		sum += float64((v - b[j]) * (v - b[j]))
	}
	return sum
}
