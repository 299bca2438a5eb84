package lake

import (
	"math/bits"
	"sort"
)

// wordsPerBlock is how many words of a rowIndex share one count.
const wordsPerBlock = 8

// rowIndex finds live rows by their indexes, without the many counts over a compressed set that a search takes.
// It costs a little over one bit for each row up to the last deleted one.
type rowIndex struct {
	// deleted has a bit for each row. liveBefore counts the live rows before each block of its words.
	deleted    []uint64
	liveBefore []int64
}

func newRowIndex(s *RowSet) *rowIndex {
	x := &rowIndex{deleted: make([]uint64, s.bitmap.Maximum()/64+1)}
	for rows := s.bitmap.Iterator(); rows.HasNext(); {
		row := rows.Next()
		x.deleted[row/64] |= 1 << (row % 64)
	}
	var live int64
	for i, word := range x.deleted {
		if i%wordsPerBlock == 0 {
			x.liveBefore = append(x.liveBefore, live)
		}
		live += int64(bits.OnesCount64(^word))
	}
	return x
}

func (x *rowIndex) liveRow(index int64) int64 {
	block := sort.Search(len(x.liveBefore), func(i int) bool { return x.liveBefore[i] > index }) - 1
	toSkip := index - x.liveBefore[block]
	for i := block * wordsPerBlock; i < len(x.deleted); i++ {
		live := ^x.deleted[i]
		count := int64(bits.OnesCount64(live))
		if toSkip < count {
			for range toSkip {
				live &= live - 1
			}
			return 64*int64(i) + int64(bits.TrailingZeros64(live))
		}
		toSkip -= count
	}
	return 64*int64(len(x.deleted)) + toSkip
}
