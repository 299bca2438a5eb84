package nearest

import (
	"math"

	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// Lists holds the N nearest centroids of each row of a block, nearest first, and the canonical distances to them.
type Lists struct {
	N int
	// Centroids and Squared are row-major. A row that was not listed has centroids of -1.
	Centroids []int32
	Squared   []float64
	// Known, if the caller sets it, has a squared distance for each row. A centroid that is further may be left out.
	Known []float64

	scratch listScratch
}

// ListBytes is the memory of Lists for so many rows, with what List needs to fill them.
func ListBytes(rows, dims, n int) int64 {
	const entryBytes, candidateBytes, mostTiles = 4 + 8 + 8, 2 * 20, 128
	rowBytes := n*entryBytes + candidatesPerRow(n)*candidateBytes + 4*mostTiles + kernel.CodeBytes(min(dims, wideDims))
	return int64(min(n, 1)) * int64(rows) * int64(rowBytes)
}

// List finds the n nearest centroids of some rows of a block, which are usable and in rising order. N is at most the
// number of centroids. It leaves the labels and bounds in st as they are.
func (s *Searcher) List(lists *Lists, ix *Index, rows *kernel.Rows, st *State, some []int32, n int) {
	lists.N = n
	rawslice.Resize(&lists.Centroids, st.rowCount*n)
	rawslice.Resize(&lists.Squared, st.rowCount*n)
	fill(lists.Centroids, -1)
	fill(lists.Squared, math.Inf(1))
	s.prepare(ix, rows, st)
	if ix.tree != nil {
		s.listByTree(lists, some)
	} else {
		s.listByCodes(lists, some)
	}
}

func fill[T any](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}

// last returns the distance to the last centroid in a row's list, which is +Inf until that is full.
func (l *Lists) last(row int32) float64 { return l.Squared[int(row)*l.N+l.N-1] }

// insert puts a centroid in its place in a row's list, unless it is there already or all in the list come before it.
func (l *Lists) insert(ix *Index, row, centroid int32, distance float64) {
	centroids, squared := l.Centroids[int(row)*l.N:][:l.N], l.Squared[int(row)*l.N:][:l.N]
	at := l.N
	for at > 0 && (distance < squared[at-1] ||
		distance == squared[at-1] && (centroids[at-1] < 0 || ix.rank(centroid) < ix.rank(centroids[at-1]))) {
		at--
	}
	if at == l.N || at > 0 && centroids[at-1] == centroid {
		return
	}
	for i := l.N - 1; i > at; i-- {
		centroids[i], squared[i] = centroids[i-1], squared[i-1]
	}
	centroids[at], squared[at] = centroid, distance
}

// TakeLabels labels all usable rows from their lists for ix, unless they have those labels already.
func (st *State) TakeLabels(ix *Index, lists *Lists) {
	if st.Labelling == ix.id {
		return
	}
	st.forget(ix)
	st.Labelling = ix.id
	for row := range st.rowCount {
		st.Labels[row] = max(lists.Centroids[row*lists.N], 0)
	}
}

// listQuery is the search of a tree for one row's list.
type listQuery struct {
	*tree
	ix    *Index
	lists *Lists
	row   int32
	// values is the row, padded, and gaps holds its squared distance to the current cell along each axis.
	values, gaps, squared []float64
}

func (s *Searcher) listByTree(lists *Lists, some []int32) {
	q := listQuery{
		tree: s.ix.tree, ix: s.ix, lists: lists,
		values: make([]float64, kernel.Stride(s.rows.Dims)), gaps: make([]float64, s.rows.Dims), squared: make([]float64, leafSize),
	}
	for i, row := range some {
		q.row = row
		s.rows.Widen(q.values, some[i:i+1])
		q.visit(1, 0, s.ix.k, 0)
	}
}

var leafZeros = make([]int32, leafSize)

// visit searches a node, whose cell is gap from the row in squared distance. The proof is that of treeQuery.
func (q *listQuery) visit(node, first, end int, gap float64) {
	if end-first <= leafSize {
		kernel.Distances(q.squared, q.values, leafZeros, q.ix.centroids, q.ids[first:end], len(q.values))
		for i, centroid := range q.ids[first:end] {
			q.lists.insert(q.ix, q.row, centroid, q.squared[i])
		}
		return
	}
	n := &q.nodes[node]
	offset, edges := q.values[n.axis]-n.split, [3]int{first, (first + end) / 2, end}
	near := int(bit(offset >= 0) & 1)
	q.visit(2*node+near, edges[near], edges[near+1], gap)

	before := q.gaps[n.axis]
	gap += offset*offset - before
	if gap > beyond(q.lists.last(q.row)) {
		return
	}
	q.gaps[n.axis] = offset * offset
	q.visit(2*node+1-near, edges[1-near], edges[2-near], gap)
	q.gaps[n.axis] = before
}
