package dataset

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/csvfile"
	"github.com/kmeans/kmeans/shared/dataset/table"
)

// Described is a column by which the clusters are described.
type Described struct {
	Name string
	// Index is the column's place in Plan.Carried.
	Index int
	By    Measure
	// MayBeLong is set unless the column's type keeps the text of every value short.
	MayBeLong bool
}

// Measure is what a description says of a column.
type Measure uint8

// The measures.
const (
	Examples Measure = iota // the values of the most typical rows
	Shares                  // those, and the shares of the most frequent values
	Mean
)

// chooseDescribed finds the columns that --describe names, or by default the kept columns and then the ids.
// It adds to the carried columns those that are read only to be described.
func (p *Plan) chooseDescribed(c *catalog, ch *choice, s Selection) error {
	named, err := c.resolve("--describe", s.Describe, s.Optional)
	if err != nil {
		return err
	}
	described := named.columns
	if len(s.Describe) == 0 {
		described = slices.Concat(slices.DeleteFunc(without(ch.carried, ch.ids), isUnreadable), ch.ids)
	}
	uncopied := without(described, ch.carried)
	ch.carried = slices.Concat(ch.carried, uncopied)
	p.Uncopied = len(uncopied)

	ids, indices := newColumnSet(ch.ids...), map[*column]int{}
	for i, col := range ch.carried {
		indices[col] = i
	}
	schema := carriedSchema(described)
	for i, col := range described {
		measure := measureOf(col)
		// An id that is named may well be that of a shop or a country, whose shares are worth knowing.
		if ids.has(col) && !named.has(col) {
			measure = Examples
		}
		_, isShort := schema.Field(i).Type.(arrow.FixedWidthDataType)
		p.Described = append(p.Described, Described{Name: col.name, Index: indices[col], By: measure, MayBeLong: !isShort})
	}
	return nil
}

// isUnreadable reports whether a column's values would tell a person nothing, as with vectors and images.
func isUnreadable(col *column) bool {
	field := col.field()
	kind := plain(field.Type)
	_, isNested := kind.(arrow.NestedType)
	isBytes := arrow.IsBaseBinary(kind.ID()) && !isText(kind)
	return field.Kind == table.Vector || isNested || isBytes || kind.ID() == arrow.NULL
}

func measureOf(col *column) Measure {
	field := col.field()
	switch {
	case field.Kind == table.Vector, plain(field.Type).ID() == arrow.TIMESTAMP:
		return Examples
	case field.Kind == table.Number && field.Origin != Partition && roleOf(col.name, field) == measurement:
		return Mean
	}
	return Shares
}

// CarriedNumbers fills numbers from one carried column of some rows of one file, the first of which is at a position
// in the input. A value that is missing or no number becomes NaN.
func (p *Plan) CarriedNumbers(numbers []float64, index int, values arrow.Array, position int64) {
	file := p.fileAt(position)
	field := p.Bindings[file.Binding].Carried[index]
	texts, areTexts := values.(interface{ Value(int) string })
	if areTexts {
		// The column is text in every file if it is in any, and only a text file has a decimal mark of its own.
		parse := csvfile.PlainNumber
		if file.Format == CSV && field.Origin == Stored {
			parse = csvfile.NumberParser(file.Detail, field.Index)
		}
		for i := range numbers {
			number, isNumber := parse(texts.Value(i))
			if !isNumber {
				number = math.NaN()
			}
			numbers[i] = number
		}
	} else {
		table.Floats(numbers, values, 0)
	}
	markMissing(numbers, p.NA, field)
}
