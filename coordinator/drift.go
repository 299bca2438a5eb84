package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/coordinator/baseline"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/result"
)

// DefaultMaxDrift is the limit for a fit with --previous.
const DefaultMaxDrift = 10

// ErrDrift refuses an input that is too unlike that of an earlier result.
var ErrDrift = errors.New("the input has drifted too far")

// measureBaseline describes the input from the sample that the last pass, or one like it, has fetched.
func (r *run) measureBaseline(fetched *op.Fetched) {
	sample, fill := slices.Clone(fetched.Inputs), r.model.Preprocessing.Fill
	for i, x := range sample {
		if len(fill) > 0 && (math.IsNaN(x) || math.IsInf(x, 0)) {
			sample[i] = fill[i%len(fill)]
		}
	}
	r.model.Preprocessing.UndoLogs(sample, r.model.Dims)
	r.model.Baseline = baseline.Measure(sample, r.model.Dims)
}

// compareWith compares the input with that of an earlier result.
func (r *run) compareWith(earlier *result.Model) baseline.Comparison {
	m := r.model
	var features []baseline.Pair
	if m.Vector {
		for j := range min(m.Dims, earlier.Dims) {
			features = append(features, baseline.Pair{Name: fmt.Sprintf("%s[%d]", m.Columns[0], j), Earlier: j, Now: j})
		}
	} else {
		for j, from := range findColumns(m.Numbers(), earlier.Numbers()) {
			if from >= 0 {
				features = append(features, baseline.Pair{Name: m.Columns[j], Earlier: from, Now: j})
			}
		}
	}
	// Categories may come and go. But a batch whose values the model has mostly never seen deserves a word.
	if m.Command == "predict" {
		other := m.Dims - m.Preprocessing.Indicators() - 1
		for _, column := range m.Preprocessing.Categories {
			other += len(column.Values) + 1
			features = append(features, baseline.Pair{Name: m.Columns[other], Earlier: other, Now: other})
		}
	}
	return baseline.Compare(earlier.Baseline, m.Baseline, features, earlier.Rows-earlier.RowsSkipped, m.Rows-m.RowsSkipped)
}

// follow refuses an input that has drifted too far from its series, before any time is spent on fitting it.
// Otherwise it sets the earlier clusters that the fit starts from, and whose ids it keeps.
func (f *fitting) follow(ctx context.Context) error {
	latest := f.saved.Series.Latest
	limit, usual := f.driftLimits()
	if f.Settings.Previous != "" {
		f.model.MaxDrift = usual
	}
	if latest == nil {
		return nil
	}
	fetched, err := f.all.Run(ctx, &f.labelOperation().Fetch)
	if err != nil {
		return err
	}
	f.measureBaseline(fetched)
	followed := f.chooseEarlier(latest, limit, usual)
	f.earlier = newEarlier(followed)
	if err := f.earlier.align(f.plan.Layout, f.plan.Encoding); err != nil {
		return err
	}
	if f.saved.Series.IsLater {
		f.note("This is the earliest result of its series, so its ids are those of %s.", followed.Folder)
		return nil
	}
	if followed != latest {
		f.note("%s was forced, so this result follows %s.", latest.Folder, followed.Folder)
	}
	comparison := f.compareWith(followed.Model)
	if err := f.judge(comparison, followed, limit); err != nil {
		return err
	}
	breaches := comparison.Breaches(usual)
	if len(breaches) > 0 {
		f.model.LastUnforced = cmp.Or(latest.Model.LastUnforced, latest)
		f.warn("This result was forced. Since %s, %s.", followed.Folder, enumerate(breaches))
	}
	return nil
}

// driftLimits returns the limit for this fit, and the one that the series is usually held to.
// A fit that passes the first and not the second was forced.
func (f *fitting) driftLimits() (limit, usual float64) {
	limit = cmp.Or(f.MaxDrift, DefaultMaxDrift)
	switch latest := f.saved.Series.Latest; {
	case limit <= DefaultMaxDrift:
		return limit, limit
	case latest != nil && latest.Model.MaxDrift > 0:
		return limit, latest.Model.MaxDrift
	}
	return limit, DefaultMaxDrift
}

// chooseEarlier returns the latest result, unless that was forced and the input is like the last one that was not.
func (f *fitting) chooseEarlier(latest *result.Snapshot, limit, usual float64) *result.Snapshot {
	isNear := func(s *result.Snapshot, limit float64) bool { return len(f.compareWith(s.Model).Breaches(limit)) == 0 }
	unforced := latest.Model.LastUnforced
	if unforced != nil && (isNear(unforced, usual) || !isNear(latest, limit) && isNear(unforced, limit)) {
		return unforced
	}
	return latest
}

// checkBatch records how far the rows that predict has labelled lie from those of its model.
func (r *run) checkBatch(fitted *result.Snapshot) error {
	if fitted.Model.Baseline == nil && r.MaxDrift == 0 {
		return nil
	}
	comparison := r.compareWith(fitted.Model).OfBatch()
	if err := r.judge(comparison, fitted, cmp.Or(r.MaxDrift, math.Inf(1))); err != nil {
		return err
	}
	breaches := comparison.Breaches(DefaultMaxDrift)
	if len(breaches) > 0 {
		r.warn("These rows are unlike those of %s: %s.", fitted.Folder, enumerate(breaches))
	}
	return nil
}

// judge records a comparison, refuses one that is beyond the limit, and warns of what it could not settle.
func (r *run) judge(comparison baseline.Comparison, earlier *result.Snapshot, limit float64) error {
	r.model.InputDrift = comparison.Record()
	breaches := comparison.Breaches(limit)
	if len(breaches) > 0 {
		return fault.Data.Errorf("%w from that of %s for --max-drift %g, so nothing was published: %s",
			ErrDrift, earlier.Folder, limit, enumerate(breaches))
	}
	if earlier.Model.Baseline == nil {
		r.warn("%s has no baseline, as an earlier kmeans wrote it, so the features were not checked for drift.", earlier.Folder)
	}
	doubts := comparison.Doubts(min(limit, DefaultMaxDrift))
	if len(doubts) > 0 {
		r.warn("Since %s, %s.", earlier.Folder, enumerate(doubts))
	}
	return nil
}

// enumerate joins the first few of some clauses.
func enumerate(clauses []string) string {
	const mostNamed = 4
	text := strings.Join(clauses[:min(len(clauses), mostNamed)], "; ")
	if len(clauses) > mostNamed {
		text += fmt.Sprintf("; and %d more features have changed", len(clauses)-mostNamed)
	}
	return text
}
