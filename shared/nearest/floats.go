package nearest

import (
	"math/bits"
	"sync"

	"github.com/kmeans/kmeans/shared/kernel"
)

// floatTile is one or more neighbouring tiles, which the float32 filter scans together because it has to centre and
// transpose the rows for every scan. Its own centre keeps float32 precise among close centroids far from the others.
type floatTile struct {
	*kernel.Tile
	centre  []float64
	members []int32
	// It stands for the tiles from first up to but not including end.
	first, end int
}

func newFloatTiles(ix *Index) (tiles []func() floatTile) {
	const fewest = 48 // centroids
	for first, at := 0, 0; first < len(ix.tiles); {
		tile := floatTile{first: first, end: first}
		for tile.end < len(ix.tiles) && len(tile.members) < fewest {
			tile.members = ix.order[at:][:len(tile.members)+len(ix.tiles[tile.end])]
			tile.end++
		}
		tiles = append(tiles, sync.OnceValue(func() floatTile {
			tile.Tile, tile.centre = new(kernel.Tile), typical(ix.centroids, tile.members, ix.frame.centre)
			tile.SetFloats(ix.centred(tile.members, tile.centre), ix.frame.dims)
			return tile
		}))
		first, at = tile.end, at+len(tile.members)
	}
	return tiles
}

// searchFloats settles the doubted rows with the float32 filter.
func (s *Searcher) searchFloats() {
	tiles := s.ix.floats
	if len(tiles) > 1 {
		// A tight upper bound clears many tiles.
		for rows := range Batches(s.doubted, BatchRows(s.rows.Dims)) {
			labels, squared := s.measureLabels(rows)
			s.setLabels(rows, labels, squared)
		}
	}
	start := s.ix.startAt(len(tiles))
	for i := range tiles {
		tile := tiles[(start+i)%len(tiles)]()
		contested := s.doubted
		if len(s.ix.tiles) > 1 {
			contested = kernel.Contested(s.contested, s.lower[tile.first*len(s.upper):tile.end*len(s.upper)], s.upper)
		}
		for rows := range Batches(contested, kernel.PanelRows) {
			s.scanFloats(tile, rows)
			s.limitCandidates()
		}
	}
	s.decide()
}

// scanFloats renews a panel of rows' bounds for a tile.
func (s *Searcher) scanFloats(tile floatTile, rows []int32) {
	s.work.scanned += len(rows) * len(tile.members)
	s.rows.Centre(s.centred, rows, tile.centre, s.ix.frame.zoom)
	s.scanner.Scan(tile.Tile, s.centred)
	plane := s.plane(tile.first)
	if len(tile.members) == s.ix.k {
		s.takeBest(tile.members, rows, plane)
	} else {
		s.offerBest(tile.members, rows, plane)
	}
	for t := tile.first + 1; t < tile.end; t++ {
		other := s.plane(t)
		for _, row := range rows {
			other[row] = plane[row]
		}
	}
}

// takeBest follows a scan of all centroids. The best of them replaces each row's label.
func (s *Searcher) takeBest(members, rows []int32, plane []float32) {
	found, labels, upper := &s.scanner.Found, s.Labels[:len(plane)], s.upper[:len(plane)]
	var unclear uint32
	for lane := min(len(rows), kernel.PanelRows) - 1; lane >= 0; lane-- {
		row, high, second := rows[lane], found.Upper[lane], found.Next[lane]
		labels[row], upper[row], plane[row] = members[found.Index[lane]], high, second
		unclear = unclear<<1 | bit(second <= high)
	}
	for ; unclear != 0; unclear &= unclear - 1 {
		lane := bits.TrailingZeros32(unclear)
		plane[rows[lane]] = s.addContenders(rows[lane], lane, members)
	}
}

// offerBest follows a scan of some centroids. It takes from them those that may be nearest.
func (s *Searcher) offerBest(members, rows []int32, plane []float32) {
	found, upper := &s.scanner.Found, s.upper[:len(plane)]
	var near uint32
	for lane := min(len(rows), kernel.PanelRows) - 1; lane >= 0; lane-- {
		row, lower := rows[lane], found.Lower[lane]
		plane[row] = lower
		near = near<<1 | bit(lower <= upper[row])
	}
	for ; near != 0; near &= near - 1 {
		lane := bits.TrailingZeros32(near) % kernel.PanelRows
		row, best := rows[lane], members[found.Index[lane]]
		if best != s.Labels[row] {
			s.offer(row, best, found.Lower[lane], found.Upper[lane])
		}
		plane[row] = found.Next[lane]
		if plane[row] <= upper[row] {
			plane[row] = s.addContenders(row, lane, members)
		}
	}
}

// addContenders makes candidates of the centroids that the scan could not tell from its best.
// It returns the bound on the others.
func (s *Searcher) addContenders(row int32, lane int, members []int32) float32 {
	for first := 0; first < len(members); first += 64 {
		for mask := s.scanner.Contenders(lane, first); mask != 0; mask &= mask - 1 {
			contender := candidate{row, members[first+bits.TrailingZeros64(mask)], s.scanner.Next[lane]}
			s.candidates.list = append(s.candidates.list, contender)
		}
	}
	return s.scanner.Others[lane]
}
