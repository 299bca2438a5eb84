package coordinator

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/similar"
)

const (
	// AutoK is the setting of k with which dedup chooses it.
	AutoK = "auto"

	// Without --probes, a row is first compared in firstProbes clusters. That number doubles, up to mostAutoProbes,
	// while the recall is below wantedRecall.
	firstProbes, mostAutoProbes = 3, 12
	wantedRecall                = 0.99

	// mostQueries is as in op.CompareGroups. It bounds the comparisons that a row costs in each of its groups.
	mostQueries = 1 << 15
	// recallRows is the size of the sample on which the recall is measured, unless the rows are very wide.
	recallRows = 4096
)

// DedupDefaults returns the settings of a dedup that is given no flags. Its clusters only bring similar rows
// together, and iterations would hardly do that better.
func DedupDefaults() result.Settings {
	s := Defaults()
	s.K, s.Metric, s.Init, s.MaxIter, s.Similarity = AutoK, Cosine, "tree", 0, 0.95
	return s
}

// Dedup is Fit by cosine, and also marks each row that is similar to an earlier one.
func (c *Coordinator) Dedup(ctx context.Context, job Job) (*result.Snapshot, error) {
	k, invalid := checkDedup(&job.Settings)
	return c.attempt(ctx, "dedup", job, func(ctx context.Context, r *run) error {
		if invalid != nil {
			return invalid
		}
		return (&fitting{run: r, k: k}).fit(ctx)
	})
}

// PreviewDedup is PreviewFit for Dedup.
func (c *Coordinator) PreviewDedup(ctx context.Context, job Job) (*Preview, error) {
	k, err := checkDedup(&job.Settings)
	if err != nil {
		return nil, err
	}
	return c.previewFit(ctx, "dedup", job, k)
}

// checkDedup is checkFit for a dedup.
func checkDedup(s *result.Settings) (span, error) {
	isAuto := s.K == AutoK
	if isAuto {
		s.K = strconv.Itoa(max(s.Groups, s.Nearest, 1)) // the least that the other settings allow
	}
	k, err := checkFit(s)
	if isAuto {
		s.K, k.isAuto = AutoK, true
	}
	return k, errors.Join(
		err,
		need(similar.Threshold(s.Similarity).Valid(), "--similarity must be above 0 and at most 1, such as 0.95"),
		need(0 <= s.Probes && s.Probes <= exec.MaxNearest, "--probes must be between 1 and "+strconv.Itoa(exec.MaxNearest)),
		need(s.Metric == Cosine, "dedup compares rows by cosine, so --metric cannot be "+s.Metric),
		need(s.Method == KMeans, "dedup needs --method kmeans"),
		need(!k.isRange, "dedup needs a single k, not a range: without -k it chooses one"),
		need(!isAuto || slices.Contains(cluster.Starts, s.Init), "a table given to --init needs -k"),
		need(s.Previous == "" && s.AsOf == "", "a result of dedup is no part of a series, so it takes no --previous or --as-of"),
		need(s.Prefer == "" || s.Weights == "", "--prefer and --weights cannot be used together"),
	)
}

// chooseK settles a k that was left to dedup. Finding a row's clusters costs k, and comparing it with their rows costs
// a multiple of rows ÷ k, so the sum is least for a multiple of the root of the rows.
func (f *fitting) chooseK() {
	const rootMultiple, most = 2, 1 << 15
	k := min(int(rootMultiple*math.Sqrt(float64(f.plan.Rows))), most, int(f.plan.Rows))
	if f.Settings.Sample > 0 {
		k = min(k, int(f.Settings.Sample))
	}
	f.k.high = max(k, f.k.high)
	f.k.fewest, f.k.low = f.k.low, f.k.high
}

// recallSample returns the positions of the rows on which the recall is measured.
func (r *run) recallSample() []int64 {
	count := min(r.plan.Rows, int64(min(recallRows, similar.ChunkRows(r.plan.Dims))))
	strata := hashrand.Strata{Seed: r.seed(seedRecall), Count: count, Total: r.plan.Rows}
	return slices.Collect(strata.Between(0, r.plan.Rows))
}

