package rows

import (
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
)

// View is a pass.Space that is ready for the kernels. A block compares the view's pointers with its own to learn
// whether what it derived from an earlier one still holds.
type View struct {
	Frame *nearest.Frame
	// KeepLengths leaves out the scaling to unit length that the cosine metric asks for.
	KeepLengths bool

	space     pass.Space
	transform *[]float64
}

// SetSpace changes the view, as far as space differs from the last one.
func (v *View) SetSpace(job *pass.Job, space pass.Space) {
	old, dims := v.space, job.Plan.Dims
	if v.transform == nil || !slices.Equal(old.Fill, space.Fill) || !slices.Equal(old.Offset, space.Offset) ||
		!slices.Equal(old.Scale, space.Scale) {
		*v = View{transform: new([]float64)}
		if job.Cosine || job.Missing == pass.Fill || len(space.Offset)+len(space.Scale) > 0 {
			*v.transform = kernel.NewTransform(dims, space.Fill, space.Offset, space.Scale)
		}
	}
	if v.Frame == nil || !slices.Equal(old.Centre, space.Centre) || old.Radius != space.Radius {
		v.Frame = nearest.NewFrame(job.SearchDims(), space.Centre, space.Radius)
	}
	v.space, v.KeepLengths = space, false
}

// Reader is the working memory with which one thread reads blocks. What its methods return is valid until the
// same method is called again.
type Reader struct {
	// Zeros has a 0 for each row of a batch.
	Zeros []int32

	job      *pass.Job
	view     *View
	searcher nearest.Searcher
	lifted   kernel.Rows

	batch, distances, row []float64
	oneRow                [1]int32
	usable                []int32
	// These hold a block, its sample and its search state, where the cache does not.
	blockMemory, sampleMemory, stateMemory []byte
}

// NewReader returns a reader that gives rows as view has them at the time.
func NewReader(job *pass.Job, view *View) *Reader {
	stride, rows := kernel.Stride(job.Plan.Dims), nearest.BatchRows(job.Plan.Dims)
	return &Reader{
		job: job, view: view, Zeros: make([]int32, rows),
		batch: make([]float64, rows*stride), distances: make([]float64, rows), row: make([]float64, stride),
	}
}

// ReaderBytes is the most that a Reader holds beside a decoder: a block that is not cached, its sample, and the
// searcher's panels.
func ReaderBytes(job *pass.Job) int64 {
	block := newLayout(job, blockRows(job, true), true, true).bytes
	return int64(2*block + 3*kernel.ScannerBytes(job.Plan.Dims, job.K/8))
}

// reuse returns so many bytes of a buffer, which it replaces if that is too short.
func reuse(buffer *[]byte, bytes int) []byte {
	if len(*buffer) < bytes {
		*buffer = memory.DefaultAllocator.Allocate(bytes) // aligned to cache lines
	}
	return (*buffer)[:bytes]
}

// Usable lists the rows that are not skipped.
func (r *Reader) Usable(b *Block) []int32 {
	if b.skipped == nil {
		return nearest.Sequence(b.Rows)
	}
	r.usable = r.usable[:0]
	for row := range b.Rows {
		if !b.Skipped(row) {
			r.usable = append(r.usable, int32(row))
		}
	}
	return r.usable
}

// Batches yields rows a few at a time, with their canonical values, each row padded to kernel.Stride.
func (r *Reader) Batches(b *Block, rows []int32) iter.Seq2[[]int32, []float64] {
	return func(yield func([]int32, []float64) bool) {
		for rows := range nearest.Batches(rows, len(r.Zeros)) {
			values := r.batch[:len(rows)*len(r.row)]
			b.Values.Widen(values, rows)
			if !yield(rows, values) {
				return
			}
		}
	}
}

// Row returns one row's canonical values.
func (r *Reader) Row(b *Block, row int32) []float64 {
	r.oneRow[0] = row
	b.Values.Widen(r.row, r.oneRow[:])
	return r.row[:b.Values.Dims]
}

// Distances returns the canonical distance from each row of a batch to one of points, which are padded too.
func (r *Reader) Distances(batch, points []float64, to []int32) []float64 {
	distances := r.distances[:len(to)]
	kernel.Distances(distances, batch, nearest.Sequence(len(to)), points, to, len(r.row))
	return distances
}

// applyView makes b.Values give the rows in the space of the view.
func (r *Reader) applyView(b *Block) {
	if !b.KeepsLabels() {
		b.frame = nil // Its state lay in the memory of a reader, for one visit.
	}
	if b.transform != r.view.transform {
		b.transform, b.hasFactors = r.view.transform, false
	}
	b.Values = kernel.Rows{F32: b.F32, F64: b.F64, Dims: r.job.Plan.Dims, Transform: *b.transform}
	if !r.job.Cosine || r.view.KeepLengths {
		return
	}
	if !b.hasFactors {
		origin := make([]float64, len(r.row))
		for rows, values := range r.Batches(b, r.Usable(b)) {
			for i, squared := range r.Distances(values, origin, r.Zeros[:len(rows)]) {
				b.factors[rows[i]] = InverseLength(values[i*len(r.row):][:len(r.row)], squared)
			}
		}
		b.hasFactors = true
	}
	b.Values.Factors = b.factors
}

// InverseLength returns the factor that gives a point unit length, or 0 for the origin. Squared is the sum of its
// squares. If that may have underflowed, the point is measured again after scaling by a power of two, which is exact.
func InverseLength(point []float64, squared float64) float64 {
	const leastSafe, zoom = 0x1p-900, 0x1p600
	if squared >= leastSafe {
		return 1 / math.Sqrt(squared)
	}
	squared = 0
	for _, x := range point {
		squared += float64((x * zoom) * (x * zoom))
	}
	if squared == 0 {
		return 0
	}
	return min(zoom/math.Sqrt(squared), math.MaxFloat64)
}

// PublishedDistance turns a canonical distance into the one that the assignments give.
func PublishedDistance(squared float64, cosine bool) float64 {
	if cosine {
		return squared / 2 // 1 - cos, as both points have unit length
	}
	return math.Sqrt(squared)
}

// Search brings b.State up to date with the centroids of index. It returns the labelling that the block had
// before, the rows whose label has changed since, and their earlier labels.
func (r *Reader) Search(b *Block, index *nearest.Index) (before uint64, moved, from []int32) {
	values := r.prepareSearch(b)
	before = b.State.Labelling
	moved, from = r.searcher.Search(index, values, b.State)
	return before, moved, from
}

// List finds the n nearest centroids of some rows of a block. It changes no label.
func (r *Reader) List(lists *nearest.Lists, b *Block, index *nearest.Index, some []int32, n int) {
	values := r.prepareSearch(b)
	r.searcher.List(lists, index, values, b.State, some, n)
}

// prepareSearch gives a block a state for the view, unless it has one, and returns its rows as they are searched.
func (r *Reader) prepareSearch(b *Block) *kernel.Rows {
	if b.frame != r.view.Frame {
		shape, memory := searchShape(r.job, !b.KeepsLabels()), b.stateMemory
		if !b.KeepsLabels() {
			memory = reuse(&r.stateMemory, shape.StateBytes(b.Rows))
		}
		b.State, b.frame = shape.NewState(memory, b.Rows, r.Usable(b)), r.view.Frame
	}
	if !r.job.Priced {
		return &b.Values
	}
	r.lifted = b.Values.Lift()
	return &r.lifted
}
