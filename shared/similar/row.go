// Package similar finds, for each row, an earlier one whose cosine similarity to it reaches a threshold.
// It may import exchange, kernel, nearest, hashrand and rawslice.
//
// As in SemDeDup (Abbas et al., 2023), only the rows of one cluster are compared. A pair that lies across a border
// would then be missed, so each row joins the groups of its nearest few clusters. Within a group, 8-bit codes rule
// out most pairs, and the canonical distance alone decides a match. A group that is too large is split in the same way.
package similar

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/exchange"
)

// Row is a row as it was read. The job's transform, and then Factor, give its canonical values, at unit length.
type Row struct {
	// Rank and then Position say which of two rows is the earlier.
	Rank     uint64
	Position int64
	// One of F32 and F64 is set.
	F32    []float32
	F64    []float64
	Factor float64
	// Marked says that an earlier match has been found, and isCopy that it has the same canonical values.
	Marked, isCopy bool
}

// RankOf puts higher preferences first, and a missing one last.
func RankOf(preference float64) uint64 {
	if math.IsNaN(preference) {
		return math.MaxUint64
	}
	if preference < 0 {
		return math.Float64bits(preference)
	}
	return math.MaxInt64 - math.Float64bits(math.Abs(preference))
}

func (r *Row) before(other *Row) bool {
	return r.Rank < other.Rank || r.Rank == other.Rank && r.Position < other.Position
}

// clone returns a row with values of its own, so that it does not keep its neighbours in memory.
func (r *Row) clone() Row {
	clone := *r
	clone.F32, clone.F64 = slices.Clone(r.F32), slices.Clone(r.F64)
	return clone
}

// A row's payload is its factor, a word of flags, and its values, padded to a multiple of eight bytes.
const (
	payloadHeadBytes = 16

	wideFlag, markedFlag = 1, 2
)

// PayloadBytes is the size of the payload of a row's item.
func PayloadBytes(dims int, wide bool) int {
	if wide {
		return payloadHeadBytes + 8*dims
	}
	return payloadHeadBytes + 8*((dims+1)/2)
}

// Item returns the row as a member of a group. Its payload reuses the memory of buffer.
func (r *Row) Item(group uint64, buffer *[]byte) exchange.Item {
	var flags uint64
	if r.F64 != nil {
		flags |= wideFlag
	}
	if r.Marked {
		flags |= markedFlag
	}
	payload := binary.LittleEndian.AppendUint64((*buffer)[:0], math.Float64bits(r.Factor))
	payload = binary.LittleEndian.AppendUint64(payload, flags)
	payload = append(append(payload, arrow.GetBytes(r.F32)...), arrow.GetBytes(r.F64)...)
	*buffer = append(payload, make([]byte, -len(payload)&7)...)
	return exchange.Item{Order: exchange.Order{Group: group, Rank: r.Rank, Position: r.Position}, Payload: *buffer}
}

// IsRow reports whether an item is safe to pass to RowOf.
func IsRow(item exchange.Item, dims int) bool {
	return len(item.Payload) > payloadHeadBytes && len(item.Payload) == PayloadBytes(dims, item.Payload[8]&wideFlag != 0)
}

// RowOf undoes Item. The row shares the payload's memory.
func RowOf(item exchange.Item, dims int) Row {
	flags, values := item.Payload[8], item.Payload[payloadHeadBytes:]
	row := Row{
		Rank: item.Rank, Position: item.Position, Marked: flags&markedFlag != 0,
		Factor: math.Float64frombits(binary.LittleEndian.Uint64(item.Payload)),
	}
	if flags&wideFlag != 0 {
		row.F64 = arrow.GetData[float64](values)[:dims]
	} else {
		row.F32 = arrow.GetData[float32](values)[:dims]
	}
	return row
}

// Threshold is the least cosine similarity of a match.
type Threshold float64

// Valid reports whether the threshold is above 0 and at most 1.
func (t Threshold) Valid() bool { return 0 < t && t <= 1 }

// similarityOf takes the canonical distance between two rows of unit length. Equal rows give exactly 1.
func similarityOf(squared float64) float64 { return 1 - float64(squared/2) }

// radius is at least the distance, not squared, between two rows that match.
func (t Threshold) radius() float64 { return math.Sqrt(float64(2*(1-float64(t))) + 0x1p-48) }

// Needs reports whether a row may need the group of a centroid, given its canonical distances to the nearest centroid
// and to that one.
//
// Let x and y be at most δ apart, with nearest centroids a and b. By the triangle inequality, how much further x is
// from b than from a, and how much further y is from a than from b, add up to at most 2δ. So one of the two is at most
// δ, and the rows meet in the group of a or b even though neither joins one that is further off than that.
func (t Threshold) Needs(nearest, squared float64) bool {
	return math.Sqrt(squared)-math.Sqrt(nearest) <= t.radius()
}
