package feature

import "math"

// The functions here use only + - × ÷ and FMA, so they give the same bits on every CPU, which math.Log1p and
// math.Expm1 do not promise. They are right to a few units in the last place.

// ln2High has so few bits that its product with any exponent is exact, and ln2Low is the rest of log 2.
const (
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High
)

// Log returns sign(x) × log(1 + |x|). NaN and Inf stay as they are.
func Log(x float64) float64 {
	size := math.Abs(x)
	if !(size <= math.MaxFloat64) {
		return x
	}
	// The sum is rounded. What that loses adds lost ÷ sum to the logarithm.
	sum := 1 + size
	lost := size - (sum - 1)

	// The sum is fraction × 2^exponent, with the fraction between √½ and √2.
	bits, one := math.Float64bits(sum), math.Float64bits(1)
	biased := (bits + one - math.Float64bits(math.Sqrt2/2)) >> 52
	fraction, exponent := math.Float64frombits(bits+one-biased<<52), float64(int64(biased)-1023)

	// log(fraction) = 2z + 2z³/3 + 2z⁵/5 + ..., summed as two halves that the CPU can work on side by side.
	z := (fraction - 1) / (fraction + 1)
	z2 := float64(z * z)
	z4 := float64(z2 * z2)
	even := mulAdd(mulAdd(mulAdd(mulAdd(2.0/19, z4, 2.0/15), z4, 2.0/11), z4, 2.0/7), z4, 2.0/3)
	odd := mulAdd(mulAdd(mulAdd(mulAdd(2.0/21, z4, 2.0/17), z4, 2.0/13), z4, 2.0/9), z4, 2.0/5)
	small := mulAdd(float64(z*z2), mulAdd(odd, z2, even), mulAdd(exponent, ln2Low, lost/sum))
	return math.Copysign(mulAdd(exponent, ln2High, mulAdd(2, z, small)), x)
}

// InverseLog returns sign(y) × (exp(|y|) - 1), which undoes Log. A finite y never gives Inf.
func InverseLog(y float64) float64 {
	const terms, overflow = 15, 710
	size := math.Abs(y)
	if !(size <= math.MaxFloat64) {
		return y
	}
	// exp(size) is 2^exponent × exp(r), with r within half of log 2 from 0.
	size = min(size, overflow)
	exponent := math.Round(size / math.Ln2)
	r := math.FMA(-exponent, ln2Low, math.FMA(-exponent, ln2High, size))

	// exp(r) - 1 = r × (1 + r/2 × (1 + r/3 × ...))
	series := 1.0
	for n := terms; n > 1; n-- {
		series = math.FMA(r/float64(n), series, 1)
	}
	growth := float64(r * series)
	if exponent > 53 { // The 1 no longer counts, and the power alone may overflow.
		return math.Copysign(min(math.Ldexp(1+growth, int(exponent)), math.MaxFloat64), y)
	}
	power := math.Ldexp(1, int(exponent))
	return math.Copysign(math.FMA(power, growth, power-1), y)
}

// mulAdd rounds the product, which keeps the compiler from fusing it on some CPUs. On plain amd64 it is quicker than
// math.FMA, which asks at each use whether the CPU has the instruction.
func mulAdd(x, y, z float64) float64 { return float64(x*y) + z }
