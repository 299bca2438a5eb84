package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot/plotter"
)

// share is a number of rows, with a bar to compare it by.
type share struct {
	Rows, Percent string
	Bar           int // of 100
}

func newShare(rows, total, longest int64) share {
	return share{humanize.Comma(rows), percent(ratio(rows, total)), int(math.Ceil(100 * ratio(rows, longest)))}
}

type sizes struct {
	Rows    []clusterSize
	Caption string
	// Ranked plots every size when there are too many to list, and Selection then says which are listed.
	Ranked    *figure
	Selection string
}

type clusterSize struct {
	Tag tag
	share
	// MainTraits is the one or two traits that stand out most.
	MainTraits []trait
	// IsTypical is set if no trait stands out.
	IsTypical bool
}

func (s *sectionBuilder) sizes() sizes {
	ranked := slices.SortedFunc(slices.Values(s.Model.Sizes), func(a, b int64) int { return cmp.Compare(b, a) })
	var section sizes
	firstEmpty := slices.Index(ranked, 0)
	if firstEmpty >= 0 {
		section.Caption = fmt.Sprintf("This input left %s empty. ", countOf(s.k-firstEmpty, "cluster"))
	}
	if s.fuzzy() {
		section.Caption += "Each row is counted in its nearest cluster. Its memberships of all are in the assignments."
	}
	if s.k <= maxListed {
		for c, size := range s.Model.Sizes {
			mainTraits := s.mainTraits(c)
			isTypical := len(mainTraits) == 0 && !s.Model.Vector && s.k > 1
			section.Rows = append(section.Rows, clusterSize{s.tag(c), newShare(size, s.labelled, ranked[0]), mainTraits, isTypical})
		}
		return section
	}
	points := make(plotter.XYs, s.k)
	for i, size := range ranked {
		points[i] = plotter.XY{X: float64(i + 1), Y: float64(size)}
	}
	section.Ranked = newFigure("Clusters, from the largest to the smallest", "Rows")
	section.Ranked.curve(points)
	section.Ranked.height = scatterHeight
	setRange(&section.Ranked.plot.Y, 0, float64(ranked[0]), 1)
	section.Ranked.Caption = fmt.Sprintf("The largest cluster has %s and the smallest %s. At least half have %s or more.",
		countOf(ranked[0], "row"), humanize.Comma(ranked[s.k-1]), humanize.Comma(ranked[(s.k-1)/2]))
	section.Selection = fmt.Sprintf("Shown here are %d of the %s: the largest, the smallest, and those that lie farthest out.",
		len(s.shown), countOf(s.k, "cluster"))
	return section
}

// maxTraits is the most dimensions on a cluster's card.
const maxTraits = 5

// profiles has a card for each cluster that is shown. Reference names the value that the cards compare with.
type profiles struct {
	Cards           []profile
	Reference, Hint string
}

// profile says what sets one cluster apart.
type profile struct {
	Tag    tag
	Size   string
	Traits []trait
}

// trait compares a cluster's centre with the usual value in one dimension. Its bar runs from Left for Width, of 100.
type trait struct {
	Name, Value, Rating, Reference string
	Left, Width                    int
}

