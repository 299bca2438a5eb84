// Package baseline describes an input by measures that a few wild rows cannot move, and compares two such
// descriptions. It may import result.
package baseline

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/result"
)

// Measure describes a row-major sample. It returns nil if the sample is empty.
func Measure(sample []float64, dims int) *result.Baseline {
	rows := len(sample) / dims
	if rows == 0 {
		return nil
	}
	b := &result.Baseline{SampleRows: rows, Medians: make([]float64, dims), QuarterWidths: make([]float64, dims)}
	for level := range b.Deviations {
		b.Deviations[level] = make([]float64, dims)
	}
	column, deviations := make([]float64, rows), make([]float64, rows)
	for j := range dims {
		for i := range column {
			column[i] = sample[i*dims+j] + 0 // -0 becomes 0, so that the order of the rows cannot matter
		}
		slices.Sort(column)
		median := column[(rows-1)/2]
		sortDeviations(deviations, column, (rows-1)/2)
		b.Medians[j] = median
		width := narrowestWidth(column, rows/4)
		if !isRounding(width, median) {
			b.QuarterWidths[j] = width
		}
		for level, share := range result.DeviationShares {
			deviation := deviations[int(math.Ceil(share*float64(rows)))-1]
			if !isRounding(deviation, median) {
				b.Deviations[level][j] = deviation
			}
		}
	}
	return b
}

// sortDeviations fills deviations with the distances from sorted[middle] to all of sorted, in rising order.
func sortDeviations(deviations, sorted []float64, middle int) {
	centre, below, above := sorted[middle], middle, middle+1
	for i := range deviations {
		if above == len(sorted) || below >= 0 && centre-sorted[below] <= sorted[above]-centre {
			deviations[i] = centre - sorted[below]
			below--
		} else {
			deviations[i] = sorted[above] - centre
			above++
		}
	}
}

// narrowestWidth returns the least distance between sorted values that are so many steps apart.
func narrowestWidth(sorted []float64, steps int) float64 {
	width := math.Inf(1)
	for i, x := range sorted[steps:] {
		width = min(width, x-sorted[i])
	}
	return width
}

// isRounding reports whether a difference is only in the last bits of a value.
func isRounding(difference, value float64) bool { return difference <= 0x1p-48*math.Abs(value) }
