package nearest

import (
	"cmp"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
)

// tiling cuts the centroids into tiles of neighbours.
type tiling struct {
	// order lists all centroids, one tile after another, and tiles are its parts.
	order  []int32
	tiles  [][]int32
	tileOf []int32
}

// wideDims is where the products begin to outweigh the rest of a scan.
const wideDims = 48

// tileCount weighs pruning against its cost. More tiles prune more, but each costs every row a bound, and every
// scan of a row some work beside the products, which weighs the more the narrower the rows are.
// The count never falls as k rises, so a block that has room for one k has room for any smaller.
func tileCount(dims, k int) int {
	const veryWideDims, most = 256, 64
	size, room := 64, 8
	switch {
	case dims >= veryWideDims:
		size, room = kernel.GroupSize, min(dims/4, most)
	case dims >= wideDims:
		size, room = 32, max(dims/8, room)
	}
	return max(1, min(k/size, room))
}

func newTiling(centroids []float64, dims int) *tiling {
	stride := kernel.Stride(dims)
	k := len(centroids) / stride
	t, tiles := &tiling{order: count(k), tileOf: make([]int32, k)}, tileCount(dims, k)
	if tiles > 1 && stride > landmarks {
		centroids, stride = profiles(centroids, stride), landmarks
	}
	t.cut(centroids, stride, t.order, tiles)
	return t
}

const landmarks = 64

// profiles describes each centroid by its distances to some points among them. A tile prunes best if its members
// are near to the same rows, and in many dimensions that says more about it than their distance from each other.
func profiles(centroids []float64, stride int) []float64 {
	k := len(centroids) / stride
	points, profiles := make([]float64, 0, landmarks*stride), make([]float64, 0, k*landmarks)
	for i := range landmarks {
		points = append(points, mean(centroids, stride, []int32{int32(i * k / landmarks), int32((2*i + 1) * k / (2 * landmarks))})...)
	}
	for centroid := range slices.Chunk(centroids, stride) {
		for _, squared := range distancesTo(centroid, points, Sequence(landmarks)) {
			profiles = append(profiles, math.Sqrt(squared))
		}
	}
	return profiles
}

// cut makes tiles of members, by halving them between two poles again and again.
func (t *tiling) cut(centroids []float64, stride int, members []int32, tiles int) {
	const refinements = 2
	if tiles == 1 {
		for _, c := range members {
			t.tileOf[c] = int32(len(t.tiles))
		}
		t.tiles = append(t.tiles, members)
		return
	}
	groups := (len(members) + kernel.GroupSize - 1) / kernel.GroupSize
	half := groups * (tiles / 2) / tiles * kernel.GroupSize
	farthestFrom := func(point []float64) []float64 {
		distances := distancesTo(point, centroids, members)
		return centroids[int(members[slices.Index(distances, slices.Max(distances))])*stride:][:stride]
	}
	left := farthestFrom(centroids[int(members[0])*stride:][:stride])
	right := farthestFrom(left)
	for round := 0; ; round++ {
		leaning := distancesTo(left, centroids, members)
		for i, distance := range distancesTo(right, centroids, members) {
			leaning[i] -= distance
		}
		sortBy(members, leaning)
		if round == refinements {
			break
		}
		left, right = mean(centroids, stride, members[:half]), mean(centroids, stride, members[half:])
	}
	t.cut(centroids, stride, members[:half], tiles/2)
	t.cut(centroids, stride, members[half:], tiles-tiles/2)
}

// typical returns a centre for members that a few wild ones cannot drag away: the mean of
// those few that lie closest to anchor.
func typical(centroids []float64, members []int32, anchor []float64) []float64 {
	closest := slices.Clone(members)
	sortBy(closest, distancesTo(anchor, centroids, closest))
	return mean(centroids, len(anchor), closest[:min((len(closest)+1)/2, kernel.TileGroup)])
}

func distancesTo(point, centroids []float64, members []int32) []float64 {
	distances := make([]float64, len(members))
	kernel.Distances(distances, point, make([]int32, len(members)), centroids, members, len(point))
	return distances
}

func mean(centroids []float64, stride int, members []int32) []float64 {
	sum, share := make([]float64, stride), 1/float64(len(members))
	for _, c := range members {
		for j, x := range centroids[int(c)*stride:][:len(sum)] {
			sum[j] += x * share
		}
	}
	return sum
}

func sortBy(members []int32, keys []float64) {
	order := count(len(members))
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(keys[a], keys[b]) })
	for i, from := range order {
		order[i] = members[from]
	}
	copy(members, order)
}
