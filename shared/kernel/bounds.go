package kernel

import "math"

// BoundLanes divides the length of every slice of bounds.
const BoundLanes = 8

// Scaling by these covers two float32 roundings, so that a bound never becomes tighter than the truth.
const (
	Outward = 1 + 0x1p-22
	Inward  = 1 - 0x1p-22
)

// Grow raises each row's upper bound by the drift of its centroid. Drift is finite and padded to BoundLanes.
func Grow(upper []float32, labels []int32, drift []float32) {
	active.grow(upper, labels[:len(upper)], drift)
}

func growGo(upper []float32, labels []int32, drift []float32) {
	for i, label := range labels {
		upper[i] = (upper[i] + drift[label]) * Outward
	}
}

// Shrink lowers bounds by a finite drift, and lowers each of least to its row's new bound.
// A bound may become negative, so that adding a part of drift back gives the bound for a smaller drift.
func Shrink(lower, least []float32, drift float32) {
	active.shrink(lower, least[:len(lower)], min(drift*Outward, math.MaxFloat32))
}

func shrinkGo(lower, least []float32, drift float32) {
	for i, bound := range lower {
		lower[i] = max(bound, 0)*Inward - drift
		least[i] = min(least[i], lower[i])
	}
}

// Contested lists, in dst, the rows for which some lower bound does not exceed the upper bound.
// Lower holds one or more planes, each as long as upper.
func Contested(dst []int32, lower, upper []float32) []int32 {
	return dst[:active.contested(dst[:len(upper)], lower, upper)]
}

func contestedGo(dst []int32, lower, upper []float32) int {
	count := 0
	for row, bound := range upper {
		for at := row; at < len(lower); at += len(upper) {
			if lower[at] <= bound {
				dst[count] = int32(row)
				count++
				break
			}
		}
	}
	return count
}

// Changed lists, in dst, the rows whose labels differ.
func Changed(dst, before, after []int32) []int32 {
	return dst[:active.changed(dst[:len(after)], before[:len(after)], after, -1)]
}

// changedGo compares only the bits of mask.
func changedGo(dst, before, after []int32, mask int32) int {
	count := 0
	for row, label := range after {
		if (label^before[row])&mask != 0 {
			dst[count] = int32(row)
			count++
		}
	}
	return count
}
