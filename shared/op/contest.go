package op

import (
	"context"
	"errors"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// Contest gives each cluster some rival points, and counts the cluster's rows that lie nearer to a rival than to
// its centroid. It looks at a random Share of the rows that have weight.
type Contest struct {
	exec.Centroids
	// The Rivals of cluster c are from Starts[c] up to Starts[c+1].
	Rivals exec.Centroids
	Starts []int32
	Share  float64
	Seed   hashrand.Seed
}

// Contested is the result of Contest. Measured covers the rows that were looked at.
type Contested struct {
	Measured
	// Won counts rows, by rival.
	Won []int64
}

func (*Contest) Name() string { return "contest" }

func (c *Contest) Valid(job *pass.Job) bool {
	k := c.K
	return c.Centroids.Valid(job) && len(c.Starts) == k+1 && c.Starts[0] == 0 && slices.IsSorted(c.Starts) &&
		c.Rivals.K == c.rivals() && validPoints(&c.Rivals, job)
}

func (c *Contest) rivals() int { return int(c.Starts[c.K]) }

// Memory adds to Measure's the rivals as they are encoded, decoded and padded, and their counts.
func (c *Contest) Memory(job *pass.Job) pass.Memory {
	memory := new(Measure).Memory(job)
	memory.Shared += 8 * int64(c.rivals()) * int64(2*job.Plan.Dims+kernel.Stride(job.Plan.Dims)+2)
	memory.PerThread += 8 * int64(c.rivals())
	return memory
}

func (c *Contest) Execute(ctx context.Context, run *exec.Run) (*Contested, error) {
	search, err := run.Search(ctx, &c.Centroids)
	if err != nil {
		return nil, err
	}
	rivals, err := readPoints(ctx, run, &c.Rivals)
	if err != nil {
		return nil, err
	}
	rivals, numbers, stride := nearest.Pad(rivals, run.Dims), nearest.Sequence(c.rivals()), kernel.Stride(run.Dims)
	measurers, won := newMeasurers(run, search.K), make([][]int64, run.Threads)
	for i := range won {
		won[i] = make([]int64, c.rivals())
	}
	err = run.EachBlock(ctx, func(t *exec.Thread, b *rows.Block) error {
		t.Search(b, search.Index)
		var toRival [1]float64
		for some, values := range t.Batches(b, c.choose(b, t.Usable(b))) {
			clusters := t.Clusters(search, b, some)
			batch := exec.Batch{Rows: some, Clusters: clusters, Values: values, Squared: t.Distances(values, search.Points, clusters)}
			for i, cluster := range clusters {
				for rival := c.Starts[cluster]; rival < c.Starts[cluster+1]; rival++ {
					kernel.Distances(toRival[:], values[i*stride:], nearest.Sequence(1), rivals, numbers[rival:rival+1], stride)
					if toRival[0] < batch.Squared[i] {
						won[t.Number][rival]++
					}
				}
			}
			if err := measurers[t.Number].add(b, batch); err != nil {
				return err
			}
		}
		return nil
	})
	total := &Contested{Measured: *drainMeasurers(measurers)}
	for _, counts := range won {
		err = errors.Join(err, combine(&total.Won, counts, add))
	}
	return total, err
}

// choose returns those of a block's usable rows that are looked at.
func (c *Contest) choose(b *rows.Block, usable []int32) (chosen []int32) {
	for _, row := range usable {
		if c.Seed.Uniform(b.Position(row)) <= c.Share && b.Weight(row) > 0 {
			chosen = append(chosen, row)
		}
	}
	return chosen
}

func (c *Contest) Merge(total, part *Contested) error {
	if len(part.Won) != c.rivals() {
		return pass.ErrShape
	}
	return errors.Join(total.add(&part.Measured, c.K), combine(&total.Won, part.Won, add))
}
