package cluster

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/axes"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/op"
)

// randomRows takes k rows with distinct values.
func randomRows(ctx context.Context, data Data, k int, seed hashrand.Seed) (Matrix, error) {
	rows, err := data.Pick(ctx, &op.Pick{By: op.ByChance, Count: k, Distinct: true, Seed: seed})
	if err != nil {
		return Matrix{}, err
	}
	return data.fetch(ctx, rows)
}

// spaced takes k even steps from the columns' minima to their maxima.
func spaced(ctx context.Context, data Data, k int) (Matrix, error) {
	described, err := data.Run(ctx, &op.Describe{Power: 1, Range: true})
	if err != nil {
		return Matrix{}, err
	}
	centroids := newMatrix(k, data.Dims)
	for c := range k {
		share := float64(c) / float64(max(k-1, 1))
		addScaled(centroids.Row(c), 1-share, described.Min)
		addScaled(centroids.Row(c), share, described.Max)
	}
	return centroids, nil
}

// sharding orders the rows by the sum of their features, cuts them into k equal slices, and takes each one's mean.
func (s *Sample) sharding(k int) Matrix {
	centroids := newMatrix(k, s.Dims)
	for c, rows := range s.slices(k, func(i int) float64 { return sum(s.Points.Row(i)) }) {
		var weight float64
		for _, row := range rows {
			weight += s.weights[row]
		}
		for _, row := range rows {
			addScaled(centroids.Row(c), s.weights[row]/weight, s.Points.Row(int(row)))
		}
	}
	return centroids
}

// sorted orders the rows by distance from their mean, and takes every (n/k)-th (Hartigan and Wong, 1979).
func (s *Sample) sorted(k int) Matrix {
	distances := new(distanceBuffer).measure(s.sharding(1).pad().Values, s.Points.pad(), nearest.Sequence(s.Points.Len()))
	return s.firsts(s.slices(k, func(i int) float64 { return distances[i] }))
}

// projection orders the rows along their first principal axis, and takes every (n/k)-th.
func (s *Sample) projection(k int) Matrix {
	mean, principal, _ := axes.Principal(s.Points.Values, s.Dims, 1)
	return s.firsts(s.slices(k, func(i int) (along float64) {
		for j, x := range s.Points.Row(i) {
			along += float64((x - mean[j]) * principal[0][j])
		}
		return along
	}))
}

// slices orders the rows by key, and cuts them into k slices of equal weight, none of them empty.
func (s *Sample) slices(k int, key func(row int) float64) [][]int32 {
	keys := make([]float64, s.Points.Len())
	for i := range keys {
		keys[i] = key(i)
	}
	rows, cut := order(keys), make([][]int32, k)
	total, passed := sum(s.weights), 0.0
	for c := range cut {
		n, spare := 0, len(rows)-(k-1-c)
		for ; n == 0 || n < spare && (c == k-1 || passed < total*float64(c+1)/float64(k)); n++ {
			passed += s.weights[rows[n]]
		}
		cut[c], rows = rows[:n], rows[n:]
	}
	return cut
}

func (s *Sample) firsts(cut [][]int32) Matrix {
	rows := make([]int32, len(cut))
	for c, slice := range cut {
		rows[c] = slice[0]
	}
	return s.Points.Take(rows)
}

// plusPlus is k-means++ (Arthur and Vassilvitskii, 2007): each next centroid is a row drawn by its squared
// distance to the nearest so far. It draws by the distances as they were before the batch, and keeps a row with
// probability new distance ÷ old, which comes to the same.
func (s *Sample) plusPlus(ctx context.Context, k int, random *randomStream) (Matrix, error) {
	const mostInBatch = 256
	var r distanceBuffer
	points := s.Points.pad()
	return s.grow(ctx, Matrix{}, k, random, func(distances []float64, missing int) (batch []int32, _ error) {
		choice := newWeightedChoice(s.costs(distances))
		for draws := 0; len(batch) < min(missing, mostInBatch) && draws < 3*len(batch)+8; draws++ {
			row := choice.draw(random)
			if len(batch) == 0 || random.next()*distances[row] <= slices.Min(r.measure(points.Row(int(row)), points, batch)) {
				batch = append(batch, row)
			}
		}
		return batch, nil
	})
}

// furthest takes as each next centroid the row farthest from those chosen (Gonzalez, 1985). It follows only the
// leaders through a batch, which ends when another row might be ahead.
func (s *Sample) furthest(ctx context.Context, k int, random *randomStream) (Matrix, error) {
	const leaders = 512
	var r distanceBuffer
	points := s.Points.pad()
	return s.grow(ctx, Matrix{}, k, random, func(distances []float64, missing int) (batch []int32, _ error) {
		rows := order(distances)
		rows = rows[max(0, len(rows)-leaders):]
		last := distances[rows[0]]
		for len(batch) < missing {
			best := slices.MaxFunc(rows, func(a, b int32) int {
				return op.Compare(op.Row{Position: int64(b), Priority: distances[b]}, op.Row{Position: int64(a), Priority: distances[a]})
			})
			if len(batch) > 0 && distances[best] <= last {
				break
			}
			batch = append(batch, best)
			for i, distance := range r.measure(points.Row(int(best)), points, rows) {
				distances[rows[i]] = min(distances[rows[i]], distance)
			}
		}
		return batch, nil
	})
}
