package pass

import (
	"github.com/kmeans/kmeans/shared/bulk"
	"github.com/kmeans/kmeans/shared/chance"
)

// Floats is a slice that is quick to encode.
type Floats = bulk.Slice[float64]

// Request asks one question of every row. Exactly one of its last six fields is set.
type Request struct {
	Space Space
	// Sample, if set, hides all other rows from the pass.
	Sample *chance.Strata
	// Centroids is row-major, in the space. Each row is labelled with the nearest before the question is asked.
	Centroids Floats
	// Ranks, if set, renumbers the centroids: it decides ties, and the summary is in its order.
	// Reordering Centroids would do the same, but would void the bounds that the workers hold.
	Ranks []int32

	Describe *Describe
	Pick     *Pick
	Fetch    *Fetch
	Assign   *Assign
	Blend    *Blend
	Label    *Label
}

// Name says which question the request asks.
func (r *Request) Name() string {
	switch {
	case r.Describe != nil:
		return "describe"
	case r.Pick != nil:
		return "pick"
	case r.Fetch != nil:
		return "fetch"
	case r.Assign != nil:
		return "assign"
	case r.Blend != nil:
		return "blend"
	case r.Label != nil:
		return "label"
	}
	return "empty"
}

// Space takes rows from input units to where distances are measured: a missing value becomes Fill, and then
// x becomes (x - Offset) × Scale. An empty slice stands for zeros, or for Scale ones.
type Space struct {
	Fill, Offset, Scale Floats
	// Centre and Radius say roughly where the rows lie. They affect speed, and never a result.
	Centre Floats
	Radius float64
}

// Describe counts the rows: Usable, Skipped, Weightless and Missing.
type Describe struct {
	// Power 1 also sums the values, and power 2 their squares, as Assign would for a single cluster.
	// The values are taken before any scaling to unit length.
	Power int
	// With power 1, Range also finds Min and Max, and Presence sums 1 for each value that is not missing instead.
	Range, Presence bool
}

// Pick finds the Count rows of highest priority, as Picks. Rows of weight 0 are picked only ByScore.
type Pick struct {
	By    Priority
	Count int
	// Distinct keeps only the best of rows with equal values.
	Distinct bool
	Seed     chance.Seed
	// Floor is added to each squared distance ByImportance, so that rows near a centroid are picked too.
	Floor float64
	// Radii is the outlier rule for ByScore.
	Radii Floats
}

// Priority is an order of rows. The earlier row wins a tie.
type Priority int

// Dividing a size by a uniform number, and keeping the highest, is priority sampling (Duffield, Lund and
// Thorup, 2007): a row is picked with probability in proportion to its size.
const (
	ByPosition   Priority = iota // earliest first
	ByChance                     // weight ÷ uniform
	ByImportance                 // weight × (squared distance + Floor) ÷ uniform
	ByDistance                   // farthest from its centroid first
	ByScore                      // highest outlier score first
)

// Fetch returns the usable rows at some positions, as Fetched and Values.
type Fetch struct {
	Positions []int64 // in rising order
}

// Assign sums the rows by their nearest centroid: Sums, the weights in Tallies, Sizes and Members.
type Assign struct {
	// Since, if not zero, is the Labelling of an earlier summary, and asks only for what changed since then.
	// A worker that no longer has those labels answers Stale.
	Since uint64
}

// Blend sums the rows into every cluster, weighted by fuzzy membership: Sums, and the weights in Tallies.
type Blend struct {
	Fuzziness float64
}

// Label measures each row's distance to its centroid: Tallies, Sizes, Nearest and Farthest, and Describe's counts.
type Label struct {
	// Around, if set, holds the points to measure from, in place of the centroids.
	Around Floats
	// Output, if set, also writes the assignments, as Parts.
	Output *Output
	// Fetch returns some rows on the way, with their clusters.
	Fetch Fetch
}

// Output describes the assignments.
type Output struct {
	Folder, Format string
	// IDs is the number to write for each cluster, and Groups, if set, its group.
	IDs, Groups []int32
	// Radii, if set, is the outlier rule. Scores above Threshold are counted in Flagged.
	Radii     Floats
	Threshold float64
	// Fuzziness, if not zero, adds the memberships.
	Fuzziness float64
}
