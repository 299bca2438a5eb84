package coordinator

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/cluster"
)

func (r *run) note(format string, args ...any) {
	r.model.Notes = append(r.model.Notes, fmt.Sprintf(format, args...))
}

func (r *run) notePassedOver() {
	const mostNamed = 3
	passed := r.plan.PassedOver
	if len(passed) > 0 {
		r.note("Files that are not data were passed over (%d): %s.", len(passed), strings.Join(passed[:min(len(passed), mostNamed)], ", "))
	}
}

// advise notes the features that most often spoil a clustering. Pilot is some rows in input order.
func (f *fitting) advise(pilot cluster.Matrix, spread cluster.Spread) {
	const nearlyAll = 0.9
	f.notePassedOver()
	if f.plan.Vector || f.plan.Dims == 1 {
		return
	}
	widest := slices.Index(spread.Variance, slices.Max(spread.Variance))
	if share := spread.Variance[widest] / (spread.Radius() * spread.Radius()); share >= nearlyAll && f.Settings.Scale != Standard {
		f.note("%q holds %.0f%% of the variance, so it decides the clusters almost alone. --scale standard evens the features out.",
			f.plan.Columns[widest], math.Floor(100*share))
	}
	for j, column := range f.plan.Columns {
		if rises(pilot, j) {
			f.note("%q only ever rises, like a depth, a time or a row number. If it is no feature, use --exclude %q.", column, column)
		}
	}
}

// rises reports whether a column never falls, and steps up too often to be a feature that the rows were sorted by.
func rises(rows cluster.Matrix, column int) bool {
	const fewestSteps = 7
	steps := 0
	for i := 1; i < rows.Len(); i++ {
		switch before, x := rows.Row(i - 1)[column], rows.Row(i)[column]; {
		case x < before:
			return false
		case x > before:
			steps++
		}
	}
	return steps >= max(fewestSteps, min(rows.Len()/2, 300))
}
