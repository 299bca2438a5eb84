package op

import (
	"context"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// Sum gives each row to its nearest centroid, and sums the rows by cluster.
type Sum struct {
	exec.Centroids
	// Since, if not zero, is the Labelling of an earlier result, and asks only for what has changed since then.
	Since uint64
	// Ranges, if not zero, sends the sums through the exchange, cut into so many ranges of clusters for Reduce.
	Ranges int
}

// Summed is the result of Sum.
type Summed struct {
	// One of Sums and Sent is set.
	Sums
	Sent []exchange.Object
	// Labelling identifies the labels that were summed.
	Labelling uint64
	// Stale says that the result is void, because a worker no longer had the labels of Since.
	Stale bool
	// LabelsDropped says that a worker had no room to keep its labels, so the next Sum must be a whole one.
	LabelsDropped bool
	// Moved counts the rows that changed cluster. It depends on caches, so it is for display only.
	Moved int64
}

func (*Sum) Name() string { return "assign" }

func (s *Sum) Valid(job *pass.Job) bool {
	return s.Centroids.Valid(job) && len(s.Order) == 0 && 0 <= s.Ranges && s.Ranges <= s.K
}

func (*Sum) Memory(job *pass.Job) pass.Memory { return summerMemory(job.K, job.Plan.Dims) }

func (s *Sum) Execute(ctx context.Context, run *exec.Run) (*Summed, error) {
	search, err := run.Search(ctx, &s.Centroids)
	if err != nil {
		return nil, err
	}
	summer := keptSummer(run)
	summed, err := run.Collect(ctx, s, func(t *exec.Thread, b *rows.Block, summed *Summed) error {
		return s.sumBlock(t, b, search, summer, summed)
	})
	var sums Sums
	summer.drainInto(&sums) // also after a failure, so that the next pass starts from zero
	if err != nil {
		return nil, err
	}
	summed.Labelling = search.Index.Labelling()
	switch {
	case summed.Stale:
	case s.Ranges == 0:
		summed.Sums = sums
	case len(sums.Values.Groups) > 0:
		summed.Sent, err = sendSums(ctx, run, &sums, s.K, s.Ranges)
	}
	return summed, err
}

// sumBlock adds all rows to their clusters, or only moves those that changed cluster from one sum to the other.
func (s *Sum) sumBlock(t *exec.Thread, b *rows.Block, search *exec.Search, summer *summer, summed *Summed) error {
	before, moved, from := t.Search(b, search.Index)
	summed.LabelsDropped = summed.LabelsDropped || !b.KeepsLabels()
	if before != 0 {
		summed.Moved += int64(len(moved))
	}
	switch s.Since {
	case 0:
		moved, from = t.Usable(b), nil
	case before:
	default:
		summed.Stale = true
		return nil
	}
	if len(moved) == 0 {
		return nil
	}
	adder := <-summer.adders
	defer func() { summer.adders <- adder }()
	for some, values := range t.Batches(b, moved) {
		var left []int32
		if from != nil {
			left, from = from[:len(some)], from[len(some):]
		}
		if err := summer.move(t, adder, b, some, values, left, t.Clusters(search, b, some)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sum) Merge(total, part *Summed) error {
	total.Labelling = max(total.Labelling, part.Labelling)
	total.Stale = total.Stale || part.Stale
	total.LabelsDropped = total.LabelsDropped || part.LabelsDropped
	total.Moved += part.Moved
	total.Sent = append(total.Sent, part.Sent...)
	return total.Add(&part.Sums, s.K)
}
