package nearest

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/kmeans/kmeans/shared/kernel"
)

// tree is a k-d tree of the centroids (Bentley, 1975). Node 1 is the root, and node n splits its centroids in halves
// between the nodes 2n and 2n+1, until no more than leafSize are left.
type tree struct {
	dims  int
	nodes []treeNode
	// points has the centroids in the order of the leaves, unpadded, and ids their numbers.
	points []float64
	ids    []int32
}

type treeNode struct {
	// On the axis, no centroid of the first half is above split, and none of the second is below it.
	split float64
	axis  int32
	// moved says that some centroid under this node is not where the earlier index had it.
	moved bool
}

const leafSize = 12

// treePays reports whether a tree beats the tiles. Their cost for a row grows with k, and a tree's with 2^(dims/2).
func treePays(dims, k int) bool { return dims <= 24 && float64(k) >= 2048*math.Exp2(float64(dims)/2) }

// newTree takes unpadded centroids. Drift is nil if there is no earlier index.
func newTree(centroids []float64, dims int, drift []float32) *tree {
	k := len(centroids) / dims
	t := &tree{dims: dims, nodes: make([]treeNode, 2<<bits.Len(uint(k/leafSize))), points: slices.Clone(centroids), ids: count(k)}
	t.build(1, 0, k, drift)
	return t
}

// build makes the node for the points from first up to but not including end. Large halves are built side by side.
func (t *tree) build(node, first, end int, drift []float32) {
	const large = 1 << 13
	n := &t.nodes[node]
	if end-first <= leafSize {
		n.moved = drift == nil || slices.ContainsFunc(t.ids[first:end], func(c int32) bool { return drift[c] > 0 })
		return
	}
	middle, axis := (first+end)/2, t.widestAxis(first, end)
	t.partition(first, end, middle, axis)
	n.axis, n.split = int32(axis), t.points[middle*t.dims+axis]
	if end-first >= large {
		var group sync.WaitGroup
		group.Go(func() { t.build(2*node, first, middle, drift) })
		t.build(2*node+1, middle, end, drift)
		group.Wait()
	} else {
		t.build(2*node, first, middle, drift)
		t.build(2*node+1, middle, end, drift)
	}
	n.moved = t.nodes[2*node].moved || t.nodes[2*node+1].moved
}

// widestAxis judges by a few of the points.
func (t *tree) widestAxis(first, end int) (widest int) {
	const looks = 16
	step, width := max((end-first)/looks, 1), 0.0
	for axis := range t.dims {
		low, high := math.Inf(1), math.Inf(-1)
		for i := first; i < end; i += step {
			x := t.points[i*t.dims+axis]
			low, high = min(low, x), max(high, x)
		}
		if high-low > width {
			widest, width = axis, high-low
		}
	}
	return widest
}

// partition orders the points as far as it takes to put the right one at middle. This is Hoare's quickselect.
func (t *tree) partition(first, end, middle, axis int) {
	points, dims, random := t.points, t.dims, uint64(end)
	for last := end - 1; first < last; {
		random = random*6364136223846793005 + 1442695040888963407 // Knuth's MMIX generator
		pivot, i, j := points[(first+int(random>>33)%(last-first+1))*dims+axis], first, last
		for i <= j {
			for points[i*dims+axis] < pivot {
				i++
			}
			for points[j*dims+axis] > pivot {
				j--
			}
			if i <= j {
				for d := range dims {
					points[i*dims+d], points[j*dims+d] = points[j*dims+d], points[i*dims+d]
				}
				t.ids[i], t.ids[j] = t.ids[j], t.ids[i]
				i, j = i+1, j-1
			}
		}
		if middle > j {
			first = i
		}
		if middle < i {
			last = j
		}
	}
}

// treeQuery is the search for one row.
//
// It adds squared differences in plain order, and keeps the distance to a node's cell as a running sum (Arya and
// Mount, 1993). Both are within 2^-44 of the canonical distance or below it, but for underflow, and beyond allows
// for that. Centroids that are too close to call are compared by the canonical distance.
type treeQuery struct {
	*tree
	ix  *Index
	row []float64 // padded
	// gaps holds the squared distance from the row to the current cell along each axis.
	gaps []float64

	label int32
	// squared is the distance to the label, and nothing that is further than reach can replace that.
	squared, reach float64
	// onlyMoved is set for a row whose label has not moved, because then only a centroid that has can be nearer.
	onlyMoved bool
}

// beyond returns a distance such that anything further is also canonically further than squared.
func beyond(squared float64) float64 { return squared*(1+0x1p-40) + 0x1p-1000 }

func (s *Searcher) searchTree() {
	ix, stride, q := s.ix, kernel.Stride(s.rows.Dims), &s.treeQuery
	*q = treeQuery{tree: ix.tree, ix: ix, gaps: make([]float64, ix.tree.dims)}
	for rows := range Batches(s.usableRows(), BatchRows(s.rows.Dims)) {
		labels, squared := s.measureLabels(rows)
		for i, row := range rows {
			q.row, q.label, q.squared, q.reach = s.candidates.values[i*stride:][:stride], labels[i], squared[i], beyond(squared[i])
			q.onlyMoved = s.follows && ix.drift[q.label] == 0
			q.visit(1, 0, ix.k, 0)
			s.Labels[row] = q.label
		}
	}
}

// visit searches a node, whose cell is gap from the row in squared distance.
func (q *treeQuery) visit(node, first, end int, gap float64) {
	n := &q.nodes[node]
	if q.onlyMoved && !n.moved {
		return
	}
	if end-first <= leafSize {
		q.scanLeaf(first, end)
		return
	}
	// The halves are picked by index, because a branch would be mispredicted half the time.
	offset, edges := q.row[n.axis]-n.split, [3]int{first, (first + end) / 2, end}
	near := int(bit(offset >= 0) & 1)
	q.visit(2*node+near, edges[near], edges[near+1], gap)

	before, across := q.gaps[n.axis], offset*offset
	gap += across - before
	if gap > q.reach {
		return
	}
	q.gaps[n.axis] = across
	q.visit(2*node+1-near, edges[1-near], edges[2-near], gap)
	q.gaps[n.axis] = before
}

func (q *treeQuery) scanLeaf(first, end int) {
	row := q.row[:q.dims]
	for i := first; i < end; i++ {
		var squared float64
		for j, c := range q.points[i*len(row):][:len(row)] {
			squared += (row[j] - c) * (row[j] - c)
		}
		if squared > q.reach || q.ids[i] == q.label {
			continue
		}
		if beyond(squared) < q.squared || q.isCanonicallyNearer(q.ids[i]) {
			q.label, q.squared, q.reach = q.ids[i], squared, beyond(squared)
		}
	}
}

func (q *treeQuery) isCanonicallyNearer(centroid int32) bool {
	squared := distancesTo(q.row, q.ix.centroids, []int32{centroid, q.label})
	return squared[0] < squared[1] || squared[0] == squared[1] && q.ix.rank(centroid) < q.ix.rank(q.label)
}
