package coordinator

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
)

// planInput plans the input of a fit, and returns the selection that it used.
func (f *fitting) planInput(ctx context.Context) (dataset.Selection, error) {
	s := f.Settings
	selection := dataset.Selection{Columns: s.Columns, Exclude: s.Exclude, IDs: s.ID, Keep: s.Keep, Weights: s.Weights}
	selection.Log, selection.Categorical, selection.Describe = s.Log, s.Categorical, s.Describe
	if s.Prefer != "" {
		selection.Weights, selection.Prefers = s.Prefer, true
	}
	series, err := f.readSeries(ctx)
	if err != nil {
		return selection, err
	}
	f.saved.Series = series
	if series.Latest != nil && len(s.Columns) == 0 {
		followSeries(series.Latest.Model, &selection)
	}
	err = f.open(ctx, selection)
	if err == nil && f.k.isAuto {
		f.chooseK()
	}
	return selection, err
}

// followSeries makes an automatic choice of features go on as the series began.
func followSeries(previous *result.Model, selection *dataset.Selection) {
	selection.SeriesFeatures = previous.Numbers()
	for _, column := range previous.LeftOut {
		selection.SeriesLeftOut = append(selection.SeriesLeftOut, column.Column)
	}
}

// job describes the fit to the workers.
func (f *fitting) job() pass.Job {
	s := f.Settings
	return pass.Job{K: f.mostCentroids(), Sampled: 0 < s.Sample && s.Sample < f.plan.Rows, Priced: s.MaxSize != ""}
}

// load has the workers read the input, and counts the rows that can be used. A column that proves wholly empty is
// dropped from an automatic choice, and the input is then read again.
func (f *fitting) load(ctx context.Context, selection dataset.Selection) error {
	for {
		if err := f.startWorkers(ctx, f.job(), f.expectedOperations()...); err != nil {
			return err
		}
		f.enter("load")
		f.all = f.data()
		census, err := f.all.Run(ctx, firstLook(f.Settings))
		if err != nil {
			return err
		}
		empty := f.emptyColumns(census.Missing, selection)
		if len(empty) == 0 || len(empty) == len(f.plan.Columns) {
			if err := f.count(census.Census); err != nil {
				return err
			}
			f.all.Rows = census.Rows - census.Skipped - census.Weightless
			return f.preprocess(ctx, census)
		}
		selection.Empty = append(selection.Empty, empty...)
		selection.Categorical, selection.Categories = nil, f.plan.Encoding.Categories
		if err := errors.Join(f.open(ctx, selection), f.readStart(ctx)); err != nil {
			return err
		}
	}
}

// emptyColumns names the features that are missing in every row, and that only an automatic choice asked for.
func (f *fitting) emptyColumns(missing []int64, selection dataset.Selection) []string {
	if len(selection.Columns) > 0 || f.plan.Vector {
		return nil
	}
	var empty []string
	for c, rows := range missing[:min(len(missing), len(f.plan.Columns))] {
		name := f.plan.Columns[c]
		isThis := func(other string) bool { return strings.EqualFold(other, name) }
		if rows == f.plan.Rows && !slices.ContainsFunc(slices.Concat(selection.SeriesFeatures, selection.Log), isThis) {
			empty = append(empty, name)
		}
	}
	return empty
}

// prepare settles which rows are fitted and for which k, and looks at a pilot sample of them.
func (f *fitting) prepare(ctx context.Context) error {
	f.fitted = f.all
	if n := f.Settings.Sample; 0 < n && n < f.all.Rows {
		// Skipped rows take their share of the strata, so there are more of those than rows wanted.
		count := min(f.plan.Rows, n+int64(float64(n)*float64(f.plan.Rows-f.all.Rows)/float64(f.all.Rows)))
		f.fitted.Sample, f.fitted.Rows = &hashrand.Strata{Seed: f.seed(seedSample), Count: count, Total: f.plan.Rows}, n
	}
	distinct, err := f.fitted.Distinct(ctx, f.k.high)
	if err != nil {
		return err
	}
	if f.k.isAuto {
		f.k.low = max(distinct, f.k.fewest)
		f.k.high = f.k.low
	}
	if distinct < f.k.low {
		where := "input"
		if f.fitted.Sample != nil {
			where = "--sample"
		}
		return fault.Data.Errorf("k is %d, but the %s has only %d distinct rows that can be fitted", f.k.low, where, distinct)
	}
	if distinct < f.k.high {
		f.k.high = distinct
		f.note("There are only %d distinct rows, so no higher k was tried.", distinct)
	}

	const fewest, most, values = 256, 4096, 1 << 17
	pilot, err := f.fitted.Draw(ctx, min(max(values/f.plan.Dims, fewest), most), 1, f.seed(seedPilot))
	if err != nil {
		return err
	}
	spread := pilot.Spread()
	f.all.Space.Centre, f.all.Space.Radius = spread.Centre, spread.Radius()
	f.fitted.Space, f.tolerance = f.all.Space, spread.Tolerance(f.Settings.Tol)
	f.advise(ctx, pilot.Points, spread)
	return f.prepareCap(ctx)
}