// dedupOperations lists the operation of a dedup that needs the most memory. The others borrow it.
func (r *run) dedupOperations() []pass.Operation {
	if r.Settings.Similarity == 0 {
		return nil
	}
	return []pass.Operation{new(op.CompareGroups)}
}

// deduplication is the search for duplicates around some centroids.
type deduplication struct {
	*fitting
	centroids exec.Centroids
	threshold similar.Threshold
	sample    []int64
	// truth is the full search for the sample, of which so many rows are not skipped.
	truth      *op.FullySearched
	sampleRows int
}

// findDuplicates leaves the marks in f.marks for the last pass, and adds their recall to the model.
func (f *fitting) findDuplicates(ctx context.Context, centroids exec.Centroids) error {
	d := &deduplication{fitting: f, centroids: centroids, threshold: similar.Threshold(f.Settings.Similarity), sample: f.recallSample()}
	found, err := d.search(ctx, cmp.Or(f.Settings.Probes, firstProbes))
	for err == nil && f.Settings.Probes == 0 && missesTooMany(found) && found.Probes < min(mostAutoProbes, centroids.K) {
		f.Log.Info("the recall is low, so each row is compared in more clusters", "recall", *found.Recall, "probes", 2*found.Probes)
		found, err = d.search(ctx, 2*found.Probes)
	}
	if err != nil {
		return err
	}
	if missesTooMany(found) {
		f.note("Only %d of the %d duplicates in a sample were found. More --probes find more, at more cost.",
			found.SampleMarked, found.SampleDuplicates)
	}
	f.model.Duplicates = found
	f.enter("label")
	return nil
}

// missesTooMany reports whether the recall is below the wanted one. A single miss may be chance.
func missesTooMany(found *result.Duplicates) bool {
	return found.SampleDuplicates-found.SampleMarked > 1 && *found.Recall < wantedRecall
}

// search compares each row in so many clusters, and replaces the marks of any earlier search.
func (d *deduplication) search(ctx context.Context, probes int) (*result.Duplicates, error) {
	probes = min(probes, d.centroids.K)
	d.exchange().Delete(ctx, d.marks)
	d.marks = nil

	d.enter("scatter")
	scattered, err := d.all.Run(ctx, &op.Scatter{Centroids: d.centroids, Probes: probes, Threshold: d.threshold, Sample: d.sample})
	if err != nil {
		return nil, err
	}
	d.enter("compare")
	found := &result.Duplicates{Probes: probes}
	err = d.compare(ctx, scattered.Sent, found)
	if err != nil {
		return nil, err
	}
	if d.truth == nil {
		d.enter("recall")
		d.sampleRows = len(scattered.Sample)
		d.truth, err = d.all.Run(ctx, &op.FullSearch{Sample: scattered.Sample, Threshold: d.threshold})
		if err != nil {
			return nil, err
		}
	}
	found.SampleRows, found.SampleDuplicates = d.sampleRows, len(d.truth.Duplicates)
	if found.SampleDuplicates > 0 {
		found.Recall = new(float64(found.SampleMarked) / float64(found.SampleDuplicates))
	}
	return found, nil
}

// compare works through the groups that were sent, and those into which the large ones are split. It counts the
// pairs, and the sample's rows that it marked.
func (d *deduplication) compare(ctx context.Context, sent []exchange.Object, found *result.Duplicates) error {
	var marked []int64
	for splits := 0; len(sent) > 0; splits++ {
		compare := &op.CompareGroups{Sent: sent, Threshold: d.threshold, Sample: d.sample, ComparesLeaders: splits == 0}
		if splits < similar.MostSplits {
			compare.MostQueries = mostQueries
		}
		compared, err := d.all.Run(ctx, compare)
		if err != nil {
			return err
		}
		d.exchange().Delete(ctx, sent)
		found.Pairs += compared.Pairs
		sent, d.marks, marked = compared.Postponed, append(d.marks, compared.Marks...), append(marked, compared.Marked...)
	}
	slices.Sort(marked)
	found.SampleMarked = len(slices.Compact(marked))
	return nil
}
