package coordinator

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/nearest"
)

// finish numbers the clusters, derives what the flags ask for, and publishes.
func (f *fitting) finish(ctx context.Context, best outcome) error {
	f.enter("label")
	m, k := f.model, best.Fit.Centroids.Len()
	m.K, m.History, m.Iterations, m.Converged = k, best.Fit.History, len(best.Fit.History), best.Fit.Converged
	centroids := toInputUnits(best.Fit.Centroids, m.Preprocessing)
	scaled := toSpace(centroids, m.Preprocessing) // as predict will find them

	ids, err := f.number(ctx, scaled, best.Sizes)
	if err != nil {
		return err
	}
	ranks := cluster.Ranks(ids)
	m.Clusters = slices.Sorted(slices.Values(ids))
	m.NextID = max(m.UnusedID(), f.saved.Series.NextID)
	if slices.IsSorted(ranks) {
		ranks = nil
	}
	var placement cluster.Placement
	if f.capper != nil {
		// Moves are planned for centroids in the model's order, so that ties fall as they will for predict.
		centroids, scaled = centroids.Ranked(ranks), scaled.Ranked(ranks)
		placement, err = f.placeRows(ctx, scaled, best.Fit.Pricing.Ranked(ranks))
		if err != nil {
			return err
		}
		ranks = nil
	}
	if f.Settings.Groups > 0 {
		if err := f.group(ctx, scaled, ranks, placement.Sizes); err != nil {
			return err
		}
	}
	if f.Settings.Outliers > 0 {
		if m.Outliers, err = f.all.OutlierRule(ctx, scaled, ranks, f.Settings.Outliers, m.Rows, f.seed(seedOutliers)); err != nil {
			return err
		}
	}
	if f.Settings.Similarity != 0 {
		err = f.findDuplicates(ctx, scaled.InOrder(ranks))
		if err != nil {
			return err
		}
	}
	labelled, err := f.label(ctx, f.all, scaled, ranks, placement.Moves)
	if err != nil {
		return err
	}
	if m.Drift != nil {
		for i := range m.Drift.Changes {
			m.Drift.Changes[i].SizeChange = m.Sizes[i] - m.Drift.Changes[i].SizeBefore
		}
	}
	return f.publish(ctx, centroids.Ranked(ranks), labelled)
}

// number gives each centroid its id.
func (f *fitting) number(ctx context.Context, centroids cluster.Matrix, sizes []int64) ([]int32, error) {
	switch {
	case f.start != nil:
		return nearest.Sequence(len(sizes)), nil
	case f.earlier != nil:
		return f.keepIDs(ctx, centroids, sizes)
	}
	return cluster.RanksBySize(sizes), nil
}

// group builds Ward's tree. It counts the clusters' rows if sizes is nil.
func (f *fitting) group(ctx context.Context, centroids cluster.Matrix, ranks []int32, sizes []int64) error {
	if sizes == nil {
		measured, err := f.all.Measure(ctx, centroids, ranks)
		if err != nil {
			return err
		}
		sizes = measured.Sizes
	}
	var err error
	f.model.Tree, err = cluster.Ward(ctx, centroids.Ranked(ranks), sizes, min(f.Settings.Groups, centroids.Len()))
	return err
}
