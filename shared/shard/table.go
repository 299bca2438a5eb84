package shard

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/store"
)

// table is a pass.Table.
type table struct {
	job   *pass.Job
	dims  int
	store store.Store
	cache Cache

	shards  map[int]*held
	runs    int
	hands   []*hand
	adders  chan *exact.Adder
	release func()

	view  view
	index *nearest.Index
}

// view is a pass.Space, made ready. Blocks compare its pointers to learn whether what they derived still holds.
type view struct {
	space     pass.Space
	transform *[]float64
	frame     *nearest.Frame
}

func newTable(job *pass.Job, st store.Store, cache Cache) *table {
	return &table{job: job, dims: job.Plan.Dims, store: st, cache: cache, shards: map[int]*held{}}
}

func (t *table) hire(threads int) {
	for range threads {
		t.hands = append(t.hands, newHand(t))
	}
	t.adders = make(chan *exact.Adder, max(1, min(int64(threads), addersBytes/t.adderBytes())))
	for range cap(t.adders) {
		t.adders <- exact.NewAdder(t.job.K, t.dims)
	}
}

// look turns the table to a space.
func (t *table) look(space pass.Space) {
	old := t.view.space
	if t.view.transform == nil || !slices.Equal(old.Fill, space.Fill) || !slices.Equal(old.Offset, space.Offset) ||
		!slices.Equal(old.Scale, space.Scale) {
		t.view = view{transform: new([]float64)}
		if t.job.Cosine || t.job.Missing == pass.Fill || len(space.Offset)+len(space.Scale) > 0 {
			*t.view.transform = kernel.NewTransform(t.dims, space.Fill, space.Offset, space.Scale)
		}
	}
	if t.view.frame == nil || !slices.Equal(old.Centre, space.Centre) || old.Radius != space.Radius {
		t.view.frame = nearest.NewFrame(t.dims, space.Centre, space.Radius)
	}
	t.view.space = space
}

// round is one Run.
type round struct {
	*table
	*pass.Request
	watch pass.Watcher
	k     int
	// points is what distances are measured to: padded, and in the order of the ranks.
	points []float64
}

// Run implements pass.Table.
func (t *table) Run(ctx context.Context, request *pass.Request, shards []int, watch pass.Watcher) (*pass.Summary, error) {
	if err := request.Validate(t.job); err != nil {
		return nil, err
	}
	if err := t.take(shards); err != nil {
		return nil, err
	}
	t.look(request.Space)
	r := &round{table: t, Request: request, watch: watch, k: len(request.Centroids) / t.dims}
	if r.k > 0 {
		r.points = r.rankedPoints()
		if request.Blend == nil {
			t.index = nearest.NewIndex(t.view.frame, request.Centroids, request.Ranks, t.index)
		}
	}
	for _, h := range t.hands {
		h.begin(r)
	}
	err := r.share(ctx, r.tasks(shards))
	summary, mergeErr := r.gather()
	if err != nil {
		return nil, err
	}
	return summary, mergeErr
}

// take starts to hold shards, and lets go of others that it seems to have lost. One run that leaves a shard out
// says little, since it may be for another worker's shards that this one takes over in the middle of a pass.
func (t *table) take(shards []int) error {
	const lostAfter = 3
	t.runs++
	for _, shard := range shards {
		if shard < 0 || shard >= len(t.job.Plan.Shards) || t.shards[shard] != nil && t.shards[shard].lastRun == t.runs {
			return pass.ErrMalformed
		}
		if t.shards[shard] == nil {
			t.shards[shard] = &held{Shard: t.job.Plan.Shards[shard], number: shard}
		}
		t.shards[shard].lastRun = t.runs
	}
	for shard, h := range t.shards {
		if t.runs-h.lastRun >= lostAfter {
			h.free()
			delete(t.shards, shard)
		}
	}
	return nil
}

func (r *round) rankedPoints() []float64 {
	if r.Label != nil && len(r.Label.Around) > 0 {
		return nearest.Pad(r.Label.Around, r.dims)
	}
	points := r.Centroids
	if len(r.Ranks) > 0 {
		points = make([]float64, len(r.Centroids))
		for c, rank := range r.Ranks {
			copy(points[int(rank)*r.dims:], r.Centroids[c*r.dims:][:r.dims])
		}
	}
	return nearest.Pad(points, r.dims)
}

// task is one block of a shard, or with a nil block all of it in order.
type task struct {
	*held
	block *block
}

// tasks lists the work, the long tasks first.
func (r *round) tasks(shards []int) []task {
	var whole, single []task
	for _, shard := range shards {
		h := r.shards[shard]
		if r.Fetch != nil && len(between(r.Fetch.Positions, h.First, h.First+h.Rows)) == 0 {
			continue
		}
		h.prepareSample(r)
		if !h.loaded || r.Label != nil && r.Label.Output != nil {
			whole = append(whole, task{held: h})
			continue
		}
		for _, b := range h.blocks {
			single = append(single, task{h, b})
		}
	}
	return append(whole, single...)
}

// share has every hand take tasks until none is left.
func (r *round) share(ctx context.Context, tasks []task) error {
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for _, h := range r.hands[:min(len(r.hands), len(tasks))] {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("the %s pass panicked: %v", r.Name(), cause)
				}
			}()
			for i := next.Add(1); i <= int64(len(tasks)) && err == nil; i = next.Add(1) {
				err = h.do(ctx, tasks[i-1])
			}
			return err
		})
	}
	return group.Wait()
}

// gather merges what the hands found, and leaves them and the adders empty.
func (r *round) gather() (summary *pass.Summary, err error) {
	summary = new(pass.Summary)
	if r.Assign != nil {
		summary.Labelling = r.index.Labelling()
	}
	for range cap(r.adders) {
		adder := <-r.adders
		adder.DrainInto(&summary.Sums)
		r.adders <- adder
	}
	for _, h := range r.hands {
		h.tallies.DrainInto(&summary.Tallies)
		if mergeErr := summary.Merge(&h.summary); mergeErr != nil {
			err = mergeErr
		}
		h.round, h.summary = nil, pass.Summary{}
	}
	return summary, err
}

// Close implements pass.Table.
func (t *table) Close() {
	for _, h := range t.shards {
		h.free()
	}
	if t.release != nil {
		t.release()
		t.release = nil
	}
}

// between returns the sorted positions from first up to but not including end.
func between(positions []int64, first, end int64) []int64 {
	from, _ := slices.BinarySearch(positions, first)
	to, _ := slices.BinarySearch(positions, end)
	return positions[from:max(from, to)]
}
