package coordinator

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
)

// data is all the rows, as the model's preprocessing gives them.
func (r *run) data() cluster.Data {
	p := r.model.Preprocessing
	return cluster.Data{
		Runner: r.fleet, Dims: r.plan.Dims, Cosine: r.Settings.Metric == Cosine, Threads: r.Threads,
		Exchange: r.exchange(), Pool: r.pool(),
		Space: pass.Space{Fill: p.Fill, Offset: p.Offset, Scale: p.Scale},
	}
}

// firstLook is what to find out while the rows are first read.
func firstLook(s result.Settings) *op.Describe {
	if s.Scale == None && s.Missing != string(pass.Fill) {
		return &op.Describe{}
	}
	return &op.Describe{Power: 1, Range: s.Scale == MinMax}
}

// preprocess finds the model's preprocessing from the first look at the rows, and more passes where it needs them.
func (f *fitting) preprocess(ctx context.Context, described *op.Description) error {
	f.enter("prepare")
	if f.all.Rows == 0 {
		return fault.Data.Errorf("column %q: every row has weight 0", f.plan.Weights)
	}
	err := f.checkNoData(ctx)
	if err != nil {
		return err
	}
	p := &f.model.Preprocessing
	if f.Settings.Missing == string(pass.Fill) {
		p.Fill, err = f.fill(ctx, described)
		if err == nil && f.Settings.Scale != None && len(f.model.Missing) > 0 {
			described, err = f.data().Run(ctx, firstLook(f.Settings))
		}
		if err != nil {
			return err
		}
	}
	switch f.Settings.Scale {
	case MinMax:
		p.Offset, p.Scale = described.Min, scaleFactors(ranges(described), described)
	case Standard:
		p.Offset, p.Scale, err = f.standardise(ctx, described.Means(f.plan.Dims))
	}
	if err != nil {
		return err
	}
	// Indicators are left as they are: scaling would give a rare value more say than a common one.
	for j := f.plan.Numbers(); j < len(p.Scale); j++ {
		p.Offset[j], p.Scale[j] = 0, 1
	}
	f.all.Space = f.data().Space
	return nil
}

// standardise gives the offsets and factors that bring each feature to mean 0 and variance 1.
func (f *fitting) standardise(ctx context.Context, means []float64) (offsets, factors []float64, err error) {
	centred := f.data()
	centred.Space.Offset = means
	squares, err := centred.Run(ctx, &op.Describe{Power: 2})
	if err != nil {
		return nil, nil, err
	}
	deviations := make([]float64, f.plan.Dims)
	copy(deviations, squares.Means(squares.Values.Width))
	for j, variance := range deviations {
		deviations[j] = math.Sqrt(variance)
	}
	// The ranges cost a pass, and are needed only if a feature is nearly constant.
	var ranged *op.Description
	if hasNarrowFeature(means[:f.plan.Numbers()], deviations) {
		ranged, err = f.data().Run(ctx, &op.Describe{Power: 1, Range: true})
		if err != nil {
			return nil, nil, err
		}
	}
	return means, scaleFactors(deviations, ranged), nil
}

func ranges(described *op.Description) []float64 {
	widths := make([]float64, len(described.Min))
	for j := range widths {
		widths[j] = described.Max[j] - described.Min[j]
	}
	return widths
}

// scaleFactors gives the factors that bring widths to 1, and leave constant features alone. Ranged may be nil.
func scaleFactors(widths []float64, ranged *op.Description) []float64 {
	factors := slices.Repeat([]float64{1}, len(widths))
	for j, width := range widths {
		isConstant := width <= 1e-300 || ranged != nil && differByRounding(ranged.Min[j], ranged.Max[j])
		if !isConstant {
			factors[j] = 1 / width
		}
	}
	return factors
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
	return width == 0 || width < 1 && (width <= float64Error*size || isFloat32 && width <= float32Error*size)
}

// toSpace takes points from input units to the space that is clustered, by the same steps as the workers take rows.
func toSpace(points cluster.Matrix, p result.Preprocessing) cluster.Matrix {
	if len(p.Scale)+len(p.Log) == 0 {
		return points
	}
	points = points.Clone()
	p.TakeLogs(points.Values, points.Dims)
	for c := range points.Len() {
		point := points.Row(c)
		for j, scale := range p.Scale {
			point[j] = (point[j] - p.Offset[j]) * scale
		}
	}
	return points
}

// toInputUnits is the inverse of toSpace, but for rounding.
func toInputUnits(points cluster.Matrix, p result.Preprocessing) cluster.Matrix {
	if len(p.Scale)+len(p.Log) == 0 {
		return points
	}
	points = points.Clone()
	for c := range points.Len() {
		point := points.Row(c)
		for j, scale := range p.Scale {
			point[j] = point[j]/scale + p.Offset[j]
		}
	}
	p.UndoLogs(points.Values, points.Dims)
	return points
}
