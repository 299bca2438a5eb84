package exec

import (
	"context"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// InMemory is a pass.Runner over rows that this process holds.
type InMemory struct{ table *table }

// NewInMemory returns a runner over finite values, for up to k centroids. Weights may be nil.
func NewInMemory(values kernel.Rows, weights []float64, k, threads int) InMemory {
	dims := values.Dims
	count := int64((len(values.F32) + len(values.F64)) / dims)
	job := &pass.Job{K: k, Plan: &dataset.Plan{
		Files: []dataset.File{{Name: "the sample"}}, Shards: []dataset.Shard{{Rows: count}}, Rows: count, Dims: dims,
	}}
	t := newTable(job, threads)
	t.shards[0] = &heldShard{Shard: rows.InMemory(job, values, weights, threads)}
	return InMemory{t}
}

// Run implements pass.Runner.
func (m InMemory) Run(ctx context.Context, request *pass.Request) (pass.Result, error) {
	numbers := []int{0}
	if divided, ok := request.Operation.(pass.Divided); ok {
		for task, count := 1, len(divided.Tasks()); task < count; task++ {
			numbers = append(numbers, task)
		}
	}
	return m.table.Run(ctx, request, numbers, Unwatched{})
}

// Nearest returns each row's nearest centroid, and the canonical distance to it. Known may be nil, or has a squared
// distance for each row. A row whose nearest centroid is further than that may then get any that is further, or a
// label of -1 at +Inf, which saves measuring it.
func (m InMemory) Nearest(
	ctx context.Context, space pass.Space, centroids *Centroids, known []float64,
) (labels []int32, squared []float64, err error) {
	t := m.table
	t.view.SetSpace(t.job, space)
	run := &Run{
		Job: t.job, Dims: t.job.Plan.Dims, Threads: len(t.threads), Shards: []*rows.Shard{t.shards[0].Shard},
		table: t, request: &pass.Request{}, watch: Unwatched{},
	}
	search, err := run.Search(ctx, centroids)
	if err != nil {
		return nil, nil, err
	}
	labels, squared = make([]int32, t.job.Plan.Rows), make([]float64, t.job.Plan.Rows)
	skipsFar := known != nil && nearest.Shape{Dims: run.Dims, K: t.job.K}.HasCodes()
	return labels, squared, run.EachBlock(ctx, func(thread *Thread, b *rows.Block) error { // no row is skipped
		if skipsFar {
			found := &thread.nearest
			found.Known = known[b.First:][:b.Rows]
			thread.List(found, b, search.Index, thread.Usable(b), 1)
			found.Known = nil // NearestN shares these lists, and needs every centroid
			copy(labels[b.First:], found.Centroids)
			copy(squared[b.First:], found.Squared)
			return nil
		}
		return thread.Measure(search, b, func(batch Batch) error {
			first := b.Position(batch.Rows[0])
			copy(labels[first:], batch.Clusters)
			copy(squared[first:], batch.Squared)
			return nil
		})
	})
}

// Unwatched is a pass.Watcher that ignores everything.
type Unwatched struct{}

func (Unwatched) Loading(int)    {}
func (Unwatched) Loaded(int)     {}
func (Unwatched) Advanced(int64) {}
