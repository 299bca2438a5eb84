package exact

import (
	"errors"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/bulk"
	"github.com/kmeans/kmeans/shared/kernel"
)

// drainAfter bounds the rows in an Adder's limbs. Each adds at most 2^41 to a limb, which so stays within headroom.
const drainAfter = 1 << 19

// ErrTooLarge refuses a term that is NaN, or so large that a sum of such could overflow.
var ErrTooLarge = errors.New("a value is too large to sum")

// Adder builds Sums from rows, with vector instructions. It is for one goroutine at a time.
type Adder struct {
	stride  int
	touched []bool
	// limbs[i] is nil, or has stride values for each of the copies of every group. Narrow rows take turns among
	// several copies, so that adding one need not wait for the one before.
	limbs    [limbCount]bulk.Slice[int64]
	copies   int
	from, to []int32
	pending  int
	sums     Sums
}

// NewAdder returns an Adder for rows of width values, in groups numbered from 0.
func NewAdder(groups, width int) *Adder {
	const narrow, few = 32, 32
	a := &Adder{stride: kernel.Stride(width), touched: make([]bool, groups), copies: 1, sums: Sums{Width: width}}
	if width <= narrow && groups <= few {
		a.copies = 4
	}
	return a
}

// deal sets slots to a copy of each of groups.
func (a *Adder) deal(slots *[]int32, groups []int32) {
	dealt, touched, copies := slices.Grow((*slots)[:0], len(groups))[:len(groups)], a.touched, int32(a.copies)
	for i, group := range groups {
		touched[group], dealt[i] = true, group*copies+int32(i)&(copies-1)
	}
	*slots = dealt
}

// Move adds the i-th of rows to group to[i] and, unless from is nil, subtracts it from group from[i].
// The rows are padded to kernel.Stride, number at most 2^19, and are destroyed.
func (a *Adder) Move(rows []float64, from, to []int32) error {
	rows = rows[:len(to)*a.stride]
	largest := kernel.Magnitude(rows)
	if !(largest < maxTerm) {
		return ErrTooLarge
	}
	a.deal(&a.to, to)
	a.deal(&a.from, from)
	for limb := limbCount; largest != 0; {
		// The lowest limb whose digits reach the largest value, which is below 2^(exponent+1).
		exponent := int(math.Float64bits(largest)>>52) - 1023
		limb = min(limb-1, (exponent+1+1074)/limbBits)
		if a.limbs[limb] == nil {
			a.limbs[limb] = make([]int64, len(a.touched)*a.copies*a.stride)
		}
		largest = kernel.Peel(a.limbs[limb], rows, a.stride, a.from, a.to, units[limb])
	}
	if a.pending += len(to); a.pending >= drainAfter {
		a.drain()
	}
	return nil
}

// drain empties the limbs into sums.
func (a *Adder) drain() {
	var groups []int32
	for group, touched := range a.touched {
		if touched {
			groups = append(groups, int32(group))
		}
	}
	size := a.copies * a.stride
	for at := 0; at < size; at += a.stride {
		a.sums.add(groups, &a.limbs, func(i int) int { return int(groups[i])*size + at })
	}
	for _, limb := range a.limbs {
		for i := 0; limb != nil && i < len(groups); i++ {
			clear(limb[int(groups[i])*size:][:size])
		}
	}
	clear(a.touched)
	a.pending = 0
}

// DrainInto adds what has been moved so far to sums, which is empty or of the same width, and starts again from zero.
func (a *Adder) DrainInto(sums *Sums) {
	own := a.sums
	a.sums, a.sums.Width = *sums, own.Width
	a.drain()
	_ = a.sums.Add(&own) // the widths are equal
	*sums, a.sums = a.sums, Sums{Width: own.Width}
}

// Of returns the sums in which one group has the given terms, all of which an Adder has taken before.
func Of(group int32, terms []float64) *Sums {
	adder, sums := NewAdder(1, len(terms)), new(Sums)
	row := make([]float64, adder.stride)
	copy(row, terms)
	_ = adder.Move(row, nil, []int32{0})
	adder.DrainInto(sums)
	sums.Groups[0] = group
	return sums
}
