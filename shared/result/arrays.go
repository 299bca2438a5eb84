package result

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// plainColumns turns off what costs time on floats and saves nothing.
var plainColumns = []parquet.WriterProperty{parquet.WithDictionaryDefault(false), parquet.WithStats(false)}

// bitmap packs n bits as Arrow and Parquet both do.
func bitmap(n int, isSet func(i int) bool) *memory.Buffer {
	bits := make([]byte, bitutil.BytesForBits(int64(n)))
	for i := range n {
		if isSet(i) {
			bitutil.SetBit(bits, i)
		}
	}
	return memory.NewBufferBytes(bits)
}

// view makes an array of values without copying them. With a nil valid, none is null.
func view(of arrow.DataType, n int, valid *memory.Buffer, values []byte, children ...arrow.ArrayData) arrow.Array {
	nulls := 0
	if valid != nil {
		nulls = n - bitutil.CountSetBits(valid.Bytes(), 0, n)
	}
	return array.MakeFromData(array.NewData(of, n, []*memory.Buffer{valid, memory.NewBufferBytes(values)}, children, nulls, 0))
}

func numbers[T int32 | int64 | float64](values []T, valid *memory.Buffer) arrow.Array {
	return view(arrow.GetDataType[T](), len(values), valid, arrow.GetBytes(values))
}

// lists makes a list of each width values.
func lists[T int32 | float64](values []T, width int, valid *memory.Buffer) arrow.Array {
	n := len(values) / width
	offsets := make([]int32, n+1)
	if valid != nil {
		// Parquet's writer requires a null list to be empty.
		all := values
		values = make([]T, 0, len(all))
		for i := range n {
			if bitutil.BitIsSet(valid.Bytes(), i) {
				values = append(values, all[i*width:][:width]...)
			}
			offsets[i+1] = int32(len(values))
		}
	} else {
		for i := range offsets {
			offsets[i] = int32(i * width)
		}
	}
	return view(arrow.ListOfNonNullable(arrow.GetDataType[T]()), n, valid, arrow.GetBytes(offsets), numbers(values, nil).Data())
}

// storedType is the type in which a carried column is written: its own if Parquet has it, and otherwise text.
func storedType(field arrow.Field) arrow.DataType {
	if _, err := pqarrow.ToParquet(arrow.NewSchema([]arrow.Field{field}, nil), nil, pqarrow.DefaultWriterProps()); err != nil {
		return arrow.BinaryTypes.String
	}
	return field.Type
}

// stored converts a carried column to its storedType.
func stored(column arrow.Array, as arrow.DataType) arrow.Array {
	if column.DataType().ID() == as.ID() {
		return column
	}
	text := array.NewStringBuilder(memory.DefaultAllocator)
	for i := range column.Len() {
		if column.IsNull(i) {
			text.AppendNull()
		} else {
			text.Append(column.ValueStr(i))
		}
	}
	return text.NewArray()
}
