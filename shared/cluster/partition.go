package cluster

import (
	"context"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/op"
)

// partition is the rows' division among centroids, and the step that would take those to their means.
type partition struct {
	Data
	reducer reducer
	// clusters holds each cluster's size and weight.
	clusters []op.Change
	// step is nil until the rows have been assigned to the centroids.
	step *step
	// transfers is those of the step, and revisit lists the clusters that those of the last step touched.
	transfers []op.Transfer
	revisit   []int32
	// since is the labelling to ask for changes from, or 0 if the workers have not kept it.
	since uint64
	// moved counts the rows that changed cluster, for display.
	moved int64
}

// step is a move of the centroids that has been planned.
type step struct {
	changes []op.Change // by rising cluster
	moves   bool        // whether any centroid would change
}

// reducer keeps the centroids and the clusters' totals: in this process, or for a large job on the workers.
type reducer interface {
	// sum has the rows assigned and summed. With since set, it adds only what has changed since that labelling.
	sum(ctx context.Context, since uint64) (*op.Summed, error)
	// plan finds the step to the means, in place of any that was planned before. It returns nil if the totals are lost.
	plan(ctx context.Context, options op.StepOptions) (*step, error)
	// move takes the step that was planned last.
	move(ctx context.Context)
	// centroids is for requests, and matrix fetches their values.
	centroids() exec.Centroids
	matrix(ctx context.Context) (Matrix, error)
	close(ctx context.Context)
}

// newPartition returns a partition that must be closed.
func newPartition(ctx context.Context, data Data, centroids Matrix) (*partition, error) {
	if !data.usesExchange(centroids.Len()) {
		return newLocalPartition(data, centroids), nil
	}
	reducer, err := newRemoteReducer(ctx, data, centroids)
	return &partition{Data: data, reducer: reducer, clusters: make([]op.Change, centroids.Len())}, err
}

// newLocalPartition returns a partition whose totals are in this process. It need not be closed.
func newLocalPartition(data Data, centroids Matrix) *partition {
	return &partition{Data: data, reducer: &localReducer{Data: data, values: centroids}, clusters: make([]op.Change, centroids.Len())}
}

// assign gives each row to its nearest centroid.
func (p *partition) assign(ctx context.Context) error {
	if p.step != nil {
		p.moved = 0
		return nil
	}
	if err := p.sum(ctx); err != nil {
		return err
	}
	return p.plan(ctx, nil)
}

func (p *partition) sum(ctx context.Context) error {
	summed, err := p.reducer.sum(ctx, p.since)
	if err != nil {
		return err
	}
	if summed.Stale {
		p.since = 0
		return p.sum(ctx)
	}
	if p.since == 0 {
		clear(p.clusters)
	}
	p.moved, p.since = summed.Moved, summed.Labelling
	if summed.LabelsDropped {
		p.since = 0
	}
	return nil
}

// plan finds the step to the means.
func (p *partition) plan(ctx context.Context, transfers []op.Transfer) error {
	step, err := p.reducer.plan(ctx, op.StepOptions{Cosine: p.Cosine, Transfers: transfers, Revisit: p.revisit})
	if err != nil {
		return err
	}
	if step == nil {
		p.since = 0
		if err := p.sum(ctx); err != nil {
			return err
		}
		return p.plan(ctx, transfers)
	}
	p.step, p.transfers = step, transfers
	for _, change := range step.changes {
		p.clusters[change.Cluster] = change
	}
	return nil
}

// move takes the step, and returns the summed squared shift of the centroids.
func (p *partition) move(ctx context.Context) (shift float64) {
	for _, change := range p.step.changes {
		shift += change.Shift
	}
	if p.step.moves {
		p.reducer.move(ctx)
		p.step, p.revisit = nil, op.Touched(p.transfers)
	}
	return shift
}

// clusterMeans is the means of some clusters, and the number of their rows that have weight.
type clusterMeans struct {
	Matrix
	members int64
}

// means assigns the rows to the centroids, and moves those to their means.
func (p *partition) means(ctx context.Context) (*clusterMeans, error) {
	if err := p.assign(ctx); err != nil {
		return nil, err
	}
	p.move(ctx)
	matrix, err := p.reducer.matrix(ctx)
	means := &clusterMeans{Matrix: matrix}
	for _, cluster := range p.clusters {
		means.members += cluster.Members
	}
	return means, err
}

// localReducer keeps the totals in this process, which makes an iteration a single round trip.
type localReducer struct {
	Data
	values  Matrix
	totals  op.Totals
	planned exec.Patch
}

func (r *localReducer) sum(ctx context.Context, since uint64) (*op.Summed, error) {
	if since == 0 {
		r.totals = op.Totals{}
	}
	summed, err := r.Run(ctx, &op.Sum{Centroids: r.centroids(), Since: since})
	if err != nil || summed.Stale {
		return summed, err
	}
	return summed, r.totals.Add(&summed.Sums, r.values.Len(), r.Dims)
}

func (r *localReducer) plan(_ context.Context, options op.StepOptions) (*step, error) {
	planned, err := r.totals.Step(r.values.Values, r.Dims, 0, r.values.Len(), options, r.Threads)
	if err != nil {
		return nil, err
	}
	r.planned = planned.Moved
	return &step{planned.Changes, len(planned.Moved.Clusters) > 0}, nil
}

// move makes new centroids, since a worker in this process may still hold the old ones.
func (r *localReducer) move(context.Context) {
	if len(r.planned.Clusters) == r.values.Len() {
		r.values.Values = r.planned.Values
	} else {
		r.values = r.values.Clone()
		r.planned.Apply(r.values.Values, 0, r.Dims)
	}
	r.planned = exec.Patch{}
}

func (r *localReducer) centroids() exec.Centroids              { return r.values.centroids() }
func (r *localReducer) matrix(context.Context) (Matrix, error) { return r.values, nil }
func (r *localReducer) close(context.Context)                  {}
