// Package nearest finds each row's nearest centroid by the canonical distance, while computing few of those.
// It may import kernel, axes and rawslice.
//
// The centroids are cut into tiles of neighbours. Each row keeps an upper bound on the distance to its own
// centroid, and for each tile a lower bound on the distance to the others in it (Yinyang k-means, Ding et al.,
// 2015; with one tile it is Hamerly's algorithm, 2010). A tile contests a row if its lower bound does not exceed the
// upper. Such tiles are scanned by a filter, in 8 bits (coded.go) or in float32 (floats.go). If that leaves the row
// more than one candidate, the canonical distance decides among those (candidates.go). Wide rows may be filtered on
// their principal axes alone (projection.go).
//
// Where rows are narrow and centroids few, one margin takes the place of the bounds, and a sweep in 16 bits renews it
// (sweep.go). Where rows are narrow and centroids many, a k-d tree takes the place of the tiles (tree.go).
// Every bound is true, so every way leads to the same label.
package nearest

import (
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/kernel"
)

// Index is one set of centroids, ready for searching from many goroutines.
type Index struct {
	frame     *Frame
	id        uint64
	k         int
	centroids []float64 // padded
	ranks     []int32

	// An index has a tree, or else a tiling and the forms of its tiles. Each form is made when it is first needed.
	tree *tree
	*tiling
	codes, projected *codeSet
	floats           []func() floatTile
	sweepTile        func() *kernel.Tile
	searches         atomic.Int64

	// earlier is the id of the index before this one, if what was found with that carries over. Drift bounds how far
	// each centroid has moved since, and is 0 only if it is exactly where it was. TileDrift is the largest in each tile.
	earlier          uint64
	drift, tileDrift []float32
	// movers lists the centroids that have moved, in the order of the tiles.
	movers []int32
}

// IndexBytes is about the most memory that an Index holds, its centroids included.
func (s Shape) IndexBytes() int64 {
	const listBytes = 28 // a centroid's drift, and its places in the tiling or the tree
	stride := kernel.Stride(s.Dims)
	forms := 4*stride + kernel.CentroidBytes(s.Dims)
	if treePays(s.Dims, s.K) {
		forms = 8 * s.Dims
	} else if dims := s.projectedDims(); dims > 0 {
		forms += kernel.CentroidBytes(dims)
	}
	return int64(s.K) * int64(8*stride+forms+listBytes)
}

// Labelling identifies the labels that centroids give. It is never 0.
func Labelling(centroids []float64, ranks []int32) uint64 {
	return xxh3.HashSeed(arrow.GetBytes(ranks), xxh3.Hash(arrow.GetBytes(centroids))) | 1
}

// NewIndex prepares row-major centroids, which must not change afterwards. A tie goes to the lowest of ranks, or
// without them to the first. Bounds that were found with earlier, which may be nil, carry over.
func NewIndex(frame *Frame, centroids []float64, ranks []int32, earlier *Index) *Index {
	id, k := Labelling(centroids, ranks), len(centroids)/frame.dims
	if earlier != nil && (earlier.frame != frame || earlier.k != k) {
		earlier = nil
	}
	if earlier != nil && earlier.id == id {
		return earlier
	}
	ix := &Index{frame: frame, id: id, k: k, centroids: Pad(centroids, frame.dims), ranks: ranks}
	if treePays(frame.dims, k) {
		// A tree keeps no bounds. It relies on the earlier labels, which other ranks would make wrong.
		if earlier != nil && slices.Equal(earlier.ranks, ranks) {
			ix.measureDrift(earlier)
		}
		ix.tree = newTree(centroids, frame.dims, ix.drift)
		return ix
	}
	if earlier == nil || !ix.follow(earlier) {
		ix.tiling = newTiling(ix.centroids, frame.dims)
		earlier = new(Index)
	}
	ix.codes, ix.projected = newCodeSet(ix, earlier.codes), newCodeSet(ix, earlier.projected)
	ix.floats = newFloatTiles(ix)
	ix.sweepTile = sync.OnceValue(func() *kernel.Tile {
		tile := new(kernel.Tile)
		tile.SetShortCodes(ix.centred(ix.order, frame.centre), frame.dims)
		return tile
	})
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

func (ix *Index) centroid(c int) []float64 {
	stride := kernel.Stride(ix.frame.dims)
	return ix.centroids[c*stride:][:stride]
}

func (ix *Index) rank(centroid int32) int32 {
	if ix.ranks == nil {
		return centroid
	}
	return ix.ranks[centroid]
}

// centred returns the listed centroids as the filters take them, followed by zeros up to a whole number of panels.
// Only the centroids count in its length.
func (ix *Index) centred(members []int32, centre []float64) []float32 {
	stride := kernel.Stride(ix.frame.dims)
	values := make([]float32, len(members)*stride, roundUp(len(members), kernel.PanelRows)*stride)
	(&kernel.Rows{F64: ix.centroids, Dims: stride}).Centre(values, members, centre, ix.frame.zoom)
	return values
}

func (ix *Index) measureDrift(earlier *Index) {
	moved, all := make([]float64, ix.k), Sequence(ix.k)
	kernel.Distances(moved, ix.centroids, all, earlier.centroids, all, kernel.Stride(ix.frame.dims))
	ix.earlier, ix.drift = earlier.id, make([]float32, roundUp(ix.k, kernel.BoundLanes))
	for c, squared := range moved {
		// The square of a small move underflows to 0.
		if squared > 0 || !slices.Equal(ix.centroid(c), earlier.centroid(c)) {
			ix.drift[c] = min(ix.frame.above(squared), math.MaxFloat32)
		}
	}
}

// follow takes over the tiling of earlier, unless the centroids have moved so far that it is no longer one of
// neighbours and the bounds would settle nothing. It reports whether it did.
func (ix *Index) follow(earlier *Index) bool {
	const farShare = 0.5 // of a centroid's distance from the centre
	ix.measureDrift(earlier)
	far := 0
	for c, squared := range distancesTo(ix.frame.centre, ix.centroids, Sequence(ix.k)) {
		if ix.drift[c] > farShare*ix.frame.above(squared) {
			far++
		}
	}
	if len(earlier.tiles) > 1 && far > ix.k/2 {
		ix.earlier, ix.drift = 0, nil
		return false
	}
	ix.tiling, ix.tileDrift = earlier.tiling, make([]float32, len(earlier.tiles))
	for _, c := range ix.order {
		if t := ix.tileOf[c]; ix.drift[c] > 0 {
			ix.tileDrift[t], ix.movers = max(ix.tileDrift[t], ix.drift[c]), append(ix.movers, c)
		}
	}
	return true
}

// startAt returns a number below count that differs from one search to the next. The form of a tile is made when it
// is first scanned, so threads that begin at different tiles do not wait for each other.
func (ix *Index) startAt(count int) int { return int(ix.searches.Add(1)) * (count*5/8 | 1) % count }

// spreadTiles yields all tiles, far apart at first. Neighbouring tiles have neighbouring centroids, so that order finds
// a near one sooner.
func (ix *Index) spreadTiles() iter.Seq[int] {
	tiles := len(ix.tiles)
	start, step := ix.startAt(tiles), max(tiles*5/13, 1)
	for !areCoprime(step, tiles) {
		step++
	}
	return func(yield func(int) bool) {
		for i := 0; i < tiles && yield((start+i*step)%tiles); i++ {
		}
	}
}

func areCoprime(a, b int) bool {
	for b != 0 {
		a, b = b, a%b
	}
	return a == 1
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
