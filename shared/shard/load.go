package shard

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/kmeans/kmeans/shared/chance"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/kernel"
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
	// narrowing is set while the values of a wide shard have all been exact in float32, as most integers are.
	// Such blocks are cached in half the memory.
	narrowing bool
}

// load reads a shard, into the cache if there is room.
func (h *hand) load(ctx context.Context, s *held, visit func(*block) error) error {
	rows, l := h.blockRows(s.Wide), &loader{hand: h, shard: s, visit: visit}
	if !h.job.OnePass {
		size := func(rows int) int { return h.layout(rows, s.Wide, !h.job.Sampled).bytes }
		if s.region = h.cache.Take(int(s.Rows)/rows*size(rows) + size(int(s.Rows)%rows)); s.region != nil {
			l.free, l.narrowing = s.region.Bytes(), s.Wide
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
	if l.shard.region == nil || l.narrowing {
		layout := l.layout(rows, l.shard.Wide, false)
		l.block = l.newBlock(first, layout, l.spare(&l.blockMemory, layout.bytes), nil)
	} else {
		l.block = l.place(first, rows, l.shard.Wide)
	}
	return &l.block.Block, nil
}

// place adds a block to the shard's region.
func (l *loader) place(first int64, rows int, wide bool) *block {
	layout := l.layout(rows, wide, !l.job.Sampled)
	b := l.newBlock(first, layout, l.free, l.shard.region)
	l.shard.blocks, l.free = append(l.shard.blocks, b), l.free[layout.bytes:]
	return b
}

// Done implements dataset.Sink.
func (l *loader) Done(*dataset.Block) error {
	b := l.block
	if l.narrowing {
		narrow := arrow.GetData[float32](l.free)[:len(b.F64)]
		l.narrowing = kernel.Narrow(narrow, b.F64)
		kept := l.place(b.First, b.Rows, !l.narrowing)
		copy(kept.F64, b.F64)
		copy(kept.Weights, b.Weights)
		b = kept
	}
	if err := l.check(b); err != nil {
		return err
	}
	return l.visit(b)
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
		sizes[i] = r.layout(len(b.sampled(r.Sample)), b.F64 != nil, true).bytes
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
	layout := h.layout(len(positions), b.F64 != nil, b.sampleMemory != nil)
	var sample *block
	if b.sampleMemory == nil {
		sample = h.newBlock(b.First, layout, h.spare(&h.sampleMemory, layout.bytes), nil)
	} else {
		sample = h.newBlock(b.First, layout, b.sampleMemory, s.sampleRegion)
		b.sample = sample
	}
	sample.positions = positions
	rowBytes := h.dims * valueBytes(layout.wide)
	for i, position := range positions {
		row := int(position - b.First)
		copy(sample.memory[i*rowBytes:], b.memory[row*rowBytes:][:rowBytes])
		if b.Weights != nil {
			sample.Weights[i] = b.Weights[row]
		}
	}
	return sample
}
