package rows

import (
	"slices"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/pass"
)

// PrepareSample finds room for a sample of a cached shard. Its rows are copied together, so that a pass over a
// sparse sample costs only what those rows do.
func (s *Shard) PrepareSample(job *pass.Job, cache Cache, strata *hashrand.Strata) {
	if strata == nil || s.Blocks == nil || s.strata == *strata {
		return
	}
	s.dropSample()
	s.strata = *strata
	sizes, total := make([]int, len(s.Blocks)), 0
	for i, b := range s.Blocks {
		sizes[i] = newLayout(job, len(b.sampled(strata)), b.F64 != nil, true).bytes
		total += sizes[i]
	}
	s.sampleRegion = cache.Take(total)
	if s.sampleRegion == nil {
		return
	}
	free := s.sampleRegion.Bytes()
	for i, b := range s.Blocks {
		b.sampleMemory, free = free[:sizes[i]], free[sizes[i]:]
	}
}

func (s *Shard) dropSample() {
	if s.sampleRegion != nil {
		s.sampleRegion.Free()
	}
	s.strata, s.sampleRegion = hashrand.Strata{}, nil
	for _, b := range s.Blocks {
		b.sample, b.sampleMemory = nil, nil
	}
}

// Visit calls visit with a block of the shard, in the space of the view. If strata is set, the block is first cut
// down to the rows of that sample, and is not visited if there are none.
func (r *Reader) Visit(s *Shard, b *Block, strata *hashrand.Strata, visit func(*Block) error) error {
	if strata != nil {
		if b.sample == nil {
			defer b.release()
		}
		b = r.sampleOf(s, b, strata)
	}
	if b.Rows == 0 {
		return nil
	}
	defer b.release()
	r.applyView(b)
	return visit(b)
}

// sampled returns the positions of the block's usable rows that are in the sample.
func (b *Block) sampled(strata *hashrand.Strata) []int64 {
	positions := slices.Collect(strata.Between(b.First, b.First+int64(b.Rows)))
	return slices.DeleteFunc(positions, func(position int64) bool { return b.Skipped(int(position - b.First)) })
}

// sampleOf returns the rows of b that are in the sample, as a block.
func (r *Reader) sampleOf(s *Shard, b *Block, strata *hashrand.Strata) *Block {
	if b.sample != nil {
		return b.sample
	}
	positions, dims := b.sampled(strata), r.job.Plan.Dims
	layout := newLayout(r.job, len(positions), b.F64 != nil, b.sampleMemory != nil)
	var sample *Block
	if b.sampleMemory == nil {
		sample = layout.newBlock(b.First, dims, new(reuse(&r.sampleMemory, layout.bytes)), nil)
	} else {
		sample = layout.newBlock(b.First, dims, new(b.sampleMemory), s.sampleRegion)
		b.sample = sample
	}
	sample.positions, sample.Census.Rows = positions, int64(len(positions))
	if b.Weights == nil {
		sample.Weights = nil
	}
	rowBytes := dims * valueBytes(layout.wide)
	for i, position := range positions {
		row := int(position - b.First)
		copy(sample.memory[i*rowBytes:], b.memory[row*rowBytes:][:rowBytes])
		if b.Weights != nil {
			sample.Weights[i] = b.Weights[row]
		}
	}
	return sample
}

// Find returns the usable row at a position of the whole input, if the block has it.
func (b *Block) Find(position int64) (row int32, found bool) {
	at := int(position - b.First)
	found = 0 <= at && at < b.Rows
	if b.positions != nil {
		at, found = slices.BinarySearch(b.positions, position)
	}
	return int32(at), found && !b.Skipped(at)
}
