package similar

import "iter"

// filter lists the pairs of a query and a candidate that may match. It rules none out.
type filter struct{}

func newFilter(int, Threshold) filter { return filter{} }

func (*filter) setQueries(*rowValues, []Row, []int32) {}

// pairs yields the pairs of a query and a row of the tile that may match. Those of one query come in the tile's order.
func (*filter) pairs(_ *rowValues, tile []Row, queries []int32) iter.Seq2[int32, int32] {
	return func(yield func(int32, int32) bool) {
		for _, query := range queries {
			for candidate := range int32(len(tile)) {
				if !yield(query, candidate) {
					return
				}
			}
		}
	}
}
