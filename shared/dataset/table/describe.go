package table

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Describe gives the columns of a schema. It leaves to the format what only the data can tell: Empty, and
// the Dims of a vector whose type has no length (see VectorLength).
func Describe(schema *arrow.Schema) []Column {
	index := pandasIndex(schema.Metadata())
	columns := make([]Column, schema.NumFields())
	for i, field := range schema.Fields() {
		c := Column{Name: field.Name, Index: i, Type: field.Type, Empty: field.Type.ID() == arrow.NULL}
		c.RowLabel = slices.Contains(index, field.Name)
		c.Kind, c.Wide, c.Dims = classify(field.Type)
		c.Unit = unitOf(field.Type)
		columns[i] = c
	}
	return columns
}

func classify(t arrow.DataType) (kind Kind, wide bool, dims int) {
	switch t := t.(type) {
	case arrow.ExtensionType:
		if t.ExtensionName() == "arrow.fixed_shape_tensor" {
			return classify(t.StorageType())
		}
	case *arrow.DictionaryType:
		if kind, wide, _ := classify(t.ValueType); kind == Number {
			return Number, wide, 0
		}
	case *arrow.RunEndEncodedType:
		if kind, wide, _ := classify(t.Encoded()); kind == Number {
			return Number, wide, 0
		}
	case *arrow.StructType:
		if IsSparkVector(t) {
			return Vector, true, 0
		}
		return classifyList(t)
	case arrow.ListLikeType:
		return classifyList(t)
	case *arrow.Int8Type, *arrow.Uint8Type, *arrow.Int16Type, *arrow.Uint16Type, *arrow.Float16Type, *arrow.Float32Type:
		return Number, false, 0
	case *arrow.Int32Type, *arrow.Uint32Type, *arrow.Int64Type, *arrow.Uint64Type, *arrow.Float64Type, arrow.DecimalType:
		return Number, true, 0
	}
	return Other, false, 0
}

// classifyList takes numbers that lie inside one or more lists for a vector.
func classifyList(t arrow.DataType) (kind Kind, wide bool, dims int) {
	element, lists := Element(t)
	_, isNested := element.(arrow.NestedType)
	if lists == 0 || isNested {
		return Other, false, 0
	}
	kind, wide, _ = classify(element)
	if kind != Number {
		return Other, false, 0
	}
	fixed, isFixed := t.(*arrow.FixedSizeListType)
	if isFixed && arrow.TypeEqual(fixed.Elem(), element) {
		dims = int(fixed.Len())
	}
	return Vector, wide, dims
}

// Element gives the type that lies inside any lists and wrappers of t, and the number of those lists.
//
// A wrapper is a struct with one field. Writers that spell out Parquet's own layout of a list leave such structs
// around the list and around each element. Inside a list, a field with a name of its own is a record and no wrapper.
func Element(t arrow.DataType) (element arrow.DataType, lists int) {
	for {
		switch outer := t.(type) {
		case arrow.ExtensionType:
			if outer.ExtensionName() != "arrow.fixed_shape_tensor" {
				return t, lists
			}
			t = outer.StorageType()
		case arrow.ListLikeType:
			t = outer.Elem()
			lists++
		case *arrow.StructType:
			if outer.NumFields() != 1 || lists > 0 && !slices.Contains(wrapperNames, outer.Field(0).Name) {
				return t, lists
			}
			t = outer.Field(0).Type
		default:
			return t, lists
		}
	}
}

var wrapperNames = []string{"element", "item", "array", "array_element", "list", "bag", "value", "values"}

func unitOf(t arrow.DataType) float64 {
	switch t := t.(type) {
	case *arrow.BooleanType:
		return 1
	case *arrow.Date32Type:
		return float64(24 * time.Hour)
	case *arrow.Date64Type:
		return float64(time.Millisecond)
	case arrow.TemporalWithUnit:
		return float64(t.TimeUnit().Multiplier())
	}
	return 0
}

// IsSparkVector reports whether t is the struct in which Spark ML stores dense and sparse vectors.
func IsSparkVector(t *arrow.StructType) bool {
	return slices.EqualFunc(t.Fields(), []arrow.Field{
		{Name: "type", Type: arrow.PrimitiveTypes.Int8},
		{Name: "size", Type: arrow.PrimitiveTypes.Int32},
		{Name: "indices", Type: arrow.ListOf(arrow.PrimitiveTypes.Int32)},
		{Name: "values", Type: arrow.ListOf(arrow.PrimitiveTypes.Float64)},
	}, func(got, want arrow.Field) bool {
		gotList, isList := got.Type.(arrow.VarLenListLikeType)
		wantList, needsList := want.Type.(arrow.VarLenListLikeType)
		if isList && needsList {
			got.Type, want.Type = gotList.Elem(), wantList.Elem()
		}
		return got.Name == want.Name && got.Type.ID() == want.Type.ID()
	})
}

// pandasIndex names the columns in which pandas stored a data frame's index.
func pandasIndex(metadata arrow.Metadata) []string {
	text, _ := metadata.GetValue("pandas")
	var frame struct {
		// An entry is a column's name, or an object for a range that has no column.
		Index []json.RawMessage `json:"index_columns"`
	}
	if json.Unmarshal([]byte(text), &frame) != nil {
		return nil
	}
	var names []string
	for _, entry := range frame.Index {
		var name string
		if json.Unmarshal(entry, &name) == nil {
			names = append(names, name)
		}
	}
	return names
}
