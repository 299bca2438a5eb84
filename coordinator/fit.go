package coordinator

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/result"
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
	seedRecall
	seedPrices
)

func (r *run) seed(stream int) hashrand.Seed { return hashrand.Seed(r.Settings.Seed).Fork(stream) }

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
	// earlier is nil unless the fit follows another.
	earlier *earlier
	// capper is nil without --max-size.
	capper *cluster.Capper
}

// Fit clusters the input, labels every row and publishes the result. It resumes a job that was cut short, and
// only returns the model of one that is finished.
func (c *Coordinator) Fit(ctx context.Context, job Job) (*result.Snapshot, error) {
	k, invalid := checkFit(&job.Settings)
	return c.attempt(ctx, "fit", job, func(ctx context.Context, r *run) error {
		if invalid != nil {
			return invalid
		}
		if 0 < r.MaxDrift && !math.IsInf(r.MaxDrift, 1) && r.Settings.Previous == "" {
			return fault.Usage.Errorf("--max-drift needs --previous, the result to compare with")
		}
		return (&fitting{run: r, k: k}).fit(ctx)
	})
}

func (f *fitting) fit(ctx context.Context) error {
	f.enter("plan")
	err := f.checkFinished(ctx, func(published *result.Model) (uint64, error) {
		_, identity, err := f.identifyStart(ctx, dataset.Layout{Columns: published.Columns, Vector: published.Vector, Dims: published.Dims})
		return identity, err
	})
	if err != nil {
		return err
	}
	selection, err := f.planInput(ctx)
	if err != nil {
		return err
	}
	reserved := f.memory()
	release, err := f.Reserve(reserved)
	if err != nil {
		return err
	}
	defer release()
	if ctx, err = f.begin(ctx); err != nil {
		return err
	}
	if len(f.plan.Encoding.Categories) > 0 {
		if err := f.chooseCategories(ctx); err != nil {
			return err
		}
		releaseMore, err := f.Reserve(max(f.memory()-reserved, 0))
		if err != nil {
			return err
		}
		defer releaseMore()
	}
	if err := f.load(ctx, selection); err != nil {
		return err
	}
	if err := f.prepare(ctx); err != nil {
		return err
	}
	if err := f.follow(ctx); err != nil {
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
	if slices.Contains(cluster.Starts, f.Settings.Init) && !cluster.UsesTree(f.Settings.Init, f.k.low) {
		values += int(min(f.plan.Rows, int64(cluster.SampleRows(k, dims)))) * (3*dims + 60)
	}
	if f.Settings.MaxSize != "" {
		values += cluster.CapValues(f.plan.Rows, k, dims)
	}
	if f.k.isRange {
		values += int(min(f.plan.Rows, cluster.SilhouetteRows)) * (3*dims + 60 + 2*(f.k.high-f.k.low))
	}
	return 8*int64(values) + f.descriptionMemory(k)
}

// begin reads what the job is given beside its input, claims OUT and takes up any checkpoint.
func (f *fitting) begin(ctx context.Context) (context.Context, error) {
	start, identity, err := f.identifyStart(ctx, f.plan.Layout)
	if err != nil {
		return nil, err
	}
	f.start = start
	ctx, err = f.claim(ctx, identity)
	if err != nil {
		return nil, err
	}
	series := f.saved.Series
	err = f.resume(ctx)
	f.saved.Series = cmp.Or(f.saved.Series, series)
	f.model.AsOf, f.model.FirstFinished = f.saved.Series.Place.AsOf, f.saved.Series.Place.FirstFinished
	return ctx, err
}
