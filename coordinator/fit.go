package coordinator

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/coordinator/cluster"
	"github.com/kmeans/kmeans/shared/chance"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/shard"
	"github.com/kmeans/kmeans/shared/store"
)

// The streams of a job's seed.
const (
	seedSample = iota
	seedPilot
	seedStart
	seedSilhouette
	seedOutliers
	seedReport
	seedMatch
)

func (r *run) seed(stream int) chance.Seed { return chance.Seed(r.Settings.Seed).Fork(stream) }

// fitting is an attempt at a fit.
type fitting struct {
	*run
	k span
	// start holds the table given to --init, in input units.
	start []float64
	// all is every row, and fitted those that --sample leaves.
	all, fitted cluster.Data
	tolerance   float64
	saved       checkpoint
}

// Fit clusters the input, labels every row and publishes the result. It resumes a job that was cut short, and
// only returns the model of one that is finished.
func (c *Coordinator) Fit(ctx context.Context, job Job) (*result.Model, error) {
	k, invalid := checkFit(&job.Settings)
	return c.attempt(ctx, "fit", job, func(ctx context.Context, r *run) error {
		if invalid != nil {
			return invalid
		}
		return (&fitting{run: r, k: k}).fit(ctx)
	})
}

func (f *fitting) fit(ctx context.Context) error {
	f.enter("plan")
	s := f.Settings
	selection := dataset.Selection{Columns: s.Columns, Exclude: s.Exclude, IDs: s.ID, Keep: s.Keep, Weights: s.Weights}
	if err := f.open(ctx, selection); err != nil {
		return err
	}
	release, err := f.Reserve(f.memory())
	if err != nil {
		return err
	}
	defer release()
	if ctx, err = f.begin(ctx); err != nil {
		return err
	}
	if err := f.load(ctx, selection); err != nil {
		return err
	}
	if err := f.prepare(ctx); err != nil {
		return err
	}
	best, err := f.search(ctx)
	if err != nil {
		return err
	}
	return f.finish(ctx, best)
}

// memory is about the most that the coordinator holds: several sets of centroids, the sums with two replies and
// their encodings, and the samples with their padded and coded copies.
func (f *fitting) memory() int64 {
	k, dims := int(min(int64(f.k.high), f.plan.Rows)), f.plan.Dims
	values := k * dims * (18 + (f.k.high-f.k.low)/2)
	if slices.Contains(cluster.Starts, f.Settings.Init) {
		values += int(min(f.plan.Rows, int64(cluster.SampleRows(k, dims)))) * (3*dims + 60)
	}
	if f.k.isRange {
		values += int(min(f.plan.Rows, cluster.SilhouetteRows)) * (3*dims + 60 + 2*(f.k.high-f.k.low))
	}
	return 8 * int64(values)
}

// begin reads what the job is given beside its input, claims OUT and takes up any checkpoint.
func (f *fitting) begin(ctx context.Context) (context.Context, error) {
	if err := f.readStart(ctx); err != nil {
		return nil, err
	}
	var (
		previous string
		err      error
	)
	if f.Settings.Previous != "" {
		if previous, err = result.Newest(ctx, f.Store, f.Settings.Previous, f.Out); err != nil {
			return nil, err
		}
	}
	if ctx, err = f.claim(ctx, nearest.Labelling(f.start, nil), previous); err != nil {
		return nil, err
	}
	if err := f.resume(ctx); err != nil {
		return nil, err
	}
	if f.saved.Earlier == nil && f.dir.Previous() != "" {
		f.saved.Earlier, err = readEarlier(ctx, f.Store, f.dir.Previous())
	}
	return ctx, err
}

func (f *fitting) readStart(ctx context.Context) (err error) {
	location := f.Settings.Init
	if slices.Contains(cluster.Starts, location) {
		return nil
	}
	f.start, err = dataset.ReadTable(ctx, f.Store, location, f.plan.Layout)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return fault.Usage.Errorf("--init %q is neither a file nor one of %s", location, strings.Join(cluster.Starts, ", "))
	case err != nil:
		return fmt.Errorf("--init: %w", err)
	case len(f.start) != f.k.high*f.plan.Dims:
		return fault.Usage.Errorf("--init %s has %d rows, but k is %d", location, len(f.start)/f.plan.Dims, f.k.high)
	}
	return checkCentroids(f.start, f.plan.Layout, "--init "+location)
}

func checkCentroids(values []float64, layout dataset.Layout, source string) error {
	i := slices.IndexFunc(values, func(x float64) bool { return !(math.Abs(x) <= shard.MaxValue) })
	if i < 0 {
		return nil
	}
	return fault.Data.Errorf("%s, row %d, column %q: a centroid's value is missing or too large",
		source, i/layout.Dims, layout.Columns[min(i%layout.Dims, len(layout.Columns)-1)])
}

