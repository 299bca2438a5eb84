package nearest

import (
	"math"
	"math/bits"

	"github.com/kmeans/kmeans/shared/bulk"
	"github.com/kmeans/kmeans/shared/kernel"
)

// rival is a centroid, at least lower away, that may be nearer to a row than its label.
type rival struct {
	row, centroid int32
	lower         float32
}

// rivalry holds the rivals of a block's rows, and the working memory for deciding among them.
type rivalry struct {
	rivals []rival
	// marks has a bit for each row, and slots a number. Between decisions both are all zeros.
	marks []uint64
	slots []int32
	// places holds the place of each open row in its batch.
	places []int32

	// open lists the rows that have rivals. Those of open[i] end at ends[i] in centroids and owners,
	// where owners gives each one's row by its place in a batch.
	open, ends, centroids, owners []int32

	wide, least, squared []float64
	best                 []int32
}

// dismiss leaves a centroid that is at least lower from a row to the bound of its tile.
func (s *Searcher) dismiss(row, centroid int32, lower float32) {
	bound := &s.lower[int(s.ix.tileOf[centroid])*len(s.upper)+int(row)]
	*bound = min(*bound, lower)
}

// decide gives each row that has rivals the candidate with the least canonical distance.
func (s *Searcher) decide() {
	stride, size := kernel.Stride(s.rows.Dims), BatchRows(s.rows.Dims)
	s.dismissBeaten()
	s.groupByRow(size)
	bulk.Resize(&s.wide, size*stride)
	bulk.Resize(&s.least, size)
	bulk.Resize(&s.best, size)
	ends, start := s.ends, int32(0)
	for rows := range Batches(s.open, size) {
		end := ends[len(rows)-1]
		s.rows.Widen(s.wide, rows)
		s.crown(rows, s.owners[start:end], s.centroids[start:end])
		ends, start = ends[len(rows):], end
	}
	s.measured += len(s.open) + len(s.rivals)
	s.rivals = s.rivals[:0]
}

// dismissBeaten drops the rivals that a better label has left behind.
func (s *Searcher) dismissBeaten() {
	if len(s.ix.tiles) == 1 {
		return
	}
	rivals, upper, kept := s.rivals, s.upper, uint32(0)
	for _, r := range rivals {
		alive := bit(r.lower <= upper[r.row])
		s.dismiss(r.row, r.centroid, [2]float32{r.lower, unknown}[alive&1])
		rivals[kept] = r
		kept += alive
	}
	s.rivals = rivals[:kept]
}

// groupByRow is a counting sort, for batches of size rows. In order, the rows come from memory much faster.
func (s *Searcher) groupByRow(size int) {
	marks, slots := s.marks, s.slots
	for _, r := range s.rivals {
		marks[uint32(r.row)/64] |= 1 << (r.row & 63)
		slots[r.row]++
	}
	bulk.Resize(&s.centroids, len(s.rivals))
	bulk.Resize(&s.owners, len(s.rivals))
	bulk.Resize(&s.places, len(slots))
	open, ends, places, end, place := s.open[:0], s.ends[:0], s.places, int32(0), 0
	for word, mark := range marks {
		for ; mark != 0; mark &= mark - 1 {
			row := 64*word + bits.TrailingZeros64(mark)
			slots[row], end = end, end+slots[row]
			open, ends, places[row] = append(open, int32(row)), append(ends, end), int32(place)
			if place++; place == size {
				place = 0
			}
		}
	}
	centroids, owners := s.centroids, s.owners
	for _, r := range s.rivals {
		at := slots[r.row]
		centroids[at], owners[at], slots[r.row] = r.centroid, places[r.row], at+1
	}
	for _, row := range open {
		slots[row] = 0
	}
	clear(marks)
	s.open, s.ends = open, ends
}

// crown measures a batch of rows against their labels and their rivals, and leaves each row the nearest.
func (s *Searcher) crown(rows, owners, centroids []int32) {
	ix, stride := s.ix, kernel.Stride(s.rows.Dims)
	best, least := s.best[:len(rows)], s.least[:len(rows)]
	for i, row := range rows {
		best[i] = s.Labels[row]
	}
	bulk.Resize(&s.squared, len(centroids))
	kernel.Distances(least, s.wide, Sequence(len(rows)), ix.centroids, best, stride)
	kernel.Distances(s.squared, s.wide, owners, ix.centroids, centroids, stride)
	for j, i := range owners {
		// The bits of distances are in the same order as the distances, and can be swapped without a branch.
		winner, loser, low, high := best[i], centroids[j], math.Float64bits(least[i]), math.Float64bits(s.squared[j])
		swap := bit(high < low)
		if high == low {
			swap = bit(ix.rank(loser) < ix.rank(winner))
		}
		both := (winner ^ loser) & -int32(swap)
		best[i], least[i] = winner^both, math.Float64frombits(min(low, high))
		s.dismiss(rows[i], loser^both, ix.frame.below(math.Float64frombits(max(low, high))))
	}
	for i, row := range rows {
		s.Labels[row], s.upper[row], s.own[row] = best[i], ix.frame.above(least[i]), ix.frame.below(least[i])
	}
}

func (ix *Index) rank(centroid int32) int32 {
	if ix.ranks == nil {
		return centroid
	}
	return ix.ranks[centroid]
}
