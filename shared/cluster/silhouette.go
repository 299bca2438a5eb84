package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/op"
)

// labelling gives each row of a sample a cluster.
type labelling struct {
	labels []int32
	sizes  []float64
	// cells lists the cells of each cluster.
	cells [][]int32
}

func newLabelling(labels []int32, k int) labelling {
	l := labelling{labels, make([]float64, k), make([][]int32, k)}
	for _, c := range labels {
		l.sizes[c]++
	}
	return l
}

// divide orders the rows by cell, which is some rows that every labelling keeps together, and gives each labelling
// its cells. It also returns where each cell ends.
func divide(labellings []labelling) (rows, ends []int32) {
	compare := func(a, b int32) int {
		for _, l := range labellings {
			if l.labels[a] != l.labels[b] {
				return cmp.Compare(l.labels[a], l.labels[b])
			}
		}
		return 0
	}
	rows = slices.Clone(nearest.Sequence(len(labellings[0].labels)))
	slices.SortStableFunc(rows, compare)
	for i, row := range rows {
		if i+1 < len(rows) && compare(row, rows[i+1]) == 0 {
			continue
		}
		for _, l := range labellings {
			l.cells[l.labels[row]] = append(l.cells[l.labels[row]], int32(len(ends)))
		}
		ends = append(ends, int32(i+1))
	}
	return rows, ends
}

// silhouettes returns the mean silhouette of the rows under each labelling (Rousseeuw, 1987). Each distance is measured
// once for all labellings, and is added to one sum, that of its cell. A few rows are measured together, so that the
// others are read from memory less often.
func (s *Sample) silhouettes(ctx context.Context, labellings []labelling) []float64 {
	const together, stretch = 16, 64
	rows, ends := divide(labellings)
	n, points := len(rows), s.Points.Take(rows).pad()
	widths := newMatrix(len(labellings), n)
	op.Parallel(s.Threads, n, n, func(from, to int) {
		var r distanceBuffer
		distances, toCells := newMatrix(together, n), make([]float64, len(ends))
		for first := from; first < to && ctx.Err() == nil; first += together {
			count := min(together, to-first)
			for others := range slices.Chunk(nearest.Sequence(n), stretch) {
				for i := range count {
					kernel.Roots(distances.Row(i)[others[0]:], r.measure(points.Row(first+i), points, others))
				}
			}
			for i, row := range rows[first:][:count] {
				sumByCell(toCells, distances.Row(i), ends)
				for l, labelling := range labellings {
					widths.Row(l)[row] = labelling.silhouette(row, toCells)
				}
			}
		}
	})
	means := make([]float64, len(labellings))
	for l := range means {
		means[l] = sum(widths.Row(l)) / float64(n)
	}
	return means
}

// sumByCell gives each cell the sum of its rows' values.
func sumByCell(dst, values []float64, ends []int32) {
	start := int32(0)
	for i, end := range ends {
		dst[i], start = sum(values[start:end]), end
	}
}

// silhouette returns that of a row, given its summed distance to each cell.
func (l labelling) silhouette(row int32, toCells []float64) float64 {
	own, within, apart := l.labels[row], 0.0, math.Inf(1)
	for c, size := range l.sizes {
		if total := sumAt(toCells, l.cells[c]); c == int(own) {
			within = total / (size - 1)
		} else if size > 0 {
			apart = min(apart, total/size)
		}
	}
	if l.sizes[own] == 1 || math.IsInf(apart, 1) || apart == 0 {
		return 0
	}
	return (apart - within) / max(apart, within)
}

// sumAt adds some of values. It keeps four sums, so that no addition waits for the one before it.
func sumAt(values []float64, places []int32) float64 {
	var a, b, c, d float64
	for ; len(places) >= 4; places = places[4:] {
		a, b, c, d = a+values[places[0]], b+values[places[1]], c+values[places[2]], d+values[places[3]]
	}
	for _, place := range places {
		a += values[place]
	}
	return a + b + c + d
}
