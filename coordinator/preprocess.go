package coordinator

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/rows"
)

// data is all the rows, as the model's preprocessing gives them.
func (r *run) data() cluster.Data {
	p := r.model.Preprocessing
	return cluster.Data{
		Runner: r.fleet, Dims: r.plan.Dims, Cosine: r.Settings.Metric == Cosine, Threads: r.Threads,
		Space: pass.Space{Fill: p.Fill, Offset: p.Offset, Scale: p.Scale},
	}
}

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
	return fault.Data.Errorf("column %q is missing in every row: mend the input, or fit without the column by --exclude", column)
}

// firstLook is what to find out while the rows are first read.
func firstLook(s result.Settings) *op.Describe {
	if s.Scale == None && s.Missing != string(pass.Fill) {
		return &op.Describe{}
	}
	return &op.Describe{Power: 1, Range: s.Scale == MinMax}
}

// preprocess finds the model's preprocessing from the first look, and more passes where it needs them.
func (f *fitting) preprocess(ctx context.Context, look *op.Description) (err error) {
	f.enter("prepare")
	if f.all.Rows == 0 {
		return fault.Data.Errorf("column %q: every row has weight 0", f.plan.Weights)
	}
	p := &f.model.Preprocessing
	describe := func(describe op.Describe) (*op.Description, error) {
		return f.data().Run(ctx, &describe)
	}
	if f.Settings.Missing == string(pass.Fill) {
		if p.Fill, err = f.fill(look, describe); err != nil {
			return err
		}
		if f.Settings.Scale != None && len(f.model.Missing) > 0 {
			if look, err = describe(*firstLook(f.Settings)); err != nil {
				return err
			}
		}
	}
	widths := make([]float64, f.plan.Dims)
	switch f.Settings.Scale {
	case MinMax:
		p.Offset = look.Min
		for j := range widths {
			widths[j] = look.Max[j] - look.Min[j]
		}
	case Standard:
		p.Offset = look.Means(f.plan.Dims)
		squares, err := describe(op.Describe{Power: 2})
		if err != nil {
			return err
		}
		for j, variance := range squares.Means(f.plan.Dims) {
			widths[j] = math.Sqrt(variance)
		}
	}
	// The first look finds the range only for --scale minmax, and it is needed only if a feature is nearly constant.
	if look.Min == nil && hasNarrowFeature(p.Offset, widths) {
		look, err = describe(op.Describe{Power: 1, Range: true})
		if err != nil {
			return err
		}
	}
	for j := range p.Offset {
		scale := 1.0
		isConstant := widths[j] <= 1e-300 || look.Min != nil && differByRounding(look.Min[j], look.Max[j])
		if !isConstant {
			scale = 1 / widths[j]
		}
		p.Scale = append(p.Scale, scale)
	}
	f.all.Space = f.data().Space
	return nil
}

// These are the relative errors that a few steps of arithmetic leave in each precision.
const float32Error, float64Error = 0x1p-21, 0x1p-48

func hasNarrowFeature(offsets, widths []float64) bool {
	for j, offset := range offsets {
		if 0 < widths[j] && widths[j] <= float32Error*math.Abs(offset) {
			return true
		}
	}
	return false
}

// differByRounding reports whether the ends of a range differ only by the errors of computing a constant, such as a
// sum of shares. Scaling must not stretch those. The values tell their precision, since the answer may not depend on
// the type in which a file stores them. Whole numbers are exact.
func differByRounding(low, high float64) bool {
	width, size := high-low, math.Abs(low)
	isFloat32 := float64(float32(low)) == low && float64(float32(high)) == high
	return width < 1 && (width <= float64Error*size || isFloat32 && width <= float32Error*size)
}

// fill returns each column's mean over the values that it has. The first look summed the others as 0.
func (f *fitting) fill(look *op.Description, describe func(op.Describe) (*op.Description, error)) ([]float64, error) {
	if len(f.model.Missing) == 0 {
		return look.Means(f.plan.Dims), nil
	}
	// The count of a column's gaps is enough, unless rows have weights or the column has many values.
	present := func(j int) exact.Value { return exact.Value{High: float64(look.Rows - look.Missing[j])} }
	if f.plan.Weights != "" || f.plan.Vector || len(look.Missing) < f.plan.Dims {
		summed, err := describe(op.Describe{Power: 1, Presence: true})
		if err != nil {
			return nil, err
		}
		present = func(j int) exact.Value { return summed.Values.Value(0, j) }
	}
	fill := make([]float64, f.plan.Dims)
	for j := range fill {
		weight := present(j)
		if weight.High == 0 {
			return nil, errAlwaysMissing(f.plan.Columns[min(j, len(f.plan.Columns)-1)])
		}
		fill[j] = look.Values.Value(0, j).Over(weight)
	}
	return fill, nil
}

// toSpace scales points as the workers scale rows.
func toSpace(points cluster.Matrix, p result.Preprocessing) cluster.Matrix {
	return convert(points, p, func(x, offset, scale float64) float64 { return (x - offset) * scale })
}

func toInputUnits(points cluster.Matrix, p result.Preprocessing) cluster.Matrix {
	return convert(points, p, func(x, offset, scale float64) float64 { return x/scale + offset })
}

func convert(points cluster.Matrix, p result.Preprocessing, each func(x, offset, scale float64) float64) cluster.Matrix {
	if len(p.Scale) == 0 {
		return points
	}
	points = points.Clone()
	for i, x := range points.Values {
		points.Values[i] = each(x, p.Offset[i%points.Dims], p.Scale[i%points.Dims])
	}
	return points
}
