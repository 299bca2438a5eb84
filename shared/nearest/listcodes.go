package nearest

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// Lists are found with the 8-bit filter. Each row has a limit, within which N centroids are known to lie. As in a
// search, every centroid is a candidate, or is beyond the limit, or is no nearer than the row's bound for its tile.
//
// A limit that starts at infinity lets many centroids through before it is tight. So the one scan of all centroids
// only bounds each tile. A row's N nearest tiles are then opened just far enough to give N centroids, which make its
// limit nearly final. Last come the few tiles that are still within that limit.

// listScratch is the working memory for that. Its slices have an entry, or N, for each row of the block.
type listScratch struct {
	// A row that is not being listed has a limit and a reach of hidden.
	limits, reach []float32
	// planes holds the bounds, with a plane for each tile.
	planes []float32
	// best holds each row's N least upper bounds in rising order, each in the high half of a word with its centroid.
	best []uint64
	// codes is for a block that has no room for its own.
	codes []byte
}

// candidatesPerRow is the length at which the list of candidates is emptied.
func candidatesPerRow(n int) int { return 2*n + 8 }

func (s *Searcher) listByCodes(lists *Lists, some []int32) {
	l, tiles := &lists.scratch, len(s.ix.tiles)
	if len(s.codes) == 0 {
		rawslice.Resize(&l.codes, kernel.CodesBytes(s.rowCount, s.rows.Dims))
		s.State = &State{rowCount: s.rowCount, upper: s.upper, codes: l.codes}
	}
	s.quantize(nil)
	s.ix.codes.encode(nil, &s.scanner)

	rawslice.Resize(&l.planes, tiles*len(s.upper))
	rawslice.Resize(&l.best, s.rowCount*lists.N)
	clear(l.planes)
	fill(l.best, math.MaxUint64)
	s.setBounds(&l.limits, some, unknown)
	if lists.Known != nil {
		for _, row := range some {
			l.limits[row] = s.ix.frame.above(lists.Known[row])
		}
	} else if tiles >= 2*lists.N {
		s.setBounds(&l.reach, some, 0)
		s.boundTiles(lists, some)
		s.openTiles(lists, l.reach)
	}
	s.openTiles(lists, l.limits)
	s.decideLists(lists)
}

// setBounds gives some rows a bound, and hides the others.
func (s *Searcher) setBounds(bounds *[]float32, some []int32, bound float32) {
	rawslice.Resize(bounds, len(s.upper))
	fill(*bounds, hidden)
	for _, row := range some {
		(*bounds)[row] = bound
	}
}

// filterAll filters a batch of rows against a tile, and renews their bounds for it. It calls visit whenever the pairs
// hold centroids that may be within reach.
func (s *Searcher) filterAll(lists *Lists, t int, batch []int32, reach []float32, visit func(plane []float32)) {
	c, plane := &s.coded, lists.scratch.planes[t*len(reach):][:len(reach)]
	c.rows = append(slices.Grow(c.rows[:0], filterBatch), batch...)
	for _, row := range batch {
		plane[row] = unknown
	}
	for _, stage := range s.ix.codes.stages(t) {
		groups := stage.groups.KeepingAll()
		c.pairs.Filter(&groups, s.codes, c.rows, reach)
		for i, bound := range c.pairs.Bounds[:len(batch)] {
			plane[batch[i]] = least(plane[batch[i]], bound)
		}
		if len(c.pairs.Rows) > 0 {
			visit(plane)
		}
	}
}

// boundTiles scans all centroids, and sets each row's reach to the N-th least of its bounds for the tiles.
func (s *Searcher) boundTiles(lists *Lists, some []int32) {
	l, n := &lists.scratch, lists.N
	tiles := len(s.ix.tiles)
	start := s.ix.startAt(tiles)
	for batch := range Batches(some, filterBatch) {
		for i := range tiles {
			s.filterAll(lists, (start+i)%tiles, batch, l.reach, func(plane []float32) {
				for _, row := range s.coded.pairs.Rows {
					plane[row] = 0
				}
			})
		}
	}
	// The bits of bounds are in the same order as the bounds, and can be sorted without a branch.
	lowest := make([]uint32, n)
	for _, row := range some {
		fill(lowest, math.MaxUint32)
		for at := int(row); at < len(l.planes); at += len(l.reach) {
			bound := math.Float32bits(l.planes[at])
			for j, other := range lowest {
				lowest[j], bound = min(bound, other), max(bound, other)
			}
		}
		l.reach[row] = math.Float32frombits(lowest[n-1])
	}
}

// openTiles makes candidates of the centroids that may be within reach of each row, and within its limit.
func (s *Searcher) openTiles(lists *Lists, reach []float32) {
	for t := range s.ix.spreadTiles() {
		contested := kernel.Contested(s.contested, lists.scratch.planes[t*len(reach):][:len(reach)], reach)
		for batch := range Batches(contested, filterBatch) {
			s.filterAll(lists, t, batch, reach, func([]float32) { s.offerPairs(lists) })
		}
	}
}

// offerPairs bounds the distances of the filter's survivors, and takes those that may be within their rows' limits.
func (s *Searcher) offerPairs(lists *Lists) {
	l, n := &lists.scratch, lists.N
	lower, upper := s.measurePairs()
	for i, row := range s.coded.pairs.Rows[:len(lower)] {
		if lower[i] > l.limits[row] {
			continue
		}
		centroid, best := s.coded.pairs.Centroids[i], l.best[int(row)*n:][:n]
		entry := uint64(math.Float32bits(upper[i]))<<32 | uint64(centroid)
		if slices.Contains(best, entry) {
			continue // Its tile has been opened before.
		}
		s.candidates.list = append(s.candidates.list, candidate{row, centroid, lower[i]})
		for j, other := range best {
			best[j], entry = min(entry, other), max(entry, other)
		}
		l.limits[row] = least(l.limits[row], math.Float32frombits(uint32(best[n-1]>>32)))
	}
	if len(s.candidates.list) > candidatesPerRow(n)*s.rowCount {
		s.decideLists(lists)
	}
}

// decideLists puts the candidates that are within their rows' limits into the lists, by their canonical distances.
func (s *Searcher) decideLists(lists *Lists) {
	c, limits, kept := &s.candidates, lists.scratch.limits, uint32(0)
	for _, entry := range c.list {
		c.list[kept] = entry
		kept += bit(entry.lower <= limits[entry.row])
	}
	c.list = c.list[:kept]

	size := BatchRows(s.rows.Dims)
	c.groupByRow(size)
	ends, start := c.ends, int32(0)
	for rows := range Batches(c.open, size) {
		end := ends[len(rows)-1]
		owners, centroids := c.owners[start:end], c.centroids[start:end]
		s.rows.Widen(c.values, rows)
		rawslice.Resize(&c.squared, len(centroids))
		kernel.Distances(c.squared, c.values, owners, s.ix.centroids, centroids, kernel.Stride(s.rows.Dims))
		for j, owner := range owners {
			lists.insert(s.ix, rows[owner], centroids[j], c.squared[j])
		}
		for _, row := range rows {
			limits[row] = min(limits[row], s.ix.frame.above(lists.last(row)))
		}
		ends, start = ends[len(rows):], end
	}
	c.list = c.list[:0]
}
