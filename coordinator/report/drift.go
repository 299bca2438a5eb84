package report

import (
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/kmeans/kmeans/shared/result"
)

// drift compares the clusters with those of the run before.
type drift struct {
	Previous string
	Changes  listing[change]
	Vanished listing[vanished]
}

type change struct {
	Tag                                 tag
	Status, Rows, Growth, Moved, Radius string
}

type vanished struct {
	Tag        tag
	Rows, Runs string
}

func (s *sectionBuilder) drift() *drift {
	record := s.Model.Drift
	if record == nil || len(record.Changes)+len(record.Vanished) == 0 {
		return nil
	}
	// If not all fit, the clusters that were not there before matter most, and then those that moved farthest.
	listed := topIndices(len(record.Changes), maxListed, func(i int) float64 {
		if record.Changes[i].Status != result.Kept {
			return math.Inf(1)
		}
		return record.Changes[i].Moved
	})
	if len(listed) == len(record.Changes) {
		slices.Sort(listed)
	}
	d := &drift{
		Previous: shorten(record.Previous, maxPath),
		Changes:  firstItems(listed, func(i int) change { return s.change(record.Changes[i]) }),
		Vanished: firstItems(record.Vanished, func(v result.Vanished) vanished {
			return vanished{clusterTag(v.Cluster), countOf(v.Size, "row"), countOf(v.Runs, "run")}
		}),
	}
	d.Changes.More = len(record.Changes) - len(listed)
	return d
}

func (s *sectionBuilder) change(c result.Change) change {
	row := change{Tag: clusterTag(c.Cluster), Status: c.Status, Growth: "–", Moved: "–", Radius: "–"}
	i, found := slices.BinarySearch(s.Model.Clusters, c.Cluster)
	if found {
		row.Rows, row.Radius = humanize.Comma(s.Model.Sizes[i]), number(s.Model.Radii[i])
	}
	if c.Status != result.New {
		row.Moved, row.Growth = number(c.Moved), numberToResolution(float64(c.SizeChange), 1)
		if c.SizeChange > 0 {
			row.Growth = "+" + row.Growth
		}
	}
	return row
}
