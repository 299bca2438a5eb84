package exact

import (
	"errors"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// drainAfter bounds the rows in an Adder's limbs. Each adds at most 2^41 to a limb, which so stays within headroom.
const drainAfter = 1 << 19

// lanes is the shortest stride.
const lanes = 8

// ErrTooLarge refuses a term that is NaN, or so large that a sum of such could overflow.
var ErrTooLarge = errors.New("a value is too large to sum")

// Adder builds Sums from rows, with vector instructions. It is for one goroutine at a time.
type Adder struct {
	stride  int
	touched []bool
	// limbs[i] is nil, or has stride values for each of the copies of every group. Narrow rows take turns among
	// several copies, so that adding one need not wait for the one before.
	limbs    [limbCount]rawslice.Slice[int64]
	copies   int
	apart    []*apartColumn
	from, to []int32
	pending  int
	sums     Sums

	// remainders is the working memory of Spread, and the others that of AddLines.
	remainders, lineRemainders, ones []float64
	laneSums                         [3 * lanes]int64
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

// chooseCopies sets slots to one of the copies of each of groups.
func (a *Adder) chooseCopies(slots *[]int32, groups []int32) {
	rawslice.Resize(slots, len(groups))
	chosen, touched, copies := (*slots)[:len(groups)], a.touched, int32(a.copies)
	for i, group := range groups {
		touched[group], chosen[i] = true, group*copies+int32(i)&(copies-1)
	}
}

// Move adds the i-th of rows to group to[i] and, unless from is nil, subtracts it from group from[i].
// The rows are padded to kernel.Stride, number at most 2^19, and are destroyed.
func (a *Adder) Move(rows []float64, from, to []int32) error {
	rows = rows[:len(to)*a.stride]
	largest := kernel.Magnitude(rows)
	if !(largest < maxTerm) {
		return ErrTooLarge
	}
	a.chooseCopies(&a.to, to)
	a.chooseCopies(&a.from, from)
	if len(a.apart) > 0 {
		a.moveApart(rows, from, to)
		largest = kernel.Magnitude(rows)
	}
	for highest := limbCount - 1; largest != 0; {
		limb := min(highest, limbFor(largest))
		if a.isCostly(limb) && a.setApart(rows, limb) {
			a.moveApart(rows, from, to)
			largest = kernel.Magnitude(rows)
			continue
		}
		// If earlier rows have reached the next limb, these are likely to, and two are quicker together.
		limbs, limbUnits := [2][]int64{a.limb(limb)}, [2]float64{units[limb]}
		highest = limb - 1
		if limb > 0 && a.limbs[limb-1] != nil {
			limbs[1], limbUnits[1], highest = a.limbs[limb-1], units[limb-1], limb-2
		}
		largest = kernel.ExtractLimbs(limbs, rows, a.sums.Width, a.from, a.to, limbUnits)
	}
	a.added(len(to))
	return nil
}

// Spread adds every one of rows to every group, times a factor. Factors has a line for each group, which starts
// with the rows' own. The rows are padded to kernel.Stride, and number at most 2^18.
func (a *Adder) Spread(rows, factors []float64, line int) error {
	count, largestValue := len(rows)/a.stride, kernel.Magnitude(rows)
	rawslice.Resize(&a.remainders, len(rows))
	for group := range len(factors) / line {
		factors := factors[group*line:][:count]
		limbs, units, err := a.threeLimbs(group, largestValue*kernel.Magnitude(factors))
		if err != nil {
			return err
		}
		if limbs[0] != nil && kernel.ExtractProducts(limbs, a.remainders, rows, factors, a.sums.Width, units) != 0 {
			_ = a.Move(a.remainders, nil, slices.Repeat([]int32{int32(group)}, count)) // they are no larger
		}
	}
	a.added(count)
	return nil
}

// AddLines adds a line of terms to one column of each group. A line is padded with zeros to kernel.Stride, and has at
// most 2^18 terms.
func (a *Adder) AddLines(terms []float64, line, column int) error {
	for len(a.ones) < line/lanes {
		a.ones = append(a.ones, 1)
	}
	for group := range len(terms) / line {
		terms := terms[group*line:][:line]
		limbs, units, err := a.threeLimbs(group, kernel.Magnitude(terms))
		if err != nil {
			return err
		}
		if limbs[0] == nil {
			continue
		}
		// The terms are summed as rows of their own, whose columns are then added up.
		clear(a.laneSums[:])
		sums := [3][]int64{a.laneSums[:], a.laneSums[lanes:], a.laneSums[2*lanes:]}
		rawslice.Resize(&a.lineRemainders, line)
		largestLeft := kernel.ExtractProducts(sums, a.lineRemainders, terms, a.ones, lanes, units)
		for i, limb := range limbs {
			s := sums[i][:lanes]
			limb[column] += s[0] + s[1] + s[2] + s[3] + s[4] + s[5] + s[6] + s[7]
		}
		if largestLeft != 0 {
			rows := make([]float64, line*a.stride)
			for i, remainder := range a.lineRemainders {
				rows[i*a.stride+column] = remainder
			}
			_ = a.Move(rows, nil, slices.Repeat([]int32{int32(group)}, line)) // they are no larger
		}
	}
	a.added(line)
	return nil
}

// threeLimbs returns a group's part of the limbs for terms up to a magnitude, or nil if that is 0, and their units.
// Three take all but the last bits of the smallest terms.
func (a *Adder) threeLimbs(group int, largest float64) (limbs [3][]int64, limbUnits [3]float64, err error) {
	if !(largest < maxTerm) {
		return limbs, limbUnits, ErrTooLarge
	}
	a.touched[group] = true
	for i := 0; largest != 0 && i < len(limbs); i++ {
		limb := max(limbFor(largest), 2) - i
		limbs[i], limbUnits[i] = a.limb(limb)[group*a.copies*a.stride:], units[limb]
	}
	return limbs, limbUnits, nil
}

// limbFor returns the lowest limb whose digits reach a magnitude, which is below 2^(exponent+1).
func limbFor(magnitude float64) int {
	exponent := int(math.Float64bits(magnitude)>>52) - 1023
	return (exponent + 1 + 1074) / limbBits
}

func (a *Adder) limb(i int) []int64 {
	if a.limbs[i] == nil {
		a.limbs[i] = make([]int64, len(a.touched)*a.copies*a.stride)
	}
	return a.limbs[i]
}

func (a *Adder) added(rows int) {
	a.pending += rows
	if a.pending >= drainAfter {
		a.drain()
	}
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
	a.drainApart(groups)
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
