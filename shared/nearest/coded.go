package nearest

import (
	"math"
	"math/bits"
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// codedScratch is the working memory of the 8-bit filter.
type codedScratch struct {
	// rows lists the rows of a batch that go on to the next stage. Carried has their bounds from before the scan.
	rows    []int32
	carried []float32
	// pairs are those of a row and a centroid that Measure takes next, and lower and upper the bounds that it gives.
	pairs        kernel.Survivors
	lower, upper []float32

	// short holds a panel of projected rows.
	short []float32
}

// setRows returns a copy of a batch, with the spare capacity that a filter pads.
func (c *codedScratch) setRows(batch []int32) []int32 {
	c.rows = append(slices.Grow(c.rows[:0], filterBatch), batch...)
	return c.rows
}

const (
	// filterBatch is the number of rows whose survivors are measured together.
	filterBatch = 256
	// pauseFor is the number of searches for which codes that did not pay are left out.
	pauseFor = 8
)

// searchCodes settles the doubted rows with the 8-bit filter. It gives up, and returns false, once float32 would have
// been cheaper. Heavy tails, one dominant column and tight clusters far apart all make the codes that coarse.
func (s *Searcher) searchCodes() bool {
	projection := s.projectionToUse()
	s.quantize(projection)
	set, codes := s.ix.codes, s.codes
	set.encode(nil, &s.scanner)
	if projection != nil {
		set, codes = s.ix.projected, s.projectedCodes
		set.encode(projection, &s.scanner)
	}
	s.measureLabelsByCodes()
	guessing := projection != nil && !s.follows
	if guessing {
		s.filterWithinGuesses(set, codes)
	} else if s.onlyMovers {
		s.filterMovers(set, codes)
	}

	for t := range s.ix.spreadTiles() {
		for rows := range Batches(kernel.Contested(s.contested, s.plane(t), s.upper), filterBatch) {
			s.filterTile(t, set.stages(t), codes, rows, s.upper)
			s.limitCandidates()
		}
		// While a row's label is still far off, many centroids are about as far, so the first tiles mislead.
		if !s.codesPay(len(s.doubted) * s.ix.k / 2) {
			s.decide()
			return false
		}
	}
	s.decide()
	if guessing {
		s.learnFromGuesses()
	}
	if s.codesPay(0) && !s.onlyMovers {
		s.judgeProjection(projection)
	}
	return true
}

// codesPay reports whether float32 would have saved no more than an allowance so far. If not, it pauses the codes.
func (s *Searcher) codesPay(allowance int) bool {
	// The costs are in distances between codes.
	const (
		floatCost     = 4  // a distance in float32
		fetchCost     = 24 // reading a row for that
		canonicalCost = 40
	)
	if s.work.scanned+canonicalCost*s.work.canonical > floatCost*s.work.scanned+fetchCost*len(s.upper)+allowance {
		s.codesPause = pauseFor
	}
	return s.codesPause == 0
}

// quantize makes the block's codes, and those under the projection if that is not nil, unless it has them.
func (s *Searcher) quantize(projection *kernel.Projection) {
	project := projection != nil && !s.hasProjectedCodes
	if s.hasCodes && !project {
		return
	}
	var errors [kernel.PanelRows]float32
	dims, frame := s.rows.Dims, s.ix.frame
	for rows := range Batches(Sequence(s.rowCount), kernel.PanelRows) {
		s.rows.Centre(s.centred, rows, frame.centre, frame.zoom)
		if !s.hasCodes {
			kernel.Quantize(s.codes[int(rows[0])*kernel.CodeBytes(dims):], s.centred[:len(rows)*kernel.Stride(dims)], nil, dims)
		}
		if project {
			short, shortDims := &s.coded.short, projection.Dims()
			rawslice.Resize(short, kernel.PanelRows*kernel.Stride(shortDims))
			s.scanner.Project(*short, &errors, projection, s.centred)
			kernel.Quantize(s.projectedCodes[int(rows[0])*kernel.CodeBytes(shortDims):], (*short)[:len(rows)*kernel.Stride(shortDims)], errors[:], shortDims)
		}
	}
	s.hasCodes, s.hasProjectedCodes = true, s.hasProjectedCodes || project
}

// measureLabelsByCodes bounds the distance from each doubted row to its label. A tight upper bound clears many tiles.
func (s *Searcher) measureLabelsByCodes() {
	c := &s.coded
	for rows := range Batches(s.doubted, filterBatch) {
		c.pairs.Rows = append(c.pairs.Rows[:0], rows...)
		rawslice.Resize(&c.pairs.Centroids, len(rows))
		for i, row := range rows {
			c.pairs.Centroids[i] = s.Labels[row]
		}
		lower, upper := s.measurePairs()
		for i, row := range rows {
			s.labelLower[row], s.upper[row] = lower[i], least(s.upper[row], upper[i])
		}
	}
}

// least is min for numbers that are not negative. Their bits are in the same order, and compare faster.
func least(a, b float32) float32 {
	return math.Float32frombits(min(math.Float32bits(a), math.Float32bits(b)))
}

// measurePairs bounds the distances of the listed pairs.
func (s *Searcher) measurePairs() (lower, upper []float32) {
	c := &s.coded
	count := len(c.pairs.Rows)
	c.pairs.Rows, c.pairs.Centroids = kernel.PadRows(c.pairs.Rows), kernel.PadRows(c.pairs.Centroids)
	rawslice.Resize(&c.lower, len(c.pairs.Rows))
	rawslice.Resize(&c.upper, len(c.pairs.Rows))
	s.ix.codes.book.Measure(c.lower, c.upper, s.codes, c.pairs.Rows, c.pairs.Centroids)
	return c.lower[:count], c.upper[:count]
}

// filterTile renews a batch of rows' bounds for a tile, stage by stage. A row stops as soon as its earlier bound
// covers the remaining stages, whose centroids moved less than the bound was loosened for. Centroids beyond a row's
// reach are left to the bound.
func (s *Searcher) filterTile(t int, stages []stage, codes []byte, batch []int32, reach []float32) {
	c, plane := &s.coded, s.plane(t)
	rows := c.setRows(batch)
	// After a flush a bound may be that of one dismissed centroid, and then it was not loosened.
	mayStop := len(stages) > 1 && s.follows && !s.onlyMovers && !s.candidates.flushed
	if mayStop {
		rawslice.Resize(&c.carried, len(rows))
		for i, row := range rows {
			c.carried[i] = plane[row]
		}
	}
	for i, stage := range stages {
		if mayStop && stage.mayStop {
			rows = s.dropCovered(rows, plane, (s.ix.tileDrift[t]-s.ix.drift[stage.members[0]])*kernel.Inward)
		}
		c.pairs.Filter(stage.groups, codes, rows, reach)
		s.work.scanned += len(rows) * len(stage.members)
		bounds := c.pairs.Bounds[:len(rows)]
		if i == 0 {
			for j, row := range rows {
				plane[row] = bounds[j]
			}
		} else {
			for j, row := range rows {
				plane[row] = least(plane[row], bounds[j])
			}
		}
		s.dropLabels()
		s.measureSurvivors(plane)
	}
}

// dropCovered returns the rows whose carried bound, raised by gain, still contests them. It settles the others.
func (s *Searcher) dropCovered(rows []int32, plane []float32, gain float32) []int32 {
	carried, upper, kept := s.coded.carried[:len(rows)], s.upper[:len(plane)], uint32(0)
	for i, row := range rows {
		bound := carried[i] + gain
		contested := bit(bound <= upper[row])
		plane[row] = least(plane[row], [2]float32{bound, unknown}[contested&1])
		rows[kept], carried[kept] = row, carried[i]
		kept += contested
	}
	return rows[:kept]
}

// dropLabels takes each row's label out of the pairs, since its distance is bounded already.
func (s *Searcher) dropLabels() {
	pairs, labels, kept := &s.coded.pairs, s.Labels, uint32(0)
	rows, centroids := pairs.Rows, pairs.Centroids[:len(pairs.Rows)]
	for i, row := range rows {
		centroid := centroids[i]
		rows[kept], centroids[kept] = row, centroid
		kept += bit(centroid != labels[row])
	}
	pairs.Rows, pairs.Centroids = rows[:kept], centroids[:kept]
}

// measureSurvivors leaves to the tile's bound the pairs that turn out to be too far apart, and offers the others.
func (s *Searcher) measureSurvivors(plane []float32) {
	c := &s.coded
	if len(c.pairs.Rows) == 0 {
		return
	}
	s.work.paired += len(c.pairs.Rows)
	lower, upper := s.measurePairs()
	rows, limits := c.pairs.Rows[:len(lower)], s.upper[:len(plane)]
	for first := 0; first < len(rows); first += 64 {
		var near uint64
		for i := min(first+64, len(rows)) - 1; i >= first; i-- {
			row := rows[i]
			contests := bit(lower[i] <= limits[row])
			plane[row] = least(plane[row], [2]float32{lower[i], unknown}[contests&1])
			near = near<<1 | uint64(contests)
		}
		for ; near != 0; near &= near - 1 {
			i := first + bits.TrailingZeros64(near)
			s.offer(rows[i], c.pairs.Centroids[i], lower[i], upper[i])
		}
	}
}
