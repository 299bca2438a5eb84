package arrowfile

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// batch is where the arrays of one record batch, or of one dictionary, lie in the file.
type batch struct {
	*message
	rows       int64
	compressed bool
	codec      byte
	columns    []*node
}

// node is one array of a batch.
type node struct {
	*field
	length, nulls int64
	buffers       []span
	children      []*node
}

// span is a range of the file.
type span struct{ Offset, Size int64 }

// mostValues bounds an array's length, so that no size computed from one overflows.
const mostValues = 1 << 40

// newBatch gives each field its nodes and buffers from a RecordBatch table, which lists them depth first.
func newBatch(m *message, meta flat, fields []*field) *batch {
	b := &batch{message: m, rows: meta.int64(batchRows)}
	if compression, ok := meta.child(batchCompression); ok {
		b.compressed, b.codec = true, compression.byte(0)
	}
	nodes, buffers, variadic := meta.words(batchNodes, 2), meta.words(batchBuffers, 2), meta.words(batchVariadic, 1)
	var takeNode func(*field) *node
	takeNode = func(f *field) *node {
		must(len(nodes) > 0)
		n := &node{field: f, length: nodes[0], nulls: nodes[1]}
		nodes = nodes[2:]
		must(n.nulls >= 0 && n.nulls <= n.length && n.length <= mostValues)
		t := storageOf(f.typ)
		count := int64(bufferCount(t, m.version))
		if _, ok := t.(arrow.BinaryViewDataType); ok {
			count, variadic = count+variadic[0], variadic[1:]
		}
		for range count {
			offset, size := buffers[0], buffers[1]
			must(offset >= 0 && size >= 0 && size <= m.bodySize-offset)
			n.buffers, buffers = append(n.buffers, span{m.body + offset, size}), buffers[2:]
		}
		for _, child := range f.children {
			n.children = append(n.children, takeNode(child))
		}
		return n
	}
	for _, f := range fields {
		b.columns = append(b.columns, takeNode(f))
		must(b.columns[len(b.columns)-1].length == b.rows)
	}
	must(b.rows >= 0 && b.rows <= mostValues && len(nodes) == 0)
	return b
}

// stored is the number of bytes that the array takes in the file.
func (n *node) stored() (size int64) {
	for _, buffer := range n.buffers {
		size += buffer.Size
	}
	for _, child := range n.children {
		size += child.stored()
	}
	return size
}

// decoded is the number of bytes that the array's fixed-width values take.
func (n *node) decoded() (size int64) {
	if t, ok := storageOf(n.typ).(arrow.FixedWidthDataType); ok {
		size = n.length * int64(t.BitWidth()) / 8
	}
	for _, child := range n.children {
		size += child.decoded()
	}
	return size
}