// load has the workers read the input, and counts the rows that can be used. A column that proves wholly empty is
// dropped from an automatic choice, and the input is then read again.
func (f *fitting) load(ctx context.Context, selection dataset.Selection) error {
	for {
		job := pass.Job{K: int(min(int64(f.k.high), f.plan.Rows)), Sampled: 0 < f.Settings.Sample && f.Settings.Sample < f.plan.Rows}
		if err := f.hire(ctx, job); err != nil {
			return err
		}
		f.enter("load")
		f.all = f.data()
		census, err := f.all.Run(ctx, pass.Request{Describe: firstLook(f.Settings)})
		if err != nil {
			return err
		}
		var empty []string
		for c, rows := range census.Missing[:min(len(census.Missing), len(f.plan.Columns))] {
			if rows == f.plan.Rows && len(selection.Columns) == 0 && !f.plan.Vector {
				empty = append(empty, f.plan.Columns[c])
			}
		}
		if len(empty) == 0 || len(empty) == len(f.plan.Columns) {
			if err := f.count(census); err != nil {
				return err
			}
			f.all.Rows = census.Rows - census.Skipped - census.Weightless
			return f.preprocess(ctx, census)
		}
		selection.Empty = append(selection.Empty, empty...)
		if err := errors.Join(f.open(ctx, selection), f.readStart(ctx)); err != nil {
			return err
		}
	}
}

// prepare settles which rows are fitted and for which k, and looks at a pilot sample of them.
func (f *fitting) prepare(ctx context.Context) error {
	f.fitted = f.all
	if n := f.Settings.Sample; 0 < n && n < f.all.Rows {
		// Skipped rows take their share of the strata, so there are more of those than rows wanted.
		count := min(f.plan.Rows, n+int64(float64(n)*float64(f.plan.Rows-f.all.Rows)/float64(f.all.Rows)))
		f.fitted.Sample, f.fitted.Rows = &chance.Strata{Seed: f.seed(seedSample), Count: count, Total: f.plan.Rows}, n
	}
	distinct, err := f.fitted.Distinct(ctx, f.k.high)
	if err != nil {
		return err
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
	f.advise(pilot.Points, spread)
	return nil
}

// finish numbers the clusters, derives what the flags ask for, and publishes.
func (f *fitting) finish(ctx context.Context, best outcome) error {
	f.enter("label")
	m, k := f.model, best.Fit.Centroids.Len()
	m.K, m.History, m.Iterations, m.Converged = k, best.Fit.History, len(best.Fit.History), best.Fit.Converged
	centroids := toInputUnits(best.Fit.Centroids, m.Preprocessing)
	scaled := toSpace(centroids, m.Preprocessing) // as predict will find them

	ids, err := f.number(ctx, scaled, best.Sizes)
	if err != nil {
		return err
	}
	ranks := cluster.Ranks(ids)
	m.Clusters = slices.Sorted(slices.Values(ids))
	if slices.IsSorted(ranks) {
		ranks = nil
	}
	if f.Settings.Groups > 0 {
		if err := f.group(ctx, scaled, ranks); err != nil {
			return err
		}
	}
	if f.Settings.Outliers > 0 {
		if m.Outliers, err = f.all.OutlierRule(ctx, scaled, ranks, f.Settings.Outliers, m.Rows, f.seed(seedOutliers)); err != nil {
			return err
		}
	}
	labelled, err := f.label(ctx, f.all, scaled, ranks)
	if err != nil {
		return err
	}
	if m.Drift != nil {
		for i := range m.Drift.Changes {
			m.Drift.Changes[i].SizeChange = m.Sizes[i] - m.Drift.Changes[i].SizeBefore
		}
	}
	return f.publish(ctx, centroids.Ranked(ranks), labelled)
}

// number gives each centroid its id.
func (f *fitting) number(ctx context.Context, centroids cluster.Matrix, sizes []int64) ([]int32, error) {
	switch {
	case f.start != nil:
		return nearest.Sequence(len(sizes)), nil
	case f.saved.Earlier != nil:
		return f.carryOn(ctx, centroids, sizes)
	}
	return cluster.RanksBySize(sizes), nil
}

func (f *fitting) group(ctx context.Context, centroids cluster.Matrix, ranks []int32) error {
	measured, err := f.all.Measure(ctx, centroids, ranks)
	if err != nil {
		return err
	}
	f.model.Tree, err = cluster.Ward(ctx, centroids.Ranked(ranks), measured.Sizes, min(f.Settings.Groups, centroids.Len()))
	return err
}
