package arrowfile

import (
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// load builds the array of a node's values from index from on, fetching no more than those need.
// It follows the layouts of the Arrow columnar format.
func (l *loader) load(n *node, from, count int64) arrow.ArrayData {
	must(from >= 0 && count >= 0 && from+count <= n.length)
	var (
		buffers  [][]byte
		children []arrow.ArrayData
	)
	loadChildren := func(from, count int64) {
		for _, child := range n.children {
			children = append(children, l.load(child, from, count))
		}
	}
	loadWholeChildren := func() {
		for _, child := range n.children {
			children = append(children, l.load(child, 0, child.length))
		}
	}
	switch t := storageOf(n.typ).(type) {
	case *arrow.NullType:
		return array.NewData(n.typ, int(count), []*memory.Buffer{nil}, nil, int(count), 0)
	case *arrow.RunEndEncodedType:
		loadWholeChildren()
		return array.NewData(n.typ, int(count), []*memory.Buffer{nil}, children, 0, int(from))
	case *arrow.SparseUnionType:
		buffers = [][]byte{l.values(n.buffers[len(n.buffers)-1], from, count, 1)}
		loadChildren(from, count)
	case *arrow.DenseUnionType:
		own := n.buffers[len(n.buffers)-2:]
		buffers = [][]byte{l.values(own[0], from, count, 1), l.values(own[1], from, count, 4)}
		loadWholeChildren()
	case *arrow.StructType:
		loadChildren(from, count)
	case *arrow.FixedSizeListType:
		loadChildren(from*int64(t.Len()), count*int64(t.Len()))
	case *arrow.ListViewType, *arrow.LargeListViewType:
		width := int64(t.Layout().Buffers[1].ByteWidth)
		buffers = [][]byte{l.values(n.buffers[1], from, count, width), l.values(n.buffers[2], from, count, width)}
		loadWholeChildren()
	case arrow.ListLikeType:
		offsets, start, end := l.offsets(n.buffers[1], from, count, t)
		buffers = [][]byte{offsets}
		loadChildren(start, end-start)
	case arrow.BinaryViewDataType:
		must(!l.bigEndian)
		buffers = [][]byte{l.values(n.buffers[1], from, count, int64(arrow.ViewHeaderSizeBytes))}
		for _, data := range n.buffers[2:] {
			buffers = append(buffers, l.bytes(data, 0, toEnd))
		}
	case arrow.BinaryDataType:
		offsets, start, end := l.offsets(n.buffers[1], from, count, t)
		buffers = [][]byte{offsets, l.bytes(n.buffers[2], start, end)}
	case *arrow.BooleanType:
		buffers = [][]byte{l.bits(n.buffers[1], from, count)}
	case *arrow.FixedSizeBinaryType:
		buffers = [][]byte{l.bytes(n.buffers[1], from*int64(t.ByteWidth), (from+count)*int64(t.ByteWidth))}
	case *arrow.DayTimeIntervalType:
		buffers = [][]byte{l.values(n.buffers[1], from, count, 4, 4)}
	case *arrow.MonthDayNanoIntervalType:
		buffers = [][]byte{l.values(n.buffers[1], from, count, 4, 4, 8)}
	default:
		buffers = [][]byte{l.values(n.buffers[1], from, count, int64(t.(arrow.FixedWidthDataType).BitWidth()/8))}
	}
	return l.assemble(n, from, count, buffers, children)
}

// assemble adds to an array's other parts its validity bitmap and its dictionary.
func (l *loader) assemble(n *node, from, count int64, parts [][]byte, children []arrow.ArrayData) arrow.ArrayData {
	buffers, nulls := []*memory.Buffer{nil}, 0
	if n.nulls > 0 {
		validity := l.bits(n.buffers[0], from, count)
		buffers[0], nulls = memory.NewBufferBytes(validity), int(count)-bitutil.CountSetBits(validity, 0, int(count))
	}
	for _, part := range parts {
		buffers = append(buffers, memory.NewBufferBytes(part))
	}
	data := array.NewData(n.typ, int(count), buffers, children, nulls, 0)
	if n.values != nil {
		data.SetDictionary(l.dictionary(n.field))
	}
	return data
}

// values gives fixed-width values in this machine's byte order. A value is made of numbers of these widths.
func (l *loader) values(buffer span, from, count int64, widths ...int64) []byte {
	var size int64
	for _, width := range widths {
		size += width
	}
	data := l.bytes(buffer, from*size, (from+count)*size)
	for rest := data; l.bigEndian && len(rest) > 0; {
		for _, width := range widths {
			slices.Reverse(rest[:width])
			rest = rest[width:]
		}
	}
	return data
}

// bits gives a bitmap that starts at bit from.
func (l *loader) bits(buffer span, from, count int64) []byte {
	data := l.bytes(buffer, from/8, bitutil.BytesForBits(from+count))
	if from%8 == 0 {
		return data
	}
	shifted := l.alloc(bitutil.BytesForBits(count))
	bitutil.CopyBitmap(data, int(from%8), int(count), shifted, 0)
	return shifted
}

// offsets gives the offsets of count lists or strings, counted from their start, and the range that they span.
func (l *loader) offsets(buffer span, from, count int64, t arrow.DataType) (data []byte, start, end int64) {
	width := int64(t.Layout().Buffers[1].ByteWidth)
	if count == 0 {
		return make([]byte, width), 0, 0
	}
	data = l.values(buffer, from, count+1, width)
	if width == 4 {
		start, end = rebase(arrow.GetData[int32](data))
	} else {
		start, end = rebase(arrow.GetData[int64](data))
	}
	return data, start, end
}

// rowsOfText says how many of count values to load, from index from on, so that text takes about limit bytes at most.
// The mean size of a value does not tell, since long ones may lie together.
func (l *loader) rowsOfText(n *node, from, count, limit int64) int64 {
	t := storageOf(n.typ)
	if !arrow.IsBaseBinary(t.ID()) || l.body != nil && !l.batch.compressed {
		return count
	}
	stored := n.buffers[2].Size
	if l.batch.compressed {
		// Each chunk decompresses the buffer from its start, so chunks are not made small.
		limit, stored = max(limit, chunkSize), stored*mostExpansion
	}
	if stored <= limit {
		return count
	}
	data, _, _ := l.offsets(n.buffers[1], from, count, t)
	fitting := sort.Search(int(count), func(i int) bool {
		if t.Layout().Buffers[1].ByteWidth == 4 {
			return int64(arrow.GetData[int32](data)[i+1]) > limit
		}
		return arrow.GetData[int64](data)[i+1] > limit
	})
	return max(int64(fitting), 1)
}

func rebase[T int32 | int64](offsets []T) (start, end int64) {
	first, last := offsets[0], offsets[len(offsets)-1]
	must(first >= 0 && slices.IsSorted(offsets) && int64(last) <= mostValues)
	if first != 0 {
		for i := range offsets {
			offsets[i] -= first
		}
	}
	return int64(first), int64(last)
}
