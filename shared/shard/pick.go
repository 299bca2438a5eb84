package shard

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/bulk"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
)

// pick offers every row of the block, with its priority.
func (h *hand) pick(b *block) {
	p := h.Pick
	switch p.By {
	case pass.ByPosition:
		for _, row := range h.usable(b) {
			if !h.offer(b, row, 0, 0) && b.weight(row) > 0 {
				return
			}
		}
	case pass.ByChance:
		h.pickByChance(b)
	default:
		h.search(b)
		for rows, values := range h.batches(b, h.usable(b)) {
			clusters := h.clustersOf(b, rows)
			for i, priority := range h.measure(values, clusters) {
				switch p.By {
				case pass.ByImportance:
					priority = float64(b.weight(rows[i])*(priority+p.Floor)) / p.Seed.Uniform(b.position(rows[i]))
				case pass.ByScore:
					priority = h.score(p.Radii, values, i, clusters[i], priority)
				}
				h.consider(b, rows[i], clusters[i], priority)
			}
		}
	}
}

// pickByChance lets most rows lose by a product, which is quicker than the quotient that is their priority.
func (h *hand) pickByChance(b *block) {
	seed, bar := h.Pick.Seed, 0.0
	if h.worst != nil {
		bar = h.worst.Priority / 2
	}
	for _, row := range h.usable(b) {
		if weight, uniform := b.weight(row), seed.Uniform(b.position(row)); weight >= uniform*bar {
			h.consider(b, row, 0, weight/uniform)
		}
	}
}

// consider spares most rows the cost of an offer.
func (h *hand) consider(b *block, row, cluster int32, priority float64) {
	if h.worst == nil || priority >= h.worst.Priority {
		h.offer(b, row, cluster, priority)
	}
}

// offer reports whether the row is among the best so far.
func (h *hand) offer(b *block, row, cluster int32, priority float64) bool {
	picked := pass.Row{Position: b.position(row), Cluster: cluster, Weight: b.weight(row), Priority: priority}
	if picked.Weight == 0 && h.Pick.By != pass.ByScore || h.worst != nil && pass.Compare(picked, *h.worst) > 0 {
		return false
	}
	picks := &h.summary.Picks
	if picks.Distinct {
		values := h.rowValues(b, row)
		for j := range values {
			values[j] += 0 // -0 equals 0, and so must hash alike
		}
		picked.Content = xxh3.Hash(arrow.GetBytes(values))
	}
	if picks.Rows = append(picks.Rows, picked); len(picks.Rows) >= 2*picks.Count+16 {
		if picks.Trim(); len(picks.Rows) == picks.Count {
			h.worst = new(slices.MaxFunc(picks.Rows, pass.Compare))
		}
	}
	return true
}

// rowValues returns one row's canonical values, in memory that the next call reuses.
func (h *hand) rowValues(b *block, row int32) []float64 {
	h.one[0] = row
	b.rows.Widen(h.row, h.one[:])
	return h.row[:h.dims]
}

// fetch copies out the usable rows at positions, which are those of the whole input.
func (h *hand) fetch(b *block, positions []int64) {
	for _, position := range between(positions, b.First, b.position(int32(b.Rows-1))+1) {
		row, found := int(position-b.First), true
		if b.positions != nil {
			row, found = slices.BinarySearch(b.positions, position)
		}
		if !found || b.isSkipped(row) {
			continue
		}
		fetched := pass.Row{Position: position, Weight: b.weight(int32(row))}
		h.summary.Values = append(h.summary.Values, h.rowValues(b, int32(row))...)
		if h.Label != nil {
			fetched.Cluster = h.clustersOf(b, h.one[:])[0]
		}
		h.summary.Fetched = append(h.summary.Fetched, fetched)
	}
}

// score is the outlier score of the i-th row of a batch: its distance over its cluster's radius. A tiny cluster
// has no radius, and its rows are scored against the nearest cluster that has one.
func (h *hand) score(radii, values []float64, i int, cluster int32, squared float64) float64 {
	if stride := kernel.Stride(h.dims); radii[cluster] == 0 {
		squared = math.Inf(1)
		bulk.Resize(&h.toAll, h.k)
		bulk.Resize(&h.firstRow, h.k)
		kernel.Distances(h.toAll, values[i*stride:], h.firstRow, h.points, nearest.Sequence(h.k), stride)
		for c, distance := range h.toAll {
			if radii[c] > 0 && distance < squared {
				cluster, squared = int32(c), distance
			}
		}
	}
	return min(math.Sqrt(squared)/radii[cluster], math.MaxFloat64)
}
