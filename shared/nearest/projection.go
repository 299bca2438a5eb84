package nearest

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kmeans/kmeans/shared/axes"
	"github.com/kmeans/kmeans/shared/kernel"
)

// axesChoice decides whether a frame's filters scan projected codes (see kernel.Projection), and on how many axes.
// It waits until the frame's searches have cost as much as deciding does, so that a small job never pays for it.
type axesChoice struct {
	// products counts those of bytes that have been scanned without a projection.
	products atomic.Int64
	// chosen never changes once it is set.
	chosen atomic.Pointer[kernel.Projection]

	deciding sync.Mutex
	// refusedAt is the last k at which no projection paid.
	refusedAt int
}

// projectedStep divides the length of every projected row.
const projectedStep = 32

// projectedDims returns the longest projected row that is worth room in a block, or 0. Projecting a row on an axis
// costs as much as scanning four centroids.
func (s Shape) projectedDims() int {
	const longest, manyCentroids = 256, 2048
	dims := min(s.Dims/4, s.K/4, longest)
	if s.K >= manyCentroids {
		dims = max(dims, min(s.Dims/2, 2*projectedStep))
	} else if s.Dims < 256 {
		return 0
	}
	if s.Once {
		dims = min(dims, s.K/8)
	}
	return dims / projectedStep * projectedStep
}

// The time to filter a row against one centroid, and to measure one pair, in that of multiplying two bytes.
func filterCost(dims int) int { return dims + 24 }
func pairCost(dims int) int   { return 3*dims + 1500 }

// projectionToUse returns nil unless there is a projection, and the block has its codes or would soon repay them.
func (s *Searcher) projectionToUse() *kernel.Projection {
	projection := s.ix.frame.axes.chosen.Load()
	s.projectionPause = max(s.projectionPause-1, 0)
	if projection == nil || projection.Dims() > s.shape.projectedDims() || s.projectionPause > 0 {
		return nil
	}
	expected := s.ix.k * s.rowCount
	if s.follows {
		expected = 2 * s.lastScanned
	}
	if !s.hasProjectedCodes && expected < 4*projection.Dims()*s.rowCount {
		return nil
	}
	return projection
}

// judgeProjection follows a search by codes. It pauses a projection that did not pay, or looks for one that would.
func (s *Searcher) judgeProjection(projection *kernel.Projection) {
	dims, work, choice := s.rows.Dims, s.work, &s.ix.frame.axes
	s.lastScanned, s.lastFollowed = work.scanned, s.follows
	if projection != nil {
		if s.follows && work.scanned*filterCost(projection.Dims())+work.paired*pairCost(dims) > work.scanned*filterCost(dims) {
			s.projectionPause = pauseFor / 2
		}
		return
	}
	longest := Shape{Dims: dims, K: min(s.ix.k, s.shape.K), Once: s.shape.Once}.projectedDims()
	if longest == 0 || choice.chosen.Load() != nil {
		return
	}
	decidingCost := int64(dims) * int64(longest) * int64(256*longest+16*axesSample)
	if choice.products.Add(int64(work.scanned)*int64(dims)) < decidingCost || !choice.deciding.TryLock() {
		return
	}
	defer choice.deciding.Unlock()
	if choice.chosen.Load() == nil && s.ix.k >= 2*choice.refusedAt {
		choice.chosen.Store(s.chooseProjection(longest))
		choice.refusedAt = s.ix.k
	}
}

// axesSample is the number of points in which the axes are found.
const axesSample = 2048

// evenly returns up to count numbers of a list, evenly spaced.
func evenly(list []int32, count int) []int32 {
	picked := make([]int32, min(count, len(list)))
	for i := range picked {
		picked[i] = list[i*len(list)/len(picked)]
	}
	return picked
}