func (s *sectionBuilder) profiles() *profiles {
	if s.k < 2 {
		return nil
	}
	cards := make([]profile, len(s.shown))
	for i, c := range s.shown {
		cards[i] = profile{Tag: s.tag(c), Size: s.sizeInWords(c)}
		// While all dimensions fit, the cards are easier to compare if they list them in one order.
		dimensions := indices(min(s.dims, maxTraits))
		if s.dims > maxTraits {
			dimensions = s.mostDistinctive(c, maxTraits)
		}
		for _, j := range dimensions {
			cards[i].Traits = append(cards[i].Traits, s.trait(c, j))
		}
	}
	p := &profiles{Cards: cards, Reference: s.meanName(), Hint: "Each value is the cluster’s centre."}
	if s.cosine() {
		p.Hint = "Rows were given unit length, after any scaling. Each value is the centre of the cluster’s rows at that length."
	}
	hasLogs := slices.ContainsFunc(s.Model.Preprocessing.Log, s.isLog)
	switch {
	case s.hasFarPoints:
		p.Reference = "usually"
		p.Hint += " Its bar starts at the usual value, which leaves out the rows that are too far out to draw."
	case hasLogs:
		p.Reference = "usually"
		p.Hint += " Its bar starts at the usual value, which is the " + s.meanName() + " of this input’s rows."
	default:
		p.Hint += " Its bar starts at the " + p.Reference + " of this input’s rows."
	}
	if hasLogs {
		p.Hint += " For a column of --log, both are means of logarithms, turned back into input units."
	}
	return p
}

func (s *sectionBuilder) sizeInWords(c int) string {
	size := s.Model.Sizes[c]
	return countOf(size, "row") + " · " + percent(ratio(size, s.labelled))
}

// mainTraits leaves vectors out, since the number of a dimension tells a reader nothing at a glance.
func (s *sectionBuilder) mainTraits(c int) (traits []trait) {
	if s.Model.Vector {
		return nil
	}
	for _, j := range s.mostDistinctive(c, 2) {
		t := s.trait(c, j)
		if t.Rating != typical {
			traits = append(traits, t)
		}
	}
	return traits
}

func (s *sectionBuilder) mostDistinctive(c, count int) []int {
	return topIndices(s.dims, count, func(j int) float64 { return math.Abs(s.standardScore(c, j)) })
}

func (s *sectionBuilder) standardScore(c, j int) float64 {
	if s.core.deviation[j] == 0 {
		return 0
	}
	return (s.centre(c)[j] - s.core.mean[j]) / s.core.deviation[j]
}

func (s *sectionBuilder) trait(c, j int) trait {
	const fullScale = 3 // standard deviations at either end of the bar
	score := s.standardScore(c, j)
	end := int(math.Round(50 + 50*min(max(score/fullScale, -1), 1)))
	return trait{
		Name:      s.dimensionName(j),
		Value:     s.formatValue(j, s.centre(c)[j]),
		Rating:    rating(score),
		Reference: s.formatValue(j, s.core.mean[j]),
		Left:      min(end, 50),
		Width:     max(end-50, 50-end),
	}
}

const typical = "typical"

func rating(score float64) string {
	side := "high"
	if score < 0 {
		side = "low"
	}
	switch size := math.Abs(score); {
	case size < 0.35:
		return typical
	case size < 0.85:
		return "a bit " + side
	case size < 2:
		return side
	}
	return "very " + side
}

// extremes lists each cluster's nearest and farthest row. File is set if they all come from that one file.
type extremes struct {
	File string
	Rows []extreme
	// Distance says what the distances are.
	Distance string
}

type extreme struct {
	Tag                tag
	NearestAndFarthest [2]rowLocation
}

type rowLocation struct {
	File, Distance string
	Row            int64
}

func (s *sectionBuilder) extremes() *extremes {
	e := extremes{Distance: "its distance from the centroid"}
	if s.cosine() {
		e.Distance = "1 − its cosine with the centroid"
	}
	files := map[string]bool{}
	for _, c := range s.shown {
		if c >= len(s.Nearest) || s.Nearest[c].File == "" {
			continue
		}
		row := extreme{Tag: s.tag(c)}
		for i, end := range []Row{s.Nearest[c], s.Farthest[c]} {
			row.NearestAndFarthest[i] = rowLocation{shorten(end.File, maxPath), number(end.Distance), end.Row}
			files[end.File] = true
		}
		e.Rows = append(e.Rows, row)
	}
	switch len(files) {
	case 0:
		return nil
	case 1:
		e.File = e.Rows[0].NearestAndFarthest[0].File
	}
	return &e
}
