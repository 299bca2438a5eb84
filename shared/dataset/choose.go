package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// choice is what each column is for.
type choice struct {
	features, ids, carried []*column
	weights                *column
	// reasons says why a column is not a feature.
	reasons map[*column]string
	// misfit is the kind of error for a named feature that is absent or not numeric.
	misfit fault.Kind
}

// idName matches a name whose last word is id: id, user_id, "Order ID", CustomerID and userId, but not humid.
// Databases fold CustomerID into one letter case, where only a familiar word before it tells it from humid.
var idName = regexp.MustCompile(`(^|\PL)(?i:id)$|\p{Ll}ID$|\pLId$|(?i:(account|client|cust|customer|device|employee|event|` +
	`invoice|item|member|movie|order|passenger|patient|person|product|record|sample|session|store|student|transaction|user)id)$`)

func choose(c *catalog, sel Selection) (*choice, error) {
	ch := &choice{reasons: map[*column]string{}, misfit: fault.Usage}
	featureFlag := "--columns"
	if sel.FromModel {
		ch.misfit, featureFlag = fault.Data, "the model's features"
	}
	absent := func(name string) bool {
		return name != "*" && slices.Contains(sel.Optional, name) && c.find(name) == nil
	}
	sel.IDs, sel.Keep = slices.DeleteFunc(slices.Clone(sel.IDs), absent), slices.DeleteFunc(slices.Clone(sel.Keep), absent)
	var err error
	resolve := func(flag string, kind fault.Kind, names ...string) (columns []*column) {
		if err == nil {
			columns, err = c.resolve(flag, names, kind)
		}
		return columns
	}
	named := resolve(featureFlag, ch.misfit, sel.Columns...)
	excluded := resolve("--exclude", fault.Usage, sel.Exclude...)
	ch.ids = resolve("--id", fault.Usage, sel.IDs...)
	kept := resolve("--keep", fault.Usage, slices.DeleteFunc(slices.Clone(sel.Keep), func(n string) bool { return n == "*" })...)
	if sel.Weights != "" && !absent(sel.Weights) {
		for _, col := range resolve("--weights", fault.Usage, sel.Weights) {
			ch.weights, ch.reasons[col] = col, "the weights"
		}
	}
	if err != nil {
		return nil, err
	}
	if slices.Contains(sel.Keep, "*") {
		kept = c.columns
	}

	if len(sel.IDs) == 0 {
		ch.findIDs(c, named)
	}
	ch.leaveOut("an id", ch.ids...)
	for _, col := range named {
		if reason, taken := ch.reasons[col]; taken {
			return nil, fault.Usage.Errorf("column %q cannot be both a feature and %s", col.name, reason)
		}
	}
	ch.leaveOut("excluded", excluded...)
	if len(named) > 0 {
		err = ch.takeNamed(c, named)
	} else {
		err = ch.takeAutomatic(c, sel.Empty)
	}
	ch.carried = slices.Concat(ch.ids, without(kept, ch.ids))
	return ch, err
}

func (ch *choice) findIDs(c *catalog, features []*column) {
	for _, col := range without(c.columns, features) {
		if col != ch.weights && (idName.MatchString(col.name) || col.field().RowLabel) {
			ch.ids = append(ch.ids, col)
		}
	}
}

// leaveOut gives a reason to the columns that have none yet.
func (ch *choice) leaveOut(reason string, columns ...*column) {
	for _, col := range columns {
		if ch.reasons[col] == "" {
			ch.reasons[col] = reason
		}
	}
}

// remaining gives the columns that have not been left out.
func (ch *choice) remaining(columns []*column) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(col *column) bool { return ch.reasons[col] != "" })
}

func (ch *choice) takeNamed(c *catalog, named []*column) error {
	if ch.features = ch.remaining(named); len(ch.features) == 0 {
		return fault.Usage.Errorf("--exclude leaves none of --columns")
	}
	if vectors := vectorsOf(ch.features); len(vectors) > 0 && len(ch.features) > 1 {
		return ch.misfit.Errorf("column %q holds vectors, and so must be the only feature", vectors[0].name)
	}
	ch.leaveOut("not among the chosen columns", without(c.columns, named)...)
	return nil
}

func (ch *choice) takeAutomatic(c *catalog, empty []string) error {
	for _, name := range empty {
		ch.leaveOut("wholly empty", c.find(name))
	}
	for _, col := range c.columns {
		switch field := col.field(); {
		case field.Origin == Partition:
			ch.leaveOut("a partition value", col)
		case field.RowLabel:
			ch.leaveOut("a pandas index", col)
		case !field.hasValues():
			ch.leaveOut("wholly empty", col)
		case field.Kind == table.Other:
			ch.leaveOut(field.whyNoNumber(), col)
		}
	}
	ch.features = ch.remaining(c.columns)
	switch vectors := vectorsOf(ch.features); {
	case len(vectors) > 1:
		return fault.Usage.Errorf("%s has several vector columns, %s: choose the features with --columns",
			c.examples[0], quoted(names(vectors)))
	case len(vectors) == 1:
		ch.leaveOut("the features are a vector column", without(ch.features, vectors)...)
		ch.features = vectors
	case len(ch.features) == 0:
		var reasons []string
		for _, col := range c.columns[:min(len(c.columns), 8)] {
			reasons = append(reasons, fmt.Sprintf("; %q is %s", col.name, ch.reasons[col]))
		}
		return fault.Data.Errorf("%s has no numeric column to cluster%s", c.examples[0], strings.Join(reasons, ""))
	}
	return nil
}

func (f *Field) whyNoNumber() string {
	if f.Flaw != nil {
		if cell, ok := errors.AsType[table.BadCell](f.Flaw); ok {
			return fmt.Sprintf("text, as %s in %s %s", cell.Quoted, table.RowName(f.Flaw.Row, f.Flaw.Line), cell.Why)
		}
	}
	if f.Unit != 0 {
		return fmt.Sprintf("a %s, which only --columns makes a feature", typeName(f.Type))
	}
	return fmt.Sprintf("not numeric (%s)", typeName(f.Type))
}

func vectorsOf(columns []*column) []*column {
	return slices.DeleteFunc(slices.Clone(columns), func(col *column) bool { return col.field().Kind != table.Vector })
}

func without(columns, others []*column) []*column {
	drop := make(map[*column]bool, len(others))
	for _, col := range others {
		drop[col] = true
	}
	return slices.DeleteFunc(slices.Clone(columns), func(col *column) bool { return drop[col] })
}

// typeName names a type for a user.
func typeName(t arrow.DataType) string {
	switch t = plain(t); {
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
