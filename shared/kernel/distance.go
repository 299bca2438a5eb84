package kernel

import "math"

// Distances sets dst[i] to the canonical distance from row from[i] of points to row to[i] of centroids.
// Both matrices are padded to stride.
//
// The canonical distance alone decides a label. It is the sum of squared differences in float64, added in eight
// interleaved lanes that are then folded in halves, with every product rounded before it is added.
func Distances(dst, points []float64, from []int32, centroids []float64, to []int32, stride int) {
	active.distances(dst[:len(to)], points, from[:len(to)], centroids, to, stride)
}

func distancesGo(dst, points []float64, from []int32, centroids []float64, to []int32, stride int) {
	for i := range dst {
		x, c := points[int(from[i])*stride:][:stride], centroids[int(to[i])*stride:][:stride]
		var sum [lanes]float64
		for j := range x {
			difference := x[j] - c[j]
			sum[j%lanes] += float64(difference * difference)
		}
		dst[i] = ((sum[0] + sum[4]) + (sum[2] + sum[6])) + ((sum[1] + sum[5]) + (sum[3] + sum[7]))
	}
}

// Roots sets dst to the square roots of src. They may be the same.
func Roots(dst, src []float64) {
	tail := len(src) &^ (lanes - 1)
	active.roots(dst[:tail], src[:tail])
	rootsGo(dst[tail:], src[tail:])
}

func rootsGo(dst, src []float64) {
	for i, x := range src {
		dst[i] = math.Sqrt(x)
	}
}
