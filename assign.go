package kmeans

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/feature"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/rows"
)

// ErrMissing is the error for a row that predict would skip: it has a NaN, an Inf or one of the fit's NA values,
// or only zeros under the cosine metric. A model that was fitted with [MissingMean] fills those in instead.
var ErrMissing = fault.Data.Errorf("the row has a missing value")

// Assign returns the cluster and the distance that predict would write for a row. The values are in input units,
// in the order of m.Columns, with 0 or 1 for each indicator of a categorical column. With an error, the cluster is -1.
func (m *Model) Assign(values []float64) (cluster int, distance float64, err error) {
	if len(values) != m.Dims {
		return -1, 0, fault.Data.Errorf("the row has %d values, but the model has %d dimensions", len(values), m.Dims)
	}
	a := m.assigner()
	scratch := a.scratch.Get().(*assignScratch)
	defer a.scratch.Put(scratch)
	copy(scratch.input, values)
	return a.assign(scratch)
}

// Row holds the cells of one row by column name. Columns that the model does not use are ignored.
type Row struct {
	Numbers map[string]float64
	Text    map[string]string
}

func (r Row) cell(column string) (text string, given bool) {
	text, given = r.Text[column]
	if given {
		return text, true
	}
	number, given := r.Numbers[column]
	return feature.NumberText(number, 64), given
}

// AssignRow is [Model.Assign] for a row that has every feature by name. It cannot take a column of vectors.
// A categorical column may be text, which is empty for a missing value, or a number.
func (m *Model) AssignRow(row Row) (cluster int, distance float64, err error) {
	if m.record.Vector {
		return -1, 0, fault.Usage.Errorf("column %q holds vectors: give one to Assign", m.Columns[0])
	}
	a := m.assigner()
	scratch := a.scratch.Get().(*assignScratch)
	defer a.scratch.Put(scratch)
	for j, column := range m.record.Numbers() {
		value, given := row.Numbers[column]
		if !given {
			return -1, 0, fault.Data.Errorf("the row has no number for column %q; a missing value is NaN", column)
		}
		scratch.input[j] = value
	}
	indicators := scratch.input[a.numbers:]
	clear(indicators)
	for c, categorical := range m.record.Preprocessing.Categories {
		cell, given := row.cell(categorical.Column)
		if !given {
			return -1, 0, fault.Data.Errorf("the row has no value for column %q; a missing value is the empty text", categorical.Column)
		}
		indicators[a.indexers[c](cell)] = 1
		indicators = indicators[len(categorical.Values)+1:]
	}
	return a.assign(scratch)
}

// assigner takes one row through the steps that a worker takes a block through, with the same kernels. It measures
// the row against every centroid, since the filters pay only for many rows at once.
type assigner struct {
	model     *result.Model
	cosine    bool
	missing   []float64
	transform []float64
	// numbers counts the features before the indicators, which indexers find for each categorical column.
	numbers  int
	indexers []dataset.Indexer
	// centroids are scaled, and padded to kernel.Stride. Priced is the same, with any prices as one more coordinate.
	centroids, priced []float64
	scratch           sync.Pool
}

// assignScratch is the working memory of one call. Point is the row in the space that was clustered.
type assignScratch struct{ input, point, origin, squared []float64 }

