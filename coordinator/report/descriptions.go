package report

import (
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/result"
)

const (
	// The page describes at most so many clusters, columns of each, and values of each column.
	maxDescribedClusters, maxDescribedColumns, maxShares = 48, 8, 4
	// A quote is cut to maxQuote characters. Quotes that all have at most shortQuote bytes share a line.
	maxQuote, shortQuote = 200, 24
	// A column is shown by its shares if its frequent values cover this much of the rows. Otherwise it is free text.
	categoryCoverage = 0.1
)

// descriptions says what the clusters hold in the described columns.
type descriptions struct {
	Cards []describedCluster
	// MoreClusters and MoreColumns count what only the table of clusters has.
	MoreClusters, MoreColumns string
	HasQuotes, HasEstimates   bool
}

type describedCluster struct {
	Tag     tag
	Size    string
	Columns []describedColumn
}

// describedColumn is one column in one cluster. It has a mean, or shares, or quotes from typical rows, or none of
// these if the values are missing.
type describedColumn struct {
	Name, Mean string
	Shares     []valueShare
	Quotes     []string
	// AreShort says that the quotes fit on one line together.
	AreShort bool
}

// valueShare is the share of the rows that have one value. Value is empty for the rows that have none.
type valueShare struct {
	Value, Percent string
	Bar            int // of 100
}

func (s *sectionBuilder) descriptions() *descriptions {
	if len(s.Descriptions) == 0 {
		return nil
	}
	section, columns := new(descriptions), s.Descriptions
	if len(columns) > maxDescribedColumns {
		section.MoreColumns = countOf(len(columns)-maxDescribedColumns, "more column")
		columns = columns[:maxDescribedColumns]
	}
	clusters := indices(s.k)
	if s.k > maxDescribedClusters {
		section.MoreClusters = countOf(s.k-maxDescribedClusters, "other cluster")
		clusters = topIndices(s.k, maxDescribedClusters, func(c int) float64 { return float64(s.Model.Sizes[c]) })
	}
	clusters = slices.DeleteFunc(clusters, func(c int) bool { return s.Model.Sizes[c] == 0 })
	for _, c := range clusters {
		section.Cards = append(section.Cards, describedCluster{Tag: s.tag(c), Size: s.sizeInWords(c)})
	}
	for _, column := range columns {
		byShares := s.isCategorical(column)
		for i, c := range clusters {
			card := &section.Cards[i]
			card.Columns = append(card.Columns, section.describe(column, c, s.Model.Sizes[c], byShares))
		}
	}
	return section
}

// isCategorical decides for all clusters together, so that their cards can be compared.
func (s *sectionBuilder) isCategorical(column result.Description) bool {
	var covered, present float64
	for c, shares := range column.Shares {
		size := float64(s.Model.Sizes[c])
		present += size
		for _, share := range shares {
			if share.Value == "" {
				present -= float64(share.Share * size)
			} else {
				covered += float64(share.Share * size)
			}
		}
	}
	return covered > 0 && covered > categoryCoverage*present
}

// describe says what a column holds in cluster c, which has so many rows.
func (d *descriptions) describe(column result.Description, c int, rows int64, byShares bool) describedColumn {
	shown := describedColumn{Name: shorten(column.Column, maxName)}
	switch {
	case column.Means != nil && !math.IsNaN(column.Means[c]):
		shown.Mean = number(column.Means[c])
	case byShares && len(column.Shares[c]) > 0:
		isEstimate := column.Counted[c] < rows
		d.HasEstimates = d.HasEstimates || isEstimate
		for _, share := range column.Shares[c][:min(len(column.Shares[c]), maxShares)] {
			text := percent(share.Share)
			if isEstimate {
				text = "≈" + numberToResolution(100*share.Share, 1) + "%"
			}
			shown.Shares = append(shown.Shares, valueShare{share.Value, text, int(math.Ceil(100 * share.Share))})
		}
	case column.Typical != nil:
		shown.Quotes = quotes(column.Typical[c])
		shown.AreShort = !slices.ContainsFunc(shown.Quotes, func(quote string) bool { return len(quote) > shortQuote })
		d.HasQuotes = true
	}
	return shown
}

// quotes returns the start of each distinct text.
func quotes(texts []string) (distinct []string) {
	for _, text := range texts {
		runes := []rune(text)
		if len(runes) > maxQuote {
			text = string(runes[:maxQuote-1]) + "…"
		}
		if text != "" && !slices.Contains(distinct, text) {
			distinct = append(distinct, text)
		}
	}
	return distinct
}
