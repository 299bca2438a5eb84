package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// choice is what each column is for.
type choice struct {
	*flagged
	// features holds the numbers or the vector, and categories the columns that become indicators.
	features, categories []*column
	ids, carried         []*column
	// reasons says why a column is not a feature.
	reasons map[*column]string
}

// choose decides which columns are the features, for every format, and gives each other column its reason.
func choose(c *catalog, selection Selection) (*choice, error) {
	flags, err := resolveFlags(c, selection)
	if err != nil {
		return nil, err
	}
	ch := &choice{flagged: flags, reasons: map[*column]string{}}

	// First each column is judged by itself. The flags come before the rules.
	for _, col := range c.columns {
		field := col.field()
		role := measurement
		if !flags.named.has(col) && !flags.categorical.has(col) && !flags.settled.has(col) {
			role = roleOf(col.name, field)
		}
		var reason string
		switch {
		case col == flags.weights:
			reason, role = flags.weightsRole, measurement
		case flags.namedIDs.has(col):
			reason = string(idRole)
		case role == idRole:
			reason = string(role)
		case flags.excluded.has(col):
			reason = "excluded"
		case flags.named.has(col), flags.categorical.has(col):
		case !flags.automatic:
			reason = "not among the chosen columns"
		case flags.settled.has(col):
		case field.Origin == Partition:
			reason = "a partition value"
		case role != measurement:
			reason = string(role)
		case field.Kind != table.Vector && (field.Empty || flags.foundEmpty.has(col)):
			reason = "wholly empty"
		case field.Kind == table.Other:
			reason = field.whyNotNumeric()
		case flags.seriesLeftOut.has(col):
			reason = "not a feature of the series"
		}
		ch.reasons[col] = reason
		if role.identifiesRows() && !flags.namedIDs.any() {
			ch.ids = append(ch.ids, col)
		}
	}
	ch.ids = append(ch.ids, flags.namedIDs.columns...)
	ch.carried = slices.Concat(ch.ids, without(flags.kept.columns, ch.ids))
	ch.categories = ch.remaining(flags.categorical.columns)
	if !flags.automatic {
		ch.features = without(ch.remaining(flags.named.columns), ch.categories)
		return ch, ch.checkNamed()
	}

	// What remains is numbers and vectors, and the features are either all those numbers or one vector.
	vectors, numbers := splitVectors(without(ch.remaining(c.columns), ch.categories))
	for _, col := range vectors {
		if flags.settled.has(col) {
			continue
		}
		hasRival := slices.ContainsFunc(vectors, func(other *column) bool {
			return other != col && other.field().hasValues() && !other.mayBeOtherList()
		})
		switch {
		case !col.field().hasValues() && (hasRival || len(numbers) > 1 && !vectorName.MatchString(spacedWords(col.name))):
			ch.reasons[col] = "wholly empty"
		case col.mayBeOtherList() && (hasRival || len(numbers) > 1):
			ch.reasons[col] = "a list that may not be a vector, which only --columns makes the features"
		}
	}
	vectors = ch.remaining(vectors)
	hidden := slices.IndexFunc(c.columns, func(col *column) bool {
		return col.hidesVector() && ch.reasons[col] != "" && !flags.excluded.has(col) && !flags.seriesLeftOut.has(col)
	})
	switch {
	case len(vectors) > 1:
		return nil, fault.Usage.Errorf("%s has several vector columns, %s: choose the features with --columns",
			c.examples[0], quoted(names(vectors)))
	case len(vectors) == 1:
		ch.features = vectors
		for _, col := range numbers {
			ch.reasons[col] = "the features are a vector column"
		}
	case hidden >= 0:
		col := c.columns[hidden]
		return nil, fault.Data.Errorf("%s: column %q is named like a vector, but is %s: store it as a list of numbers, "+
			"or choose other features with --columns or --exclude", c.examples[0], col.name, ch.reasons[col])
	case len(numbers)+len(ch.categories) == 0:
		return nil, ch.noFeatures(c)
	default:
		ch.features = numbers
	}
	return ch, nil
}

// remaining gives the columns that have not been left out.
func (ch *choice) remaining(columns []*column) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(col *column) bool { return ch.reasons[col] != "" })
}

// checkNamed checks the features that --columns or a model named.
func (ch *choice) checkNamed() error {
	if len(ch.features)+len(ch.categories) == 0 {
		return fault.Usage.Errorf("--exclude leaves none of --columns")
	}
	vectors, _ := splitVectors(ch.features)
	if len(vectors) > 0 && len(ch.features) > 1 {
		return ch.blame.Errorf("column %q holds vectors, and so must be the only feature", vectors[0].name)
	}
	return nil
}

func (ch *choice) noFeatures(c *catalog) error {
	const mostExplained = 8
	var reasons strings.Builder
	for _, col := range c.columns[:min(len(c.columns), mostExplained)] {
		fmt.Fprintf(&reasons, "; %.80q is %s", col.name, ch.reasons[col])
	}
	return fault.Data.Errorf("%s has no numeric column to cluster%s. --columns and --categorical name the features", c.examples[0], reasons.String())
}

func (f *Field) whyNotNumeric() string {
	if f.Flaw != nil {
		cell, isBadCell := errors.AsType[table.BadCell](f.Flaw)
		if isBadCell {
			return fmt.Sprintf("text, as %s in %s %s", cell.Quoted, table.RowName(f.Flaw.Row, f.Flaw.Line), cell.Why)
		}
	}
	if f.Unit != 0 && isText(f.Type) {
		return "a boolean, which only --columns makes a feature"
	}
	if f.Unit != 0 {
		return fmt.Sprintf("a %s, which only --columns makes a feature", typeName(f.Type))
	}
	return fmt.Sprintf("not numeric (%s)", typeName(f.Type))
}

func splitVectors(columns []*column) (vectors, others []*column) {
	for _, col := range columns {
		if col.field().Kind == table.Vector {
			vectors = append(vectors, col)
		} else {
			others = append(others, col)
		}
	}
	return vectors, others
}

func without(columns, others []*column) []*column {
	drop := newColumnSet(others...)
	return slices.DeleteFunc(slices.Clone(columns), drop.has)
}

// typeName names a type for a user.
func typeName(t arrow.DataType) string {
	t = plain(t)
	switch {
	case isText(t):
		return "text"
	case t.ID() == arrow.DATE32, t.ID() == arrow.DATE64:
		return "date"
	case t.ID() == arrow.TIME32, t.ID() == arrow.TIME64:
		return "time"
	case t.ID() == arrow.BOOL:
		return "boolean"
	}
	return t.Name()
}
