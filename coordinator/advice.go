package coordinator

import (
	"context"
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
func (f *fitting) advise(ctx context.Context, pilot cluster.Matrix, spread cluster.Spread) {
	const nearlyAll = 0.9
	f.notePassedOver()
	if f.plan.Vector {
		return
	}
	f.suggestCategorical(ctx)
	f.suggestLog(pilot)
	if f.plan.Dims == 1 {
		return
	}
	widest := slices.Index(spread.Variance, slices.Max(spread.Variance))
	share := spread.Variance[widest] / (spread.Radius() * spread.Radius())
	if share >= nearlyAll && f.Settings.Scale != Standard {
		f.note("%q holds %.0f%% of the variance, so it decides the clusters almost alone. --scale standard evens the features out.",
			f.plan.Columns[widest], math.Floor(100*share))
	}
	for j, column := range f.model.Numbers() {
		if rises(pilot, j) {
			f.note("%q only ever rises, like a depth, a time or a row number. If it is no feature, use --exclude %q.", column, column)
		}
	}
}

// suggestCategorical spares a series, whose features are settled.
func (f *fitting) suggestCategorical(ctx context.Context) {
	if f.saved.Series.Latest != nil {
		return
	}
	columns := f.plan.FewValued(ctx, f.Store)
	if len(columns) > 0 {
		f.note("Columns with only a few values were left out. --categorical %q would use them.",
			strings.Join(slices.Concat(f.Settings.Categorical, columns), ","))
	}
}

// suggestLog looks at tables of ordinary width. The cosine metric leaves no trace of a column's own values in the pilot.
func (f *fitting) suggestLog(pilot cluster.Matrix) {
	const mostColumns, mostRows = 64, 1000
	if f.plan.Numbers() > mostColumns || f.Settings.Metric == Cosine {
		return
	}
	pilot = toInputUnits(pilot, f.model.Preprocessing)
	values := make([]float64, min(pilot.Len(), mostRows))
	var columns []string
	for j, column := range f.model.Numbers() {
		for i := range values {
			values[i] = pilot.Row(i * pilot.Len() / len(values))[j]
		}
		if !f.plan.Encoding.IsLog(j) && hasLongTail(values) {
			columns = append(columns, column)
		}
	}
	if len(columns) > 0 {
		f.note("Some features have a long tail, so their few large values will take most of the clusters. --log %q shortens it.",
			strings.Join(slices.Concat(f.Settings.Log, columns), ","))
	}
}

// hasLongTail reports whether values are spread like amounts of money: mostly small, with ever fewer that are ever
// larger. It sorts them.
func hasLongTail(values []float64) bool {
	const fewestValues = 100
	slices.Sort(values)
	percentile := func(p int) float64 { return values[(len(values)-1)*p/100] }
	median := percentile(50)
	if len(values) < fewestValues || percentile(5) < -1e-9*percentile(99) || percentile(99) < 10 {
		return false
	}
	return percentile(90)-median > 2*(median-percentile(10)) && percentile(99) > 2*percentile(90) && percentile(90) > median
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
