package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kmeans/kmeans/shared/result"
)

// fact is a named value, with a remark that helps to read it.
type fact struct{ Name, Value, Remark string }

type headline struct {
	Kind, Title, Version string
	FittedIn             string
	Facts                []fact
	Notes                listing[string]
}

func (s *sectionBuilder) headline() headline {
	m := s.Model
	h := headline{
		Kind:    "k-means",
		Title:   fmt.Sprintf("%s in %s", countOf(s.k, "cluster"), countOf(s.labelled, "row")),
		Version: m.Version,
		Notes:   firstItems(slices.Concat(m.Notes, m.OtherWarnings()), func(note string) string { return shorten(note, maxNote) }),
	}
	if s.fuzzy() {
		h.Kind = "Fuzzy c-means"
	}
	rows := fact{"Rows read", humanize.Comma(m.Rows), "from " + countOf(len(m.Inputs), "file")}
	if m.RowsSkipped > 0 {
		rows.Remark += ", " + humanize.Comma(m.RowsSkipped) + " skipped"
	}
	features := fact{"Columns used", humanize.Comma(int64(s.dims)), "not scaled"}
	if m.Vector {
		features.Name = "Dimensions"
	}
	if len(m.Preprocessing.Scale) > 0 {
		features.Remark = m.Settings.Scale + " scaling"
	}
	inertia := fact{"Inertia", number(m.Inertia), "summed squared distance"}
	if s.cosine() {
		inertia.Remark = "summed 1 − cosine"
	}
	if m.Settings.Weights != "" {
		inertia.Remark += ", by weight"
	}
	h.Facts = []fact{rows, features, inertia}
	switch {
	case m.Command == "predict":
		h.Title = fmt.Sprintf("%s assigned to %s", countOf(s.labelled, "row"), countOf(s.k, "existing cluster"))
		h.FittedIn = shorten(m.FittedIn, maxPath)
	case m.Iterations == 0:
		h.Facts = append(h.Facts, fact{"Iterations", "0", "the start was published"})
	case m.Converged:
		h.Facts = append(h.Facts, fact{"Iterations", humanize.Comma(int64(m.Iterations)), "converged"})
	default:
		h.Facts = append(h.Facts, fact{"Iterations", humanize.Comma(int64(m.Iterations)), "stopped before converging"})
	}
	if m.Duplicates != nil {
		remark := fmt.Sprintf("at similarity %g", m.Settings.Similarity)
		h.Facts = append(h.Facts, fact{"Duplicates", humanize.Comma(m.Duplicates.Count), remark})
	}
	return h
}

func (s *sectionBuilder) settings() []fact {
	set := s.Model.Settings
	float := func(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }
	var facts []fact
	for _, setting := range [][2]string{
		{"-k", set.K},
		{"--snapshot", set.Snapshot},
		{"--where", strings.Join(set.Where, ", ")},
		{"--log", strings.Join(set.Log, ", ")},
		{"--categorical", strings.Join(set.Categorical, ", ")},
		{"--method", set.Method},
		{"--fuzziness", float(set.Fuzziness)},
		{"--metric", set.Metric},
		{"--scale", set.Scale},
		{"--weights", set.Weights},
		{"--missing", set.Missing},
		{"--init", set.Init},
		{"--restarts", strconv.Itoa(set.Restarts)},
		{"--sample", strconv.FormatInt(set.Sample, 10)},
		{"--max-iter", strconv.Itoa(set.MaxIter)},
		{"--max-size", set.MaxSize},
		{"--outliers", float(set.Outliers)},
		{"--groups", strconv.Itoa(set.Groups)},
	} {
		if setting[1] != "" && setting[1] != "0" {
			facts = append(facts, fact{Name: setting[0], Value: shorten(setting[1], maxPath)})
		}
	}
	// For these two, 0 is a choice and not an absence.
	return append(facts, fact{Name: "--tol", Value: float(set.Tol)}, fact{Name: "--seed", Value: strconv.FormatInt(set.Seed, 10)})
}

