package cluster

import (
	"context"

	"github.com/kmeans/kmeans/shared/op"
)

// partition is the rows' division among centroids, and the step that would take those to their means.
type partition struct {
	Data
	centroids Matrix
	totals    op.Totals
	// clusters holds each cluster's size and weight.
	clusters []op.Change
	// step is nil until the rows have been assigned to the centroids.
	step *op.Step
	// since is the labelling to ask for changes from, or 0 if the workers have not kept it.
	since uint64
	// moved counts the rows that changed cluster, for display.
	moved int64
}

func newPartition(data Data, centroids Matrix) *partition {
	return &partition{Data: data, centroids: centroids, clusters: make([]op.Change, centroids.Len())}
}

// assign gives each row to its nearest centroid.
func (p *partition) assign(ctx context.Context) error {
	if p.step != nil {
		p.moved = 0
		return nil
	}
	summed, err := p.Run(ctx, &op.Sum{Centroids: p.centroids.centroids(), Since: p.since})
	if err != nil {
		return err
	}
	if summed.Stale {
		p.since = 0
		return p.assign(ctx)
	}
	if p.since == 0 {
		p.totals = op.Totals{}
		clear(p.clusters)
	}
	p.moved, p.since = summed.Moved, summed.Labelling
	if summed.LabelsDropped {
		p.since = 0
	}
	if err := p.totals.Add(&summed.Sums, len(p.clusters), p.Dims); err != nil {
		return err
	}
	return p.plan(nil)
}

// plan finds the step to the means.
func (p *partition) plan(transfers []op.Transfer) (err error) {
	p.step, err = p.totals.Step(p.centroids.Values, p.Dims, p.Cosine, transfers, p.Threads)
	if err != nil {
		return err
	}
	for _, change := range p.step.Changes {
		p.clusters[change.Cluster] = change
	}
	return nil
}

// move takes the step, and returns the summed squared shift of the centroids.
func (p *partition) move() (shift float64) {
	for _, change := range p.step.Changes {
		shift += change.Shift
	}
	if len(p.step.Moved.Clusters) > 0 {
		p.centroids = p.centroids.Clone()
		p.step.Moved.Apply(p.centroids.Values, p.Dims)
		p.step = nil
	}
	return shift
}

func (p *partition) sizes() []int64 {
	sizes := make([]int64, len(p.clusters))
	for c, cluster := range p.clusters {
		sizes[c] = cluster.Rows
	}
	return sizes
}
