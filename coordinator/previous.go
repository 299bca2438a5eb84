package coordinator

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/feature"
	"github.com/kmeans/kmeans/shared/result"
)

// earlier is the ids of the result that a fit follows. Lists by id have its clusters first, and then its vanished ids.
type earlier struct {
	Folder          string
	Columns         []string
	Encoding        feature.Encoding
	cluster.Earlier // in input units
	Sizes           []int64
	// Absent counts the runs for which each id has had no cluster.
	Absent []int
}

// newEarlier leaves the snapshot as it is.
func newEarlier(s *result.Snapshot) *earlier {
	m := s.Model
	e := &earlier{Folder: s.Folder, Columns: m.Columns, Encoding: m.Preprocessing.Encoding, Sizes: slices.Clone(m.Sizes), Absent: make([]int, m.K)}
	e.IDs, e.Radii = slices.Clone(m.Clusters), slices.Clone(m.Radii)
	e.Centroids = cluster.Matrix{Values: slices.Clone(s.Centroids), Dims: m.Dims}
	e.Homes = e.Centroids.Clone()
	if m.Drift == nil {
		return e
	}
	for c, change := range m.Drift.Changes {
		if change.Home != nil {
			copy(e.Homes.Row(c), change.Home.Centroid)
			e.Radii[c] = change.Home.Radius
		}
	}
	for _, gone := range m.Drift.Vanished {
		e.Homes.Values, e.Radii = append(e.Homes.Values, gone.Centroid...), append(e.Radii, gone.Radius)
		e.IDs, e.Sizes, e.Absent = append(e.IDs, gone.Cluster), append(e.Sizes, gone.Size), append(e.Absent, gone.Runs)
	}
	return e
}

func (e *earlier) home(i int) result.Home {
	return result.Home{Centroid: e.Homes.Row(i), Radius: e.Radii[i]}
}

// findColumns returns the index in earlier of each of columns, or -1. Letter case counts only where it must.
func findColumns(columns, earlier []string) []int {
	exact, folded := map[string]int{}, map[string]int{}
	for j, name := range slices.Backward(earlier) {
		exact[name], folded[strings.ToLower(name)] = j+1, j+1
	}
	indices := make([]int, len(columns))
	for j, name := range columns {
		indices[j] = cmp.Or(exact[name], folded[strings.ToLower(name)]) - 1
	}
	return indices
}

// align gives the earlier centroids the features of layout, in its order. The share of a value that no longer has an
// indicator goes to the column's other values.
func (e *earlier) align(layout dataset.Layout, encoding feature.Encoding) error {
	numbers := layout.Columns[:len(layout.Columns)-encoding.Indicators()]
	earlierNumbers := e.Columns[:len(e.Columns)-e.Encoding.Indicators()]
	order := findColumns(numbers, earlierNumbers)
	targets, sameCategorical := indicatorTargets(e.Encoding, encoding)
	sameNumbers := e.Homes.Dims-len(targets) == layout.Dims-encoding.Indicators() &&
		len(earlierNumbers) == len(order) && !slices.Contains(order, -1)
	if !sameNumbers || !sameCategorical {
		return fault.Usage.Errorf("--previous %s has the features %q in %d dimensions, and this input %q in %d: "+
			"choose the same with --columns and --categorical, or start a new series",
			e.Folder, inputColumns(earlierNumbers, e.Encoding), e.Homes.Dims, inputColumns(numbers, encoding), layout.Dims)
	}
	for _, points := range []*cluster.Matrix{&e.Centroids, &e.Homes} {
		if !layout.Vector {
			*points = rearrange(*points, layout.Dims, order, targets)
		}
		if err := checkCentroids(points.Values, layout, "--previous "+e.Folder); err != nil {
			return err
		}
	}
	e.Columns, e.Encoding = layout.Columns, encoding
	return nil
}

// rearrange takes each number from its place in order, and adds each indicator to its target.
func rearrange(points cluster.Matrix, dims int, order, targets []int) cluster.Matrix {
	arranged := cluster.Matrix{Values: make([]float64, points.Len()*dims), Dims: dims}
	for c := range points.Len() {
		old, point := points.Row(c), arranged.Row(c)
		for j, from := range order {
			point[j] = old[from]
		}
		for i, target := range targets {
			point[len(order)+target] += old[len(order)+i]
		}
	}
	return arranged
}

// keepIDs gives each centroid the id of the earlier cluster that it continues, or a new one, and records the drift.
func (f *fitting) keepIDs(ctx context.Context, centroids cluster.Matrix, sizes []int64) ([]int32, error) {
	e, p := f.earlier, f.model.Preprocessing
	before, homes := f.all.Fitting(toSpace(e.Centroids, p)), f.all.Fitting(toSpace(e.Homes, p))
	matches, err := f.fitted.Match(ctx, centroids, cluster.Earlier{IDs: e.IDs, Centroids: before, Homes: homes, Radii: e.Radii}, f.seed(seedMatch))
	if err != nil {
		return nil, err
	}
	var unused int32
	if slices.ContainsFunc(matches, func(m cluster.Match) bool { return m.Earlier < 0 }) {
		unused, err = f.unusedID(ctx)
		if err != nil {
			return nil, err
		}
	}

	drift := &result.Drift{Previous: e.Folder}
	ids, taken := make([]int32, len(matches)), make([]bool, homes.Len())
	for _, c := range cluster.BySize(sizes) {
		var change result.Change
		old, centroid := int(matches[c].Earlier), centroids.Row(int(c))
		switch {
		case old < 0:
			change.Cluster, change.Status = unused, result.New
			unused++
		case old < before.Len():
			change.Cluster, change.Status, taken[old] = e.IDs[old], result.Kept, true
			change.Moved, change.SizeBefore = cluster.Distance(centroid, before.Row(old)), e.Sizes[old]
		default:
			change.Cluster, change.Status, taken[old] = e.IDs[old], result.Returned, true
			change.Moved = cluster.Distance(centroid, homes.Row(old))
		}
		if matches[c].Merged {
			change.Home = new(e.home(old))
		}
		ids[c], drift.Changes = change.Cluster, append(drift.Changes, change)
	}
	slices.SortFunc(drift.Changes, func(a, b result.Change) int { return cmp.Compare(a.Cluster, b.Cluster) })
	drift.Vanished = e.vanished(taken, len(ids))
	if !f.saved.Series.IsLater {
		f.model.Drift = drift
	}
	return ids, nil
}

// vanished lists the ids that no cluster took. The last to vanish come first, so the longest gone are forgotten.
func (e *earlier) vanished(taken []bool, k int) (vanished []result.Vanished) {
	const fewestRemembered = 32
	for old, id := range e.IDs {
		if !taken[old] && len(vanished) < max(fewestRemembered, k, e.Centroids.Len()) {
			vanished = append(vanished, result.Vanished{Cluster: id, Size: e.Sizes[old], Home: e.home(old), Runs: e.Absent[old] + 1})
		}
	}
	return vanished
}
