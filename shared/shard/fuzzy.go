package shard

import (
	"github.com/kmeans/kmeans/shared/bulk"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
)

// fuzz is the working memory for one batch of fuzzy c-means.
type fuzz struct {
	// shares and masses have a line for each cluster, as long as weights.
	shares, masses, weights []float64
}

// findMemberships fills h.fuzz for a batch, and returns the length of its lines.
func (h *hand) findMemberships(b *block, rows []int32, values []float64, fuzziness float64) (line int) {
	f, line, stride := &h.fuzz, kernel.Stride(len(rows)), kernel.Stride(h.dims)
	bulk.Resize(&f.shares, h.k*line)
	bulk.Resize(&f.masses, h.k*line)
	bulk.Resize(&f.weights, line)
	for i, row := range rows {
		f.weights[i] = b.weight(row)
	}
	for c := range h.k {
		kernel.Distances(f.masses[c*line:], values, nearest.Sequence(len(rows)), h.points[c*stride:], h.zeros[:len(rows)], stride)
	}
	kernel.Memberships(f.shares, f.masses, f.weights, fuzziness)
	return line
}

// blend adds every row to every cluster, weighted by its membership to the power of the fuzziness.
func (h *hand) blend(b *block) error {
	adder := <-h.adders
	defer func() { h.adders <- adder }()
	for i := range h.distances {
		setTally(h.tally, i, 1, 0, 0)
	}
	for rows, values := range h.batches(b, h.usable(b)) {
		line := h.findMemberships(b, rows, values, h.Blend.Fuzziness)
		if err := adder.Spread(values, h.fuzz.masses, line); err != nil {
			return err
		}
		if err := h.tallies.Spread(h.tally[:len(rows)*kernel.Stride(pass.TallyWidth)], h.fuzz.masses, line); err != nil {
			return err
		}
	}
	return nil
}

// writeMemberships fills the labels' memberships for a batch.
func (h *hand) writeMemberships(b *block, rows []int32, values []float64) {
	line := h.findMemberships(b, rows, values, h.Label.Output.Fuzziness)
	for i, row := range rows {
		memberships := h.labels.Memberships[int(row)*h.k:][:h.k]
		for c := range memberships {
			memberships[c] = h.fuzz.shares[c*line+i]
		}
	}
}
