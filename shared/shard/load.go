package shard

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/kmeans/kmeans/shared/chance"
	"github.com/kmeans/kmeans/shared/dataset"
)

// held is a shard on this worker. If the cache has no room for it, it is read again in every pass.
type held struct {
	dataset.Shard
	number, lastRun int

	loaded bool
	blocks []*block
	region Region

	strata       chance.Strata
	sampleRegion Region
}

func (s *held) free() {
	s.dropSample()
	if s.region != nil {
		s.region.Free()
	}
	s.loaded, s.blocks, s.region = false, nil, nil
}

func (s *held) dropSample() {
	if s.sampleRegion != nil {
		s.sampleRegion.Free()
	}
	s.strata, s.sampleRegion = chance.Strata{}, nil
	for _, b := range s.blocks {
		b.sample, b.sampleMemory = nil, nil
	}
}

// loader is the dataset.Sink of one shard. It visits each block while that is still in the CPU's cache.
type loader struct {
	*hand
	shard *held
	free  []byte
	block *block
	visit func(*block) error
}

// load reads a shard, into the cache if there is room.
func (h *hand) load(ctx context.Context, s *held, visit func(*block) error) error {
	rows, l := h.blockRows(s.Wide), &loader{hand: h, shard: s, visit: visit}
	if !h.job.OnePass {
		size := func(rows int) int { return h.layout(rows, s.Wide, !h.job.Sampled).bytes }
		if s.region = h.cache.Take(int(s.Rows)/rows*size(rows) + size(int(s.Rows)%rows)); s.region != nil {
			l.free = s.region.Bytes()
		}
	}
	h.watch.Loading(s.number)
	defer h.watch.Loaded(s.number)
	defer func() {
		if !s.loaded {
			s.free()
		}
	}()
	err := h.job.Plan.Read(ctx, h.store, s.number, rows, l)
	s.loaded = err == nil && s.region != nil
	return err
}

// Next implements dataset.Sink.
func (l *loader) Next(first int64, rows int) (*dataset.Block, error) {
	s := l.shard
	layout := l.layout(rows, s.Wide, s.region != nil && !l.job.Sampled)
	if s.region == nil {
		l.block = l.newBlock(first, layout, l.spare(&l.blockMemory, layout.bytes), nil)
	} else {
		l.block, l.free = l.newBlock(first, layout, l.free, s.region), l.free[layout.bytes:]
		s.blocks = append(s.blocks, l.block)
	}
	return &l.block.Block, nil
}

// Done implements dataset.Sink.
func (l *loader) Done(*dataset.Block) error {
	if err := l.check(l.block); err != nil {
		return err
	}
	return l.visit(l.block)
}

// prepareSample finds room for the round's sample of a loaded shard. Its rows are copied together, so that a
// pass over a sparse sample costs what its rows do.
func (s *held) prepareSample(r *round) {
	if r.Sample == nil || !s.loaded || s.strata == *r.Sample {
		return
	}
	s.dropSample()
	s.strata = *r.Sample
	sizes, total := make([]int, len(s.blocks)), 0
	for i, b := range s.blocks {
		sizes[i] = r.layout(len(b.sampled(r.Sample)), s.Wide, true).bytes
		total += sizes[i]
	}
	if s.sampleRegion = r.cache.Take(total); s.sampleRegion != nil {
		free := s.sampleRegion.Bytes()
		for i, b := range s.blocks {
			b.sampleMemory, free = free[:sizes[i]], free[sizes[i]:]
		}
	}
}

// sampled returns the positions of the block's usable rows that are in the sample.
func (b *block) sampled(strata *chance.Strata) []int64 {
	return slices.DeleteFunc(slices.Collect(strata.Between(b.First, b.First+int64(b.Rows))), func(position int64) bool {
		return b.skipped != nil && bitutil.BitIsSet(b.skipped, int(position-b.First))
	})
}

// sampleOf returns the rows of b that are in the round's sample, as a block.
func (h *hand) sampleOf(s *held, b *block) *block {
	if b.sample != nil {
		return b.sample
	}
	positions := b.sampled(h.Sample)
	layout := h.layout(len(positions), s.Wide, b.sampleMemory != nil)
	var sample *block
	if b.sampleMemory == nil {
		sample = h.newBlock(b.First, layout, h.spare(&h.sampleMemory, layout.bytes), nil)
	} else {
		sample = h.newBlock(b.First, layout, b.sampleMemory, s.sampleRegion)
		b.sample = sample
	}
	sample.positions = positions
	rowBytes := h.dims * valueBytes(s.Wide)
	for i, position := range positions {
		row := int(position - b.First)
		copy(sample.memory[i*rowBytes:], b.memory[row*rowBytes:][:rowBytes])
		if b.Weights != nil {
			sample.Weights[i] = b.Weights[row]
		}
	}
	return sample
}