// chooseProjection returns the projection under which some rows of the block, which has just been searched, would
// have cost least, or nil if none beats the whole codes.
func (s *Searcher) chooseProjection(longest int) (best *kernel.Projection) {
	// A projection's bounds are looser, so more tiles are scanned. But rows have fewer survivors once the centroids
	// have moved off the rows that they started on.
	const moreScans, fewerSurvivors = 1.3, 0.5
	ix, dims, stride := s.ix, s.rows.Dims, kernel.Stride(s.rows.Dims)
	centroids := evenly(ix.order, axesSample)
	rows := evenly(s.usableRows(), max(axesSample-len(centroids), 4*kernel.PanelRows))
	sample := make([]float32, (len(centroids)+len(rows))*stride)
	s.rows.Centre(sample[copy(sample, ix.centred(centroids, ix.frame.centre)):], rows, ix.frame.centre, ix.frame.zoom)
	directions, leftOut := leadingAxes(sample, dims, longest-1)

	probes, lowest := evenly(rows, 2*kernel.PanelRows), float64(filterCost(dims))
	for length := longest; length > 0; length = length * 3 / 4 / projectedStep * projectedStep {
		count := min(length-1, len(leftOut))
		if count == 0 {
			break
		}
		projection := kernel.NewProjection(axes.Mixed(directions[:count*stride], stride), dims, leftOut[count-1])
		if projection == nil {
			break
		}
		survivors := fewerSurvivors * s.survivingShare(projection, probes, evenly(centroids, axesSample/2)) * float64(pairCost(dims))
		cost := moreScans * (float64(filterCost(length)) + survivors)
		if cost < lowest {
			best, lowest = projection, cost
		}
		if moreScans*survivors > lowest {
			break // fewer axes leave more survivors
		}
	}
	return best
}

// survivingShare returns the share of some centroids that the filter cannot rule out for some rows.
func (s *Searcher) survivingShare(projection *kernel.Projection, rows, centroids []int32) float64 {
	dims, frame := projection.Dims(), s.ix.frame
	book := projection.NewCodebook(len(centroids))
	s.ix.encode(book, Sequence(len(centroids)), centroids, projection, &s.scanner)
	groups := book.Groups(Sequence(len(centroids)))

	var errors, upper [kernel.PanelRows]float32
	short, codes := make([]float32, kernel.PanelRows*kernel.Stride(dims)), make([]byte, kernel.CodesBytes(kernel.PanelRows, dims))
	var pairs kernel.Survivors
	survivors := 0
	for panel := range slices.Chunk(rows, kernel.PanelRows) {
		s.rows.Centre(s.centred, panel, frame.centre, frame.zoom)
		s.scanner.Project(short, &errors, projection, s.centred)
		kernel.Quantize(codes, short, errors[:], dims)
		for i, row := range panel {
			upper[i] = s.upper[row]
		}
		pairs.Filter(groups, codes, count(len(panel)), upper[:])
		survivors += len(pairs.Rows)
	}
	return float64(survivors) / float64(len(rows)*len(centroids))
}

// leadingAxes returns up to count orthonormal directions in which the points of sample vary most, by subspace
// iteration. For each it also returns the typical length of what that axis and those before it leave out of a point.
// All matrices have their rows padded to kernel.Stride.
func leadingAxes(sample []float32, dims, count int) (directions, leftOut []float32) {
	const rounds = 2
	stride := kernel.Stride(dims)
	points := len(sample) / stride
	columns, total := make([]float32, dims*kernel.Stride(points)), 0.0
	for i := range points {
		for j, x := range sample[i*stride:][:dims] {
			columns[j*kernel.Stride(points)+i] = x
			total += float64(x) * float64(x)
		}
	}
	for _, i := range evenly(Sequence(points), count) {
		directions = append(directions, sample[int(i)*stride:][:stride]...)
	}
	var along []float32
	for range rounds {
		along = kernel.Products(directions, sample, dims)
		directions = axes.Orthonormal(kernel.Products(along, columns, points), stride)
		if len(directions) == 0 {
			return nil, nil
		}
	}
	for coordinates := range slices.Chunk(along, kernel.Stride(points)) {
		for _, x := range coordinates {
			total -= float64(x) * float64(x)
		}
		leftOut = append(leftOut, float32(math.Sqrt(max(total, 0)/float64(points))))
	}
	return directions, leftOut[:len(directions)/stride]
}
