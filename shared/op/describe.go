package op

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// Describe counts the rows, and can sum them all as one cluster. It takes the values before any scaling to unit length.
type Describe struct {
	// Power 1 sums the values. Power 2 sums the squares of those before the indicators, which are never scaled.
	Power int
	// With power 1, Range also finds Min and Max, and Presence sums 1 for each value that is not missing instead.
	Range, Presence bool
}

// Description is the result of Describe. Its sums are those of cluster 0.
type Description struct {
	rows.Census
	Sums
	Min, Max pass.Floats
}

func (*Describe) Name() string { return "describe" }

func (*Describe) Valid(*pass.Job) bool { return true }

func (*Describe) Memory(job *pass.Job) pass.Memory { return summerMemory(1, job.Plan.Dims) }

func (d *Describe) Execute(ctx context.Context, run *exec.Run) (*Description, error) {
	run.KeepLengths()
	dims := run.Dims
	if d.Power == 2 {
		dims = max(run.Job.Plan.Numbers(), 1)
	}
	summer := newSummer(run, 1, dims)
	described, err := run.Collect(ctx, d, func(t *exec.Thread, b *rows.Block, described *Description) error {
		described.Census.Add(b.Census)
		if d.Power == 0 {
			return nil
		}
		return d.sumBlock(t, b, &summer, described)
	})
	if err == nil {
		summer.drainInto(&described.Sums)
	}
	return described, err
}

func (d *Describe) sumBlock(t *exec.Thread, b *rows.Block, summer *summer, described *Description) error {
	if d.Presence {
		b.Values.Transform = nil
	}
	adder := <-summer.adders
	defer func() { summer.adders <- adder }()
	for some, values := range t.Batches(b, t.Usable(b)) {
		switch {
		case d.Presence:
			for j, x := range values {
				const exponent = 0x7ff << 52 // all ones in a NaN or an Inf, and only then does adding to it carry
				values[j] = math.Float64frombits(math.Float64bits(1) &^ -((math.Float64bits(x)&exponent + 1<<52) >> 63))
			}
		case d.Power == 2:
			squareLeading(values, b.Values.Dims, summer.dims)
		case d.Range:
			described.extendRange(b, some, values)
		}
		if err := summer.move(t, adder, b, some, values, nil, t.Zeros[:len(some)]); err != nil {
			return err
		}
	}
	return nil
}

// squareLeading turns padded rows of dims values into padded rows of the squares of their first few.
func squareLeading(values []float64, dims, leading int) {
	from, to := kernel.Stride(dims), kernel.Stride(leading)
	for row := range len(values) / from {
		squares := values[row*to:][:to]
		for j, x := range values[row*from:][:leading] {
			squares[j] = x * x
		}
		clear(squares[leading:])
	}
}

func (d *Description) extendRange(b *rows.Block, some []int32, values []float64) {
	dims := b.Values.Dims
	if d.Min == nil {
		d.Min = slices.Repeat([]float64{math.Inf(1)}, dims)
		d.Max = slices.Repeat([]float64{math.Inf(-1)}, dims)
	}
	low, high := d.Min[:dims], d.Max[:dims]
	for i, row := range some {
		if b.Weight(row) == 0 {
			continue
		}
		for j, x := range values[i*kernel.Stride(dims):][:len(low)] {
			if x <= low[j] || x >= high[j] {
				low[j], high[j] = min(low[j], x), max(high[j], x)
			}
		}
	}
}

func (*Describe) Merge(total, part *Description) error {
	total.Census.Add(part.Census)
	return errors.Join(
		total.Sums.Add(&part.Sums, 1),
		combine(&total.Min, part.Min, func(a, b float64) float64 { return min(a, b) }),
		combine(&total.Max, part.Max, func(a, b float64) float64 { return max(a, b) }),
	)
}

// Means returns the mean of what was summed, in each of dims dimensions.
func (d *Description) Means(dims int) []float64 {
	means := make([]float64, dims)
	d.Values.Mean(means, 0, d.Weight(0))
	return means
}
