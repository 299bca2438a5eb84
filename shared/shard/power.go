package shard

import "math"

const (
	stepBits     = 7
	steps        = 1 << stepBits
	fractionBits = 52
)

// For the middle m of each of so many steps from 1 to 2, inverses holds 1/m and logs holds log2(m).
// Twos holds 2^(i/steps). They are summed from series, so as to have the same bits on every CPU.
var inverses, logs, twos = func() (inverses, logs, twos [steps]float64) {
	for i := range steps {
		middle := 1 + (float64(i)+0.5)/steps
		z, atanh, x, exp := (middle-1)/(middle+1), 0.0, float64(i)/steps*math.Ln2, 1.0
		for n := 20.0; n > 0; n-- {
			atanh, exp = float64(atanh*z*z)+1/(2*n-1), float64(exp*x/n)+1
		}
		inverses[i], logs[i], twos[i] = 1/middle, 2*math.Log2E*z*atanh, exp
	}
	return inverses, logs, twos
}()

// power returns x^p for x in [0, 1] and p > 0, to about 13 digits, or 0 where x or the result is under 2^-1000.
// It gives the same bits on every CPU, which math.Pow does not promise.
func power(x, p float64) float64 {
	if p == 1 {
		return x
	}
	bits := math.Float64bits(x)
	step := bits >> (fractionBits - stepBits) % steps
	fraction := math.Float64frombits(bits&(1<<fractionBits-1) | math.Float64bits(1))
	r := float64(fraction*inverses[step]) - 1
	ln := float64(r * (1 - float64(r*(1./2-float64(r*(1./3-float64(r*(1./4-float64(r*(1./5))))))))))
	log2 := float64(p * (float64(int(bits>>fractionBits)-1023) + logs[step] + float64(ln*math.Log2E)))
	switch {
	case x < 0x1p-1000 || log2 < -1000:
		return 0
	case x == 1:
		return 1
	}
	whole := int(float64(log2*steps) - 0.5)
	r = float64((log2 - float64(float64(whole)/steps)) * math.Ln2)
	exp := 1 + float64(r*(1+float64(r*(1./2+float64(r*(1./6+float64(r*(1./24))))))))
	return twos[whole&(steps-1)] * exp * math.Float64frombits(uint64(1023+whole>>stepBits)<<fractionBits)
}
