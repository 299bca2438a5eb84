package dataset

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// catalog matches the columns of all the files by name.
type catalog struct {
	// columns are in the order in which they were first seen.
	columns []*column
	// examples names the first file of each schema. A schema's number is its files' Binding.
	examples []string
	numbers  map[*schema]int
	// byFold is keyed by the name in lower case.
	byFold map[string][]*column
}

// column is one name across the files.
type column struct {
	name string
	// fields is indexed by schema, and may stop short: see in.
	fields []*Field
	// repeatedIn names a file that has two columns of this name.
	repeatedIn string
}

// add takes in a file's schema, and gives its number.
func (c *catalog) add(s *schema, file string) int {
	number, known := c.numbers[s]
	if known {
		return number
	}
	if c.numbers == nil {
		c.numbers, c.byFold = map[*schema]int{}, map[string][]*column{}
	}
	number = len(c.examples)
	c.numbers[s], c.examples = number, append(c.examples, file)

	spellings := map[string]int{}
	for _, field := range s.fields {
		spellings[strings.ToLower(field.Name)]++
	}
	for i := range s.fields {
		field := &s.fields[i]
		fold := strings.ToLower(field.Name)
		match := c.find(field.Name)
		// Letter case is ignored only where it does not tell this file's own columns apart.
		if match == nil || match.name != field.Name && spellings[fold] > 1 {
			match = &column{name: field.Name}
			c.columns, c.byFold[fold] = append(c.columns, match), append(c.byFold[fold], match)
		}
		if match.in(number) != nil {
			match.repeatedIn = file
			continue
		}
		match.fields = append(match.fields, make([]*Field, number+1-len(match.fields))...)
		match.fields[number] = field
	}
	return number
}

// find gives the column of exactly this name, else the only one that differs in letter case, else nil.
func (c *catalog) find(name string) *column {
	alike := c.byFold[strings.ToLower(name)]
	for _, col := range alike {
		if col.name == name {
			return col
		}
	}
	if len(alike) == 1 {
		return alike[0]
	}
	return nil
}

func (c *catalog) noSuchColumn(kind fault.Kind, flag, name string) error {
	return kind.Errorf("%s: %s has no column %q%s", flag, c.examples[0], name, c.suggest(name))
}

func (c *catalog) suggest(name string) string {
	var nearest *column
	var least int
	for _, col := range c.columns {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(col.name))
		if nearest == nil || distance < least {
			nearest, least = col, distance
		}
	}
	if nearest == nil {
		return ""
	}
	return fmt.Sprintf("; the nearest name is %q", nearest.name)
}

// in gives the column's field in a schema, or nil.
func (col *column) in(schema int) *Field {
	if schema < len(col.fields) {
		return col.fields[schema]
	}
	return nil
}

// first gives the first schema in which the column's field passes the test, or -1.
func (col *column) first(test func(*Field) bool) int {
	for schema, field := range col.fields {
		if field != nil && test(field) {
			return schema
		}
	}
	return -1
}

// typical is the field that stands for the column: the first that could be a feature, else the first with
// values, else the first. A column that is numeric in any file is thus never left out for another file's text.
func (col *column) typical() int {
	schema := col.first(func(f *Field) bool { return f.hasValues() && f.Kind != table.Other })
	if schema >= 0 {
		return schema
	}
	schema = col.first((*Field).hasValues)
	if schema >= 0 {
		return schema
	}
	return col.first(func(*Field) bool { return true })
}

func (col *column) field() *Field { return col.fields[col.typical()] }

func (f *Field) hasValues() bool { return !f.Empty && (f.Kind != table.Vector || f.Dims > 0) }

func names(columns []*column) []string {
	var names []string
	for _, col := range columns {
		names = append(names, col.name)
	}
	return names
}

// quoted lists names for a message.
func quoted(names []string) string {
	const most = 8
	text := strings.Trim(fmt.Sprintf("%q", names[:min(len(names), most)]), "[]")
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}
