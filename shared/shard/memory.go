package shard

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
)

// inMemory is a table whose one shard is there from the start.
type inMemory struct{ *table }

// InMemory returns a runner over finite row-major values, for up to k centroids. Weights may be nil.
func InMemory(values, weights []float64, dims, k, threads int) pass.Runner {
	const fewestRows = 512
	rows := len(values) / dims
	plan := &dataset.Plan{
		Files: []dataset.File{{Name: "the sample"}}, Shards: []dataset.Shard{{Rows: int64(rows)}},
		Rows: int64(rows), Dims: dims,
	}
	t := newTable(&pass.Job{Plan: plan, K: k}, nil, nil)
	t.hire(threads)
	s := &held{Shard: plan.Shards[0], loaded: true}
	t.shards[0] = s
	narrow := make([]float32, len(values))
	if !kernel.Narrow(narrow, values) {
		narrow = nil
	}
	step := min(t.blockRows(false), max(fewestRows, rows/(2*threads)+1))
	for first := 0; first < rows; first += step {
		n := min(step, rows-first)
		b := &block{First: int64(first), Rows: n}
		if narrow != nil {
			b.F32 = narrow[first*dims:][:n*dims]
		} else {
			b.F64 = values[first*dims:][:n*dims]
		}
		if weights != nil {
			b.Weights = weights[first:][:n]
		}
		b.stateMemory = memory.DefaultAllocator.Allocate(t.shape(false).StateBytes(n))
		s.blocks = append(s.blocks, b)
	}
	return inMemory{t}
}

// Run implements pass.Runner.
func (m inMemory) Run(ctx context.Context, request *pass.Request) (*pass.Summary, error) {
	return m.table.Run(ctx, request, []int{0}, unwatched{})
}

type unwatched struct{}

func (unwatched) Loading(int)    {}
func (unwatched) Loaded(int)     {}
func (unwatched) Advanced(int64) {}
