package op

import (
	"context"
	"iter"
	"slices"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/similar"
)

// Scatter sends each row through the exchange to the groups of its nearest few clusters, for CompareGroups.
type Scatter struct {
	exec.Centroids
	// Probes is the most groups that a row joins.
	Probes    int
	Threshold similar.Threshold
	// Sample holds the positions, in rising order, of rows to return on the way.
	Sample []int64
}

// Scattered is the result of Scatter.
type Scattered struct {
	Sent []exchange.Object
	// Sample holds the rows that were asked for, in no certain order.
	Sample []exchange.Item
}

func (*Scatter) Name() string { return "scatter" }

func (s *Scatter) Valid(job *pass.Job) bool {
	return s.Centroids.Valid(job) && job.Cosine && 0 < s.Probes && s.Probes <= min(s.K, exec.MaxNearest) && slices.IsSorted(s.Sample)
}

func (s *Scatter) Memory(job *pass.Job) pass.Memory {
	return pass.Memory{
		Shared:    sampleBytes(job, len(s.Sample)),
		PerThread: senderBytes(exchange.SendBytes) + putBytes(job) + exec.NearestNBytes(job, s.Probes),
	}
}

// sampleBytes is the memory of so many rows as items, and of their encoding.
func sampleBytes(job *pass.Job, count int) int64 {
	return 2 * int64(count*similar.PayloadBytes(job.Plan.Dims, isWide(job)))
}

func isWide(job *pass.Job) bool {
	return slices.ContainsFunc(job.Plan.Shards, func(shard dataset.Shard) bool { return shard.Wide })
}

// groupKey returns the task of a CompareGroups that takes a group. There are enough tasks for most to be sorted in memory.
func groupKey(job *pass.Job, group uint64) int {
	const tasksPerShard = 12
	return int(hashrand.Seed(group).Bits(0) % uint64(min(tasksPerShard*len(job.Plan.Shards), mostKeys)))
}

func (s *Scatter) Execute(ctx context.Context, run *exec.Run) (*Scattered, error) {
	search, err := run.Search(ctx, &s.Centroids)
	if err != nil {
		return nil, err
	}
	senders := slices.Repeat([]exchange.Sender{{Exchange: run.Exchange, Limit: exchange.SendBytes}}, run.Threads)
	scattered, err := run.Collect(ctx, s, func(t *exec.Thread, b *rows.Block, scattered *Scattered) error {
		var payload []byte
		clusters, squared := t.NearestN(search, b, s.Probes)
		for index, row := range similarRows(t, b) {
			item, first := row.Item(0, &payload), index*s.Probes
			_, sampled := slices.BinarySearch(s.Sample, row.Position)
			if sampled {
				scattered.Sample = append(scattered.Sample, exchange.Item{Order: item.Order, Payload: slices.Clone(payload)})
			}
			for i := first; i < first+s.Probes && s.Threshold.Needs(squared[first], squared[i]); i++ {
				item.Group = uint64(clusters[i])
				err := senders[t.Number].AddItem(ctx, groupKey(run.Job, item.Group), item)
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	scattered.Sent, err = exchange.Finish(ctx, senders)
	return scattered, err
}

// similarRows yields the rows of a block that have a direction, with their indices. They share the block's memory.
func similarRows(t *exec.Thread, b *rows.Block) iter.Seq2[int, similar.Row] {
	return func(yield func(int, similar.Row) bool) {
		dims := b.Values.Dims
		for _, index := range t.Usable(b) {
			row := similar.Row{Position: b.Position(index), Factor: b.Values.Factors[index]}
			if b.Preferences != nil {
				row.Rank = similar.RankOf(b.Preferences[index])
			}
			if b.F64 != nil {
				row.F64 = b.F64[int(index)*dims:][:dims]
			} else {
				row.F32 = b.F32[int(index)*dims:][:dims]
			}
			if row.Factor != 0 && !yield(int(index), row) {
				return
			}
		}
	}
}

func (*Scatter) Merge(total, part *Scattered) error {
	if !exchange.Valid(part.Sent) {
		return pass.ErrShape
	}
	total.Sent = append(total.Sent, part.Sent...)
	total.Sample = append(total.Sample, part.Sample...)
	return nil
}
