package similar

import (
	"slices"

	"github.com/kmeans/kmeans/shared/kernel"
)

// Match says that a row is similar to an earlier one.
type Match struct {
	Position int64
	// Rank and Of are the earlier row's rank and position.
	Rank       uint64
	Of         int64
	Similarity float64
}

// Matcher looks for the matches of some rows, the queries, among candidates. It is one thread's working memory.
type Matcher struct {
	// Matches gains an entry for each query that is marked. Its user may empty it.
	Matches []Match
	// Pairs counts the pairs that went through the filter.
	Pairs int64

	threshold Threshold
	values    rowValues
	filter    filter

	queries []Row
	// waiting lists the queries that are not marked, and asking those of them that come after a row of the current tile.
	waiting, asking []int32
	// query and candidate hold the canonical values of a pair.
	query, candidate []float64
}

// ChunkRows is the most queries that a Matcher should be given. It depends on nothing but the dimensions.
func ChunkRows(dims int) int {
	const values, fewest, most = 2 << 20, 32, 8192
	return min(max(values/dims, fewest), most)
}

// MatcherBytes is the memory of a Matcher: the codes of its queries, a tile in several forms, and lists of rows.
func MatcherBytes(dims int) int64 {
	const perQuery, perTileValue, pairs = 256, 8, 1 << 20
	return int64(ChunkRows(dims)*(kernel.CodeBytes(dims)+perQuery) + tileRows(dims)*kernel.Stride(dims)*perTileValue + pairs)
}

// tileRows is the number of candidates whose codes stay in the nearest caches while the queries pass by.
func tileRows(dims int) int { return min(128, ChunkRows(dims)) }

// NewMatcher returns a matcher for rows whose transform came from kernel.NewTransform.
func NewMatcher(dims int, transform []float64, threshold Threshold) *Matcher {
	stride := kernel.Stride(dims)
	return &Matcher{
		threshold: threshold, values: rowValues{dims: dims, transform: transform}, filter: newFilter(dims, threshold),
		query: make([]float64, stride), candidate: make([]float64, stride),
	}
}

// Ask makes queries of those rows that are not marked, in place of the earlier queries.
func (m *Matcher) Ask(rows []Row) {
	m.queries, m.waiting = rows, m.waiting[:0]
	for i := range rows {
		if !rows[i].Marked {
			m.waiting = append(m.waiting, int32(i))
		}
	}
	m.filter.setQueries(&m.values, rows, m.waiting)
}

// Offer marks each query that one of the candidates comes before and matches. The first such candidate is its match.
// A query that has been marked costs no more work, so equal rows cost their number, and not its square.
func (m *Matcher) Offer(candidates []Row) {
	isMarked := func(query int32) bool { return m.queries[query].Marked }
	for tile := range slices.Chunk(candidates, tileRows(m.values.dims)) {
		earliest := &tile[0]
		for i := range tile {
			if tile[i].before(earliest) {
				earliest = &tile[i]
			}
		}
		m.asking = m.asking[:0]
		for _, query := range m.waiting {
			if earliest.before(&m.queries[query]) {
				m.asking = append(m.asking, query)
			}
		}
		if len(m.asking) == 0 {
			continue
		}
		m.Pairs += int64(len(m.asking) * len(tile))
		known := len(m.Matches)
		for query, candidate := range m.filter.pairs(&m.values, tile, m.asking) {
			m.check(&m.queries[query], &tile[candidate])
		}
		if len(m.Matches) > known {
			m.waiting = slices.DeleteFunc(m.waiting, isMarked)
		}
	}
}

// waitsFor reports whether a query is not yet marked and comes after a row.
func (m *Matcher) waitsFor(row *Row) bool {
	return slices.ContainsFunc(m.waiting, func(query int32) bool { return row.before(&m.queries[query]) })
}

// check decides a pair by its canonical distance.
func (m *Matcher) check(query, candidate *Row) {
	if query.Marked || !candidate.before(query) {
		return
	}
	m.values.widen(m.query, query)
	m.values.widen(m.candidate, candidate)
	squared := m.values.distance(m.query, m.candidate)
	similarity := similarityOf(squared)
	if similarity >= float64(m.threshold) {
		query.Marked, query.isCopy = true, squared == 0
		m.Matches = append(m.Matches, Match{query.Position, candidate.Rank, candidate.Position, similarity})
	}
}

// rowValues gives the kernels one row at a time.
type rowValues struct {
	dims      int
	transform []float64

	factor, squared [1]float64
	zero            [1]int32
}

func (v *rowValues) matrix(row *Row) kernel.Rows {
	v.factor[0] = row.Factor
	return kernel.Rows{F32: row.F32, F64: row.F64, Dims: v.dims, Transform: v.transform, Factors: v.factor[:]}
}

// widen writes a row's canonical values, padded.
func (v *rowValues) widen(dst []float64, row *Row) {
	matrix := v.matrix(row)
	matrix.Widen(dst, v.zero[:])
}

// centre writes a row's values as a filter takes them.
func (v *rowValues) centre(dst []float32, row *Row, centre []float64) {
	matrix := v.matrix(row)
	matrix.Centre(dst, v.zero[:], centre, 1)
}

// distance returns the canonical distance between two padded rows.
func (v *rowValues) distance(a, b []float64) float64 {
	kernel.Distances(v.squared[:], a, v.zero[:], b, v.zero[:], len(a))
	return v.squared[0]
}
