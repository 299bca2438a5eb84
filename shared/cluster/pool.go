package cluster

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/nearest"
)

// Pool describes workers that are other processes, and the exchange through which they pass bulk data.
type Pool struct {
	// Workers returns how many there are now.
	Workers func() int
	// Above is the size of the centroids, times the workers, from which sums and centroids go through the exchange.
	Above int64

	// stored holds the centroids that lie in the exchange, the latest last. Successive passes often need the same ones.
	stored []*storedCentroids
}

type storedCentroids struct {
	hash    uint64
	objects []exchange.Object
	users   int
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

// share returns centroids in the form for requests. Large ones lie in the exchange, at least until release is called.
func (d Data) share(ctx context.Context, centroids exec.Centroids) (_ exec.Centroids, release func(), _ error) {
	if len(centroids.Values) == 0 || !d.usesExchange(centroids.K) {
		return centroids, func() {}, nil
	}
	return d.store(ctx, centroids)
}

// store writes centroids to the exchange, unless they are still there. It deletes older ones that nobody uses.
func (d Data) store(ctx context.Context, centroids exec.Centroids) (_ exec.Centroids, release func(), _ error) {
	const keptUnused = 2
	pool, hash := d.Pool, nearest.Labelling(centroids.Values, nil)
	at := slices.IndexFunc(pool.stored, func(s *storedCentroids) bool { return s.hash == hash })
	if at < 0 {
		objects, err := d.sendCentroids(ctx, centroids.Values)
		if err != nil {
			return exec.Centroids{}, nil, err
		}
		at, pool.stored = len(pool.stored), append(pool.stored, &storedCentroids{hash: hash, objects: objects})
	}
	found := pool.stored[at]
	found.users++
	pool.stored = append(slices.Delete(pool.stored, at, at+1), found)
	for len(pool.stored) > keptUnused+1 && pool.stored[0].users == 0 {
		d.Exchange.Delete(ctx, pool.stored[0].objects)
		pool.stored = pool.stored[1:]
	}
	centroids.Values, centroids.Patches = nil, [][]exchange.Object{found.objects}
	return centroids, func() { found.users-- }, nil
}

// sendCentroids writes centroids to the exchange, as one generation of patches.
func (d Data) sendCentroids(ctx context.Context, values []float64) ([]exchange.Object, error) {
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
	return objects, group.Wait()
}