func newAssigner(published *result.Snapshot) *assigner {
	m, p := published.Model, published.Model.Preprocessing
	stride := kernel.Stride(m.Dims)
	a := &assigner{
		model: m, cosine: Metric(m.Settings.Metric) == MetricCosine,
		transform: kernel.NewTransform(m.Dims, p.Fill, p.Offset, p.Scale), centroids: make([]float64, m.K*stride),
	}
	for _, number := range dataset.MissingNumbers(m.Settings.NA) {
		a.missing = append(a.missing, number, float64(float32(number))) // The row may come from a float32 column.
	}
	a.numbers = m.Dims - p.Indicators()
	for _, categorical := range p.Categories {
		a.indexers = append(a.indexers, categorical.Indexer(m.Settings.NA))
	}
	logs := slices.Clone(published.Centroids)
	p.TakeLogs(logs, m.Dims)
	centroids := kernel.Rows{F64: logs, Dims: m.Dims, Transform: a.transform}
	centroids.Widen(a.centroids, nearest.Sequence(m.K))
	a.priced = a.centroids
	if len(m.Prices) > 0 {
		a.priced = nearest.Pad(exec.Lift(unpadded(a.centroids, m.Dims), m.Prices, m.Dims), m.Dims+1)
		stride = kernel.Stride(m.Dims + 1)
	}
	a.scratch.New = func() any {
		return &assignScratch{make([]float64, m.Dims), make([]float64, stride), make([]float64, stride), make([]float64, len(firstRow))}
	}
	return a
}

func unpadded(points []float64, dims int) (values []float64) {
	for point := range slices.Chunk(points, kernel.Stride(dims)) {
		values = append(values, point[:dims]...)
	}
	return values
}

// firstRow pairs the one row with each of a batch of centroids.
var firstRow = make([]int32, 256)

func (a *assigner) assign(s *assignScratch) (cluster int, distance float64, err error) {
	for j, x := range s.input[:a.numbers] {
		if slices.Contains(a.missing, x) {
			s.input[j] = math.NaN()
		}
	}
	a.model.Preprocessing.TakeLogs(s.input, len(s.input))
	err = a.check(s.input)
	if err != nil {
		return -1, 0, err
	}
	stride := len(s.point)
	row := kernel.Rows{F64: s.input, Dims: len(s.input), Transform: a.transform}
	row.Widen(s.point, firstRow[:1])
	if a.cosine {
		kernel.Distances(s.squared, s.point, firstRow, s.origin, firstRow[:1], stride)
		s.squared[0] = rows.InverseLength(s.point, s.squared[0])
		row.Factors = s.squared[:1]
		row.Widen(s.point, firstRow[:1])
	}

	best, squared := a.cheapest(s)
	if math.IsInf(squared, 1) {
		return -1, 0, fault.Data.Errorf("the row is so far from the centroids that its square overflows")
	}
	return int(a.model.Clusters[best]), rows.PublishedDistance(squared, a.cosine), nil
}

// cheapest returns the centroid whose squared distance from the point, plus any price, is least, and that distance.
func (a *assigner) cheapest(s *assignScratch) (best int, squared float64) {
	stride, least := len(s.point), math.Inf(1)
	for first := 0; first < a.model.K; first += len(firstRow) {
		batch := nearest.Sequence(min(len(firstRow), a.model.K-first))
		kernel.Distances(s.squared, s.point, firstRow, a.priced[first*stride:], batch, stride)
		for i, cost := range s.squared[:len(batch)] {
			if cost < least {
				best, least = first+i, cost
			}
		}
	}
	unpricedStride := kernel.Stride(a.model.Dims)
	kernel.Distances(s.squared, s.point, firstRow, a.centroids[best*unpricedStride:], firstRow[:1], unpricedStride)
	return best, s.squared[0]
}

// check makes every missing value NaN, and refuses a row that predict would skip or refuse.
func (a *assigner) check(values []float64) error {
	noDirection := a.cosine && !slices.ContainsFunc(values, func(x float64) bool { return x != 0 })
	var missing, tooLarge error
	for j, x := range values {
		switch {
		case noDirection || math.IsNaN(x) || math.IsInf(x, 0):
			values[j] = math.NaN()
			if Missing(a.model.Settings.Missing) != MissingMean {
				missing = ErrMissing
			}
		case math.Abs(x) > rows.MaxValue:
			tooLarge = fault.Data.Errorf("value %d: %g is beyond the limit of %g, where squares overflow", j, x, rows.MaxValue)
		}
	}
	return errors.Join(missing, tooLarge)
}
