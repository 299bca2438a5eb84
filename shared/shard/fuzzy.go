package shard

import (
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

// memberships sets dst to a row's fuzzy memberships (Bezdek, 1981), given its squared distances, and replaces those
// with the memberships to the power of the fuzziness. A row that lies on centroids belongs to those alone.
func memberships(dst, squared []float64, fuzziness float64) {
	least, total, exponent := squared[0], 0.0, 1/(fuzziness-1)
	for _, distance := range squared {
		least = min(least, distance)
	}
	dst = dst[:len(squared)]
	for c, distance := range squared {
		ratio := 1.0
		if least > 0 || distance > 0 {
			ratio = least / distance
		}
		squared[c], dst[c] = ratio, ratio
		if exponent != 1 {
			dst[c] = power(ratio, exponent)
		}
		total += dst[c]
	}
	// A membership u is ratio^exponent × share, so u^fuzziness is u × ratio × share^(fuzziness-1).
	share := 1 / total
	common := power(share, fuzziness-1)
	for c := range dst {
		dst[c] *= share
		squared[c] *= dst[c] * common
	}
}

// blend adds every row to every cluster, weighted by its membership to the power of the fuzziness.
func (h *hand) blend(b *block) error {
	adder := <-h.adders
	defer func() { h.adders <- adder }()
	stride, size, width := kernel.Stride(h.dims), len(h.distances), kernel.Stride(h.k)
	fit(&h.shares, true, h.k)
	fit(&h.masses, true, size*width)
	fit(&h.factors, true, size)
	fit(&h.terms, true, size*stride)
	weighted := kernel.Rows{F64: h.values, Dims: stride, Transform: kernel.NewTransform(stride, nil, nil, nil), Factors: h.factors}
	for rows, values := range h.batches(b, h.usable(b)) {
		clear(h.masses)
		for i, row := range rows {
			masses := h.distancesToAll(values[i*stride:])
			memberships(h.shares, masses, h.Blend.Fuzziness)
			scale(h.masses[i*width:][:h.k], masses, b.weight(row))
		}
		for c := range h.k {
			for i := range rows {
				h.factors[i], h.clusters[i] = h.masses[i*width+c], int32(c)
			}
			weighted.Widen(h.terms, nearest.Sequence(len(rows)))
			if err := adder.Move(h.terms, nil, h.clusters[:len(rows)]); err != nil {
				return err
			}
		}
		if err := h.massAdder.Move(h.masses, nil, h.zeros[:len(rows)]); err != nil {
			return err
		}
	}
	return nil
}
