package kernel

import "math"

// Memberships finds the fuzzy memberships (Bezdek, 1981) of some rows. Masses has a line for each cluster, with the
// rows' squared distances to it, and each line is as long as weights, whose length is a multiple of Stride(1).
// Shares, of the same shape, gets the memberships, and masses those to the power of the fuzziness, times the weights.
// A row that lies on centroids belongs to those alone.
func Memberships(shares, masses, weights []float64, fuzziness float64) {
	active.memberships(shares[:len(masses)], masses, weights, &series, 1/(fuzziness-1), fuzziness-1)
}

func membershipsGo(shares, masses, weights []float64, _ *powerSeries, exponent, inverse float64) {
	for row, weight := range weights {
		least, total := math.Inf(1), 0.0
		for at := row; at < len(masses); at += len(weights) {
			least = min(least, masses[at])
		}
		for at := row; at < len(masses); at += len(weights) {
			ratio := 1.0
			if masses[at] != least {
				ratio = least / masses[at]
			}
			masses[at], shares[at] = ratio, power(ratio, exponent)
			total += shares[at]
		}
		// A membership u is ratio^exponent × share, so u^fuzziness is u × ratio × share^(fuzziness-1).
		share := 1 / total
		common := power(share, inverse) * weight
		for at := row; at < len(masses); at += len(weights) {
			shares[at] *= share
			masses[at] *= shares[at] * common
		}
	}
}

// powerSeries has the coefficients, the highest first, of log2((1+z)/(1-z)) ÷ z in z², and of 2^r in r.
type powerSeries struct {
	log [9]float64
	exp [12]float64
}

var series = func() (s powerSeries) {
	for i := range s.log {
		s.log[len(s.log)-1-i] = 2 * math.Log2E / float64(2*i+1)
	}
	for i, term := 0, 1.0; i < len(s.exp); i, term = i+1, term*math.Ln2/float64(i+1) {
		s.exp[len(s.exp)-1-i] = term
	}
	return s
}()

func horner(coefficients []float64, x float64) float64 {
	sum := coefficients[0]
	for _, c := range coefficients[1:] {
		sum = math.FMA(sum, x, c)
	}
	return sum
}

// power returns x^p for x in [0, 1] and p > 0, to about 13 digits, or 0 where x or the result is under 2^-1000.
// It gives the same bits on every CPU, which math.Pow does not promise.
func power(x, p float64) float64 {
	if p == 1 {
		return x
	}
	// x is fraction × 2^(exponent-1023), with the fraction between √½ and √2.
	bits, one := math.Float64bits(x), math.Float64bits(1)
	exponent := (bits + one - math.Float64bits(math.Sqrt2/2)) >> 52
	fraction := math.Float64frombits(bits + one - exponent<<52)
	z := (fraction - 1) / (fraction + 1)
	log := float64(p * math.FMA(horner(series.log[:], z*z), z, float64(exponent)-1023))
	if x < 0x1p-1000 || log < -1000 {
		return 0
	}
	rounded := log + 0x1.8p52 // whose last bits are then the nearest whole number
	return math.Float64frombits(math.Float64bits(horner(series.exp[:], log-(rounded-0x1.8p52))) + math.Float64bits(rounded)<<52)
}
