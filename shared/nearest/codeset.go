package nearest

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kmeans/kmeans/shared/kernel"
)

// codeSet is the 8-bit codes of an index's centroids, whole or projected. The threads that first need it share the
// work of making it, and what did not move since the earlier index is taken from that.
type codeSet struct {
	ix *Index

	start   sync.Once
	book    *kernel.Codebook
	claimed atomic.Int64
	pending sync.WaitGroup
	// complete is the book, once every centroid is in it.
	complete    atomic.Pointer[kernel.Codebook]
	earlierBook *kernel.Codebook

	tiles  []codeTile
	probes func() *kernel.Groups
	movers func() []movers
}

type codeTile struct {
	building sync.Mutex
	stages   atomic.Pointer[[]stage]
}

// stage is a part of a tile. The centroids that moved furthest are in the first, so that a row can often stop there.
type stage struct {
	members []int32
	groups  *kernel.Groups
	// mayStop says that a row need not scan this stage and the later ones, if its earlier bound covers them.
	mayStop bool
}

func newCodeSet(ix *Index, earlier *codeSet) *codeSet {
	set := &codeSet{ix: ix, tiles: make([]codeTile, len(ix.tiles))}
	set.probes, set.movers = sync.OnceValue(set.newProbes), sync.OnceValue(set.newMovers)
	if earlier == nil {
		return set
	}
	set.earlierBook = earlier.complete.Load()
	for t, drift := range ix.tileDrift {
		if drift == 0 {
			set.tiles[t].stages.Store(earlier.tiles[t].stages.Load())
		}
	}
	return set
}

// encode returns once every centroid is in the book. Projection is nil for whole centroids.
func (set *codeSet) encode(projection *kernel.Projection, scanner *kernel.Scanner) {
	const chunkSize = 256
	ix, chunks := set.ix, (set.ix.k+chunkSize-1)/chunkSize
	set.start.Do(func() {
		if projection == nil {
			set.book = kernel.NewCodebook(ix.k, ix.frame.dims)
		} else {
			set.book = projection.NewCodebook(ix.k)
		}
		set.pending.Add(chunks)
	})
	for chunk := int(set.claimed.Add(1)); chunk <= chunks; chunk = int(set.claimed.Add(1)) {
		set.encodeSome(ix.order[(chunk-1)*chunkSize:min(chunk*chunkSize, ix.k)], projection, scanner)
	}
	set.pending.Wait()
	set.complete.Store(set.book)
}

func (set *codeSet) encodeSome(centroids []int32, projection *kernel.Projection, scanner *kernel.Scanner) {
	defer set.pending.Done()
	var moved []int32
	for _, c := range centroids {
		if set.earlierBook != nil && set.ix.drift[c] == 0 {
			set.book.Copy(c, set.earlierBook)
		} else {
			moved = append(moved, c)
		}
	}
	set.ix.encode(set.book, moved, moved, projection, scanner)
}

// encode puts centroids into a codebook, at the given places. Projection is nil for whole centroids.
func (ix *Index) encode(book *kernel.Codebook, places, centroids []int32, projection *kernel.Projection, scanner *kernel.Scanner) {
	if len(centroids) == 0 {
		return
	}
	stride := kernel.Stride(ix.frame.dims)
	values, centroidRows := make([]float32, kernel.PanelRows*stride), kernel.Rows{F64: ix.centroids, Dims: stride}
	var (
		short  []float32
		errors [kernel.PanelRows]float32
	)
	if projection != nil {
		short = make([]float32, kernel.PanelRows*kernel.Stride(projection.Dims()))
	}
	for some := range Batches(centroids, kernel.PanelRows) {
		centroidRows.Centre(values, some, ix.frame.centre, ix.frame.zoom)
		if projection == nil {
			book.Set(places[:len(some)], values, nil)
		} else {
			scanner.Project(short, &errors, projection, values)
			book.Set(places[:len(some)], short, errors[:])
		}
		places = places[len(some):]
	}
}

// largestStage keeps a stage's codes and scores in the nearest caches.
const largestStage = 256

// stages returns the stages of a tile. Their sizes double from a sixteenth up to a quarter of the tile. A row that needs
// more than that does better to scan all, even centroids that did not move, because that makes its bound tight again.
func (set *codeSet) stages(t int) []stage {
	tile := &set.tiles[t]
	if stages := tile.stages.Load(); stages != nil {
		return *stages
	}
	tile.building.Lock()
	defer tile.building.Unlock()
	if stages := tile.stages.Load(); stages != nil {
		return *stages
	}
	members, drift := slices.Clone(set.ix.tiles[t]), set.ix.drift
	if drift != nil {
		slices.SortFunc(members, func(a, b int32) int { return cmp.Compare(drift[b], drift[a]) })
	}
	var stages []stage
	quarter := roundUp(len(members), kernel.GroupSize) / 4
	for first := 0; first < len(members); {
		end := min(first+largestStage, len(members))
		if doubled := max(2*first, roundUp(quarter/4, kernel.GroupSize)); doubled <= quarter && drift != nil {
			end = min(end, doubled)
		}
		stages = append(stages, stage{members[first:end], set.book.Groups(members[first:end]), 0 < first && first <= quarter})
		first = end
	}
	tile.stages.Store(&stages)
	return stages
}
