package shard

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

// check takes the census of a block that has just been decoded, and refuses values that cannot be clustered.
func (t *table) check(b *block) error {
	err := checkValues(t, b, b.F32)
	if err == nil {
		err = checkValues(t, b, b.F64)
	}
	for row := 0; row < len(b.Weights) && err == nil; row++ {
		err = t.checkWeight(b, row)
	}
	return err
}

func checkValues[T float32 | float64](t *table, b *block, values []T) error {
	// Looking at a few rows at a time keeps a block with a few gaps almost as quick as a clean one.
	step := max(1, 256/t.dims) * t.dims
	clean := kernel.Magnitude(values) < MaxValue/2
	for at := 0; at < len(values); at += step {
		some := values[at:min(at+step, len(values))]
		tame := clean || kernel.Magnitude(some) < MaxValue/2
		for i := 0; i < len(some) && (!tame || t.job.Cosine); i += t.dims {
			if err := checkRow(t, b, (at+i)/t.dims, some[i:][:t.dims], tame); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkRow[T float32 | float64](t *table, b *block, row int, values []T, tame bool) error {
	plan := t.job.Plan
	if t.job.Cosine && !slices.ContainsFunc(values, func(x T) bool { return x != 0 }) {
		if t.job.Missing == pass.Refuse {
			return fault.Data.Errorf("%s: every feature is 0, so the row has no direction for --metric cosine; "+
				"--missing skip leaves such rows out", plan.Place(b.First+int64(row)))
		}
		for j := range values {
			values[j] = T(math.NaN())
		}
	} else if tame {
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
			if err := t.miss(b, row, column, t.job.Missing != pass.Fill); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *table) checkWeight(b *block, row int) error {
	plan, weight := t.job.Plan, b.Weights[row]
	switch {
	case math.IsNaN(weight) || math.IsInf(weight, 1):
		return t.miss(b, row, len(plan.Columns), true)
	case weight < 0 || weight > maxWeight:
		return fault.Data.Errorf("%s, column %q: the weight %g is not between 0 and %g",
			plan.Place(b.First+int64(row)), plan.Weights, weight, maxWeight)
	case weight == 0 && !b.isSkipped(row):
		b.weightless++
	}
	return nil
}

// miss records a missing value in a feature column, or in the weights, which come after them.
func (t *table) miss(b *block, row, column int, skip bool) error {
	plan := t.job.Plan
	if t.job.Missing == pass.Refuse {
		name := plan.Weights
		if column < len(plan.Columns) {
			name = plan.Columns[column]
		}
		return fault.Data.Errorf("%s, column %q: the value is null, NaN or Inf; --missing skip leaves such rows out",
			plan.Place(b.First+int64(row)), name)
	}
	if b.missing == nil {
		b.missing = make([]int64, len(plan.Columns)+1)
	}
	b.missing[column]++
	if skip && !b.isSkipped(row) {
		if b.skipped == nil {
			b.skipped = make([]byte, bitutil.BytesForBits(int64(b.Rows)))
		}
		bitutil.SetBit(b.skipped, row)
		b.skips++
	}
	return nil
}
