package op

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/similar"
)

// FullSearch compares a sample of rows with every earlier row, to learn which of them are duplicates.
type FullSearch struct {
	Sample    []exchange.Item
	Threshold similar.Threshold
}

// FullySearched is the result of FullSearch.
type FullySearched struct {
	// Duplicates holds the positions of those rows of the sample that have a match, in rising order.
	Duplicates []int64
}

func (*FullSearch) Name() string { return "full-search" }

func (f *FullSearch) Valid(job *pass.Job) bool {
	isMalformed := func(item exchange.Item) bool { return !similar.IsRow(item, job.Plan.Dims) }
	return job.Cosine && f.Threshold.Valid() && len(f.Sample) <= similar.ChunkRows(job.Plan.Dims) && !slices.ContainsFunc(f.Sample, isMalformed)
}

func (f *FullSearch) Memory(job *pass.Job) pass.Memory {
	return pass.Memory{Shared: sampleBytes(job, len(f.Sample)), PerThread: similar.MatcherBytes(job.Plan.Dims)}
}

func (f *FullSearch) Execute(ctx context.Context, run *exec.Run) (*FullySearched, error) {
	matchers, candidates := make([]*similar.Matcher, run.Threads), make([][]similar.Row, run.Threads)
	return run.Collect(ctx, f, func(t *exec.Thread, b *rows.Block, searched *FullySearched) error {
		if matchers[t.Number] == nil {
			matchers[t.Number] = f.newMatcher(run)
		}
		matcher, offered := matchers[t.Number], candidates[t.Number][:0]
		for _, row := range similarRows(t, b) {
			offered = append(offered, row)
		}
		matcher.Offer(offered)
		for _, match := range matcher.Matches {
			searched.Duplicates = append(searched.Duplicates, match.Position)
		}
		matcher.Matches, candidates[t.Number] = nil, offered
		return nil
	})
}

func (f *FullSearch) newMatcher(run *exec.Run) *similar.Matcher {
	queries := make([]similar.Row, len(f.Sample))
	for i, item := range f.Sample {
		queries[i] = similar.RowOf(item, run.Dims)
	}
	matcher := similar.NewMatcher(run.Dims, run.Transform(), f.Threshold)
	matcher.Ask(queries)
	return matcher
}

func (*FullSearch) Merge(total, part *FullySearched) error {
	total.Duplicates = slices.Compact(slices.Sorted(slices.Values(append(total.Duplicates, part.Duplicates...))))
	return nil
}
