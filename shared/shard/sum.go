package shard

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
)

// assign sums the rows by cluster, or only moves those that changed cluster from one sum to the other.
func (h *hand) assign(b *block) error {
	before, rows, from := h.search(b)
	h.summary.Forgetful = h.summary.Forgetful || len(b.stateMemory) == 0
	if before != 0 {
		h.summary.Moved += int64(len(rows))
	}
	switch h.Assign.Since {
	case 0:
		rows, from = h.usable(b), nil
	case before:
	default:
		h.summary.Stale = true
		return nil
	}
	if len(rows) == 0 {
		return nil
	}
	adder := <-h.adders
	defer func() { h.adders <- adder }()
	for rows, values := range h.batches(b, rows) {
		var left []int32
		if from != nil {
			left, from = from[:len(rows)], from[len(rows):]
			h.count(b, rows, left, -1)
		}
		joined := h.clustersOf(b, rows)
		h.count(b, rows, joined, 1)
		if err := h.weigh(adder, b, rows, values, left, joined); err != nil {
			return err
		}
	}
	return nil
}

func (h *hand) count(b *block, rows, clusters []int32, step int64) {
	sizes, members := h.summary.Sizes, h.summary.Members
	for i, cluster := range clusters {
		sizes[cluster] += step
		if b.weight(rows[i]) > 0 {
			members[cluster] += step
		}
	}
}

// weigh moves a batch, times its weights, between sums, and its weights between tallies.
func (h *hand) weigh(adder *exact.Adder, b *block, rows []int32, values []float64, from, to []int32) error {
	if b.Weights == nil {
		return adder.Move(values, from, to)
	}
	stride := kernel.Stride(h.dims)
	for i, row := range rows {
		scale(values[i*stride:][:h.dims], values[i*stride:], b.Weights[row])
		setTally(h.tally, i, b.Weights[row], 0, 0)
	}
	if err := adder.Move(values, from, to); err != nil {
		return err
	}
	return h.tallies.Move(h.tally, from, to)
}

func scale(dst, src []float64, factor float64) {
	for j, x := range src[:len(dst)] {
		dst[j] = x * factor
	}
}

// setTally fills the i-th row of tallies. Its padding stays zero.
func setTally(tallies []float64, i int, weight, squared, distance float64) {
	tally := tallies[i*kernel.Stride(pass.TallyWidth):][:pass.TallyWidth]
	tally[pass.TallyWeight], tally[pass.TallySquares], tally[pass.TallyDistance] = weight, weight*squared, weight*distance
}

func (h *hand) takeCensus(b *block) error {
	return h.summary.Merge(&pass.Summary{Skipped: b.skips, Weightless: b.weightless, Missing: slices.Clone(b.missing)})
}

// describe sums all rows as one cluster.
func (h *hand) describe(b *block) error {
	if err := h.takeCensus(b); err != nil || h.Describe.Power == 0 {
		return err
	}
	if h.summary.Members == nil {
		h.summary.Sizes, h.summary.Members = make([]int64, 1), make([]int64, 1)
	}
	if h.Describe.Presence {
		b.rows.Transform = nil
	}
	adder := <-h.adders
	defer func() { h.adders <- adder }()
	for rows, values := range h.batches(b, h.usable(b)) {
		switch {
		case h.Describe.Presence:
			for j, x := range values {
				const exponent = 0x7ff << 52 // all ones in a NaN or an Inf, and only then does adding to it carry
				values[j] = math.Float64frombits(math.Float64bits(1) &^ -((math.Float64bits(x)&exponent + 1<<52) >> 63))
			}
		case h.Describe.Power == 2:
			for j, x := range values {
				values[j] = x * x
			}
		case h.Describe.Range:
			h.widenRange(b, rows, values)
		}
		all := h.zeros[:len(rows)]
		h.count(b, rows, all, 1)
		if err := h.weigh(adder, b, rows, values, nil, all); err != nil {
			return err
		}
	}
	return nil
}

func (h *hand) widenRange(b *block, rows []int32, values []float64) {
	if h.summary.Min == nil {
		h.summary.Min = slices.Repeat([]float64{math.Inf(1)}, h.dims)
		h.summary.Max = slices.Repeat([]float64{math.Inf(-1)}, h.dims)
	}
	low, high := h.summary.Min[:h.dims], h.summary.Max[:h.dims]
	for i, row := range rows {
		if b.weight(row) == 0 {
			continue
		}
		for j, x := range values[i*kernel.Stride(h.dims):][:len(low)] {
			if x <= low[j] || x >= high[j] {
				low[j], high[j] = min(low[j], x), max(high[j], x)
			}
		}
	}
}
