// Package rows holds decoded rows in blocks, keeps them in a cache between passes, and gives their values in the
// space that is clustered. It may import pass, dataset, store, nearest and the packages below those.
package rows

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
)

// Block is a run of rows, with all that has been derived from them.
type Block struct {
	dataset.Block
	Census Census
	// Values gives the rows in the space of the current pass.
	Values kernel.Rows
	// Preferences, if set, has a value for each row. A sample has none.
	Preferences []float64
	// State holds the labels and the bounds from the last search.
	State *nearest.State

	// positions is set for a sample, whose rows are not consecutive.
	positions []int64
	// skipped is a bitmap, or nil if no row is skipped.
	skipped []byte

	// memory holds the rows. region is where it and stateMemory came from, or nil if they last only for one visit.
	memory []byte
	region Region

	// factors gives each row unit length, if hasFactors is set. They were computed under transform.
	transform  *[]float64
	factors    []float64
	hasFactors bool

	// State lies in stateMemory, unless that is empty. It was computed in frame.
	stateMemory []byte
	frame       *nearest.Frame

	// sample holds the rows that the current sample takes from this block, in sampleMemory if that is set.
	sample       *Block
	sampleMemory []byte
}

// Position returns a row's position in the whole input.
func (b *Block) Position(row int32) int64 {
	if b.positions != nil {
		return b.positions[row]
	}
	return b.First + int64(row)
}

// Weight returns a row's weight.
func (b *Block) Weight(row int32) float64 {
	if b.Weights == nil {
		return 1
	}
	return b.Weights[row]
}

// Skipped reports whether a row is left out because of a missing value.
func (b *Block) Skipped(row int) bool { return b.skipped != nil && bitutil.BitIsSet(b.skipped, row) }

// KeepsLabels reports whether State will still be there in the next pass.
func (b *Block) KeepsLabels() bool { return len(b.stateMemory) > 0 }

// release tells the cache that the block will not be needed until the next pass.
func (b *Block) release() {
	if b.region != nil {
		b.region.Release(b.memory)
	}
	if b.region != nil && len(b.stateMemory) > 0 {
		b.region.Release(b.stateMemory)
	}
}

// layout places the arrays of a block in its memory, by where each ends. Bytes counts the state too.
type layout struct {
	rows                            int
	wide                            bool
	values, weights, factors, bytes int
}

// blockRows aims at a block that stays in a core's cache through all stages of a search, and yet has enough rows
// to fill the panels of every tile.
func blockRows(job *pass.Job, wide bool) int {
	const usual, largest, fewest, most = 1 << 20, 8 << 20, 2048, 8192
	rowBytes := job.Plan.Dims * valueBytes(wide)
	return min(max(usual/rowBytes, fewest), most, max(largest/rowBytes, kernel.PanelRows))
}

func valueBytes(wide bool) int {
	if wide {
		return arrow.Float64SizeBytes
	}
	return arrow.Float32SizeBytes
}

func newLayout(job *pass.Job, rows int, wide, withState bool) layout {
	l := layout{rows: rows, wide: wide}
	place := func(needed bool, bytes int) int {
		if needed {
			l.bytes += bitutil.CeilByte(bytes/8+7) * 8 // whole cache lines
		}
		return l.bytes
	}
	l.values = place(true, rows*job.Plan.Dims*valueBytes(wide))
	l.weights = place(job.Plan.Weights != "", rows*arrow.Float64SizeBytes)
	l.factors = place(job.Cosine, rows*arrow.Float64SizeBytes)
	place(withState, searchShape(job, false).StateBytes(rows))
	return l
}

func searchShape(job *pass.Job, once bool) nearest.Shape {
	return nearest.Shape{Dims: job.SearchDims(), K: job.K, Once: once}
}

// newBlock takes the rows' memory from the start of free, and the state's from its end. Loading a shard so touches none
// of the states' pages, and they can take the place of the decoders' buffers.
func (l layout) newBlock(first int64, dims int, free *[]byte, region Region) *Block {
	memory, stateAt := (*free)[:l.factors], len(*free)-(l.bytes-l.factors)
	b := &Block{First: first, Rows: l.rows, memory: memory, stateMemory: (*free)[stateAt:], region: region}
	*free = (*free)[l.factors:stateAt]
	if l.wide {
		b.F64 = arrow.GetData[float64](memory[:l.values])[:l.rows*dims]
	} else {
		b.F32 = arrow.GetData[float32](memory[:l.values])[:l.rows*dims]
	}
	if l.weights > l.values {
		b.Weights = arrow.GetData[float64](memory[l.values:l.weights])[:l.rows]
	}
	b.factors = arrow.GetData[float64](memory[l.weights:l.factors])
	return b
}
