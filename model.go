package kmeans

import (
	"slices"
	"sync"

	"github.com/kmeans/kmeans/shared/result"
)

// Model is a finished result. Its fields are the most used keys of model.json, and [Model.JSON] has all of them.
// It is safe for use by many goroutines, which must not change its slices.
type Model struct {
	// Path is the result's absolute folder.
	Path string
	// Columns names the features: one for each of Dims, or one column of vectors.
	Columns []string
	K, Dims int

	// Clusters holds the ids, in rising order. They are 0 to K-1, unless a series has left gaps.
	// Centroids, which are in input units, and Sizes are in the same order.
	Clusters  []int32
	Centroids [][]float64
	Sizes     []int64
	// Prices is empty unless the fit had a MaxSize. A row then goes where its squared distance plus the price is least.
	Prices []float64

	Rows, RowsSkipped int64
	Inertia           float64
	Iterations        int
	Converged         bool
	// Duplicates is nil unless the result is one of [Dedup].
	Duplicates *Duplicates
	// Notes are hints for the user, such as a feature that holds nearly all the variance.
	Notes []string

	record   *result.Model
	assigner func() *assigner
}

func newModel(published *result.Snapshot) *Model {
	m := published.Model
	return &Model{
		Path: published.Folder, Columns: m.Columns, K: m.K, Dims: m.Dims,
		Clusters: m.Clusters, Centroids: slices.Collect(slices.Chunk([]float64(published.Centroids), m.Dims)), Sizes: m.Sizes, Prices: m.Prices,
		Rows: m.Rows, RowsSkipped: m.RowsSkipped, Inertia: m.Inertia, Iterations: m.Iterations, Converged: m.Converged,
		Duplicates: m.Duplicates, Notes: m.Notes, record: m, assigner: sync.OnceValue(func() *assigner { return newAssigner(published) }),
	}
}

// JSON returns the contents of model.json.
func (m *Model) JSON() ([]byte, error) { return m.record.Encode() }
