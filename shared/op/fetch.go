package op

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/rows"
)

// Fetch returns the usable rows at some positions.
type Fetch struct {
	Positions []int64 // in rising order
	// WithInputs also asks for the values as they were read.
	WithInputs bool
}

// Fetched is rows and their values, in the same, arbitrary order.
type Fetched struct {
	Rows []Row
	// Values is in the pass's space, and Inputs is as read, with its missing values. Both are row-major.
	Values, Inputs pass.Floats
}

func (*Fetch) Name() string { return "fetch" }

func (f *Fetch) Valid(*pass.Job) bool { return slices.IsSorted(f.Positions) }

// Memory counts the values as the threads gather them, once merged, and encoded.
func (f *Fetch) Memory(job *pass.Job) pass.Memory {
	bytes := 3 * 8 * int64(len(f.Positions)) * int64(job.Plan.Dims)
	if f.WithInputs {
		bytes *= 2
	}
	return pass.Memory{Shared: bytes}
}

func (f *Fetch) Execute(ctx context.Context, run *exec.Run) (*Fetched, error) {
	run.Shards = slices.DeleteFunc(run.Shards, func(s *rows.Shard) bool { return len(f.between(s.First, s.First+s.Rows)) == 0 })
	return run.Collect(ctx, f, func(t *exec.Thread, b *rows.Block, fetched *Fetched) error {
		f.fetch(t, b, nil, fetched)
		return nil
	})
}

// fetch copies out the block's share of the rows. If it has been searched, they get their clusters.
func (f *Fetch) fetch(t *exec.Thread, b *rows.Block, search *exec.Search, fetched *Fetched) {
	for _, position := range f.between(b.First, b.Position(int32(b.Rows-1))+1) {
		row, found := b.Find(position)
		if !found {
			continue
		}
		described := Row{Position: position, Weight: b.Weight(row)}
		if search != nil {
			described.Cluster = t.Clusters(search, b, []int32{row})[0]
		}
		fetched.Rows = append(fetched.Rows, described)
		fetched.Values = append(fetched.Values, t.Row(b, row)...)
		if f.WithInputs {
			fetched.Inputs = appendInputs(fetched.Inputs, &b.Values, int(row))
		}
	}
}

func appendInputs(inputs []float64, values *kernel.Rows, row int) []float64 {
	if values.F64 != nil {
		return append(inputs, values.F64[row*values.Dims:][:values.Dims]...)
	}
	for _, x := range values.F32[row*values.Dims:][:values.Dims] {
		inputs = append(inputs, float64(x))
	}
	return inputs
}

// between returns the positions from first up to but not including end.
func (f *Fetch) between(first, end int64) []int64 {
	from, _ := slices.BinarySearch(f.Positions, first)
	to, _ := slices.BinarySearch(f.Positions, end)
	return f.Positions[from:max(from, to)]
}

func (*Fetch) Merge(total, part *Fetched) error {
	total.Rows = append(total.Rows, part.Rows...)
	total.Values = append(total.Values, part.Values...)
	total.Inputs = append(total.Inputs, part.Inputs...)
	return nil
}
