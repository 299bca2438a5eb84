package op

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/store"
)

// Reduce adds up the sums that a Sum sent through the exchange, and finds the step to the means. Each task is a
// range of clusters. The worker that has it keeps its totals, as a cache, and sends its new centroids as a patch.
type Reduce struct {
	// Centroids is those of the Sum, and Ranges, Since and Labelling are as in the Sum and its result.
	exec.Centroids
	Ranges           int
	Since, Labelling uint64
	Sent             []exchange.Object
	StepOptions
	// Whole asks for patches that hold every centroid, so that the earlier patches are no longer needed.
	Whole bool
}

// Reduced is the result of Reduce.
type Reduced struct {
	Changes []Change // in no certain order
	Patches []exchange.Object
	// Moved counts the centroids that the step moves.
	Moved int
	// Stale says that the result is void, because a worker did not have the totals of Since.
	Stale bool
}

// clusterRange returns the clusters, from first up to but not including end, of one of so many ranges.
func clusterRange(number, ranges, k int) (first, end int) {
	return number * k / ranges, (number + 1) * k / ranges
}

// ownedTotals is the totals of one range, and the labelling that they are for.
type ownedTotals struct {
	Totals
	labelling uint64
}

// receiveBytes bounds the packed sums that a task reads at once. Unpacked, they are up to four times as large.
func receiveBytes(k, dims int) int64 { return adderBytes(k, dims) / 4 }

func (*Reduce) Name() string { return "reduce" }

func (r *Reduce) Tasks() []int64 { return slices.Repeat([]int64{1}, r.Ranges) }

func (r *Reduce) Valid(job *pass.Job) bool {
	return r.Centroids.Valid(job) && 0 < r.Ranges && r.Ranges <= r.K && exchange.Valid(r.Sent) && r.valid(r.K, job.Plan.Dims)
}

// Memory counts the totals, since one worker may be left with all of them, and the sums on their way out and in. Their
// total and the means take the place of what Sum holds while it runs.
func (*Reduce) Memory(job *pass.Job) pass.Memory {
	k, dims := job.K, job.Plan.Dims
	return pass.Memory{Shared: adderBytes(k, dims) + 5*receiveBytes(k, dims) + int64(uploads(k, dims)-1)*store.PutBytes}
}

func (r *Reduce) Execute(ctx context.Context, run *exec.Run) (*Reduced, error) {
	centroids, err := run.Values(ctx, &r.Centroids)
	if err != nil {
		return nil, err
	}
	owned := run.Kept[[]ownedTotals]()
	if len(*owned) != r.Ranges {
		*owned = make([]ownedTotals, r.Ranges)
	}
	results := make([]Reduced, r.Ranges)
	err = run.EachTask(ctx, func(ctx context.Context, _ *exec.Thread, task int) error {
		totals := &(*owned)[task]
		if err := r.update(ctx, run, task, totals); err != nil {
			return err
		}
		if totals.labelling != r.Labelling {
			results[task].Stale = true
			return nil
		}
		return r.step(ctx, run, task, totals, centroids, &results[task])
	})
	if err != nil {
		return nil, err
	}
	return exec.MergeAll(r, results)
}

// update brings a range's totals to the request's labelling, if they are those that the sums build on.
func (r *Reduce) update(ctx context.Context, run *exec.Run, task int, totals *ownedTotals) error {
	switch {
	case r.Since == 0:
		*totals = ownedTotals{}
	case totals.labelling != r.Since:
		return nil
	}
	var (
		adding sync.Mutex
		change Sums
	)
	first, end := clusterRange(task, r.Ranges, r.K)
	err := run.Exchange.Receive(ctx, r.Sent, task, receiveBytes(r.K, run.Dims), func(_ int, data []byte) error {
		sums, err := unpackSums(data, first, end, run.Dims)
		if err != nil {
			return err
		}
		defer run.Progress()
		adding.Lock()
		defer adding.Unlock()
		return change.Add(sums, r.K)
	})
	if err != nil {
		return err
	}
	totals.labelling = r.Labelling
	return totals.Add(&change, r.K, run.Dims)
}

func (r *Reduce) step(ctx context.Context, run *exec.Run, task int, totals *ownedTotals, centroids []float64, reduced *Reduced) error {
	first, end := clusterRange(task, r.Ranges, r.K)
	step, err := totals.Step(centroids, run.Dims, first, end, r.StepOptions, run.Threads)
	if err != nil {
		return err
	}
	patch := step.Moved
	if r.Whole {
		patch = exec.WholePatch(first, slices.Clone(centroids[first*run.Dims:end*run.Dims]), run.Dims)
		step.Moved.Apply(patch.Values, first, run.Dims)
	}
	reduced.Changes, reduced.Moved = step.Changes, len(step.Moved.Clusters)
	if len(patch.Clusters) == 0 {
		return nil
	}
	object, err := patch.Send(ctx, run.Exchange)
	reduced.Patches = []exchange.Object{object}
	return err
}

func (r *Reduce) Merge(total, part *Reduced) error {
	if slices.ContainsFunc(part.Changes, func(c Change) bool { return c.Cluster < 0 || int(c.Cluster) >= r.K }) || !exchange.Valid(part.Patches) {
		return pass.ErrShape
	}
	total.Changes = append(total.Changes, part.Changes...)
	total.Patches = append(total.Patches, part.Patches...)
	total.Moved += part.Moved
	total.Stale = total.Stale || part.Stale
	return nil
}

// sendSums packs the sums of each range of clusters, and sends them under its number.
func sendSums(ctx context.Context, run *exec.Run, sums *Sums, k, ranges int) ([]exchange.Object, error) {
	records := make([][]byte, ranges)
	Parallel(run.Threads, ranges, len(sums.Values.Groups)*run.Dims/ranges, func(from, to int) {
		for number := from; number < to; number++ {
			first, end := clusterRange(number, ranges, k)
			records[number] = make([]byte, 0, 8*len(sums.Values.Groups)*run.Dims/ranges)
			for _, part := range []*exact.Sums{&sums.Values, &sums.Counts} {
				records[number] = part.AppendPacked(records[number], int32(first), int32(end))
			}
		}
	})

	// One upload cannot fill a worker's link, so large sums go as several objects. Each range is still one read.
	objects := make([]exchange.Object, min(uploads(len(sums.Values.Groups), run.Dims), ranges))
	group, ctx := errgroup.WithContext(ctx)
	for i := range objects {
		group.Go(func() (err error) {
			first, end := clusterRange(i, len(objects), ranges)
			objects[i], err = run.Exchange.Send(ctx, append(make([][]byte, first), records[first:end]...))
			return err
		})
	}
	return objects, group.Wait()
}

// uploads is the number of objects into which a sender divides the sums of so many clusters.
func uploads(clusters, dims int) int {
	const valuesEach, most = 4 << 20, 8
	return min(clusters*dims/valuesEach+1, most)
}

func unpackSums(data []byte, first, end, dims int) (*Sums, error) {
	values, data, err := exact.Unpack(data, end-first, dims)
	if err != nil {
		return nil, err
	}
	counts, _, err := exact.Unpack(data, end-first, countWidth)
	if err != nil {
		return nil, err
	}
	return &Sums{Values: *values, Counts: *counts}, nil
}
