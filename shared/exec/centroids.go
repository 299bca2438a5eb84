package exec

import (
	"context"
	"slices"
	"sync"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rawslice"
	"github.com/kmeans/kmeans/shared/rows"
)

// Centroids is the centroids of a request, in its space.
type Centroids struct {
	K int
	// Values is row-major. It is empty if the centroids lie in the exchange.
	Values pass.Floats
	// Patches holds generations of objects in the exchange. The first has every centroid, and each later one
	// replaces some.
	Patches [][]exchange.Object
	// Order, if set, gives each centroid its cluster number, which decides ties and orders the result.
	// Reordering Values would do the same, but would void the bounds that the workers hold.
	Order []int32
	// Prices, if set, is added to the squared distance to each centroid when rows are labelled.
	Prices pass.Floats
}

// Valid reports whether the centroids are safe to search.
func (c *Centroids) Valid(job *pass.Job) bool {
	for i, number := range slices.Sorted(slices.Values(c.Order)) {
		if int(number) != i {
			return false
		}
	}
	hasValues := len(c.Values) == c.K*job.Plan.Dims && pass.Finite(c.Values)
	hasPatches := len(c.Patches) > 0 && exchange.Valid(slices.Concat(c.Patches...))
	return 0 < c.K && c.K <= job.K && pass.AbsentOr(c.K, len(c.Order)) && validPrices(c.Prices, c.K, job) &&
		(hasValues && len(c.Patches) == 0 || hasPatches)
}

// Self gives access to the centroids of any operation that embeds them.
func (c *Centroids) Self() *Centroids { return c }

// Values returns row-major centroids, from the exchange if they lie there.
func (r *Run) Values(ctx context.Context, c *Centroids) ([]float64, error) {
	return r.Kept[PatchReader]().Read(ctx, r.Exchange, c, r.Dims)
}

// centroidsBytes is the memory that grows with the centroids in any pass: the request and its encoding, and two
// indexes.
func centroidsBytes(job *pass.Job) int64 {
	valueBytes := int64(8)
	if job.Priced {
		valueBytes += 3 * 8 // The indexes have copies with one more coordinate, and there is one without prices.
	}
	shape := nearest.Shape{Dims: job.SearchDims(), K: job.K}
	return int64(job.K)*int64(kernel.Stride(shape.Dims))*valueBytes + 2*shape.IndexBytes()
}

// Search is a request's centroids, ready to label rows.
type Search struct {
	K     int
	Index *nearest.Index
	// Points holds the centroids by cluster number, each padded to kernel.Stride.
	Points []float64
	// Prices is those of the request.
	Prices []float64

	order    []int32
	unpriced func() *nearest.Index
}

// Search prepares centroids. The bounds that blocks hold for the centroids of the last pass carry over.
func (r *Run) Search(ctx context.Context, c *Centroids) (*Search, error) {
	values, err := r.Values(ctx, c)
	if err != nil {
		return nil, err
	}
	t, points := r.table, values
	t.index = r.newIndex(values, c.Prices, c.Order, t.index)
	if len(c.Order) > 0 {
		points = make([]float64, len(values))
		for i, number := range c.Order {
			copy(points[int(number)*r.Dims:], values[i*r.Dims:][:r.Dims])
		}
	}
	s := &Search{K: c.K, Index: t.index, Points: nearest.Pad(points, r.Dims), Prices: c.Prices, order: c.Order}
	s.unpriced = sync.OnceValue(func() *nearest.Index {
		if len(c.Prices) == 0 {
			return s.Index
		}
		return r.newIndex(values, nil, c.Order, nil)
	})
	return s, nil
}

// Clusters returns the cluster numbers of some rows of a block that has been searched, which are in rising order.
// The caller must not change them, and the next call or search reuses their memory.
func (t *Thread) Clusters(s *Search, b *rows.Block, some []int32) []int32 {
	if n := len(some); n > 0 && len(s.order) == 0 && int(some[n-1]-some[0]) == n-1 {
		return b.State.Labels[some[0]:][:n]
	}
	rawslice.Resize(&t.clusters, len(some))
	clusters, labels := t.clusters[:len(some)], b.State.Labels
	for i, row := range some {
		clusters[i] = labels[row]
	}
	if len(s.order) > 0 {
		for i, label := range clusters {
			clusters[i] = s.order[label]
		}
	}
	return clusters
}

// Batch is a few rows of a block, with their clusters.
type Batch struct {
	Rows, Clusters []int32
	// Values holds the rows' canonical values, padded, and Squared their canonical distances to their clusters.
	Values, Squared []float64
}

// Measure searches a block, and visits its usable rows a batch at a time.
func (t *Thread) Measure(s *Search, b *rows.Block, visit func(Batch) error) error {
	t.Search(b, s.Index)
	for some, values := range t.Batches(b, t.Usable(b)) {
		clusters := t.Clusters(s, b, some)
		if err := visit(Batch{some, clusters, values, t.Distances(values, s.Points, clusters)}); err != nil {
			return err
		}
	}
	return nil
}
