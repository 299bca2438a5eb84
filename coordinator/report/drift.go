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

func (s *survey) drift() *drift {
	record := s.Model.Drift
	if record == nil || len(record.Changes)+len(record.Vanished) == 0 {
		return nil
	}
	// If not all fit, the clusters that were not there before matter most, and then those that moved farthest.
	telling := highest(len(record.Changes), maxListed, func(i int) float64 {
		if record.Changes[i].Status != result.Kept {
			return math.Inf(1)
		}
		return record.Changes[i].Moved
	})
	if len(telling) == len(record.Changes) {
		slices.Sort(telling)
	}
	d := &drift{
		Previous: clip(record.Previous, maxPath),
		Changes:  list(telling, func(i int) change { return s.change(record.Changes[i]) }),
		Vanished: list(record.Vanished, func(v result.Vanished) vanished {
			return vanished{clusterTag(v.Cluster), counted(v.Size, "row"), counted(v.Runs, "run")}
		}),
	}
	d.Changes.More = len(record.Changes) - len(telling)
	return d
}

func (s *survey) change(c result.Change) change {
	row := change{Tag: clusterTag(c.Cluster), Status: c.Status, Growth: "–", Moved: "–", Radius: "–"}
	if i, found := slices.BinarySearch(s.Model.Clusters, c.Cluster); found {
		row.Rows, row.Radius = humanize.Comma(s.Model.Sizes[i]), number(s.Model.Radii[i])
	}
	if c.Status != result.New {
		row.Moved, row.Growth = number(c.Moved), numberTo(float64(c.SizeChange), 1)
		if c.SizeChange > 0 {
			row.Growth = "+" + row.Growth
		}
	}
	return row
}
