package shard

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
)

// distancesToAll returns the canonical distances from a padded row to every centroid, in reused memory.
func (h *hand) distancesToAll(row []float64) []float64 {
	fit(&h.toAll, true, h.k)
	fit(&h.firstRow, true, h.k)
	kernel.Distances(h.toAll, row, h.firstRow, h.points, nearest.Sequence(h.k), kernel.Stride(h.dims))
	return h.toAll
}

// memberships sets dst to a row's fuzzy memberships (Bezdek, 1981), given its squared distances.
// A row that lies on centroids belongs to those alone.
func memberships(dst, squared []float64, fuzziness float64) {
	least, total := slices.Min(squared), 0.0
	for c, distance := range squared {
		dst[c] = 1
		if distance > least {
			dst[c] = power(least/distance, 1/(fuzziness-1))
		}
		total += dst[c]
	}
	scale(dst, dst, 1/total)
}

// blend adds every row to every cluster, weighted by its membership to the power of the fuzziness.
func (h *hand) blend(b *block) error {
	stride, adder := kernel.Stride(h.dims), <-h.adders
	defer func() { h.adders <- adder }()
	shares, filled := make([]float64, h.k), 0
	flush := func() error {
		clusters := h.clusters[:filled]
		filled = 0
		if err := adder.Move(h.values, nil, clusters); err != nil {
			return err
		}
		return h.tallies.Move(h.tally, nil, clusters)
	}
	for _, row := range h.usable(b) {
		h.rowValues(b, row)
		memberships(shares, h.distancesToAll(h.row), h.Blend.Fuzziness)
		for c, share := range shares {
			weight := float64(b.weight(row) * power(share, h.Blend.Fuzziness))
			scale(h.values[filled*stride:][:stride], h.row, weight)
			h.setTally(filled, weight, 0, 0)
			h.clusters[filled] = int32(c)
			if filled++; filled == len(h.clusters) {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	return flush()
}

// power returns x^p for x in [0, 1] and p > 0, with the same bits on every CPU, which math.Pow does not promise.
func power(x, p float64) float64 {
	switch {
	case p == 1 || x == 0:
		return x
	case p == 2:
		return x * x
	}
	// ln(fraction) = 2 atanh(z), and |z| < 0.172 once the fraction is between √½ and √2.
	fraction, exponent := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, exponent = 2*fraction, exponent-1
	}
	z, series := (fraction-1)/(fraction+1), 0.0
	for n := 19.0; n > 0; n -= 2 {
		series = math.FMA(series, z*z, 1/n)
	}
	log2 := max(p*math.FMA(2*math.Log2E*z, series, float64(exponent)), -1100)
	whole := math.Round(log2)
	rest, exp := (log2-whole)*math.Ln2, 1.0
	for n := 13.0; n > 0; n-- {
		exp = math.FMA(exp, rest/n, 1)
	}
	return math.Ldexp(exp, int(whole))
}
