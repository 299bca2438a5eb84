package cluster

import (
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
)

// Sample is rows held in memory, weighted so that they stand for all. It is Data too, for up to k centroids.
type Sample struct {
	Data
	// Points is empty for a branch of a tree, which keeps only values, in float32 if it can.
	Points    Matrix
	values    kernel.Rows
	Positions []int64 // in rising order
	weights   []float64
	table     exec.InMemory
}

// Draw samples count rows by weight, or takes all if there are no more.
func (d Data) Draw(ctx context.Context, count, k int, seed hashrand.Seed) (*Sample, error) {
	return d.draw(ctx, op.Pick{By: op.ByChance, Count: count, Seed: seed}, k)
}

// draw takes a priority sample. A row whose size was below the best priority left out was picked with
// probability size ÷ that priority, and is weighted up to match.
func (d Data) draw(ctx context.Context, pick op.Pick, k int) (*Sample, error) {
	count := pick.Count
	pick.Count++
	picked, err := d.Pick(ctx, &pick)
	if err != nil {
		return nil, err
	}
	var threshold float64
	if len(picked) > count {
		threshold, picked = picked[count].Priority, picked[:count]
	}
	slices.SortFunc(picked, op.ComparePositions)
	points, err := d.fetch(ctx, picked)
	if err != nil {
		return nil, err
	}
	positions, weights := make([]int64, len(picked)), make([]float64, len(picked))
	for i, row := range picked {
		positions[i], weights[i] = row.Position, row.Weight
		if size := row.Priority * pick.Seed.Uniform(row.Position); size < threshold {
			weights[i] *= threshold / size
		}
	}
	sample := d.hold(points, weights, k)
	sample.Positions = positions
	return sample, nil
}

// hold makes a sample of points that are already in the space. Weights may be nil.
func (d Data) hold(points Matrix, weights []float64, k int) *Sample {
	values := kernel.Rows{F32: make([]float32, len(points.Values)), Dims: d.Dims}
	if !kernel.Narrow(values.F32, points.Values) {
		values.F32, values.F64 = nil, points.Values
	}
	sample := d.holdRows(values, weights, k)
	sample.Points = points
	return sample
}

func (d Data) holdRows(values kernel.Rows, weights []float64, k int) *Sample {
	s := &Sample{values: values, weights: weights}
	if !slices.ContainsFunc(weights, func(weight float64) bool { return weight != 1 }) {
		weights = nil // which is quicker to sum
	}
	s.table = exec.NewInMemory(values, weights, k, d.Threads)
	s.Data = Data{
		Runner: s.table, Dims: d.Dims, Space: pass.Space{Centre: d.Space.Centre, Radius: d.Space.Radius},
		Rows: int64((len(values.F32) + len(values.F64)) / d.Dims), Cosine: d.Cosine, Threads: d.Threads,
	}
	return s
}

// take returns a copy of some rows.
func (s *Sample) take(rows []int32) Matrix {
	stride := kernel.Stride(s.Dims)
	values := make([]float64, len(rows)*stride)
	s.values.Widen(values, rows)
	for i := range rows {
		copy(values[i*s.Dims:][:s.Dims], values[i*stride:])
	}
	return Matrix{values[:len(rows)*s.Dims], s.Dims}
}

// nearest returns each row's nearest centroid, and the canonical distance to it.
func (s *Sample) nearest(ctx context.Context, centroids Matrix) (labels []int32, distances []float64, err error) {
	return s.nearer(ctx, centroids, nil)
}

// nearer is nearest, but is right only for the rows that have a centroid within their known distance.
func (s *Sample) nearer(ctx context.Context, centroids Matrix, known []float64) (labels []int32, distances []float64, err error) {
	return s.table.Nearest(ctx, s.Space, new(centroids.centroids()), known)
}

// costs returns each row's weight times its distance.
func (s *Sample) costs(distances []float64) []float64 {
	costs := make([]float64, len(distances))
	for i, distance := range distances {
		costs[i] = s.weights[i] * distance
	}
	return costs
}

// Spread is where rows lie, but for a few wild ones.
type Spread struct {
	Centre, Variance []float64 // by column
}

// Radius is the root mean square distance from the centre.
func (s Spread) Radius() float64 { return math.Sqrt(sum(s.Variance)) }

// Tolerance scales tol by the mean variance of the columns, as scikit-learn does.
func (s Spread) Tolerance(tol float64) float64 {
	return tol * sum(s.Variance) / float64(len(s.Variance))
}

// Spread returns the sample's mean and variance.
func (s *Sample) Spread() Spread { return SpreadOf(s.Points, s.weights) }

// SpreadOf returns the mean and variance of points, without those more than ten times as far from the median as
// nine tenths of them are. Weights may be nil.
func SpreadOf(points Matrix, weights []float64) Spread {
	const medianOf, wild = 31, 100
	n, dims := points.Len(), points.Dims
	median, column := newMatrix(1, dims), make([]float64, min(n, medianOf))
	for j := range dims {
		for i := range column {
			column[i] = points.Row(i * n / len(column))[j]
		}
		slices.Sort(column)
		median.Values[j] = column[len(column)/2]
	}
	distances := new(distanceBuffer).measure(median.pad().Values, points.pad(), nearest.Sequence(n))
	// Points that lie on the median say nothing of how far is far, and in sparse data they are most.
	sorted := slices.Sorted(slices.Values(distances))
	if sorted[(n-1)*9/10] == 0 && sorted[n-1] > 0 {
		sorted = slices.DeleteFunc(sorted, func(distance float64) bool { return distance == 0 })
	}
	limit := wild * sorted[(len(sorted)-1)*9/10]

	// Measuring from the median keeps a large offset from swamping the variance.
	mean, squares, total := make([]float64, dims), make([]float64, dims), 0.0
	for i, distance := range distances {
		if distance > limit {
			continue
		}
		weight := 1.0
		if weights != nil {
			weight = weights[i]
		}
		total += weight
		for j, x := range points.Row(i) {
			x -= median.Values[j]
			mean[j] += float64(weight * x)
			squares[j] += float64(weight * x * x)
		}
	}
	for j := range mean {
		shift := mean[j] / total
		mean[j], squares[j] = median.Values[j]+shift, max(squares[j]/total-float64(shift*shift), 0)
	}
	return Spread{mean, squares}
}

// weightedChoice draws rows with probability in proportion to their costs.
type weightedChoice []float64

func newWeightedChoice(costs []float64) weightedChoice {
	l, total := make(weightedChoice, len(costs)), 0.0
	for i, cost := range costs {
		total += cost
		l[i] = total
	}
	return l
}

func (l weightedChoice) total() float64 { return l[len(l)-1] }

func (l weightedChoice) draw(random *randomStream) int32 {
	row, _ := slices.BinarySearch(l, random.next()*l.total())
	return int32(min(row, len(l)-1))
}

// randomStream gives the uniform numbers of a seed, one after another.
type randomStream struct {
	seed  hashrand.Seed
	drawn int64
}

func (d *randomStream) next() float64 {
	d.drawn++
	return d.seed.Uniform(d.drawn)
}
