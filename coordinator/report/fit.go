package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/kmeans/kmeans/shared/result"
)

// convergence tells how the iteration ended. Plot is nil if it was too short to draw.
type convergence struct {
	Summary string
	Plot    *figure
}

func (s *sectionBuilder) convergence() *convergence {
	history := s.Model.History
	if len(history) == 0 {
		return nil
	}
	var points plotter.XYs
	refilled := 0
	for i, step := range history {
		refilled += step.Refilled
		if step.Shift > 0 {
			points = append(points, plotter.XY{X: float64(i + 1), Y: math.Log10(step.Shift)})
		}
	}
	c := new(convergence)
	switch {
	case !s.Model.Converged:
		c.Summary = fmt.Sprintf("The centres were still moving when the fit stopped, after %s.", countOf(len(history), "iteration"))
	case history[len(history)-1].Shift == 0:
		c.Summary = fmt.Sprintf("In iteration %d the centres did not move at all.", len(history))
	default:
		c.Summary = fmt.Sprintf("In iteration %d the centres’ movement fell within the tolerance.", len(history))
	}
	if s.Model.Settings.Init == "auto" {
		c.Summary += " The search for their starting places is not counted."
	}
	if refilled > 0 {
		c.Summary += fmt.Sprintf(" An empty cluster was restarted %s.", countOf(refilled, "time"))
	}
	if len(points) > 1 {
		c.Plot = shiftFigure(points)
		c.Plot.Caption = c.Summary
	}
	return c
}

// shiftFigure plots logarithms on a scale of powers of ten.
func shiftFigure(points plotter.XYs) *figure {
	f := newFigure("Iteration", "Squared movement of the centres")
	f.curve(points)
	setRange(&f.plot.Y, math.Floor(f.plot.Y.Min), math.Ceil(f.plot.Y.Max), 1)
	var ticks plot.ConstantTicks
	for _, tick := range f.plot.Y.Tick.Marker.Ticks(0, 0) {
		power := math.Pow10(int(tick.Value))
		ticks = append(ticks, plot.Tick{Value: tick.Value, Label: numberToResolution(power, power)})
	}
	f.plot.Y.Tick.Marker = ticks
	return f
}

// choice shows how k was picked from a range.
type choice struct {
	K                 int
	Elbow, Silhouette *figure
	Scores            listing[score]
}

type score struct {
	K                                                    int
	Chosen                                               bool
	Inertia, Silhouette, DaviesBouldin, CalinskiHarabasz string
}

func (s *sectionBuilder) choice() *choice {
	record := s.Model.Choice
	if record == nil || len(record.Candidates) < 2 {
		return nil
	}
	var inertias, silhouettes plotter.XYs
	for _, c := range record.Candidates {
		inertias = append(inertias, plotter.XY{X: float64(c.K), Y: c.Inertia})
		if c.K > 1 {
			silhouettes = append(silhouettes, plotter.XY{X: float64(c.K), Y: c.Silhouette})
		}
	}
	c := &choice{K: s.k, Elbow: s.scoreFigure("Inertia", inertias), Silhouette: s.scoreFigure("Silhouette", silhouettes)}
	c.Elbow.Caption = "Inertia falls as clusters are added; past an elbow, more of them gain little."
	if 0 < s.Model.Settings.Sample && s.Model.Settings.Sample < s.labelled {
		c.Elbow.Caption += " It was measured on the rows that --sample chose."
	}
	if record.Elbow > 0 {
		c.Elbow.Caption += fmt.Sprintf(" The curve bends most at k = %d.", record.Elbow)
	}
	c.Silhouette.Caption = fmt.Sprintf("The silhouette is near 1 when clusters lie well apart, and near 0 when they overlap. "+
		"It was measured on %s.", countOf(record.SilhouetteRows, "row"))

	// A long table is cut to the values around the chosen one.
	chosen := slices.IndexFunc(record.Candidates, func(c result.Candidate) bool { return c.K == s.k })
	first := max(min(chosen-maxListed/2, len(record.Candidates)-maxListed), 0)
	c.Scores = firstItems(record.Candidates[first:], s.score)
	c.Scores.More += first
	return c
}

func (s *sectionBuilder) score(c result.Candidate) score {
	row := score{c.K, c.K == s.k, number(c.Inertia), "–", "–", "–"}
	if c.K > 1 {
		row.Silhouette, row.DaviesBouldin = number(c.Silhouette), number(c.DaviesBouldin)
		row.CalinskiHarabasz = number(c.CalinskiHarabasz)
	}
	return row
}

func (s *sectionBuilder) scoreFigure(name string, points plotter.XYs) *figure {
	f := newFigure("Number of clusters, k", name)
	f.curve(points)
	for _, point := range points {
		if int(point.X) == s.k {
			f.plot.Add(markers{{point, accent, strconv.Itoa(s.k)}})
		}
	}
	return f
}
