package op

import (
	"context"
	"errors"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// Count gives each row to its nearest centroid, and counts the rows by cluster.
type Count struct{ exec.Centroids }

// Counted is the result of Count. Weightless counts those of the rows that have no weight.
type Counted struct{ Rows, Weightless []int64 }

// Members returns the number of a cluster's rows that have weight.
func (c *Counted) Members(cluster int32) int64 { return c.Rows[cluster] - c.Weightless[cluster] }

func (*Count) Name() string { return "count" }

func (c *Count) Valid(job *pass.Job) bool { return c.Centroids.Valid(job) && len(c.Order) == 0 }

func (*Count) Memory(job *pass.Job) pass.Memory { return pass.Memory{PerThread: 16 * int64(job.K)} }

func (c *Count) Execute(ctx context.Context, run *exec.Run) (*Counted, error) {
	search, err := run.Search(ctx, &c.Centroids)
	if err != nil {
		return nil, err
	}
	return run.Collect(ctx, c, func(t *exec.Thread, b *rows.Block, counted *Counted) error {
		if counted.Rows == nil {
			counted.Rows, counted.Weightless = make([]int64, c.K), make([]int64, c.K)
		}
		t.Search(b, search.Index)
		usable := t.Usable(b)
		counted.add(b, usable, t.Clusters(search, b, usable), 1)
		return nil
	})
}

// add counts some rows of a block in the given clusters, or with a step of -1 takes them out.
func (c *Counted) add(b *rows.Block, some, clusters []int32, step int64) {
	counts := c.Rows
	for _, cluster := range clusters {
		counts[cluster] += step
	}
	for i := 0; b.Weights != nil && i < len(clusters); i++ {
		if b.Weights[some[i]] == 0 {
			c.Weightless[clusters[i]] += step
		}
	}
}

func (c *Count) Merge(total, part *Counted) error {
	if !pass.AbsentOr(c.K, len(part.Rows)) || len(part.Weightless) != len(part.Rows) {
		return pass.ErrShape
	}
	return errors.Join(combine(&total.Rows, part.Rows, add), combine(&total.Weightless, part.Weightless, add))
}
