package similar

import (
	"iter"
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// filter rules out pairs of a query and a candidate by their 8-bit codes. Its bounds are true, so it loses no match.
// The kernels know the candidates as centroids.
type filter struct {
	dims   int
	radius float32

	// The codes are of the rows less centre, which keeps them fine where the queries lie close together.
	centre, wide []float64
	centred      []float32
	// codes and radii have an entry for each query.
	codes []byte
	radii []float32

	candidates *kernel.Codebook
	batch      []int32
	survivors  kernel.Survivors
}

func newFilter(dims int, threshold Threshold) filter {
	stride := kernel.Stride(dims)
	return filter{
		dims: dims, radius: float32(threshold.radius()) * kernel.Outward,
		centre: make([]float64, stride), wide: make([]float64, stride), centred: make([]float32, tileRows(dims)*stride),
		candidates: kernel.NewCodebook(tileRows(dims), dims),
	}
}

// setQueries makes the codes of some rows.
func (f *filter) setQueries(values *rowValues, rows []Row, some []int32) {
	const centreRows = 16
	clear(f.centre)
	count := min(len(some), centreRows)
	for i := range count {
		values.widen(f.wide, &rows[some[i*len(some)/count]])
		for j, x := range f.wide {
			f.centre[j] += x / float64(count)
		}
	}
	rawslice.Resize(&f.codes, kernel.CodesBytes(len(rows), f.dims))
	rawslice.Resize(&f.radii, len(rows))
	centred := f.centred[:len(f.centre)]
	for _, row := range some {
		values.centre(centred, &rows[row], f.centre)
		kernel.Quantize(f.codes[int(row)*kernel.CodeBytes(f.dims):], centred, nil, f.dims)
		f.radii[row] = f.radius
	}
}

// pairs yields the pairs of a query and a row of the tile that may match. Those of one query come in the tile's order.
func (f *filter) pairs(values *rowValues, tile []Row, queries []int32) iter.Seq2[int32, int32] {
	const batchRows = 256
	return func(yield func(int32, int32) bool) {
		for i := range tile {
			values.centre(f.centred[i*len(f.centre):], &tile[i], f.centre)
		}
		f.candidates.Set(nearest.Sequence(len(tile)), f.centred, nil)
		groups := f.candidates.Groups(nearest.Sequence(len(tile))).KeepingAll()
		for some := range slices.Chunk(queries, batchRows) {
			f.batch = append(slices.Grow(f.batch[:0], batchRows), some...)
			f.survivors.Filter(&groups, f.codes, f.batch, f.radii)
			for i, query := range f.survivors.Rows {
				if !yield(query, f.survivors.Centroids[i]) {
					return
				}
			}
		}
	}
}
