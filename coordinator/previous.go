package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// earlier is what a series remembers of the result before this one.
type earlier struct {
	Folder          string
	Columns         []string
	cluster.Earlier // in input units
	Sizes           []int64
	Absent          []int
}

func readEarlier(ctx context.Context, st store.Reader, folder string) (*earlier, error) {
	model, centroids, _, err := result.Load(ctx, st, folder)
	if err != nil {
		return nil, fmt.Errorf("--previous: %w", err)
	}
	e := &earlier{Folder: folder, Columns: model.Columns, Sizes: model.Sizes, Absent: make([]int, model.K)}
	e.IDs, e.Centroids = model.Clusters, cluster.Matrix{Values: centroids, Dims: model.Dims}
	e.Homes, e.Radii = e.Centroids.Clone(), model.Radii
	if model.Drift != nil {
		for c, change := range model.Drift.Changes {
			if change.Home != nil {
				copy(e.Homes.Row(c), change.Home.Centroid)
				e.Radii[c] = change.Home.Radius
			}
		}
		for _, gone := range model.Drift.Vanished {
			e.Homes.Values, e.Radii = append(e.Homes.Values, gone.Centroid...), append(e.Radii, gone.Radius)
			e.IDs, e.Sizes, e.Absent = append(e.IDs, gone.Cluster), append(e.Sizes, gone.Size), append(e.Absent, gone.Runs)
		}
	}
	return e, nil
}

func (e *earlier) sound() bool {
	n := e.Homes.Len()
	return whole(e.Homes) && whole(e.Centroids) && e.Centroids.Dims == e.Homes.Dims && e.Centroids.Len() <= n &&
		len(e.IDs) == n && len(e.Radii) == n && len(e.Sizes) == n && len(e.Absent) == n
}

func (e *earlier) home(i int) result.Home {
	return result.Home{Centroid: e.Homes.Row(i), Radius: e.Radii[i]}
}

// align puts the earlier features in the order of layout.
func (e *earlier) align(layout dataset.Layout) error {
	order := make([]int, len(layout.Columns))
	for j, name := range layout.Columns {
		if order[j] = slices.Index(e.Columns, name); order[j] < 0 {
			order[j] = slices.IndexFunc(e.Columns, func(old string) bool { return strings.EqualFold(old, name) })
		}
	}
	if e.Homes.Dims != layout.Dims || len(e.Columns) != len(order) || slices.Contains(order, -1) {
		return fault.Usage.Errorf("--previous %s has the features %q in %d dimensions, and this input %q in %d: "+
			"choose the same with --columns, or start a new series", e.Folder, e.Columns, e.Homes.Dims, layout.Columns, layout.Dims)
	}
	for _, points := range []cluster.Matrix{e.Centroids, e.Homes} {
		for c := 0; c < points.Len() && !layout.Vector; c++ {
			old := slices.Clone(points.Row(c))
			for j, from := range order {
				points.Row(c)[j] = old[from]
			}
		}
		if err := checkCentroids(points.Values, layout, "--previous "+e.Folder); err != nil {
			return err
		}
	}
	e.Columns = layout.Columns
	return nil
}

// carryOn gives each centroid the id of the earlier cluster that it carries on, or a new one, and records the drift.
func (f *fitting) carryOn(ctx context.Context, centroids cluster.Matrix, sizes []int64) ([]int32, error) {
	e, p := f.saved.Earlier, f.model.Preprocessing
	before, homes := f.all.Fitting(toSpace(e.Centroids, p)), f.all.Fitting(toSpace(e.Homes, p))
	matches, err := f.fitted.Match(ctx, centroids, cluster.Earlier{IDs: e.IDs, Centroids: before, Homes: homes, Radii: e.Radii}, f.seed(seedMatch))
	if err != nil {
		return nil, err
	}

	drift := &result.Drift{Previous: e.Folder}
	ids, taken, unused := make([]int32, len(matches)), make([]bool, homes.Len()), slices.Max(e.IDs)+1
	for _, c := range cluster.BySize(sizes) {
		var change result.Change
		switch old, centroid := int(matches[c].Earlier), centroids.Row(int(c)); {
		case old < 0:
			change.Cluster, change.Status = unused, "new"
			unused++
		case old < before.Len():
			change.Cluster, change.Status, taken[old] = e.IDs[old], "kept", true
			change.Moved, change.SizeBefore = cluster.Distance(centroid, before.Row(old)), e.Sizes[old]
		default:
			change.Cluster, change.Status, taken[old] = e.IDs[old], "returned", true
			change.Moved = cluster.Distance(centroid, homes.Row(old))
		}
		if matches[c].Merged {
			change.Home = new(e.home(int(matches[c].Earlier)))
		}
		ids[c], drift.Changes = change.Cluster, append(drift.Changes, change)
	}
	slices.SortFunc(drift.Changes, func(a, b result.Change) int { return cmp.Compare(a.Cluster, b.Cluster) })

	// The vanished come in the order in which they went, the latest first, so the longest gone are forgotten.
	const leastRemembered = 32
	for old, id := range e.IDs {
		if !taken[old] && len(drift.Vanished) < max(leastRemembered, len(ids), before.Len()) {
			drift.Vanished = append(drift.Vanished, result.Vanished{
				Cluster: id, Size: e.Sizes[old], Home: e.home(old), Runs: e.Absent[old] + 1,
			})
		}
	}
	f.model.Drift = drift
	return ids, nil
}
