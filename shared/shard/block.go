package shard

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
)

// block is a run of rows, with all that has been derived from them.
type block struct {
	dataset.Block
	// positions is set for a sample, whose rows are not consecutive.
	positions []int64
	census

	// memory holds everything large. Region is where it came from, or nil if it lasts only for this visit.
	memory []byte
	region Region

	rows       kernel.Rows
	transform  *[]float64
	factors    []float64
	hasFactors bool

	stateMemory []byte
	state       *nearest.State
	frame       *nearest.Frame

	// sample holds the rows that the shard's sample takes from this block, in sampleMemory if that is set.
	sample       *block
	sampleMemory []byte
}

// census says which rows of a block can be used.
type census struct {
	// skipped is a bitmap, or nil if no row is skipped.
	skipped           []byte
	missing           []int64
	skips, weightless int64
}

// layout places the arrays of a block in its memory, by where each ends.
type layout struct {
	rows                            int
	wide                            bool
	values, weights, factors, bytes int
}

// blockRows aims at a block that stays in a core's cache through all stages of a search, and yet has rows
// enough to fill the panels of every tile.
func (t *table) blockRows(wide bool) int {
	const usual, largest, fewest, most = 1 << 20, 8 << 20, 2048, 8192
	rowBytes := t.dims * valueBytes(wide)
	return min(max(usual/rowBytes, fewest), most, max(largest/rowBytes, kernel.PanelRows))
}

func valueBytes(wide bool) int {
	if wide {
		return arrow.Float64SizeBytes
	}
	return arrow.Float32SizeBytes
}

func (t *table) layout(rows int, wide, withState bool) layout {
	l := layout{rows: rows, wide: wide}
	place := func(needed bool, bytes int) int {
		if needed {
			l.bytes += bitutil.CeilByte(bytes/8+7) * 8 // whole cache lines
		}
		return l.bytes
	}
	l.values = place(true, rows*t.dims*valueBytes(wide))
	l.weights = place(t.job.Plan.Weights != "", rows*arrow.Float64SizeBytes)
	l.factors = place(t.job.Cosine, rows*arrow.Float64SizeBytes)
	place(withState, t.shape(false).StateBytes(rows))
	return l
}

func (t *table) shape(once bool) nearest.Shape {
	return nearest.Shape{Dims: t.dims, K: t.job.K, Once: once}
}

func (t *table) newBlock(first int64, l layout, memory []byte, region Region) *block {
	b := &block{First: first, Rows: l.rows, memory: memory[:l.bytes], region: region}
	if l.wide {
		b.F64 = arrow.GetData[float64](memory[:l.values])[:l.rows*t.dims]
	} else {
		b.F32 = arrow.GetData[float32](memory[:l.values])[:l.rows*t.dims]
	}
	if l.weights > l.values {
		b.Weights = arrow.GetData[float64](memory[l.values:l.weights])[:l.rows]
	}
	b.factors, b.stateMemory = arrow.GetData[float64](memory[l.weights:l.factors]), memory[l.factors:l.bytes]
	return b
}

func (b *block) position(row int32) int64 {
	if b.positions != nil {
		return b.positions[row]
	}
	return b.First + int64(row)
}

func (b *block) weight(row int32) float64 {
	if b.Weights == nil {
		return 1
	}
	return b.Weights[row]
}

func (b *block) isSkipped(row int) bool { return b.skipped != nil && bitutil.BitIsSet(b.skipped, row) }

// usable lists the rows that are not skipped, in memory that the next call reuses.
func (h *hand) usable(b *block) []int32 {
	if b.skipped == nil {
		return nearest.Sequence(b.Rows)
	}
	h.listed = h.listed[:0]
	for row := range b.Rows {
		if !b.isSkipped(row) {
			h.listed = append(h.listed, int32(row))
		}
	}
	return h.listed
}

// see makes b.rows give the values of the round's space.
func (h *hand) see(b *block) {
	if b.transform != h.view.transform {
		b.transform, b.hasFactors = h.view.transform, false
	}
	b.rows = kernel.Rows{F32: b.F32, F64: b.F64, Dims: h.dims, Transform: *b.transform}
	if !h.job.Cosine || h.Describe != nil {
		return
	}
	if !b.hasFactors {
		origin := make([]float64, kernel.Stride(h.dims))
		for rows, values := range h.batches(b, h.usable(b)) {
			lengths := h.distances[:len(rows)]
			kernel.Distances(lengths, values, nearest.Sequence(len(rows)), origin, h.zeros[:len(rows)], len(origin))
			for i, row := range rows {
				b.factors[row] = 0 // for a row that scaling put on the origin
				if lengths[i] > 0 {
					b.factors[row] = 1 / math.Sqrt(lengths[i])
				}
			}
		}
		b.hasFactors = true
	}
	b.rows.Factors = b.factors
}

// search labels the block's rows. It reports the labelling that they had before, and what has changed since.
func (h *hand) search(b *block) (before uint64, moved, from []int32) {
	if kept := len(b.stateMemory) > 0; !kept || b.frame != h.view.frame {
		shape, memory := h.shape(!kept), b.stateMemory
		if !kept {
			memory = h.spare(&h.stateMemory, shape.StateBytes(b.Rows))
		}
		b.state, b.frame = shape.NewState(memory, b.Rows, h.usable(b)), h.view.frame
	}
	before = b.state.Labelling
	moved, from = h.searcher.Search(h.index, &b.rows, b.state)
	return before, moved, from
}
