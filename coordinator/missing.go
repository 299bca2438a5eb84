package coordinator

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/feature"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/rows"
)

// count records the missing values that a pass met, and refuses an input that is mostly missing.
func (r *run) count(census rows.Census) error {
	m, names := r.model, append(slices.Clone(r.plan.Columns), r.plan.Weights)
	m.RowsSkipped, m.Missing = census.Skipped, nil
	var causes []string
	for c, count := range census.Missing[:min(len(names), len(census.Missing))] {
		// A vector is counted if any of its values is missing, so its count says nothing of one dimension.
		if count == m.Rows && !r.plan.Vector {
			return errAlwaysMissing(names[c])
		}
		if count > 0 {
			m.Missing = append(m.Missing, result.ColumnCount{Column: names[c], Rows: count})
			causes = append(causes, fmt.Sprintf("%q in %d", names[c], count))
		}
	}
	if m.RowsSkipped < m.Rows && float64(m.RowsSkipped) <= r.Settings.MaxSkipped*float64(m.Rows) {
		return nil
	}
	const mostNamed = 20
	return fault.Data.Errorf("%d of %d rows have a missing value, which is more than --max-skipped %g allows or leaves none: %s. "+
		"Leave such a column out with --exclude, or fill it with --missing mean",
		m.RowsSkipped, m.Rows, r.Settings.MaxSkipped, strings.Join(causes[:min(len(causes), mostNamed)], ", "))
}

func errAlwaysMissing(column string) error {
	return fault.Data.Errorf("column %q is missing in every row: mend the input, or fit without it by --exclude", column)
}

// presentWeights gives for each dimension the weight of the rows that have a value in it. None may be 0.
func (r *run) presentWeights(ctx context.Context) ([]exact.Value, error) {
	summed, err := r.data().Run(ctx, &op.Describe{Power: 1, Presence: true})
	if err != nil {
		return nil, err
	}
	weights := make([]exact.Value, r.plan.Dims)
	for j := range weights {
		weights[j] = summed.Values.Value(0, j)
		switch {
		case weights[j].High > 0:
		case r.plan.Vector:
			return nil, fault.Data.Errorf("value %d of the vectors in column %q is missing in every row", j, r.plan.Columns[0])
		default:
			return nil, errAlwaysMissing(r.plan.Columns[j])
		}
	}
	return weights, nil
}

// checkFilledVectors refuses vectors in which --missing mean has made up a whole dimension. It costs a pass only if
// every vector has a gap.
func (r *run) checkFilledVectors(ctx context.Context) error {
	alwaysGaps := slices.Contains(r.model.Missing, result.ColumnCount{Column: r.plan.Columns[0], Rows: r.plan.Rows})
	if !r.plan.Vector || !alwaysGaps {
		return nil
	}
	_, err := r.presentWeights(ctx)
	return err
}

// fill returns each dimension's mean over the values that it has. The description summed the others as 0.
func (f *fitting) fill(ctx context.Context, described *op.Description) ([]float64, error) {
	if len(f.model.Missing) == 0 {
		return described.Means(f.plan.Dims), nil
	}
	// The count of a column's gaps is enough, unless rows have weights or the column has many values.
	present := func(j int) exact.Value { return exact.Value{High: float64(described.Rows - described.Missing[j])} }
	if f.plan.Weights != "" || f.plan.Vector || len(described.Missing) < f.plan.Dims {
		weights, err := f.presentWeights(ctx)
		if err != nil {
			return nil, err
		}
		present = func(j int) exact.Value { return weights[j] }
	}
	fill := make([]float64, f.plan.Dims)
	for j := range fill {
		fill[j] = described.Values.Value(0, j).Over(present(j))
	}
	return fill, nil
}

// checkNoData refuses a feature in which a value such as -9999 seems to stand for a missing one, since its rows would
// become a cluster. A column that --columns spells out is taken as it is.
func (f *fitting) checkNoData(ctx context.Context) error {
	named := map[string]bool{}
	for _, name := range f.Settings.Columns {
		named[strings.ToLower(name)] = true
	}
	isChecked := func(column string) bool { return !named[strings.ToLower(column)] }
	if f.plan.Vector || !slices.ContainsFunc(f.plan.Columns[:f.plan.Numbers()], isChecked) {
		return nil
	}
	found, err := f.all.Run(ctx, new(op.FindNoData))
	if err != nil {
		return err
	}
	var first string
	suspects := map[float64]bool{}
	for j, counts := range found.Dimensions[:min(len(found.Dimensions), f.plan.Dims)] {
		column := f.plan.Columns[j]
		if f.plan.Encoding.IsLog(j) {
			counts.Low, counts.High = feature.InverseLog(counts.Low), feature.InverseLog(counts.High)
		}
		for _, value := range slices.Sorted(maps.Keys(counts.Rows)) {
			if !isChecked(column) || !seemsMissing(column, value, counts) {
				continue
			}
			suspects[value] = true
			if first == "" {
				first = fmt.Sprintf("column %q has %s again and again, far outside its other values (%.4g to %.4g)",
					column, formatValue(value), counts.Low, counts.High)
			}
		}
	}
	if first == "" {
		return nil
	}
	values := slices.Clone(f.Settings.NA)
	for _, value := range slices.Sorted(maps.Keys(suspects)) {
		values = append(values, formatValue(value))
	}
	return fault.Data.Errorf("%s. If that stands for a missing value, pass --na %s. If it is real, name the features with --columns",
		first, strings.Join(values, ","))
}

// priceName matches the columns in which 999 is a usual value.
var priceName = regexp.MustCompile(`(?i)price|cost|fee|amount|limit|quota`)

// seemsMissing reports whether a usual no-data value recurs far outside the other values of a column.
func seemsMissing(column string, value float64, others op.NoDataCounts) bool {
	const widthsAway = 5
	width := others.High - others.Low
	switch {
	case others.Rows[value] < 2 || width <= 0:
		return false
	case value < 0 && others.Low >= 0:
		return true
	case value > 0 && value < math.MaxInt32 && priceName.MatchString(column):
		return false
	}
	gap := max(others.Low-value, value-others.High)
	return gap > widthsAway*width && gap > max(-others.Low, others.High)
}

// formatValue writes a number as a person would, and with all the digits that --na needs.
func formatValue(value float64) string {
	if math.Abs(value) < 1e15 {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}
