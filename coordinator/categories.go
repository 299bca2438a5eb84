package coordinator

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/feature"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
)

// The values of most columns fit the first pass, which takes little memory. Further passes take more, so that they are
// few. If the first pass must halve its range more than mostHalvings times, they would still be more than 64.
const (
	firstCountBytes, laterCountBytes = 1 << 20, 16 << 20
	mostHalvings                     = 10
)

// chooseCategories finds the most frequent values of the categorical columns, and gives the plan their indicators.
func (f *fitting) chooseCategories(ctx context.Context) error {
	categories := slices.Clone(f.plan.Encoding.Categories)
	err := f.startWorkers(ctx, pass.Job{K: 1, OnePass: true})
	if err != nil {
		return err
	}
	f.enter("count")
	frequent, err := f.frequentValues(ctx)
	if fault.KindOf(err) == fault.Usage {
		return cmp.Or(f.tryWidestPlan(ctx), err)
	}
	if err != nil {
		return err
	}
	for c := range categories {
		for _, counted := range frequent[c] {
			categories[c].Values = append(categories[c].Values, counted.value)
		}
		slices.Sort(categories[c].Values)
		if slices.Equal(categories[c].Values, []string{""}) {
			return errAlwaysMissing(categories[c].Column)
		}
	}
	plan, err := f.plan.WithCategories(categories)
	if err != nil {
		return err
	}
	f.usePlan(plan)
	return f.readStart(ctx)
}

// tryWidestPlan opens the job as if every categorical column had all the indicators that it may. It is called once
// counting has been refused, so that a refusal for lack of memory names a size that is enough for the fit too.
func (f *fitting) tryWidestPlan(ctx context.Context) error {
	categories := slices.Clone(f.plan.Encoding.Categories)
	for c := range categories {
		categories[c].Values = slices.Sorted(slices.Values(dataset.Numbered("value", feature.MostValues)))
	}
	plan, err := f.plan.WithCategories(categories)
	if err != nil {
		return nil // such a plan cannot be made, so the first refusal stands
	}
	f.usePlan(plan)
	release, err := f.Reserve(f.memory() + 4*laterCountBytes)
	if err != nil {
		return err
	}
	defer release()
	if err := f.startWorkers(ctx, f.job(), f.expectedOperations()...); err != nil {
		return err
	}
	_, err = f.data().Run(ctx, new(op.Fetch))
	return err
}

type valueCount struct {
	value string
	rows  int64
}

// frequentValues counts every value, one range of hashes after another, and keeps the most frequent of each column.
func (f *fitting) frequentValues(ctx context.Context) ([][]valueCount, error) {
	frequent := make([][]valueCount, len(f.plan.Encoding.Categories))
	request := op.CountValues{Span: math.MaxUint64, Bytes: firstCountBytes}
	for {
		counted, err := f.countValues(ctx, request)
		if err != nil {
			return nil, err
		}
		if len(counted.Columns) != len(frequent) {
			return nil, pass.ErrShape
		}
		if request.First == 0 && counted.Halvings > mostHalvings {
			return nil, f.tooManyValues(counted)
		}
		for c, counts := range counted.Columns {
			frequent[c] = keepFrequent(frequent[c], counts)
		}
		span := request.Span >> counted.Halvings
		last := request.First + span
		if last == math.MaxUint64 {
			return frequent, nil
		}
		// Hashes are spread evenly, so the next range can be sized to fill most of its memory.
		growth := 0.9 * laterCountBytes / float64(max(counted.Bytes, firstCountBytes/2))
		wanted := uint64(min(growth*(float64(span)+1), 0x1.fffffp63))
		request = op.CountValues{First: last + 1, Span: min(wanted, math.MaxUint64-(last+1)), Bytes: laterCountBytes}
	}
}

// countValues runs one pass, with memory set aside for the merged counts and for a worker's on their way in.
func (f *fitting) countValues(ctx context.Context, request op.CountValues) (*op.ValueCounts, error) {
	release, err := f.Reserve(2 * request.Bytes)
	if err != nil {
		return nil, err
	}
	defer release()
	return f.data().Run(ctx, &request)
}

// keepFrequent adds counts to a list of the most frequent values, in which ties go by the values' bytes.
func keepFrequent(frequent []valueCount, counts map[string]int64) []valueCount {
	compare := func(a, b valueCount) int {
		return cmp.Or(cmp.Compare(b.rows, a.rows), strings.Compare(a.value, b.value))
	}
	for value, rows := range counts {
		counted := valueCount{value, rows}
		rank, _ := slices.BinarySearchFunc(frequent, counted, compare)
		if rank < feature.MostValues {
			frequent = slices.Insert(frequent[:min(len(frequent), feature.MostValues-1)], rank, counted)
		}
	}
	return frequent
}

func (f *fitting) tooManyValues(counted *op.ValueCounts) error {
	var fullest int
	for c, counts := range counted.Columns {
		if len(counts) > len(counted.Columns[fullest]) {
			fullest = c
		}
	}
	return fault.Data.Errorf("--categorical: column %q has about %.2g distinct values, and counting them would take more than the limit of %d GiB",
		f.plan.Encoding.Categories[fullest].Column, math.Ldexp(float64(len(counted.Columns[fullest])), counted.Halvings),
		firstCountBytes<<mostHalvings>>30)
}

// indicatorTargets leads from each indicator of an earlier encoding to the one that its rows have in the current one,
// by column and value. It reports false unless both have the same columns.
func indicatorTargets(earlier, current feature.Encoding) (targets []int, ok bool) {
	order := findColumns(inputColumns(nil, earlier), inputColumns(nil, current))
	if len(order) != len(current.Categories) || slices.Contains(order, -1) {
		return nil, false
	}
	for c, old := range earlier.Categories {
		column, first := current.Categories[order[c]], feature.Encoding{Categories: current.Categories[:order[c]]}.Indicators()
		index := column.Indexer(nil)
		for _, value := range old.Values {
			targets = append(targets, first+index(value))
		}
		targets = append(targets, first+len(column.Values))
	}
	return targets, true
}

// inputColumns names the columns from which the features are made.
func inputColumns(numbers []string, encoding feature.Encoding) []string {
	columns := slices.Clone(numbers)
	for _, c := range encoding.Categories {
		columns = append(columns, c.Column)
	}
	return columns
}