type columns struct {
	Used listing[column]
	// Mean names the kind of mean, and Hint says how the figures were measured.
	Mean, Hint string
	// Compared is set if the columns can be compared by how well they separate the clusters.
	Compared bool
	Unused   listing[fact]
}

type column struct{ Name, Mean, Spread, Explained string }

func (s *sectionBuilder) columns() columns {
	const mostRanked = 10
	used := indices(min(s.dims, maxListed))
	if s.dims > maxListed {
		used = topIndices(s.dims, mostRanked, func(j int) float64 { return s.all.explained[j] })
	}
	c := columns{Compared: s.k > 1 && len(s.Sample.Clusters) > 0, Mean: s.meanName(), Hint: "Spread is the standard deviation."}
	if !s.sampleIsWhole() {
		c.Hint += " These figures are estimated with a sample of " + countOf(len(s.Sample.Clusters), "row") + "."
	}
	if s.cosine() {
		c.Hint += " They describe the rows at unit length."
	}
	c.Used = firstItems(used, func(j int) column {
		row := column{s.dimensionName(j), s.formatValue(j, s.all.mean[j]), "0", "–"}
		switch {
		case s.labelled == 0:
			row.Mean, row.Spread = "–", "–"
		case s.isLog(j) && s.all.deviation[j] > 0:
			mean, deviation := s.momentsBeforeLog(j)
			row.Mean, row.Spread, row.Explained = number(mean), number(deviation), percent(s.all.explained[j])
		case s.all.deviation[j] > 0:
			row.Spread, row.Explained = number(s.all.deviation[j]*s.unit(j)), percent(s.all.explained[j])
		}
		return row
	})
	c.Used.More = s.dims - len(used)

	var unused []result.LeftOut
	for _, id := range s.Model.IDs {
		if !slices.ContainsFunc(s.Model.LeftOut, func(l result.LeftOut) bool { return l.Column == id }) {
			unused = append(unused, result.LeftOut{Column: id, Reason: "an id"})
		}
	}
	c.Unused = firstItems(append(unused, s.Model.LeftOut...), func(l result.LeftOut) fact {
		return fact{Name: shorten(l.Column, maxName), Value: shorten(l.Reason, maxPath)}
	})
	return c
}

// skipped says which columns had missing values, and what became of their rows.
type skipped struct {
	Summary string
	Columns listing[missingColumn]
}

type missingColumn struct {
	Column string
	share
}

func (s *sectionBuilder) skipped() *skipped {
	m := s.Model
	if m.RowsSkipped == 0 && len(m.Missing) == 0 {
		return nil
	}
	summary := "Missing values were replaced by their column’s mean, and no row was skipped."
	if m.RowsSkipped > 0 {
		summary = fmt.Sprintf("Skipped, and in no cluster: %s of %s (%s).",
			humanize.Comma(m.RowsSkipped), countOf(m.Rows, "row"), percent(ratio(m.RowsSkipped, m.Rows)))
	}
	worst := topIndices(len(m.Missing), maxListed, func(i int) float64 { return float64(m.Missing[i].Rows) })
	listed := firstItems(worst, func(i int) missingColumn {
		return missingColumn{shorten(m.Missing[i].Column, maxName), newShare(m.Missing[i].Rows, m.Rows, m.Missing[worst[0]].Rows)}
	})
	listed.More = len(m.Missing) - len(worst)
	return &skipped{summary, listed}
}

type outliers struct {
	Flagged, Percent, Threshold string
	// Tiny lists the clusters that are too small to have a radius of their own.
	Tiny listing[tag]
}

func (s *sectionBuilder) outliers() *outliers {
	rule := s.Model.Outliers
	if rule == nil {
		return nil
	}
	var tiny []int
	for c, radius := range rule.Radii {
		if radius == 0 {
			tiny = append(tiny, c)
		}
	}
	return &outliers{countOf(rule.Flagged, "row"), percent(ratio(rule.Flagged, s.labelled)), number(rule.Threshold), firstItems(tiny, s.tag)}
}
