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
	case arrow.ListLikeType:
		if fixed, ok := t.(*arrow.FixedSizeListType); ok {
			dims = int(fixed.Len())
		}
		if kind, wide, _ := classify(t.Elem()); kind == Number {
			return Vector, wide, dims
		}
	case *arrow.Int8Type, *arrow.Uint8Type, *arrow.Int16Type, *arrow.Uint16Type, *arrow.Float16Type, *arrow.Float32Type:
		return Number, false, 0
	case *arrow.Int32Type, *arrow.Uint32Type, *arrow.Int64Type, *arrow.Uint64Type, *arrow.Float64Type, arrow.DecimalType:
		return Number, true, 0
	}
	return Other, false, 0
}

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
