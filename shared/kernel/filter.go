package kernel

import (
	"math"
	"slices"
)

// FilterRows is the number of rows that Filter and Measure take at a time.
const FilterRows = 8

// Survivors lists the pairs of a row and a centroid that a filter could not rule out. The zero value is ready for use.
type Survivors struct {
	Rows, Centroids []int32
	// Bounds has, for each row filtered, a lower bound on the distance to the centroids that are not listed with it.
	// None is below 0.
	Bounds []float32

	scores []float32
}

// PadRows repeats the last of a list until its length is a multiple of FilterRows.
func PadRows(list []int32) []int32 {
	for len(list)%FilterRows != 0 {
		list = append(list, list[len(list)-1])
	}
	return list
}

// Filter finds the centroids that may be within upper[row] of each listed row, and leaves out those that are
// certainly further than another of the groups. Codes comes from Quantize. Rows is padded in its spare capacity.
// The bounds are those of codebook.go. A row takes the second kind if its upper bound is beyond the groups' reach.
func (s *Survivors) Filter(g *Groups, codes []byte, rows []int32, upper []float32) {
	padded := PadRows(rows)
	most := len(padded) * len(g.centroids)
	s.Rows, s.Centroids = slices.Grow(s.Rows[:0], most), slices.Grow(s.Centroids[:0], most)
	s.Bounds = slices.Grow(s.Bounds[:0], len(padded))[:len(rows)]
	if len(s.scores) < FilterRows*len(g.centroids) {
		s.scores = aligned[float32](FilterRows * len(g.centroids))
	}
	count := active.filter(filterCall{
		pairRows: s.Rows[:most], pairCentroids: s.Centroids[:most], bounds: s.Bounds, scores: s.scores,
		groups: g.lines, centroids: g.centroids, codes: codes, rows: padded, upper: upper,
		stride: g.stride, codeBytes: CodeBytes(g.stride), epsilon: epsilon(g.stride), slack: g.slack, excess: g.excess, reach: g.reach,
	})
	s.Rows, s.Centroids = s.Rows[:count], s.Centroids[:count]
}

// filterCall holds the arguments of a filter. The length of bounds is the number of rows without their padding.
type filterCall struct {
	pairRows, pairCentroids []int32
	// For each group, scores has a line for each of FilterRows rows. A score is (1-ε)‖ĉ‖² - 2x̂·ĉ.
	bounds, scores                []float32
	groups                        []uint32
	centroids                     []int32
	codes                         []byte
	rows                          []int32
	upper                         []float32
	stride, codeBytes             int
	epsilon, slack, excess, reach float32
}

func filterGo(call filterCall) int { return call.filterWith(scoreGo) }

// filterWith is a filter, given a function that fills scores for FilterRows rows and returns the least of each.
func (call filterCall) filterWith(score func(call *filterCall, rows []int32) [FilterRows]float32) (count int) {
	var leastScores [FilterRows]float32
	for i, row := range call.rows[:len(call.bounds)] {
		if i%FilterRows == 0 {
			leastScores = score(&call, call.rows[i:][:FilterRows])
		}
		trailer, least := call.codes[int(row)*call.codeBytes+call.stride:], leastScores[i%FilterRows]
		norm, margin, slack := word(trailer, trailerCodeNorm), float32(tiny), call.slack
		if call.reach < call.upper[row] {
			norm = word(trailer, trailerRowNorm)
			margin += (2 + 0x1p-9) * word(trailer, trailerError) * call.reach
		} else {
			slack += word(trailer, trailerError)
		}
		base := norm*(1-call.epsilon) - margin
		if least < scoreLimit(call.upper[row]+slack, base) {
			upper := min(call.upper[row], upperBound(least+base, norm, call.epsilon, margin)+slack+call.excess)
			least, count = call.listBelow(scoreLimit(upper+slack, base), i, count)
		}
		call.bounds[i] = max(sqrt(max(least+base, 0))-slack, 0)
	}
	return count
}

// listBelow adds to count pairs those of the i-th row whose score is below limit. It returns the least other score.
func (call *filterCall) listBelow(limit float32, i, count int) (least float32, newCount int) {
	least = infinity
	for first := 0; first < len(call.centroids); first += GroupSize {
		for lane, score := range call.scores[first*FilterRows+i%FilterRows*GroupSize:][:GroupSize] {
			if score < limit {
				call.pairRows[count], call.pairCentroids[count] = call.rows[i], call.centroids[first+lane]
				count++
			} else {
				least = min(least, score)
			}
		}
	}
	return least, count
}

func scoreGo(call *filterCall, rows []int32) (least [FilterRows]float32) {
	size := (groupHead + call.stride/4) * GroupSize
	for r, row := range rows {
		code := call.codes[int(row)*call.codeBytes:]
		least[r] = infinity
		for c := range call.centroids {
			column := call.groups[c/GroupSize*size+c%GroupSize:]
			dot := int32(column[groupStart*GroupSize])
			for j := 0; j < call.stride; j += 4 {
				x, four := code[j:j+4], column[(groupHead+j/4)*GroupSize]
				dot += int32(x[0])*int32(int8(four)) + int32(x[1])*int32(int8(four>>8)) +
					int32(x[2])*int32(int8(four>>16)) + int32(x[3])*int32(int8(four>>24))
			}
			product := float32(dot) * math.Float32frombits(column[groupFactor*GroupSize]) * word(code[call.stride:], trailerStep)
			score := math.Float32frombits(column[groupBias*GroupSize]) + product
			call.scores[(c/GroupSize*FilterRows+r)*GroupSize+c%GroupSize] = score
			least[r] = min(least[r], score)
		}
	}
	return least
}
