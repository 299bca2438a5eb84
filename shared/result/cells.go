package result

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// This file turns the cells of Arrow arrays into bytes and back, so that rows can be sent and sorted one by one.
// It goes by how a type is laid out in memory, and so needs no case for each type.
//
// Some consecutive cells are written as a byte that is 1 if any is null, and if so a byte for each that is 1 unless
// it is null; and then their values. A value of varying length starts with that length, which is 0 for a null.

// cellLayout is how an array holds its values.
type cellLayout int

const (
	noValues cellLayout = iota
	bitValues
	fixedValues
	textValues
	listValues
	// fieldValues is that of a struct or a list of fixed size, in which each cell owns the same number of each child's.
	fieldValues
)

// cellShape is a layout and its size: the bytes of a fixed value or of an offset, or the child cells of a cell.
type cellShape struct {
	layout cellLayout
	size   int
}

// shapeOf returns a type's shape and its children.
func shapeOf(of arrow.DataType) (cellShape, []arrow.Field, error) {
	switch t := of.(type) {
	case arrow.ExtensionType:
		return shapeOf(t.StorageType())
	case *arrow.NullType:
		return cellShape{layout: noValues}, nil, nil
	case *arrow.BooleanType:
		return cellShape{layout: bitValues}, nil, nil
	case *arrow.StringType, *arrow.BinaryType, *arrow.LargeStringType, *arrow.LargeBinaryType:
		return cellShape{textValues, t.Layout().Buffers[1].ByteWidth}, nil, nil
	case *arrow.ListType, *arrow.LargeListType, *arrow.MapType:
		return cellShape{listValues, t.Layout().Buffers[1].ByteWidth}, t.(arrow.NestedType).Fields(), nil
	case *arrow.FixedSizeListType:
		return cellShape{fieldValues, int(t.Len())}, t.Fields(), nil
	case *arrow.StructType:
		return cellShape{fieldValues, 1}, t.Fields(), nil
	case *arrow.DictionaryType: // It has a fixed width, but only for its indices.
	case arrow.FixedWidthDataType:
		return cellShape{fixedValues, t.Bytes()}, nil, nil
	}
	return cellShape{}, nil, fmt.Errorf("a column of type %s cannot be sorted by cluster", of)
}

// cellEncoder reads the cells of one array.
type cellEncoder struct {
	cellShape
	offset int
	// valid is nil if no cell is null. Values holds the offsets if there are any, and text what they point to.
	valid, values, text []byte
	children            []cellEncoder
}

func newCellEncoder(data arrow.ArrayData) (cellEncoder, error) {
	shape, _, err := shapeOf(data.DataType())
	if err != nil {
		return cellEncoder{}, err
	}
	var buffers [3][]byte
	for i, buffer := range data.Buffers() {
		if buffer != nil && buffer.Len() > 0 && i < len(buffers) {
			buffers[i] = buffer.Bytes()
		}
	}
	e := cellEncoder{cellShape: shape, offset: data.Offset(), values: buffers[1], text: buffers[2]}
	if data.NullN() != 0 {
		e.valid = buffers[0]
	}
	for _, child := range data.Children() {
		encoder, err := newCellEncoder(child)
		if err != nil {
			return cellEncoder{}, err
		}
		e.children = append(e.children, encoder)
	}
	return e, nil
}

// encode appends count cells, from the one at an index on.
func (e *cellEncoder) encode(encoded []byte, from, count int) []byte {
	if e.layout == noValues || count == 0 {
		return encoded
	}
	from += e.offset
	if e.valid == nil || bitutil.CountSetBits(e.valid, from, count) == count {
		encoded = append(encoded, 0)
	} else {
		encoded = appendBits(append(encoded, 1), e.valid, from, count)
	}
	switch e.layout {
	case bitValues:
		return appendBits(encoded, e.values, from, count)
	case fixedValues:
		return append(encoded, e.values[from*e.size:][:count*e.size]...)
	case fieldValues:
		for i := range e.children {
			encoded = e.children[i].encode(encoded, from*e.size, count*e.size)
		}
		return encoded
	}
	for cell := from; cell < from+count; cell++ {
		start, length := e.span(cell)
		encoded = binary.AppendUvarint(encoded, uint64(length))
		if e.layout == textValues {
			encoded = append(encoded, e.text[start:][:length]...)
		} else {
			encoded = e.children[0].encode(encoded, start, length)
		}
	}
	return encoded
}

