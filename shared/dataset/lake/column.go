package lake

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// Column is a column of a table's schema, or a field nested in one.
type Column struct {
	// Name is what the column is called now, which need not be what its data files call it.
	Name string
	// ID, if it is not 0, finds the column in a file that has field ids. StoredNames find it otherwise.
	ID          int32
	StoredNames []string
	// Type is nil for a nested column. Children then holds a struct's fields, a list's element, or a map's key and value.
	Type     arrow.DataType
	Children []Column
	// Default, if it is not nil, is the value in the files that were written before the column was added.
	Default *Value
}

// Projection finds a table's columns among those of one data file.
type Projection struct {
	byID   map[int32]int
	byName map[string]int
	// byLowerName serves because Spark ignores letter case in names.
	byLowerName map[string]int
	// hasID marks the stored columns that have a field id.
	hasID []bool
}

func newProjection(count int, describe func(i int) (name string, id int32)) *Projection {
	p := &Projection{byID: map[int32]int{}, byName: map[string]int{}, byLowerName: map[string]int{}, hasID: make([]bool, count)}
	for i := range count {
		name, id := describe(i)
		p.byName[name], p.byLowerName[strings.ToLower(name)] = i, i
		if id > 0 {
			p.byID[id], p.hasID[i] = i, true
		}
	}
	return p
}

// Project prepares to find the table's columns among the stored ones. It fails if none could ever be found, as
// reading such a file would give nothing but nulls.
func Project(columns []Column, stored []table.Column) (*Projection, error) {
	p := newProjection(len(stored), func(i int) (string, int32) { return stored[i].Name, stored[i].FieldID })
	hasNames := slices.ContainsFunc(columns, func(c Column) bool { return len(c.StoredNames) > 0 })
	if len(p.byID) == 0 && !hasNames {
		return nil, errors.New("its columns have no field ids, and the table has no mapping from names to ids")
	}
	return p, nil
}

// Find gives the place of a column among the stored ones, if the file has it.
func (p *Projection) Find(column *Column) (index int, found bool) {
	index, found = p.byID[column.ID]
	if found {
		return index, true
	}
	for _, name := range column.StoredNames {
		index, found = p.byName[name]
		if !found {
			index, found = p.byLowerName[strings.ToLower(name)]
		}
		// A stored column with another id is one that was dropped, and whose name was used again.
		if found && (column.ID == 0 || !p.hasID[index]) {
			return index, true
		}
	}
	return 0, false
}

// Rename gives the fields nested in a stored type the names that they have in the table now.
func (c *Column) Rename(stored arrow.DataType) arrow.DataType {
	switch t := stored.(type) {
	case *arrow.StructType:
		fields := slices.Clone(t.Fields())
		projection := newProjection(len(fields), func(i int) (string, int32) { return fields[i].Name, fieldID(fields[i]) })
		for _, child := range c.Children {
			if i, found := projection.Find(&child); found {
				fields[i].Name, fields[i].Type = child.Name, child.Rename(fields[i].Type)
			}
		}
		return arrow.StructOf(fields...)
	case *arrow.MapType:
		if len(c.Children) == 2 {
			return arrow.MapOf(c.Children[0].Rename(t.KeyType()), c.Children[1].Rename(t.ItemType()))
		}
	case *arrow.ListType:
		if len(c.Children) == 1 {
			element := t.ElemField()
			element.Type = c.Children[0].Rename(element.Type)
			return arrow.ListOfField(element)
		}
	}
	return stored
}

// fieldID is 0 for a field that has none.
func fieldID(field arrow.Field) int32 {
	text, _ := field.Metadata.GetValue("PARQUET:field_id")
	id, _ := strconv.ParseInt(text, 10, 32)
	return int32(id)
}

// DecimalType parses "decimal(precision, scale)", which both kinds of table write.
func DecimalType(name string) (arrow.DataType, bool) {
	arguments, isDecimal := strings.CutPrefix(name, "decimal(")
	first, second, _ := strings.Cut(strings.TrimSuffix(arguments, ")"), ",")
	precision, precisionErr := strconv.ParseInt(strings.TrimSpace(first), 10, 8)
	scale, scaleErr := strconv.ParseInt(strings.TrimSpace(second), 10, 8)
	if !isDecimal || precisionErr != nil || scaleErr != nil || precision < 1 || precision > 38 || scale < 0 || scale > precision {
		return nil, false
	}
	return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}, true
}
