package rows

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/pass"
)

// With these limits no weighted squared distance overflows, in any number of dimensions.
const (
	MaxValue  = 1e130
	maxWeight = 1e24
)

// Census counts rows by whether they can be used.
type Census struct {
	// Rows counts them all. Those that are not Skipped may still be Weightless.
	Rows, Skipped, Weightless int64
	// Missing counts the rows with a missing value, by feature column and lastly for the weights. It may be empty.
	Missing []int64
}

// Add counts other rows too.
func (c *Census) Add(other Census) {
	c.Rows += other.Rows
	c.Skipped += other.Skipped
	c.Weightless += other.Weightless
	for column, rows := range other.Missing {
		if column == len(c.Missing) {
			c.Missing = append(c.Missing, 0)
		}
		c.Missing[column] += rows
	}
}

// check takes the census of a block that has just been decoded, and refuses values that cannot be clustered.
func (b *Block) check(job *pass.Job) error {
	b.Census.Rows = int64(b.Rows)
	if job.Prefers {
		b.Preferences, b.Weights = b.Weights, nil
	}
	err := checkValues(job, b, b.F32)
	if err == nil {
		err = checkValues(job, b, b.F64)
	}
	for row := 0; row < len(b.Weights) && err == nil; row++ {
		err = b.checkWeight(job, row)
	}
	return err
}

func checkValues[T float32 | float64](job *pass.Job, b *Block, values []T) error {
	// Looking at a few rows at a time keeps a block with a few gaps almost as quick as a clean one.
	dims := job.Plan.Dims
	step := max(1, 256/dims) * dims
	clean := kernel.Magnitude(values) < MaxValue/2
	for at := 0; at < len(values); at += step {
		some := values[at:min(at+step, len(values))]
		inRange := clean || kernel.Magnitude(some) < MaxValue/2
		for i := 0; i < len(some) && (!inRange || job.Cosine); i += dims {
			if err := checkRow(job, b, (at+i)/dims, some[i:][:dims], inRange); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkRow[T float32 | float64](job *pass.Job, b *Block, row int, values []T, inRange bool) error {
	plan := job.Plan
	if job.Cosine && !slices.ContainsFunc(values, func(x T) bool { return x != 0 }) {
		if job.Missing == pass.Refuse {
			return fault.Data.Errorf("%s: every feature is 0, so the row has no direction for --metric cosine; "+
				"--missing skip leaves such rows out", plan.Place(b.First+int64(row)))
		}
		for j := range values {
			values[j] = T(math.NaN())
		}
	} else if inRange {
		return nil
	}
	counted := -1
	for j, value := range values {
		x := float64(value)
		if math.Abs(x) <= MaxValue {
			continue
		}
		column := min(j, len(plan.Columns)-1)
		if !math.IsNaN(x) && !math.IsInf(x, 0) {
			return fault.Data.Errorf("%s, column %q: %g is beyond the limit of %g, where squares overflow",
				plan.Place(b.First+int64(row)), plan.Columns[column], x, MaxValue)
		}
		if column != counted {
			counted = column
			if err := b.countMissing(job, row, column, job.Missing != pass.Fill); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Block) checkWeight(job *pass.Job, row int) error {
	plan, weight := job.Plan, b.Weights[row]
	switch {
	case math.IsNaN(weight) || math.IsInf(weight, 1):
		return b.countMissing(job, row, len(plan.Columns), true)
	case weight < 0 || weight > maxWeight:
		return fault.Data.Errorf("%s, column %q: the weight %g is not between 0 and %g",
			plan.Place(b.First+int64(row)), plan.Weights, weight, maxWeight)
	case weight == 0 && !b.Skipped(row):
		b.Census.Weightless++
	}
	return nil
}

// countMissing records a missing value in a feature column, or in the weights, which come after them.
func (b *Block) countMissing(job *pass.Job, row, column int, skip bool) error {
	plan := job.Plan
	if job.Missing == pass.Refuse {
		name := plan.Weights
		if column < len(plan.Columns) {
			name = plan.Columns[column]
		}
		return fault.Data.Errorf("%s, column %q: the value is null, NaN or Inf; --missing skip leaves such rows out",
			plan.Place(b.First+int64(row)), name)
	}
	if b.Census.Missing == nil {
		b.Census.Missing = make([]int64, len(plan.Columns)+1)
	}
	b.Census.Missing[column]++
	if skip && !b.Skipped(row) {
		if b.skipped == nil {
			b.skipped = make([]byte, bitutil.BytesForBits(int64(b.Rows)))
		}
		bitutil.SetBit(b.skipped, row)
		b.Census.Skipped++
	}
	return nil
}
