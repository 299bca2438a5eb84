package dataset

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/feature"
)

// Selection says what the input's columns are for. The zero value leaves the choice to Open.
type Selection struct {
	// In these lists, a name that matches no column is tried as a glob.
	Columns, Exclude, IDs, Keep []string
	Log, Categorical, Describe  []string
	Weights                     string
	// Categories stands in for Categorical once the values of those columns are known.
	Categories []feature.Categorical
	// Prefers says that the column in Weights is that of --prefer, which is read in the same way.
	Prefers bool
	// Empty names columns that the caller found wholly empty by reading. An automatic choice leaves them out.
	Empty []string
	// SeriesFeatures and SeriesLeftOut are the columns of the previous result of a series. An automatic choice treats
	// each as that result did, whatever the rules say now.
	SeriesFeatures, SeriesLeftOut []string
	// FromModel says that Columns come from a model, so that none is a glob and an absent one is the data's fault.
	FromModel bool
	// Optional names those of IDs, Keep, Describe and Weights that are dropped if the input lacks them.
	Optional []string
}

// flagged is a Selection whose names have been resolved to columns.
type flagged struct {
	named, excluded, namedIDs, kept columnSet
	foundEmpty, seriesLeftOut       columnSet
	// settled holds the columns that an automatic choice must take: the features of the series, and those that --log
	// spells out.
	settled     columnSet
	categorical columnSet
	knownValues map[*column][]string
	logNames    []string
	weights     *column
	// weightsRole is what messages call that column.
	weightsRole string
	// automatic is set unless --columns or a model names the features.
	automatic bool
	// blame is the kind of error for a named feature that is absent or not numeric.
	blame fault.Kind
}

func resolveFlags(c *catalog, s Selection) (*flagged, error) {
	f := &flagged{
		blame: fault.Usage, automatic: len(s.Columns) == 0 && !s.FromModel,
		foundEmpty: c.findAll(s.Empty), seriesLeftOut: c.findAll(s.SeriesLeftOut),
		settled: c.findAll(slices.Concat(s.SeriesFeatures, s.Log)), logNames: s.Log, knownValues: map[*column][]string{},
	}
	var err error
	f.excluded, err = c.resolve("--exclude", s.Exclude, nil)
	if err != nil {
		return nil, err
	}
	f.namedIDs, err = c.resolve("--id", s.IDs, s.Optional)
	if err != nil {
		return nil, err
	}
	f.kept, err = c.resolve("--keep", s.Keep, s.Optional)
	if err != nil {
		return nil, err
	}
	if s.Weights != "" {
		flag := "--weights"
		f.weights, f.weightsRole = c.find(s.Weights), "the weights"
		if s.Prefers {
			flag, f.weightsRole = "--prefer", "the preference"
		}
		if f.weights == nil && !slices.Contains(s.Optional, s.Weights) {
			return nil, c.noSuchColumn(fault.Usage, flag, s.Weights)
		}
	}
	if s.FromModel {
		f.blame = fault.Data
	}
	spelled := slices.Concat(s.Columns, s.Categorical)
	for _, known := range s.Categories {
		spelled, s.Categorical = append(spelled, known.Column), append(slices.Clip(s.Categorical), known.Column)
		f.knownValues[c.find(known.Column)] = known.Values
	}
	// A glob passes over the ids and the weights, but to spell one out as a feature is a mistake.
	for _, name := range spelled {
		col := c.find(name)
		switch {
		case col == nil && s.FromModel:
			return nil, c.noSuchColumn(fault.Data, "the model's features", name)
		case col != nil && col == f.weights:
			return nil, fault.Usage.Errorf("column %q cannot be both a feature and %s", col.name, f.weightsRole)
		case f.namedIDs.has(col):
			return nil, fault.Usage.Errorf("column %q cannot be both a feature and an id", col.name)
		}
	}
	f.categorical, err = c.resolve("--categorical", s.Categorical, nil)
	if err != nil {
		return nil, err
	}
	f.named, err = c.resolve("--columns", s.Columns, nil)
	return f, err
}

// resolve finds the columns that a flag names. A name that matches none is an error, unless it is optional.
func (c *catalog) resolve(flag string, names, optional []string) (columnSet, error) {
	var found columnSet
	for _, name := range names {
		matches := c.match(name)
		if len(matches) == 0 && !slices.Contains(optional, name) {
			return columnSet{}, c.noSuchColumn(fault.Usage, flag, name)
		}
		found.add(matches...)
	}
	return found, nil
}

// match gives the column of this name. Failing that it takes the name for a glob, first as it is, and then in any
// letter case.
func (c *catalog) match(name string) []*column {
	col := c.find(name)
	if col != nil {
		return []*column{col}
	}
	if !strings.ContainsAny(name, "*?[{") {
		return nil
	}
	// A slash has a meaning in the glob of a path, but none in a name such as km/h.
	hideSlashes := strings.NewReplacer("/", "\x00").Replace
	var exact, anyCase []*column
	for _, col := range c.columns {
		pattern, text := hideSlashes(name), hideSlashes(col.name)
		if doublestar.MatchUnvalidated(pattern, text) {
			exact = append(exact, col)
		}
		if doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(text)) {
			anyCase = append(anyCase, col)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return anyCase
}

// findAll gives those of the named columns that exist.
func (c *catalog) findAll(names []string) columnSet {
	var found columnSet
	for _, name := range names {
		col := c.find(name)
		if col != nil {
			found.add(col)
		}
	}
	return found
}

// columnSet holds columns, each once, in the order in which they were added.
type columnSet struct {
	columns []*column
	members map[*column]bool
}

func newColumnSet(columns ...*column) columnSet {
	var set columnSet
	set.add(columns...)
	return set
}

func (s *columnSet) add(columns ...*column) {
	if s.members == nil {
		s.members = map[*column]bool{}
	}
	for _, col := range columns {
		if !s.members[col] {
			s.members[col] = true
			s.columns = append(s.columns, col)
		}
	}
}

func (s *columnSet) has(col *column) bool { return s.members[col] }

func (s *columnSet) any() bool { return len(s.columns) > 0 }
