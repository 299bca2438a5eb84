// Package hashrand makes every random choice of a job. A choice is a hash of a seed and a position, so it does
// not depend on who asks, or in which order. It imports only the standard library.
package hashrand

import (
	"iter"
	"math/bits"
)

// Seed names one stream of choices.
type Seed uint64

// Bits returns the choice at a position. It is SplitMix64 (Steele, Lea and Flood, 2014).
func (s Seed) Bits(position int64) uint64 {
	z := uint64(s) + uint64(position+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Fork returns the n-th stream derived from s, which is unrelated to s and to its other forks.
func (s Seed) Fork(n int) Seed { return Seed(Seed(s.Bits(-2)).Bits(int64(n))) }

// Uniform returns the choice at a position as a number in (0, 1].
func (s Seed) Uniform(position int64) float64 {
	return float64(int64(s.Bits(position)>>11)+1) / (1 << 53)
}

// Strata chooses Count of Total positions: one from each of Count equal stretches. Input that is sorted by
// cluster is therefore sampled at least as evenly as shuffled input. Count is between 1 and Total.
type Strata struct {
	Seed         Seed
	Count, Total int64
}

// Between yields the chosen positions from first up to but not including end, in rising order.
func (s Strata) Between(first, end int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i := scale(first, s.Count, s.Total); i < s.Count; i++ {
			start, next := scale(i, s.Total, s.Count), scale(i+1, s.Total, s.Count)
			position := start + int64(s.Seed.Bits(i)%uint64(next-start))
			if position >= end || position >= first && !yield(position) {
				return
			}
		}
	}
}

// scale returns n × over ÷ under, rounded down, for n ≤ under.
func scale(n, over, under int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(over))
	quotient, _ := bits.Div64(high, low, uint64(under))
	return int64(quotient)
}
