package nearest

import (
	"math"
	"math/bits"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// candidate is a centroid, at least lower away, that may be nearer to a row than its label.
type candidate struct {
	row, centroid int32
	lower         float32
}

// candidates holds the candidates of a block's rows, and the working memory for deciding among them.
type candidates struct {
	list []candidate
	// flushed says that this search has had to empty the list before its end.
	flushed bool

	// marks has a bit for each row, and slots a number. Between decisions both are all zeros.
	marks []uint64
	slots []int32
	// places holds the place of each open row in its batch.
	places []int32

	// open lists the rows that have candidates. Those of open[i] end at ends[i] in centroids and owners,
	// where owners gives each one's row by its place in a batch.
	open, ends, centroids, owners []int32

	// These are for one batch of rows.
	values, least, squared []float64
	best                   []int32
}

func (c *candidates) prepare(rows, dims int) {
	c.flushed = false
	rawslice.Resize(&c.marks, rows/64+1)
	rawslice.Resize(&c.slots, rows)
	rawslice.Resize(&c.values, BatchRows(dims)*kernel.Stride(dims))
	rawslice.Resize(&c.least, BatchRows(dims))
	rawslice.Resize(&c.best, BatchRows(dims))
}

// offer takes a centroid that lies between lower and upper from a row. Of it and the row's label, the one with the
// smaller upper bound becomes the label, and the other a candidate.
func (s *Searcher) offer(row, centroid int32, lower, upper float32) {
	if upper < s.upper[row] {
		centroid, s.Labels[row] = s.Labels[row], centroid
		lower, s.labelLower[row] = s.labelLower[row], lower
		s.upper[row] = upper
	}
	s.candidates.list = append(s.candidates.list, candidate{row, centroid, lower})
}

// dismiss leaves a centroid that is at least lower from a row to the bound of its tile.
func (s *Searcher) dismiss(row, centroid int32, lower float32) {
	bound := &s.lower[int(s.ix.tileOf[centroid])*len(s.upper)+int(row)]
	*bound = min(*bound, lower)
}

// limitCandidates keeps the list within a few entries for each row.
func (s *Searcher) limitCandidates() {
	c := &s.candidates
	if len(c.list) <= 8*len(s.upper) {
		return
	}
	c.flushed = true
	s.dismissBeaten()
	if len(c.list) > 4*len(s.upper) {
		s.decide()
	}
}

// decide gives each row that has candidates the one with the least canonical distance, and empties the list.
func (s *Searcher) decide() {
	c, size := &s.candidates, BatchRows(s.rows.Dims)
	s.dismissBeaten()
	c.groupByRow(size)
	ends, start := c.ends, int32(0)
	for rows := range Batches(c.open, size) {
		end := ends[len(rows)-1]
		s.pickNearest(rows, c.owners[start:end], c.centroids[start:end])
		ends, start = ends[len(rows):], end
	}
	s.work.canonical += len(c.open) + len(c.list)
	c.list = c.list[:0]
}

// dismissBeaten drops the candidates that are certainly further than the row's label.
func (s *Searcher) dismissBeaten() {
	list, upper, kept := s.candidates.list, s.upper, uint32(0)
	for _, c := range list {
		alive := bit(c.lower <= upper[c.row])
		s.dismiss(c.row, c.centroid, [2]float32{c.lower, unknown}[alive&1])
		list[kept] = c
		kept += alive
	}
	s.candidates.list = list[:kept]
}

// groupByRow is a counting sort, for batches of size rows. In order, the rows come from memory much faster.
func (c *candidates) groupByRow(size int) {
	marks, slots := c.marks, c.slots
	for _, entry := range c.list {
		marks[uint32(entry.row)/64] |= 1 << (entry.row & 63)
		slots[entry.row]++
	}
	rawslice.Resize(&c.centroids, len(c.list))
	rawslice.Resize(&c.owners, len(c.list))
	rawslice.Resize(&c.places, len(slots))
	open, ends, places, end, place := c.open[:0], c.ends[:0], c.places, int32(0), 0
	for word, mark := range marks {
		for ; mark != 0; mark &= mark - 1 {
			row := 64*word + bits.TrailingZeros64(mark)
			slots[row], end = end, end+slots[row]
			open, ends, places[row] = append(open, int32(row)), append(ends, end), int32(place)
			place++
			if place == size {
				place = 0
			}
		}
	}
	centroids, owners := c.centroids, c.owners
	for _, entry := range c.list {
		at := slots[entry.row]
		centroids[at], owners[at], slots[entry.row] = entry.centroid, places[entry.row], at+1
	}
	for _, row := range open {
		slots[row] = 0
	}
	clear(marks)
	c.open, c.ends = open, ends
}

// measureLabels returns the labels of a batch of rows and their canonical distances, and leaves the rows in values.
func (s *Searcher) measureLabels(rows []int32) (labels []int32, squared []float64) {
	c := &s.candidates
	labels, squared = c.best[:len(rows)], c.least[:len(rows)]
	for i, row := range rows {
		labels[i] = s.Labels[row]
	}
	s.rows.Widen(c.values, rows)
	kernel.Distances(squared, c.values, Sequence(len(rows)), s.ix.centroids, labels, kernel.Stride(s.rows.Dims))
	return labels, squared
}

// setLabels gives a batch of rows labels whose canonical distances are known.
func (s *Searcher) setLabels(rows, labels []int32, squared []float64) {
	frame := s.ix.frame
	for i, row := range rows {
		s.Labels[row], s.upper[row], s.labelLower[row] = labels[i], frame.above(squared[i]), frame.below(squared[i])
	}
}

// pickNearest measures a batch of rows against their labels and their candidates, and leaves each row the nearest.
func (s *Searcher) pickNearest(rows, owners, centroids []int32) {
	ix, c := s.ix, &s.candidates
	best, least := s.measureLabels(rows)
	rawslice.Resize(&c.squared, len(centroids))
	kernel.Distances(c.squared, c.values, owners, ix.centroids, centroids, kernel.Stride(s.rows.Dims))
	for j, i := range owners {
		// The bits of distances are in the same order as the distances, and can be swapped without a branch.
		winner, loser, low, high := best[i], centroids[j], math.Float64bits(least[i]), math.Float64bits(c.squared[j])
		swap := bit(high < low)
		if high == low {
			if loser == winner {
				continue // a former label was found again by the scan of its tile
			}
			swap = bit(ix.rank(loser) < ix.rank(winner))
		}
		both := (winner ^ loser) & -int32(swap)
		best[i], least[i] = winner^both, math.Float64frombits(min(low, high))
		s.dismiss(rows[i], loser^both, ix.frame.below(math.Float64frombits(max(low, high))))
	}
	s.setLabels(rows, best, least)
}
