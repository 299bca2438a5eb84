// Package nearest finds each row's nearest centroid by the canonical distance, while computing few of those.
// It may import kernel and bulk.
//
// The centroids are cut into tiles of neighbours. Each row keeps an upper bound on the distance to its own
// centroid, and for each tile a lower bound on the distance to the others in it (Yinyang k-means, Ding et al.,
// 2015; with one tile it is Hamerly's algorithm, 2010). A row is settled while every lower bound exceeds the
// upper. The tiles that contest it are scanned by a filter, in 8 bits or in float32. If that leaves the row more
// than one candidate, the canonical distance decides among those. Where rows are narrow and centroids few, a sweep
// of all rows first makes the bounds tight. Every bound is true, so every way leads to the same label.
package nearest

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/kernel"
)

// Frame is where the filters look from. They measure (x - centre) × zoom, so that neither a large offset nor
// an odd scale of the data uses up their precision. A poor frame costs time, and nothing else.
type Frame struct {
	dims         int
	centre       []float64
	radius, zoom float64
}

// maxZoom keeps what underflows in a canonical distance, once zoomed, far below the filters' own slack.
const maxZoom = 400

// NewFrame returns the frame for rows that lie about radius from centre. An empty centre is the origin.
func NewFrame(dims int, centre []float64, radius float64) *Frame {
	_, exponent := math.Frexp(radius)
	f := &Frame{dims, make([]float64, kernel.Stride(dims)), radius, math.Ldexp(1, min(max(-exponent, -maxZoom), maxZoom))}
	copy(f.centre[:dims], centre)
	return f
}

// above and below turn a canonical distance into bounds in the frame. It is within 2^-39 of the true square, or
// short by what underflowed, so the rounding to float32 is all that the margins need to cover.
func (f *Frame) above(distance float64) float32 {
	return float32(math.Sqrt(distance)*f.zoom)*kernel.Outward + 0x1p-100
}

func (f *Frame) below(distance float64) float32 {
	return min(float32(math.Sqrt(min(distance, math.MaxFloat64))*f.zoom), math.MaxFloat32)*kernel.Inward - 0x1p-100
}

// Index is one set of centroids, ready for searching from many goroutines.
type Index struct {
	frame     *Frame
	id        uint64
	centroids []float64 // padded
	ranks     []int32
	*tiling
	filters  []tileFilters
	searches atomic.Int64

	// earlier is the id of the index before this one, if it had the same tiling. Drift bounds how far each
	// centroid has moved since, and tileDrift how far any in each tile has.
	earlier          uint64
	drift, tileDrift []float32
}

// tileFilters makes each form of a tile when it is first needed.
type tileFilters struct {
	codes, shortCodes func() *kernel.Tile
	floats            func() floatTile
}

// floatTile has a centre of its own, which keeps float32 precise among close centroids far from the others.
type floatTile struct {
	*kernel.Tile
	centre []float64
}

// Labelling identifies the labels that centroids give. It is never 0.
func Labelling(centroids []float64, ranks []int32) uint64 {
	return xxh3.HashSeed(arrow.GetBytes(ranks), xxh3.Hash(arrow.GetBytes(centroids))) | 1
}

// NewIndex prepares row-major centroids, which must not change afterwards. A tie goes to the lowest of ranks, or
// without them to the first. Bounds that were found with earlier, which may be nil, carry over.
func NewIndex(frame *Frame, centroids []float64, ranks []int32, earlier *Index) *Index {
	id := Labelling(centroids, ranks)
	if earlier != nil && earlier.frame != frame {
		earlier = nil
	}
	if earlier != nil && earlier.id == id {
		return earlier
	}
	ix := &Index{frame: frame, id: id, centroids: Pad(centroids, frame.dims), ranks: ranks}
	if earlier == nil || len(earlier.centroids) != len(ix.centroids) || !ix.follow(earlier) {
		ix.tiling = newTiling(ix.centroids, frame.dims)
	}
	ix.filters = make([]tileFilters, len(ix.tiles))
	for t, members := range ix.tiles {
		ix.filters[t] = newTileFilters(frame, ix.centroids, members)
	}
	return ix
}

// Labelling is that of the index's centroids.
func (ix *Index) Labelling() uint64 { return ix.id }

// Pad returns row-major values with each row padded to kernel.Stride.
func Pad(values []float64, dims int) []float64 {
	if dims == kernel.Stride(dims) {
		return values
	}
	padded := make([]float64, len(values)/dims*kernel.Stride(dims))
	(&kernel.Rows{F64: values, Dims: dims}).Widen(padded, Sequence(len(values)/dims))
	return padded
}

// follow takes over the tiling of earlier, unless the centroids have moved so far that it is no longer one of
// neighbours and the bounds would settle nothing.
func (ix *Index) follow(earlier *Index) bool {
	const farShare = 0.25
	k, stride := len(earlier.tileOf), kernel.Stride(ix.frame.dims)
	moved, spread := make([]float64, k), make([]float64, k)
	kernel.Distances(moved, ix.centroids, Sequence(k), earlier.centroids, Sequence(k), stride)
	kernel.Distances(spread, ix.centroids, Sequence(k), ix.frame.centre, make([]int32, k), stride)
	far := 0
	for c := range k {
		if moved[c] > farShare*spread[c] {
			far++
		}
	}
	if len(earlier.tiles) > 1 && far > k/2 {
		return false
	}
	ix.tiling, ix.earlier = earlier.tiling, earlier.id
	ix.drift, ix.tileDrift = make([]float32, roundUp(k, kernel.BoundLanes)), make([]float32, len(ix.tiles))
	for c, t := range ix.tileOf {
		ix.drift[c] = min(ix.frame.above(moved[c]), math.MaxFloat32)
		ix.tileDrift[t] = max(ix.tileDrift[t], ix.drift[c])
	}
	return true
}

func newTileFilters(frame *Frame, centroids []float64, members []int32) tileFilters {
	stride := kernel.Stride(frame.dims)
	centred := func(centre []float64) []float32 {
		values := make([]float32, len(members)*stride)
		(&kernel.Rows{F64: centroids, Dims: stride}).Centre(values, members, centre, frame.zoom)
		return values
	}
	return tileFilters{
		codes: sync.OnceValue(func() *kernel.Tile {
			tile := new(kernel.Tile)
			tile.SetCodes(centred(frame.centre), frame.dims, float32(frame.radius*frame.zoom))
			return tile
		}),
		shortCodes: sync.OnceValue(func() *kernel.Tile {
			tile := new(kernel.Tile)
			tile.SetShortCodes(centred(frame.centre), frame.dims)
			return tile
		}),
		floats: sync.OnceValue(func() floatTile {
			tile := floatTile{new(kernel.Tile), typical(centroids, members, frame.centre)}
			tile.SetFloats(centred(tile.centre), frame.dims)
			return tile
		}),
	}
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
