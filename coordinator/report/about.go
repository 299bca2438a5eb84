package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/result"
)

const (
	// maxAbout is the most clusters that are described in words, and maxAspects the most columns for each.
	maxAbout, maxAspects = 48, 8
	maxQuote             = 250
	// A column is shown by its shares if the listed values cover this much of the rows. Otherwise it is free text.
	categoryCoverage = 0.1
)

// about says what the clusters hold in the described columns.
type about struct {
	Cards []aboutCard
	// MoreClusters and MoreColumns count what only the table of clusters has.
	MoreClusters, MoreColumns string
	HasQuotes, HasEstimates   bool
}

type aboutCard struct {
	Tag     tag
	Size    string
	Aspects []aspect
}

// aspect is one column in one cluster. It has a mean, or shares, or quotes of typical rows.
type aspect struct {
	Column, Mean string
	Shares       []valueShare
	Quotes       []string
	// AreShort says that the quotes fit on one line together.
	AreShort bool
}

// valueShare has an empty Value for the missing ones.
type valueShare struct {
	Value, Percent string
	Bar            int // of 100
}

func (s *survey) about() *about {
	if len(s.Descriptions) == 0 {
		return nil
	}
	// Ids tell a reader least, so they come last.
	descriptions := slices.Clone(s.Descriptions)
	slices.SortStableFunc(descriptions, func(a, b result.Description) int { return cmp.Compare(onlyExamples(a), onlyExamples(b)) })
	a := new(about)
	if len(descriptions) > maxAspects {
		a.MoreColumns, descriptions = counted(len(descriptions)-maxAspects, "more column"), descriptions[:maxAspects]
	}
	clusters := indices(min(s.k, maxAbout))
	if s.k > maxAbout {
		clusters = highest(s.k, maxAbout, func(c int) float64 { return float64(s.Model.Sizes[c]) })
		a.MoreClusters = counted(s.k-maxAbout, "smaller cluster")
	}
	clusters = slices.DeleteFunc(clusters, func(c int) bool { return s.Model.Sizes[c] == 0 })
	for _, c := range clusters {
		a.Cards = append(a.Cards, aboutCard{Tag: s.tag(c), Size: s.sizeInWords(c)})
	}
	for _, description := range descriptions {
		byShares := s.isCategorical(description)
		for i, c := range clusters {
			a.Cards[i].Aspects = append(a.Cards[i].Aspects, a.aspect(description, c, byShares, s.Model.Sizes[c]))
		}
	}
	return a
}

func onlyExamples(d result.Description) int {
	if d.Means == nil && d.Shares == nil {
		return 1
	}
	return 0
}

// isCategorical decides for all clusters together, so that their cards can be compared.
func (s *survey) isCategorical(d result.Description) bool {
	var covered float64
	for c, shares := range d.Shares {
		for _, share := range shares {
			if share.Value != "" {
				covered += float64(share.Share * float64(s.Model.Sizes[c]))
			}
		}
	}
	return covered > categoryCoverage*float64(s.labelled)
}

func (a *about) aspect(d result.Description, c int, byShares bool, size int64) aspect {
	const shortQuote = 24
	shown := aspect{Column: clip(d.Column, maxName)}
	switch {
	case d.Means != nil && !math.IsNaN(d.Means[c]):
		shown.Mean = number(d.Means[c])
	case byShares && len(d.Shares[c]) > 0:
		for _, share := range d.Shares[c] {
			text := percent(share.Share)
			if d.Counted[c] < size {
				text, a.HasEstimates = "≈"+text, true
			}
			shown.Shares = append(shown.Shares, valueShare{clip(share.Value, maxPath), text, int(math.Ceil(100 * share.Share))})
		}
	case d.Typical != nil:
		for _, text := range d.Typical[c] {
			shown.Quotes, a.HasQuotes = append(shown.Quotes, clip(text, maxQuote)), true
		}
		shown.AreShort = !slices.ContainsFunc(shown.Quotes, func(quote string) bool { return len(quote) > shortQuote })
	}
	return shown
}
