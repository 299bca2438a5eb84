package op

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/similar"
)

// CompareGroups finds the duplicates within the groups that a Scatter sent, or that an earlier CompareGroups postponed.
// Each task has some of the groups.
type CompareGroups struct {
	Sent      []exchange.Object
	Threshold similar.Threshold
	// MostQueries, unless it is 0, is the most rows of a group that are compared with all earlier ones. A group with more
	// is split, and postponed.
	MostQueries int
	// ComparesLeaders is as in similar.Comparer, and needs MostQueries.
	ComparesLeaders bool
	// Sample holds positions, in rising order.
	Sample []int64
}

// Compared is the result of CompareGroups.
type Compared struct {
	// Marks holds the matches, for Label. A row may have one from each of its groups.
	Marks     []exchange.Object
	Postponed []exchange.Object
	// Marked holds those of the sample's positions that have a match, in no certain order and with repeats.
	Marked []int64
	// Pairs counts the pairs of rows that were compared.
	Pairs int64
}

// compareSendBytes is what a thread gathers of marks, and of postponed rows, before it sends them.
const compareSendBytes = 3 << 20

func (*CompareGroups) Name() string { return "compare" }

func (c *CompareGroups) Tasks() []int64 { return keyCosts(c.Sent, keyCount(c.Sent)) }

func (c *CompareGroups) Valid(job *pass.Job) bool {
	return job.Cosine && exchange.Valid(c.Sent) && keyCount(c.Sent) <= mostKeys && c.Threshold.Valid() && c.MostQueries >= 0 &&
		slices.IsSorted(c.Sample)
}

func (*CompareGroups) Memory(job *pass.Job) pass.Memory {
	return pass.Memory{
		PerThread: exchange.SortBytes + similar.ComparerBytes(job.Plan.Dims, isWide(job)) + 2*senderBytes(compareSendBytes) + putBytes(job),
		Lent:      true,
	}
}

func (c *CompareGroups) Execute(ctx context.Context, run *exec.Run) (*Compared, error) {
	marks := slices.Repeat([]exchange.Sender{{Exchange: run.Exchange, Limit: compareSendBytes}}, run.Threads)
	postponed, results, comparers := slices.Clone(marks), make([]Compared, run.Threads), make([]similar.Comparer, run.Threads)
	for t := range comparers {
		comparers[t] = c.newComparer(run, &marks[t], &postponed[t], &results[t])
	}
	err := run.EachTask(ctx, func(ctx context.Context, t *exec.Thread, task int) error {
		sorter := exchange.Sorter{Exchange: run.Exchange, Progress: run.Progress}
		return sorter.Sort(ctx, c.Sent, task, func(sorted *exchange.Stream) error { return comparers[t.Number].CompareAll(ctx, sorted) })
	})
	if err != nil {
		return nil, err
	}
	for t := range results {
		results[t].Pairs = comparers[t].Pairs
	}
	compared, err := exec.MergeAll(c, results)
	if err != nil {
		return nil, err
	}
	compared.Marks, err = exchange.Finish(ctx, marks)
	if err != nil {
		return nil, err
	}
	compared.Postponed, err = exchange.Finish(ctx, postponed)
	return compared, err
}

func (c *CompareGroups) newComparer(run *exec.Run, marks, postponed *exchange.Sender, compared *Compared) similar.Comparer {
	comparer := similar.Comparer{
		Matcher: similar.NewMatcher(run.Dims, run.Transform(), c.Threshold), Exchange: run.Exchange, Progress: run.Progress,
		MostQueries: c.MostQueries,
		Mark: func(ctx context.Context, match similar.Match) error {
			_, sampled := slices.BinarySearch(c.Sample, match.Position)
			if sampled {
				compared.Marked = append(compared.Marked, match.Position)
			}
			return sendMark(ctx, marks, run.Job.Plan, match)
		},
	}
	if c.MostQueries > 0 {
		comparer.ComparesLeaders = c.ComparesLeaders
		comparer.Postpone = func(ctx context.Context, item exchange.Item) error {
			return postponed.AddItem(ctx, groupKey(run.Job, item.Group), item)
		}
	}
	return comparer
}

func (*CompareGroups) Merge(total, part *Compared) error {
	if !exchange.Valid(part.Marks) || !exchange.Valid(part.Postponed) {
		return pass.ErrShape
	}
	total.Marks = append(total.Marks, part.Marks...)
	total.Postponed = append(total.Postponed, part.Postponed...)
	total.Marked = append(total.Marked, part.Marked...)
	total.Pairs += part.Pairs
	return nil
}
