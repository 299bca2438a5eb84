package cluster

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
)

// partition is the rows' sums and means by nearest centroid. The sums are exact, so it can follow the centroids by
// asking only for the rows that moved, and still hold what summing all rows afresh would give.
type partition struct {
	Data
	total *pass.Summary
	means Matrix
	moved int64
	// since is the labelling to ask for changes from, or 0 if the workers have not kept it.
	since uint64
}

func newPartition(data Data) *partition { return &partition{Data: data, total: new(pass.Summary)} }

// assign gives each row to its nearest centroid.
func (p *partition) assign(ctx context.Context, centroids Matrix) error {
	labelling := nearest.Labelling(centroids.Values, nil)
	if labelling == p.total.Labelling {
		p.moved = 0
		return nil
	}
	reply, err := p.Run(ctx, pass.Request{Centroids: centroids.Values, Assign: &pass.Assign{Since: p.since}})
	if err != nil {
		return err
	}
	if reply.Stale {
		p.since = 0
		return p.assign(ctx, centroids)
	}
	if p.since == 0 {
		p.total, p.means = new(pass.Summary), centroids.Clone()
	}
	changed := slices.Clone(reply.Sums.Groups)
	if p.moved, p.since = reply.Moved, labelling; reply.Forgetful {
		p.since = 0
	}
	if err := p.total.Merge(reply); err != nil {
		return err
	}
	p.total.Labelling = labelling
	// A cluster without a mean keeps its centroid, which may have changed even if its rows have not.
	for c, members := range p.total.Members {
		if _, listed := slices.BinarySearch(reply.Sums.Groups, int32(c)); !listed && members == 0 {
			changed = append(changed, int32(c))
		}
	}
	p.setMeans(p.means, centroids, p.total, changed)
	return nil
}

// setMeans sets some rows of means from sums. A cluster with no weight, or no direction, keeps its centroid.
func (d Data) setMeans(means, centroids Matrix, sums *pass.Summary, clusters []int32) {
	parallel(d.Threads, len(clusters), d.Dims, func(from, to int) {
		for _, c := range clusters[from:to] {
			mean, weight := means.Row(int(c)), sums.Weight(c)
			if weight.High > 0 {
				sums.Sums.Mean(mean, c, weight)
			}
			if weight.High <= 0 || d.Cosine && !normalize(mean) {
				copy(mean, centroids.Row(int(c)))
			}
		}
	})
}
