package kmeans

import (
	"cmp"
	"context"

	"github.com/kmeans/kmeans/coordinator"
	"github.com/kmeans/kmeans/shared/result"
)

// DedupOptions are the flags of `kmeans dedup`. Those that it shares with fit have other defaults: K is chosen from
// the number of rows, Metric is [MetricCosine], Init is [InitTree] and MaxIter is 0.
type DedupOptions struct {
	// Similarity is the least cosine similarity of a duplicate to an earlier row. The default is 0.95.
	Similarity float64
	// Prefer names a column of numbers or times. Rows with higher values then count as the earlier ones.
	Prefer string
	// Probes is the number of nearest clusters in which a row is compared. By default it follows the measured recall.
	Probes int

	FitOptions
}

// Duplicates is what [Dedup] found: the Count of marked rows, and the Recall as measured against a full search for a
// sample of the rows. Recall is nil if that sample has no duplicates.
type Duplicates = result.Duplicates

// Dedup clusters the rows by cosine, marks each that is similar to an earlier one, and publishes the result in
// options.Output. Like [Fit], it resumes a job that was cut short.
func Dedup(ctx context.Context, options DedupOptions) (*Model, error) {
	return options.run(ctx, func(c *coordinator.Coordinator) (*result.Snapshot, error) {
		return c.Dedup(ctx, options.job())
	})
}

// PreviewDedup is [PreviewFit] for [Dedup].
func PreviewDedup(ctx context.Context, options DedupOptions) (*Preview, error) {
	return options.newCoordinator(options.withDefaults()).PreviewDedup(ctx, options.job())
}

func (o *DedupOptions) job() coordinator.Job {
	job := o.jobFrom(coordinator.DedupDefaults())
	s := &job.Settings
	s.Similarity, s.Prefer, s.Probes = cmp.Or(o.Similarity, s.Similarity), o.Prefer, o.Probes
	return job
}
