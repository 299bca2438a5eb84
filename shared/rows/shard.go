package rows

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/store"
)

// Shard is a shard on this worker. If the cache has no room for it, it is read again in every pass.
type Shard struct {
	dataset.Shard
	Number int
	// Blocks is empty unless the whole shard is cached.
	Blocks []*Block

	region       Region
	strata       hashrand.Strata
	sampleRegion Region
}

// Free returns the shard's memory to the cache.
func (s *Shard) Free() {
	s.dropSample()
	if s.region != nil {
		s.region.Free()
	}
	s.Blocks, s.region = nil, nil
}

// InMemory returns a cached shard with the given rows, in blocks small enough to occupy all threads.
// Weights may be nil.
func InMemory(job *pass.Job, values kernel.Rows, weights []float64, threads int) *Shard {
	const fewestRows = 512
	s, dims := &Shard{Shard: job.Plan.Shards[0]}, job.Plan.Dims
	rows := int(s.Rows)
	step := min(blockRows(job, false), max(fewestRows, rows/(2*threads)+1))
	for first := 0; first < rows; first += step {
		b := &Block{First: int64(first), Rows: min(step, rows-first)}
		if values.F32 != nil {
			b.F32 = values.F32[first*dims:][:b.Rows*dims]
		} else {
			b.F64 = values.F64[first*dims:][:b.Rows*dims]
		}
		if weights != nil {
			b.Weights = weights[first:][:b.Rows]
		}
		b.stateMemory = memory.DefaultAllocator.Allocate(searchShape(job, false).StateBytes(b.Rows))
		s.Blocks = append(s.Blocks, b)
	}
	return s
}

// Load decodes a shard, into the cache if there is room. It visits each block while that is still in the CPU's cache.
func (r *Reader) Load(ctx context.Context, st store.Reader, cache Cache, s *Shard, visit func(*Block) error) error {
	rows, l := blockRows(r.job, s.Wide), &loader{Reader: r, shard: s, visit: visit}
	if !r.job.OnePass {
		size := func(rows int) int { return newLayout(r.job, rows, s.Wide, !r.job.Sampled).bytes }
		s.region = cache.Take(int(s.Rows)/rows*size(rows) + size(int(s.Rows)%rows))
	}
	if s.region != nil {
		l.free, l.narrowing = s.region.Bytes(), s.Wide
	}
	defer func() {
		if s.Blocks == nil {
			s.Free()
		}
	}()
	err := r.job.Plan.Read(ctx, st, s.Number, rows, l)
	if err == nil {
		s.Blocks = l.cached
	}
	return err
}

// loader is the dataset.Sink of one shard.
type loader struct {
	*Reader
	shard *Shard
	visit func(*Block) error
	block *Block

	// cached holds the blocks in the shard's region, and free is the part of that which they leave.
	cached []*Block
	free   []byte
	// narrowing is set while the values of a wide shard have all been exact in float32, as most integers are.
	// Such blocks are cached in half the memory.
	narrowing bool
}

// Next implements dataset.Sink.
func (l *loader) Next(first int64, rows int) (*dataset.Block, error) {
	if l.shard.region == nil || l.narrowing {
		layout := newLayout(l.job, rows, l.shard.Wide, false)
		l.block = layout.newBlock(first, l.job.Plan.Dims, new(reuse(&l.blockMemory, layout.bytes)), nil)
	} else {
		l.block = l.place(first, rows, l.shard.Wide)
	}
	return &l.block.Block, nil
}

// place adds a block to the shard's region.
func (l *loader) place(first int64, rows int, wide bool) *Block {
	layout := newLayout(l.job, rows, wide, !l.job.Sampled)
	b := layout.newBlock(first, l.job.Plan.Dims, &l.free, l.shard.region)
	l.cached = append(l.cached, b)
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
	if err := b.check(l.job); err != nil {
		return err
	}
	return l.visit(b)
}
