package coordinator

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/coordinator/cluster"
	"github.com/kmeans/kmeans/shared/exact"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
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
func (r *run) count(census *pass.Summary) error {
	m, names := r.model, append(slices.Clone(r.plan.Columns), r.plan.Weights)
	m.RowsSkipped, m.Missing = census.Skipped, nil
	var causes []string
	for c, rows := range census.Missing[:min(len(names), len(census.Missing))] {
		if rows > 0 {
			m.Missing = append(m.Missing, result.ColumnCount{Column: names[c], Rows: rows})
			causes = append(causes, fmt.Sprintf("%q in %d", names[c], rows))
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

// firstLook is what to find out while the rows are first read.
func firstLook(s result.Settings) *pass.Describe {
	if s.Scale == None && s.Missing != string(pass.Fill) {
		return &pass.Describe{}
	}
	return &pass.Describe{Power: 1, Range: s.Scale == MinMax}
}

// preprocess finds the model's preprocessing from the first look, and more passes where it needs them.
func (f *fitting) preprocess(ctx context.Context, look *pass.Summary) (err error) {
	f.enter("prepare")
	if f.all.Rows == 0 {
		return fault.Data.Errorf("column %q: every row has weight 0", f.plan.Weights)
	}
	p := &f.model.Preprocessing
	describe := func(describe pass.Describe) (*pass.Summary, error) {
		return f.data().Run(ctx, pass.Request{Describe: &describe})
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
		p.Offset = means(look, f.plan.Dims)
		squares, err := describe(pass.Describe{Power: 2})
		if err != nil {
			return err
		}
		for j, variance := range means(squares, f.plan.Dims) {
			// Weights can leave the mean of a constant column a rounding away from it, which is no spread.
			if widths[j] = math.Sqrt(variance); widths[j] <= 0x1p-52*math.Abs(p.Offset[j]) {
				widths[j] = 0
			}
		}
	}
	for j := range p.Offset {
		if p.Scale = append(p.Scale, 1); widths[j] > 1e-300 {
			p.Scale[j] = 1 / widths[j]
		}
	}
	f.all.Space = f.data().Space
	return nil
}

// fill returns each column's mean over the values that it has. The first look summed the others as 0.
func (f *fitting) fill(look *pass.Summary, describe func(pass.Describe) (*pass.Summary, error)) ([]float64, error) {
	if len(f.model.Missing) == 0 {
		return means(look, f.plan.Dims), nil
	}
	// The count of a column's gaps is enough, unless rows have weights or the column has many values.
	present := func(j int) exact.Value { return exact.Value{High: float64(look.Rows - look.Missing[j])} }
	if f.plan.Weights != "" || f.plan.Vector || len(look.Missing) < f.plan.Dims {
		summed, err := describe(pass.Describe{Power: 1, Presence: true})
		if err != nil {
			return nil, err
		}
		present = func(j int) exact.Value { return summed.Sums.Value(0, j) }
	}
	fill := make([]float64, f.plan.Dims)
	for j := range fill {
		weight := present(j)
		if weight.High == 0 {
			return nil, fault.Data.Errorf("column %q has no value to take a mean of", f.plan.Columns[min(j, len(f.plan.Columns)-1)])
		}
		fill[j] = look.Sums.Value(0, j).Over(weight)
	}
	return fill, nil
}

func means(described *pass.Summary, dims int) []float64 {
	mean := make([]float64, dims)
	described.Sums.Mean(mean, 0, described.Weight(0))
	return mean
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
