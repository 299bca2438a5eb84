package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/op"
)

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
	patched int
	// releaseStart is set while the first generation is the shared one of the start, which is not ours to delete.
	releaseStart func()
	reader       exec.PatchReader
	deleting     sync.WaitGroup
}

func newRemoteReducer(ctx context.Context, data Data, centroids Matrix) (*remoteReducer, error) {
	start, release, err := data.store(ctx, centroids.centroids())
	return &remoteReducer{Data: data, planned: new(op.Reduced), releaseStart: release, request: op.Reduce{
		Centroids: start, Ranges: rangeCount(start.K, data.Dims, data.workers()),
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
		r.dropPatches(ctx)
	}
	r.request.Patches = append(r.request.Patches, r.planned.Patches)
	r.planned = new(op.Reduced)
}

func (r *remoteReducer) centroids() exec.Centroids { return r.request.Centroids }

func (r *remoteReducer) matrix(ctx context.Context) (Matrix, error) {
	values, err := r.reader.Read(ctx, r.Exchange, &r.request.Centroids, r.Dims)
	return Matrix{values, r.Dims}, err
}

func (r *remoteReducer) dropPatches(ctx context.Context) {
	own := r.request.Patches
	if r.releaseStart != nil {
		r.releaseStart()
		own, r.releaseStart = own[1:], nil
	}
	r.discard(ctx, slices.Concat(own...))
	r.request.Patches, r.patched = nil, 0
}

// discard deletes objects while the next pass runs.
func (r *remoteReducer) discard(ctx context.Context, objects []exchange.Object) {
	r.deleting.Go(func() { r.Exchange.Delete(ctx, objects) })
}

func (r *remoteReducer) close(ctx context.Context) {
	r.dropPatches(ctx)
	r.discard(ctx, slices.Concat(r.request.Sent, r.planned.Patches))
	r.deleting.Wait()
}
