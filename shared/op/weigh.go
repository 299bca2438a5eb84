package op

import (
	"context"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// Weigh finds the total and the largest of the usable rows' weights.
type Weigh struct{}

// Weighed is the result of Weigh. Total has one group of one column.
type Weighed struct {
	Total    exact.Sums
	Heaviest float64
}

func (*Weigh) Name() string                 { return "weigh" }
func (*Weigh) Valid(*pass.Job) bool         { return true }
func (*Weigh) Memory(*pass.Job) pass.Memory { return pass.Memory{} }

func (w *Weigh) Execute(ctx context.Context, run *exec.Run) (*Weighed, error) {
	return run.Collect(ctx, w, func(t *exec.Thread, b *rows.Block, weighed *Weighed) error {
		adder, terms := exact.NewAdder(1, 1), make([]float64, len(t.Zeros)*kernel.Stride(1))
		for some := range nearest.Batches(t.Usable(b), len(t.Zeros)) {
			for i, row := range some {
				terms[i*kernel.Stride(1)] = b.Weight(row)
				weighed.Heaviest = max(weighed.Heaviest, b.Weight(row))
			}
			if err := adder.Move(terms, nil, t.Zeros[:len(some)]); err != nil {
				return err
			}
		}
		adder.DrainInto(&weighed.Total)
		return nil
	})
}

func (*Weigh) Merge(total, part *Weighed) error {
	if !part.Total.Within(1, 1) {
		return pass.ErrShape
	}
	total.Heaviest = max(total.Heaviest, part.Heaviest)
	return total.Total.Add(&part.Total)
}
