package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/op"
)

// Pool describes workers that are other processes, and the exchange through which they pass bulk data.
type Pool struct {
	// Workers returns how many there are now.
	Workers func() int
	// Above is the size of the centroids, times the workers, from which sums and centroids go through the exchange.
	Above int64
}

// usesExchange reports whether k centroids, and their sums, are too large to pass through the coordinator.
func (d Data) usesExchange(k int) bool {
	return d.Pool != nil && 8*int64(k)*int64(d.Dims)*int64(d.workers()) >= d.Pool.Above
}

func (d Data) workers() int {
	if d.Pool == nil {
		return 1
	}
	return max(d.Pool.Workers(), 1)
}

// share returns centroids in the form for requests. Large ones lie in the exchange, until release is called.
func (d Data) share(ctx context.Context, centroids exec.Centroids) (_ exec.Centroids, release func(), _ error) {
	if len(centroids.Values) == 0 || !d.usesExchange(centroids.K) {
		return centroids, func() {}, nil
	}
	patches, err := d.sendCentroids(ctx, centroids.Values)
	centroids.Values, centroids.Patches = nil, patches
	return centroids, func() { d.Exchange.Delete(ctx, patches[0]) }, err
}

// sendCentroids writes centroids to the exchange, as the first generation of patches.
func (d Data) sendCentroids(ctx context.Context, values []float64) ([][]exchange.Object, error) {
	// Several objects are written, and read, side by side.
	const objectValues, atOnce = 4 << 20, 4
	step := max(1, objectValues/d.Dims)
	objects := make([]exchange.Object, (len(values)/d.Dims+step-1)/step)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range objects {
		group.Go(func() (err error) {
			some := values[i*step*d.Dims : min((i+1)*step*d.Dims, len(values))]
			objects[i], err = exec.WholePatch(i*step, some, d.Dims).Send(ctx, d.Exchange)
			return err
		})
	}
	return [][]exchange.Object{objects}, group.Wait()
}

// rangeCount chooses the number of receivers. Each costs every worker two reads, of which a store serves only so
// many a second, and each takes a share of every worker's sums in through its one link. This count makes those two
// times equal, which makes their sum least.
func rangeCount(k, dims, workers int) int {
	const packedBytes, readsPerSecond, bytesPerSecond = 6, 5500, 1.25e9
	balanced := math.Sqrt(packedBytes * float64(k) * float64(dims) * readsPerSecond / (2 * bytesPerSecond))
	// A few receivers cost too little to notice, and share the adding.
	const few = 8
	return min(max(int(balanced), few), workers, k)
}

// remoteReducer has workers keep the totals, each those of a range of clusters. The sums reach them through the
// exchange, and the centroids live there as generations of patches. Only sizes and shifts come to the coordinator.
type remoteReducer struct {
	Data
	// request is the next Reduce, and planned the result of the last.
	request op.Reduce
	planned *op.Reduced
	// patched counts the centroids in the patches after the first generation.
	patched  int
	reader   exec.PatchReader
	deleting sync.WaitGroup
}

func newRemoteReducer(ctx context.Context, data Data, centroids Matrix) (*remoteReducer, error) {
	patches, err := data.sendCentroids(ctx, centroids.Values)
	k := centroids.Len()
	return &remoteReducer{Data: data, planned: new(op.Reduced), request: op.Reduce{
		Centroids: exec.Centroids{K: k, Patches: patches}, Ranges: rangeCount(k, data.Dims, data.workers()),
	}}, err
}

func (r *remoteReducer) sum(ctx context.Context, since uint64) (*op.Summed, error) {
	if since == 0 { // no totals are kept, so this is the time to follow a change in the number of workers
		r.request.Ranges = rangeCount(r.request.K, r.Dims, r.workers())
	}
	summed, err := r.Run(ctx, &op.Sum{Centroids: r.centroids(), Since: since, Ranges: r.request.Ranges})
	if err != nil {
		return nil, err
	}
	r.discard(ctx, r.request.Sent)
	r.request.Sent, r.request.Since, r.request.Labelling = summed.Sent, since, summed.Labelling
	return summed, nil
}

func (r *remoteReducer) plan(ctx context.Context, options op.StepOptions) (*step, error) {
	// A worker that joins late reads every generation, so all centroids are written afresh now and then.
	const mostGenerations = 16
	r.request.StepOptions = options
	r.request.Whole = r.patched >= 2*r.request.K || len(r.request.Patches) >= mostGenerations
	reduced, err := r.Run(ctx, new(r.request))
	if err != nil {
		return nil, err
	}
	r.discard(ctx, r.planned.Patches)
	r.planned = reduced
	if reduced.Stale {
		return nil, nil
	}
	slices.SortFunc(reduced.Changes, func(a, b op.Change) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return &step{reduced.Changes, reduced.Moved > 0}, nil
}

func (r *remoteReducer) move(ctx context.Context) {
	r.patched += r.planned.Moved
	if r.request.Whole || r.planned.Moved == r.request.K {
		r.discard(ctx, slices.Concat(r.request.Patches...))
		r.request.Patches, r.patched = nil, 0
	}
	r.request.Patches = append(r.request.Patches, r.planned.Patches)
	r.planned = new(op.Reduced)
}

func (r *remoteReducer) centroids() exec.Centroids { return r.request.Centroids }

func (r *remoteReducer) matrix(ctx context.Context) (Matrix, error) {
	values, err := r.reader.Read(ctx, r.Exchange, &r.request.Centroids, r.Dims)
	return Matrix{values, r.Dims}, err
}

// discard deletes objects while the next pass runs.
func (r *remoteReducer) discard(ctx context.Context, objects []exchange.Object) {
	r.deleting.Go(func() { r.Exchange.Delete(ctx, objects) })
}

func (r *remoteReducer) close(ctx context.Context) {
	r.discard(ctx, slices.Concat(slices.Concat(r.request.Patches...), r.request.Sent, r.planned.Patches))
	r.deleting.Wait()
}
