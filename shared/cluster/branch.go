package cluster

import (
	"context"
	"slices"
	"sort"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
)

func init() { exec.Register(new(fitBranches)) }

// fitBranches is the operation that fits centroids to the rows that an op.Route sent. Each task is a key of the
// exchange, and holds one branch or several small ones. It is here, and not in op, because it runs the algorithms.
type fitBranches struct {
	// Centroids is those of the Route.
	exec.Centroids
	Branches []branch
	Sent     []exchange.Object
	Seed     hashrand.Seed
	// Wide says that many rows may have come in float64.
	Wide bool
}

// branch is a part of the rows that is fitted by itself.
type branch struct {
	// Number identifies the branch within its stage, and Key is its task.
	Number, Key int32
	// Clusters lists the centroids whose rows it has. If Warm is set, the fit starts from them.
	Clusters []int32
	Warm     bool
	// Count is the number of centroids to fit, and Rows about the number of rows that are sent.
	Count, Rows int
}

// FittedBranch is a branch's centroids, and the order in which to merge them if there are too many.
type FittedBranch struct {
	Number    int32
	Centroids Matrix
	Weights   pass.Floats
	// Merges names each side by any one of its centroids, and is in the order of rising cost.
	Merges []result.Merge
}

type fittedBranches struct{ Branches []FittedBranch }

func (*fitBranches) Name() string { return "branches" }

func (f *fitBranches) Tasks() []int64 {
	costs := make([]int64, len(f.Branches))
	for _, b := range f.Branches {
		if 0 <= b.Key && int(b.Key) < len(costs) {
			costs[b.Key] += b.cost()
		}
	}
	return slices.DeleteFunc(costs, func(cost int64) bool { return cost == 0 })
}

// cost counts a row's own handling as so many distances.
func (b branch) cost() int64 {
	const rowCost = 100
	return int64(b.Rows+1) * int64(b.Count+rowCost)
}

func (f *fitBranches) Valid(job *pass.Job) bool {
	return f.Centroids.Valid(job) && exchange.Valid(f.Sent) && !slices.ContainsFunc(f.Branches, func(b branch) bool {
		outside := func(c int32) bool { return c < 0 || int(c) >= f.K }
		return b.Count < 1 || b.Count > 2*pass.MaxK || b.Rows < 0 || slices.ContainsFunc(b.Clusters, outside)
	})
}

// Memory counts the largest branch: its records, its rows with their codes and bounds, and its centroids with their sums.
func (f *fitBranches) Memory(job *pass.Job) (memory pass.Memory) {
	const smallBranches, copiesOfCentroids = 4 * leastTaskBytes, 24
	dims := job.Plan.Dims
	for _, b := range f.Branches {
		rows := int64(b.Rows) * int64(op.RoutedBytes(dims, f.Wide)*2+2*dims+100)
		memory.PerThread = max(memory.PerThread, smallBranches+rows+8*copiesOfCentroids*int64(b.Count)*int64(kernel.Stride(dims)))
	}
	return memory
}

func (f *fitBranches) Execute(ctx context.Context, run *exec.Run) (*fittedBranches, error) {
	parents, err := run.Values(ctx, &f.Centroids)
	if err != nil {
		return nil, err
	}
	data := Data{Dims: run.Dims, Cosine: run.Job.Cosine, Threads: run.ThreadsPerTask()}
	results := make([]fittedBranches, run.Threads)
	err = run.EachTask(ctx, func(ctx context.Context, t *exec.Thread, key int) error {
		received, err := f.receive(ctx, run, key)
		if err != nil {
			return err
		}
		for len(received) > 0 {
			index := received[0].Branch
			count := sort.Search(len(received), func(i int) bool { return received[i].Branch > index })
			fitted, err := f.fit(ctx, f.Branches[index], data, received[:count], Matrix{parents, run.Dims})
			if err != nil {
				return err
			}
			received = received[count:]
			results[t.Number].Branches = append(results[t.Number].Branches, fitted)
			run.Progress()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return exec.MergeAll(f, results)
}

// fit fits one branch, from its own centroids or by greedy k-means++, and finds Ward's merges of the result.
func (f *fitBranches) fit(ctx context.Context, b branch, data Data, received []receivedRow, parents Matrix) (FittedBranch, error) {
	count := min(b.Count, len(received))
	sample := data.holdReceived(received, max(MostCentroids(count), len(b.Clusters)))
	search := &search{Sample: sample, random: &randomStream{seed: f.Seed.Fork(int(b.Number))}}
	centroids := Matrix{Dims: data.Dims}
	if b.Warm {
		solved, err := search.evaluate(ctx, parents.Take(b.Clusters))
		if err != nil {
			return FittedBranch{}, err
		}
		centroids = search.split(solved, min(max(count-len(b.Clusters), 0), len(b.Clusters)))
	}
	centroids, err := sample.greedy(ctx, centroids, max(count, centroids.Len()), search.random)
	if err != nil {
		return FittedBranch{}, err
	}
	centroids, weights, err := search.settle(ctx, centroids)
	if err != nil {
		return FittedBranch{}, err
	}
	merges, err := forest{centroids.Clone().pad(), slices.Clone(weights)}.merges(ctx)
	return FittedBranch{Number: b.Number, Centroids: centroids, Weights: weights, Merges: merges}, err
}

func (*fitBranches) Merge(total, part *fittedBranches) error {
	if slices.ContainsFunc(part.Branches, func(b FittedBranch) bool { return !b.Valid(b.Centroids.Dims) }) {
		return pass.ErrShape
	}
	total.Branches = append(total.Branches, part.Branches...)
	return nil
}

// Valid reports whether a branch that came from another process, or from a checkpoint, is safe to use.
func (b FittedBranch) Valid(dims int) bool {
	k := len(b.Weights)
	return b.Centroids.Dims == dims && len(b.Centroids.Values) == k*dims && len(b.Merges) == k-1 &&
		!slices.ContainsFunc(b.Merges, func(m result.Merge) bool { return min(m.Left, m.Right) < 0 || max(m.Left, m.Right) >= k })
}
