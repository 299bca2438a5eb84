package exact

import "math"

// Value is a sum rounded to about 105 bits, as High + Low. High alone is the sum as a float64.
type Value struct{ High, Low float64 }

// Over returns v ÷ divisor. The extra bits make the mean of equal values that very value.
func (v Value) Over(divisor Value) float64 {
	quotient := v.High / divisor.High
	rest := math.FMA(-quotient, divisor.High, v.High) + math.FMA(-quotient, divisor.Low, v.Low)
	return quotient + rest/divisor.High
}

// plus adds x, keeping the rounding error in Low (Knuth's two-sum).
func (v Value) plus(x float64) Value {
	sum := v.High + x
	part := sum - v.High
	return Value{sum, v.Low + ((v.High - (sum - part)) + (x - part))}
}

// Value returns one of a group's sums.
func (s *Sums) Value(group int32, column int) Value {
	at := s.find(group)
	if at < 0 {
		return Value{}
	}
	apart := s.Apart[column]
	if apart == nil {
		low, high := s.span()
		return s.round(at*s.Width+column, low, high)
	}
	var limbs [limbCount]int64
	s.addLimbsTo(&limbs, group, column)
	apart.addLimbsTo(&limbs, group, 0)
	var whole Sums
	for i := range limbs {
		whole.Limbs[i] = limbs[i : i+1]
	}
	return whole.round(0, 0, limbCount)
}

// addLimbsTo adds the limbs of one of a group's sums to total.
func (s *Sums) addLimbsTo(total *[limbCount]int64, group int32, column int) {
	at := s.find(group)
	for i, limb := range s.Limbs {
		if limb != nil && at >= 0 {
			total[i] += limb[at*s.Width+column]
		}
	}
}

// Total returns one column's sum over all groups.
func (s *Sums) Total(column int) Value {
	total := Sums{Width: 1}
	for i := range s.Groups {
		total.add([]int32{0}, &s.Limbs, func(int) int { return i*s.Width + column })
	}
	apart := s.Apart[column]
	for i := 0; apart != nil && i < len(apart.Groups); i++ {
		total.add([]int32{0}, &apart.Limbs, func(int) int { return i })
	}
	return total.Value(0, 0)
}

// Mean sets dst to a group's sums over divisor.
func (s *Sums) Mean(dst []float64, group int32, divisor Value) {
	at := s.find(group)
	if at < 0 {
		clear(dst)
		return
	}
	low, high := s.span()
	for j := range dst {
		dst[j] = s.round(at*s.Width+j, low, high).Over(divisor)
	}
	for column := range s.Apart {
		if column < len(dst) {
			dst[column] = s.Value(group, column).Over(divisor)
		}
	}
}

// span returns the range of limbs that exist.
func (s *Sums) span() (low, high int) {
	for low < limbCount && s.Limbs[low] == nil {
		low++
	}
	for high = limbCount; high > low && s.Limbs[high-1] == nil; {
		high--
	}
	return low, high
}

// round adds up the digits of one sum. A number has only one set of digits, however its limbs were reached,
// and a digit of zero changes nothing, so the result depends on the number alone.
func (s *Sums) round(index, low, high int) Value {
	var (
		v            Value
		digit, carry int64
	)
	for limb := low; limb < high || carry != 0 && limb < limbCount; limb++ {
		if values := s.Limbs[limb]; values != nil {
			carry += values[index]
		}
		digit, carry = split(carry)
		v = v.plus(float64(float64(digit) * units[limb]))
	}
	sum := v.High + v.Low
	return Value{sum, v.Low - (sum - v.High)}
}
