// Package exact adds float64 values without rounding, so that a sum does not depend on the order of its terms.
// It may import kernel and rawslice.
//
// Every float64 is a whole multiple of 2^-1074. A sum is held as int64 limbs, where limb i counts units of
// 2^(42i-1074), and only the limbs that the data reaches exist. Values near 1 need two or three.
package exact

import (
	"errors"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/rawslice"
)

const (
	limbBits  = 42
	limbCount = 50
	// headroom bounds a limb at rest, so that adding two cannot overflow.
	headroom = 1 << 61
	// maxTerm bounds the terms of a sum. It leaves room for 2^40 of them.
	maxTerm = 0x1p982
)

// units holds the value of 1 in each limb.
var units = func() (u [limbCount]float64) {
	for i := range u {
		u[i] = math.Ldexp(1, limbBits*i-1074)
	}
	return u
}()

// Sums holds a vector of sums for each of some groups. Any other group's are zero. The zero Sums is empty.
// Its fields are exported so that it can be encoded.
type Sums struct {
	Width  int
	Groups []int32 // those that have had a term, in rising order
	// Limbs[i] is nil, or has Width values for each of Groups.
	Limbs [limbCount]rawslice.Slice[int64]
	// Apart holds more terms of a few columns, by column, as sums of width 1: see apart.go.
	Apart map[int]*Sums
}

// wellFormed checks sums that may have been decoded.
func (s *Sums) wellFormed() bool {
	for i, group := range s.Groups {
		if group < 0 || i > 0 && group <= s.Groups[i-1] || s.Width <= 0 || s.Width > math.MaxInt32 {
			return false
		}
	}
	for column, apart := range s.Apart {
		if column < 0 || column >= s.Width || apart == nil || apart.Width != 1 || len(apart.Apart) > 0 || !apart.wellFormed() {
			return false
		}
	}
	return !slices.ContainsFunc(s.Limbs[:], func(limb rawslice.Slice[int64]) bool { return limb != nil && len(limb) != len(s.Groups)*s.Width })
}

// Add adds other to s. It may keep other's memory, so other must not be used again.
func (s *Sums) Add(other *Sums) error {
	switch {
	case !other.wellFormed():
		return errors.New("malformed sums")
	case len(other.Groups) == 0:
		return nil
	case len(s.Groups) == 0:
		*s = *other
		return nil
	case s.Width != other.Width:
		return errors.New("sums differ in width")
	}
	s.add(other.Groups, &other.Limbs, func(i int) int { return i * s.Width })
	for column, apart := range other.Apart {
		s.apartSums(column).add(apart.Groups, &apart.Limbs, func(i int) int { return i })
	}
	return nil
}

// add adds limbs in which the i-th of groups starts at offset(i).
func (s *Sums) add(groups []int32, limbs *[limbCount]rawslice.Slice[int64], offset func(i int) int) {
	s.include(groups)
	var high uint64
	for limb, from := range limbs {
		if from == nil {
			continue
		}
		into, at := s.limb(limb), 0
		for i, group := range groups {
			for s.Groups[at] != group {
				at++
			}
			sums := into[at*s.Width:][:s.Width]
			for j, term := range from[offset(i):][:s.Width] {
				sums[j] += term
				high |= uint64(sums[j] + headroom)
			}
		}
	}
	if high >= 2*headroom {
		s.carry()
	}
}

func (s *Sums) limb(i int) []int64 {
	if s.Limbs[i] == nil {
		s.Limbs[i] = make([]int64, len(s.Groups)*s.Width)
	}
	return s.Limbs[i]
}

// include makes room for groups.
func (s *Sums) include(groups []int32) {
	if !slices.ContainsFunc(groups, func(g int32) bool { return s.find(g) < 0 }) {
		return
	}
	union := slices.Concat(s.Groups, groups)
	slices.Sort(union)
	old := *s
	*s = Sums{Width: s.Width, Groups: slices.Compact(union), Apart: s.Apart}
	for limb, from := range old.Limbs {
		for i := 0; i*s.Width < len(from); i++ {
			copy(s.limb(limb)[s.find(old.Groups[i])*s.Width:], from[i*s.Width:][:s.Width])
		}
	}
}

// find returns a group's index, or -1.
func (s *Sums) find(group int32) int {
	if i, ok := slices.BinarySearch(s.Groups, group); ok {
		return i
	}
	return -1
}

// split returns the digit in [-2^41, 2^41) and the carry that together make up a limb.
func split(limb int64) (digit, carry int64) {
	carry = (limb + 1<<(limbBits-1)) >> limbBits
	return limb - carry<<limbBits, carry
}

// carry reduces every limb to a digit.
func (s *Sums) carry() {
	for limb := range limbCount - 1 {
		for j, value := range s.Limbs[limb] {
			if digit, carry := split(value); carry != 0 {
				s.Limbs[limb][j] = digit
				s.limb(limb + 1)[j] += carry
			}
		}
	}
}

// Copy returns the sums of the given groups, which are in rising order, in memory of their own.
func (s *Sums) Copy(groups []int32) *Sums {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g int32) bool { return s.find(g) < 0 })
	part := &Sums{Width: s.Width}
	part.add(groups, &s.Limbs, func(i int) int { return s.find(groups[i]) * s.Width })
	for column, apart := range s.Apart {
		*part.apartSums(column) = *apart.Copy(groups)
	}
	return part
}

// Within reports whether s is empty, or has the given width and only groups below a count.
func (s *Sums) Within(groups, width int) bool {
	return len(s.Groups) == 0 || s.Width == width && int(s.Groups[len(s.Groups)-1]) < groups
}
