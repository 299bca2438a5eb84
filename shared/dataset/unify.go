package dataset

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// plain is the type that holds t's values without the encodings that Parquet and CSV lack.
func plain(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return plain(t.ValueType)
	case *arrow.RunEndEncodedType:
		return plain(t.Encoded())
	case *arrow.StringViewType, arrow.UnionType, *arrow.MonthIntervalType, *arrow.DayTimeIntervalType,
		*arrow.MonthDayNanoIntervalType:
		return arrow.BinaryTypes.String
	case *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary
	case *arrow.MapType:
		return arrow.MapOf(plain(t.KeyType()), plain(t.ItemType()))
	case *arrow.FixedSizeListType:
		if elem := plain(t.Elem()); !arrow.TypeEqual(elem, t.Elem()) {
			return arrow.FixedSizeListOf(t.Len(), elem)
		}
	case arrow.ListLikeType:
		if elem := plain(t.Elem()); t.ID() != arrow.LIST || !arrow.TypeEqual(elem, t.Elem()) {
			return arrow.ListOf(elem)
		}
	case *arrow.StructType:
		fields := slices.Clone(t.Fields())
		for i := range fields {
			fields[i].Type = plain(fields[i].Type)
		}
		return arrow.StructOf(fields...)
	}
	return t
}

// unify is a type that holds the values of two plain types. Text holds anything.
func unify(a, b arrow.DataType) arrow.DataType {
	isReal := func(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID()) }
	switch {
	case arrow.TypeEqual(a, b), b.ID() == arrow.NULL:
		return a
	case a.ID() == arrow.NULL:
		return b
	case arrow.IsUnsignedInteger(a.ID()) && arrow.IsUnsignedInteger(b.ID()):
		return arrow.PrimitiveTypes.Uint64
	case arrow.IsInteger(a.ID()) && arrow.IsInteger(b.ID()):
		if a.ID() != arrow.UINT64 && b.ID() != arrow.UINT64 {
			return arrow.PrimitiveTypes.Int64
		}
	case isReal(a) && isReal(b):
		return arrow.PrimitiveTypes.Float64
	case a.ID() == arrow.MAP || b.ID() == arrow.MAP:
	case arrow.IsListLike(a.ID()) && arrow.IsListLike(b.ID()):
		return arrow.ListOf(unify(a.(arrow.ListLikeType).Elem(), b.(arrow.ListLikeType).Elem()))
	case a.ID() == arrow.TIMESTAMP && b.ID() == arrow.TIMESTAMP:
		if x, y := a.(*arrow.TimestampType), b.(*arrow.TimestampType); x.TimeZone == y.TimeZone {
			return &arrow.TimestampType{Unit: max(x.Unit, y.Unit), TimeZone: x.TimeZone}
		}
	}
	return arrow.BinaryTypes.String
}

func isText(t arrow.DataType) bool { return t.ID() == arrow.STRING || t.ID() == arrow.LARGE_STRING }

// appendValue appends values[i] to a builder of a type that plain and unify made from the values' type.
func appendValue(builder array.Builder, values arrow.Array, i int) error {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		builder.AppendNull()
		return nil
	}
	switch a := values.(type) {
	case *array.Dictionary:
		return appendValue(builder, a.Dictionary(), a.GetValueIndex(i))
	case *array.RunEndEncoded:
		return appendValue(builder, a.Values(), a.GetPhysicalIndex(i))
	}
	switch b := builder.(type) {
	case *array.Float64Builder:
		return appendFloat(b, values, i)
	case *array.MapBuilder:
		b.Append(true)
		start, end := values.(*array.Map).ValueOffsets(i)
		if err := appendRange(b.KeyBuilder(), values.(*array.Map).Keys(), start, end); err != nil {
			return err
		}
		return appendRange(b.ItemBuilder(), values.(*array.Map).Items(), start, end)
	case array.ListLikeBuilder:
		b.Append(true)
		start, end := values.(array.ListLike).ValueOffsets(i)
		return appendRange(b.ValueBuilder(), values.(array.ListLike).ListValues(), start, end)
	case *array.StructBuilder:
		b.Append(true)
		for f := range b.NumField() {
			if err := appendValue(b.FieldBuilder(f), values.(*array.Struct).Field(f), i); err != nil {
				return err
			}
		}
		return nil
	}
	return appendText(builder, values.ValueStr(i))
}

func appendRange(builder array.Builder, values arrow.Array, start, end int64) error {
	for i := start; i < end; i++ {
		if err := appendValue(builder, values, int(i)); err != nil {
			return err
		}
	}
	return nil
}

// appendFloat refuses to round an integer, since a key that was rounded would join to another row.
func appendFloat(builder *array.Float64Builder, values arrow.Array, i int) error {
	var v [1]float64
	table.Floats(v[:], values, i)
	if arrow.IsInteger(values.DataType().ID()) && (v[0] >= 1<<53 || v[0] <= -1<<53) &&
		strconv.FormatFloat(v[0], 'f', 0, 64) != values.ValueStr(i) {
		return fmt.Errorf("another file has it as floating point, which cannot hold %s", values.ValueStr(i))
	}
	builder.Append(v[0])
	return nil
}

func appendText(builder array.Builder, text string) error {
	// AppendValueFromString would take the text "(null)" for a null.
	if isText(builder.Type()) {
		builder.(interface{ Append(string) }).Append(text)
		return nil
	}
	return builder.AppendValueFromString(text)
}