// span locates a value of varying length.
func (e *cellEncoder) span(cell int) (start, length int) {
	if e.valid != nil && !bitutil.BitIsSet(e.valid, cell) {
		return 0, 0
	}
	if e.size == arrow.Int32SizeBytes {
		offsets := arrow.GetData[int32](e.values)
		return int(offsets[cell]), int(offsets[cell+1] - offsets[cell])
	}
	offsets := arrow.GetData[int64](e.values)
	return int(offsets[cell]), int(offsets[cell+1] - offsets[cell])
}

// appendBits appends a byte for each of some bits.
func appendBits(encoded, bits []byte, from, count int) []byte {
	for i := from; i < from+count; i++ {
		encoded = append(encoded, bits[i/8]>>(i%8)&1)
	}
	return encoded
}

// cellDecoder builds an array from encoded cells.
type cellDecoder struct {
	cellShape
	of           arrow.DataType
	cells, nulls int
	// valid reaches only as far as the last cells that had a null among them.
	valid        []bool
	values, text []byte
	children     []cellDecoder
}

func newCellDecoder(of arrow.DataType) (cellDecoder, error) {
	shape, fields, err := shapeOf(of)
	if err != nil {
		return cellDecoder{}, err
	}
	d := cellDecoder{cellShape: shape, of: of}
	for _, field := range fields {
		child, err := newCellDecoder(field.Type)
		if err != nil {
			return cellDecoder{}, err
		}
		d.children = append(d.children, child)
	}
	d.reset()
	return d, nil
}

// reset empties the decoder, but not its children.
func (d *cellDecoder) reset() {
	d.cells, d.nulls, d.valid, d.values, d.text = 0, 0, d.valid[:0], reusable(d.values), reusable(d.text)
	if d.layout == textValues || d.layout == listValues {
		d.appendOffset(0)
	}
}

// reusable empties a buffer. It drops one that was mostly unused, or else columns that are large in turn would
// each keep the memory of a whole row group.
func reusable(buffer []byte) []byte {
	if cap(buffer) > 2*len(buffer) {
		return nil
	}
	return buffer[:0]
}

func (d *cellDecoder) appendOffset(offset int) {
	d.values = binary.LittleEndian.AppendUint64(d.values, uint64(offset))[:len(d.values)+d.size]
}

// decode adds count cells, and returns the bytes after them.
func (d *cellDecoder) decode(encoded []byte, count int) []byte {
	before := d.cells
	d.cells += count
	if d.layout == noValues || count == 0 {
		return encoded
	}
	hasNulls := encoded[0] == 1
	encoded = encoded[1:]
	if hasNulls {
		d.valid = append(d.valid, slices.Repeat([]bool{true}, before-len(d.valid))...)
		for _, bit := range encoded[:count] {
			d.valid = append(d.valid, bit == 1)
			d.nulls += 1 - int(bit)
		}
		encoded = encoded[count:]
	}
	switch d.layout {
	case bitValues:
		d.values = append(d.values, encoded[:count]...)
		return encoded[count:]
	case fixedValues:
		d.values = append(d.values, encoded[:count*d.size]...)
		return encoded[count*d.size:]
	case fieldValues:
		for i := range d.children {
			encoded = d.children[i].decode(encoded, count*d.size)
		}
		return encoded
	}
	for range count {
		length, used := binary.Uvarint(encoded)
		encoded = encoded[used:]
		if d.layout == textValues {
			d.text, encoded = append(d.text, encoded[:length]...), encoded[length:]
			d.appendOffset(len(d.text))
		} else {
			encoded = d.children[0].decode(encoded, int(length))
			d.appendOffset(d.children[0].cells)
		}
	}
	return encoded
}

// data returns the cells so far. They are valid until clear is called.
func (d *cellDecoder) data() arrow.ArrayData {
	buffers, nulls := []*memory.Buffer{nil}, d.nulls
	if nulls > 0 {
		buffers[0] = bitmap(d.cells, func(i int) bool { return i >= len(d.valid) || d.valid[i] })
	}
	switch d.layout {
	case noValues:
		nulls = d.cells
	case bitValues:
		buffers = append(buffers, bitmap(d.cells, func(i int) bool { return d.values[i] == 1 }))
	case fixedValues, listValues:
		buffers = append(buffers, memory.NewBufferBytes(d.values))
	case textValues:
		buffers = append(buffers, memory.NewBufferBytes(d.values), memory.NewBufferBytes(d.text))
	}
	var children []arrow.ArrayData
	for i := range d.children {
		children = append(children, d.children[i].data())
	}
	return array.NewData(d.of, d.cells, buffers, children, nulls, 0)
}

// clear makes room for the cells of the next row group.
func (d *cellDecoder) clear() {
	d.reset()
	for i := range d.children {
		d.children[i].clear()
	}
}
