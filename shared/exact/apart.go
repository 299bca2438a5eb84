package exact

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/rawslice"
)

// A limb has room for every column of every group. So one column that spans hundreds of orders of magnitude would
// make all the others take dozens of limbs too. An Adder sums such a column apart, in limbs of its own.
// Where a term is held has no effect on the value of a sum.

const (
	// largeLimb is the number of values from which a limb is worth avoiding.
	largeLimb = 1 << 15
	// usualLimbs is the number of successive limbs that ordinary float64 data reaches.
	usualLimbs = 4
	// apartShare bounds the columns that are summed apart to one in so many, since they take no vector instructions.
	apartShare = 16
)

// apartColumn holds an Adder's sums of one column. Each limb is nil, or has a value for every group.
type apartColumn struct {
	index int
	limbs [limbCount]rawslice.Slice[int64]
}

// isCostly reports whether a limb would be new, large, and not one that ordinary data goes on to.
func (a *Adder) isCostly(limb int) bool {
	if a.limbs[limb] != nil || len(a.touched)*a.stride < largeLimb {
		return false
	}
	existing := 0
	for _, values := range a.limbs {
		if values != nil {
			existing++
		}
	}
	return existing >= usualLimbs || limb+1 == limbCount || a.limbs[limb+1] == nil
}

// setApart starts to sum apart the columns in which rows reach a limb, and reports whether they are few enough.
func (a *Adder) setApart(rows []float64, limb int) bool {
	room := max(a.sums.Width/apartShare, 1) - len(a.apart)
	var found []int
	for i, x := range rows {
		if x == 0 || limbFor(math.Abs(x)) < limb || slices.Contains(found, i%a.stride) {
			continue
		}
		if len(found) == room {
			return false
		}
		found = append(found, i%a.stride)
	}
	for _, index := range found {
		a.apart = append(a.apart, &apartColumn{index: index})
	}
	return len(found) > 0
}

// moveApart is Move for the columns that are summed apart. It leaves zeros in their place.
func (a *Adder) moveApart(rows []float64, from, to []int32) {
	for _, column := range a.apart {
		for i, group := range to {
			term := &rows[i*a.stride+column.index]
			for limb := limbCount; *term != 0; {
				limb = min(limb-1, limbFor(math.Abs(*term)))
				if column.limbs[limb] == nil {
					column.limbs[limb] = make([]int64, len(a.touched))
				}
				digit := math.RoundToEven(*term / units[limb])
				*term -= float64(digit * units[limb])
				column.limbs[limb][group] += int64(digit)
				if len(from) > 0 {
					column.limbs[limb][from[i]] -= int64(digit)
				}
			}
		}
	}
}

// drainApart empties the columns that are summed apart into a.sums. Only the given groups have had terms.
func (a *Adder) drainApart(groups []int32) {
	for _, column := range a.apart {
		a.sums.apartSums(column.index).add(groups, &column.limbs, func(i int) int { return int(groups[i]) })
		for _, limb := range column.limbs {
			clear(limb)
		}
	}
}

// apartSums returns a column's entry in s.Apart, which it makes if there is none.
func (s *Sums) apartSums(column int) *Sums {
	if s.Apart == nil {
		s.Apart = map[int]*Sums{}
	}
	if s.Apart[column] == nil {
		s.Apart[column] = &Sums{Width: 1}
	}
	return s.Apart[column]
}
