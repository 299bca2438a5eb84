package cluster

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/nearest"
	"github.com/kmeans/kmeans/shared/result"
)

// forest is clusters that can be joined.
type forest struct {
	means   padded
	weights []float64
}

// cheapest returns the one of others whose joining with c adds the least to the inertia, and that amount.
// If others holds only c, the amount is +Inf.
func (f forest) cheapest(r *distanceBuffer, c int32, others []int32) (partner int32, cost float64) {
	partner, cost = -1, math.Inf(1)
	for i, distance := range r.measure(f.means.Row(int(c)), f.means, others) {
		if added := f.cost(c, others[i], distance); others[i] != c && (added < cost || partner < 0) {
			partner, cost = others[i], added
		}
	}
	return partner, cost
}

func (f forest) cost(a, b int32, distance float64) float64 {
	if f.weights[a] == 0 {
		return 0
	}
	return f.weights[a] * f.weights[b] / (f.weights[a] + f.weights[b]) * distance
}

// join merges b into a.
func (f forest) join(a, b int32) {
	f.weights[a] += f.weights[b]
	if f.weights[a] > 0 {
		mean, share := f.means.Row(int(a)), f.weights[b]/f.weights[a]
		for j, x := range f.means.Row(int(b)) {
			mean[j] += float64(share * (x - mean[j]))
		}
	}
}

// Ward builds Ward's tree over centroids that stand for sizes rows, and cuts it into groups.
func Ward(ctx context.Context, centroids Matrix, sizes []int64, groups int) (*result.Tree, error) {
	f := forest{centroids.Clone().pad(), make([]float64, len(sizes))}
	for c, size := range sizes {
		f.weights[c] = float64(max(size, 1))
	}
	merges, err := f.merges(ctx)
	if err != nil {
		return nil, err
	}
	return link(merges, sizes, groups), nil
}

// merges joins all clusters, and returns the merges by rising cost. Each names a side by any one of its leaves.
// It follows chains of nearest neighbours (Murtagh, 1983), which needs no k × k table.
func (f forest) merges(ctx context.Context) ([]result.Merge, error) {
	k := len(f.weights)
	var (
		r      distanceBuffer
		chain  []int32
		merges []result.Merge
	)
	for active := slices.Clone(nearest.Sequence(k)); len(active) > 1 && ctx.Err() == nil; {
		if len(chain) == 0 {
			chain = append(chain, active[0])
		}
		last := chain[len(chain)-1]
		partner, cost := f.cheapest(&r, last, active)
		if before := chain[max(0, len(chain)-2):][:1]; len(chain) > 1 {
			// In a tie the chain turns back, or it could circle.
			if _, back := f.cheapest(&r, last, before); back <= cost {
				gone, kept := min(last, before[0]), max(last, before[0]) // as in SciPy, so that later ties fall alike
				merges = append(merges, result.Merge{Left: int(gone), Right: int(kept), Height: math.Sqrt(2 * back)})
				f.join(kept, gone)
				active = slices.DeleteFunc(active, func(c int32) bool { return c == gone })
				// Rounding can bring a cluster into the chain twice, so dropping the last two is not enough.
				chain = slices.DeleteFunc(chain, func(c int32) bool { return c == gone || c == kept })
				continue
			}
		}
		chain = append(chain, partner)
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	slices.SortStableFunc(merges, func(a, b result.Merge) int { return cmp.Compare(a.Height, b.Height) })
	return merges, nil
}

// link renames the sides of sorted merges from leaves to nodes, and notes the groups when so many are left.
func link(merges []result.Merge, sizes []int64, groups int) *result.Tree {
	k := len(sizes)
	tree, rows := &result.Tree{Merges: merges, Groups: make([]int32, k)}, slices.Clone(sizes)
	parent := slices.Repeat([]int{-1}, 2*k-1)
	var root func(node int) int
	root = func(node int) int {
		if parent[node] < 0 {
			return node
		}
		parent[node] = root(parent[node])
		return parent[node]
	}
	for i := range k {
		if k-i == groups {
			groupRows := slices.Repeat([]int64{-1}, len(rows))
			for c := range k {
				groupRows[root(c)] = rows[root(c)]
			}
			ranks := RanksBySize(groupRows)
			for c := range k {
				tree.Groups[c] = ranks[root(c)]
			}
		}
		if i < len(merges) {
			a, b := root(merges[i].Left), root(merges[i].Right)
			parent[a], parent[b], rows = k+i, k+i, append(rows, rows[a]+rows[b])
			merges[i].Left, merges[i].Right, merges[i].Rows = min(a, b), max(a, b), rows[k+i]
		}
	}
	return tree
}
