package shard

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
)

// hand is one thread's share of a round, and its working memory.
type hand struct {
	*round
	summary pass.Summary
	tallies *exact.Adder
	// worst is the row that a pick must beat, once it has enough.
	worst *pass.Row

	searcher nearest.Searcher
	// These hold one batch of rows.
	values, tally, distances []float64
	clusters, zeros          []int32

	// These hold one row, and its distances to all centroids.
	one        [1]int32
	row, toAll []float64
	firstRow   []int32

	fuzz fuzz

	listed                                 []int32
	labels                                 result.Labels
	blockMemory, sampleMemory, stateMemory []byte
}

func newHand(t *table) *hand {
	stride, rows := kernel.Stride(t.dims), nearest.BatchRows(t.dims)
	return &hand{
		tallies: exact.NewAdder(t.job.K, pass.TallyWidth),
		values:  make([]float64, rows*stride), tally: make([]float64, rows*kernel.Stride(pass.TallyWidth)),
		distances: make([]float64, rows), clusters: make([]int32, rows), zeros: make([]int32, rows),
		row: make([]float64, stride),
	}
}

func (h *hand) begin(r *round) {
	h.round, h.worst = r, nil
	switch {
	case r.Assign != nil:
		h.summary.Sizes, h.summary.Members = make([]int64, r.k), make([]int64, r.k)
	case r.Label != nil:
		h.summary.Sizes = make([]int64, r.k)
		h.summary.Nearest = slices.Repeat([]pass.Row{noRow}, r.k)
		h.summary.Farthest = slices.Clone(h.summary.Nearest)
	case r.Pick != nil:
		h.summary.Picks = pass.Picks{Count: r.Pick.Count, Distinct: r.Pick.Distinct}
	}
}

// spare returns bytes of a buffer that is reused from block to block.
func (h *hand) spare(buffer *[]byte, bytes int) []byte {
	if len(*buffer) < bytes {
		*buffer = memory.DefaultAllocator.Allocate(bytes) // aligned to cache lines
	}
	return (*buffer)[:bytes]
}

func (h *hand) do(ctx context.Context, t task) error {
	switch {
	case t.block != nil:
		return h.visit(ctx, t.held, t.block)
	case h.Label != nil && h.Label.Output != nil:
		return h.writePart(ctx, t.held)
	}
	return h.each(ctx, t.held, func(*block) error { return nil })
}

// each visits a shard's blocks in order, and calls then after each.
func (h *hand) each(ctx context.Context, s *held, then func(*block) error) error {
	visit := func(b *block) error {
		if err := h.visit(ctx, s, b); err != nil {
			return err
		}
		return then(b)
	}
	if !s.loaded {
		return h.load(ctx, s, visit)
	}
	for _, b := range s.blocks {
		if err := visit(b); err != nil {
			return err
		}
	}
	return nil
}

// visit asks the round's question of one block.
func (h *hand) visit(ctx context.Context, s *held, b *block) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	defer h.watch.Advanced(int64(b.Rows))
	if h.Sample != nil {
		if b.sample == nil {
			defer b.rest()
		}
		b = h.sampleOf(s, b)
	}
	if b.Rows == 0 {
		return nil
	}
	defer b.rest()
	h.summary.Rows += int64(b.Rows)
	h.see(b)
	err := h.ask(b)
	if errors.Is(err, exact.ErrTooLarge) {
		return fault.Data.Errorf("%s or soon after: a row is so far from the others that its square overflows", h.job.Plan.Place(b.First))
	}
	return err
}

func (h *hand) ask(b *block) error {
	switch {
	case h.Describe != nil:
		return h.describe(b)
	case h.Pick != nil:
		h.pick(b)
	case h.Fetch != nil:
		h.fetch(b, h.Fetch.Positions)
	case h.Assign != nil:
		return h.assign(b)
	case h.Blend != nil:
		return h.blend(b)
	case h.Label != nil:
		return h.label(b)
	}
	return nil
}

func (b *block) rest() {
	if b.region != nil {
		b.region.Rest(b.memory)
	}
}

// batches yields rows a few at a time, with their canonical values, padded.
func (h *hand) batches(b *block, rows []int32) iter.Seq2[[]int32, []float64] {
	return func(yield func([]int32, []float64) bool) {
		for rows := range nearest.Batches(rows, len(h.distances)) {
			values := h.values[:len(rows)*kernel.Stride(h.dims)]
			b.rows.Widen(values, rows)
			if !yield(rows, values) {
				return
			}
		}
	}
}

// clustersOf returns the clusters of a batch of rows that have been searched.
func (h *hand) clustersOf(b *block, rows []int32) []int32 {
	clusters, labels := h.clusters[:len(rows)], b.state.Labels
	for i, row := range rows {
		clusters[i] = labels[row]
	}
	if len(h.Ranks) > 0 {
		for i, label := range clusters {
			clusters[i] = h.Ranks[label]
		}
	}
	return clusters
}

// measure returns the canonical distances from a batch to its clusters.
func (h *hand) measure(values []float64, clusters []int32) []float64 {
	distances := h.distances[:len(clusters)]
	kernel.Distances(distances, values, nearest.Sequence(len(clusters)), h.points, clusters, kernel.Stride(h.dims))
	return distances
}
