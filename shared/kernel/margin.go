package kernel

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// Margin holds a row's label, and an amount by which every other centroid is at least further than that one. It is the
// bits of a float32, of which the last seven are the label. With both in one word, a search that moves no row reads
// only that word.
type Margin int32

const (
	labelBits = SweepCentroids - 1
	// NoMargin is a NaN, which is never exhausted.
	NoMargin Margin = 0x7fc00000

	// An amount is scaled and lowered by these, so that a label cannot raise it again, not even from 0.
	marginShare, marginOffset = 1 - 0x1p-14, 0x1p-120
)

// NewMargin rounds the amount down. It takes one below -1 as -1, which says as little.
func NewMargin(label int32, amount float32) Margin {
	return withLabel(max(amount*marginShare-marginOffset, -1), label)
}

func withLabel(amount float32, label int32) Margin {
	return Margin(int32(math.Float32bits(amount))&^labelBits | label)
}

// Label returns the label.
func (m Margin) Label() int32 { return int32(m & labelBits) }

// Amount returns the amount.
func (m Margin) Amount() float32 { return math.Float32frombits(uint32(m)) }

// Plus returns the margin with more, which is not negative, added to its amount. It rounds down a sum above 0.
func (m Margin) Plus(more float32) Margin { return withLabel((m.Amount()+more)*marginShare, m.Label()) }

// Exhausted lists, in dst, the rows whose margin does not exceed the loss of its label. Losses is padded to BoundLanes.
func Exhausted(dst []int32, margins []Margin, losses []float32) []int32 {
	return dst[:active.exhausted(dst[:len(margins)], words(margins), losses)]
}

func exhaustedGo(dst, margins []int32, losses []float32) int {
	count := 0
	for row, word := range margins {
		if margin := Margin(word); margin.Amount() <= losses[margin.Label()] {
			dst[count] = int32(row)
			count++
		}
	}
	return count
}

// Relabelled lists, in dst, the rows whose margins have other labels than the given ones.
func Relabelled(dst, labels []int32, margins []Margin) []int32 {
	return dst[:active.changed(dst[:len(margins)], labels[:len(margins)], words(margins), labelBits)]
}

func words(margins []Margin) []int32 { return arrow.GetData[int32](arrow.GetBytes(margins)) }
