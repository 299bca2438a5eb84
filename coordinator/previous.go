package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/coordinator/cluster"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// earlier is what a series remembers of the result before this one.
type earlier struct {
	Folder  string
	Columns []string
	// Places is in input units. It starts with the Live clusters by rising id, and goes on with the vanished.
	Places cluster.Matrix
	Live   int
	IDs    []int32
	Sizes  []int64
	Absent []int
}

func readEarlier(ctx context.Context, st store.Reader, folder string) (*earlier, error) {
	model, centroids, _, err := result.Load(ctx, st, folder)
	if err != nil {
		return nil, fmt.Errorf("--previous: %w", err)
	}
	e := &earlier{
		Folder: folder, Columns: model.Columns, Places: cluster.Matrix{Values: centroids, Dims: model.Dims},
		Live: model.K, IDs: model.Clusters, Sizes: model.Sizes, Absent: make([]int, model.K),
	}
	if model.Drift != nil {
		for _, gone := range model.Drift.Vanished {
			e.Places.Values = append(e.Places.Values, gone.Centroid...)
			e.IDs, e.Sizes, e.Absent = append(e.IDs, gone.Cluster), append(e.Sizes, gone.Size), append(e.Absent, gone.Runs)
		}
	}
	return e, nil
}

func (e *earlier) sound() bool {
	n := e.Places.Len()
	return whole(e.Places) && 0 < e.Live && e.Live <= n && len(e.IDs) == n && len(e.Sizes) == n && len(e.Absent) == n
}

func (e *earlier) live() cluster.Matrix {
	return cluster.Matrix{Values: e.Places.Values[:e.Live*e.Places.Dims], Dims: e.Places.Dims}
}

// align puts the earlier features in the order of layout.
func (e *earlier) align(layout dataset.Layout) error {
	order := make([]int, len(layout.Columns))
	for j, name := range layout.Columns {
		if order[j] = slices.Index(e.Columns, name); order[j] < 0 {
			order[j] = slices.IndexFunc(e.Columns, func(old string) bool { return strings.EqualFold(old, name) })
		}
	}
	if e.Places.Dims != layout.Dims || len(e.Columns) != len(order) || slices.Contains(order, -1) {
		return fault.Usage.Errorf("--previous %s has the features %q in %d dimensions, and this input %q in %d: "+
			"choose the same with --columns, or start a new series", e.Folder, e.Columns, e.Places.Dims, layout.Columns, layout.Dims)
	}
	for c := 0; c < e.Places.Len() && !layout.Vector; c++ {
		place := e.Places.Row(c)
		old := slices.Clone(place)
		for j, from := range order {
			place[j] = old[from]
		}
	}
	e.Columns = layout.Columns
	return checkCentroids(e.Places.Values, layout, "--previous "+e.Folder)
}

// carryOn gives each centroid the id of the earlier cluster that it carries on, or a new one, and records the drift.
func (f *fitting) carryOn(ctx context.Context, centroids cluster.Matrix, sizes []int64) ([]int32, error) {
	e := f.saved.Earlier
	places := f.all.Fitting(toSpace(e.Places, f.model.Preprocessing))
	matches, err := f.fitted.Match(ctx, centroids, places, e.IDs, e.Live, f.seed(seedMatch))
	if err != nil {
		return nil, err
	}

	drift := &result.Drift{Previous: e.Folder}
	ids, taken, unused := make([]int32, len(matches)), make([]bool, places.Len()), slices.Max(e.IDs)+1
	for _, c := range cluster.BySize(sizes) {
		change := result.Change{Cluster: unused, Status: "new"}
		if old := int(matches[c]); old >= 0 {
			taken[old] = true
			change = result.Change{Cluster: e.IDs[old], Status: "returned", Moved: cluster.Distance(centroids.Row(int(c)), places.Row(old))}
			if old < e.Live {
				change.Status, change.SizeBefore = "kept", e.Sizes[old]
			}
		} else {
			unused++
		}
		ids[c], drift.Changes = change.Cluster, append(drift.Changes, change)
	}
	slices.SortFunc(drift.Changes, func(a, b result.Change) int { return cmp.Compare(a.Cluster, b.Cluster) })

	// The vanished come in the order in which they went, the latest first, so the longest gone are forgotten.
	const leastRemembered = 32
	for old, id := range e.IDs {
		if !taken[old] && len(drift.Vanished) < max(leastRemembered, len(ids), e.Live) {
			drift.Vanished = append(drift.Vanished, result.Vanished{
				Cluster: id, Size: e.Sizes[old], Centroid: e.Places.Row(old), Runs: e.Absent[old] + 1,
			})
		}
	}
	f.model.Drift = drift
	return ids, nil
}
