package arrowfile

import (
	"bytes"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// schema is a file's columns, and how a record batch lays them out.
type schema struct {
	*arrow.Schema
	bigEndian bool
	fields    []*field
}

// field is a column, or a child of one.
type field struct {
	typ      arrow.DataType
	children []*field
	// values describes the dictionary with this id, if the field has one.
	values *field
	id     int64
}

// DecodeSchema decodes the message with which a stream begins.
func DecodeSchema(stream []byte) (_ *arrow.Schema, err error) {
	defer table.Recover(&err)
	m, err := readMessage(bytes.NewReader(stream), 0, int64(len(stream)))
	if err != nil {
		return nil, err
	}
	must(m.kind == schemaMessage)
	s, err := decodeSchema(m.header)
	if err != nil {
		return nil, err
	}
	return s.Schema, nil
}

// decodeSchema has arrow-go decode a Schema table, and adds what it does not export: the dictionaries' ids.
func decodeSchema(meta flat) (*schema, error) {
	// Every field takes bytes of its own, so this bounds the work on one that is its own descendant.
	budget := len(meta.Bytes) / 8
	meta.vector(schemaMetadata, 4)
	checkFields(meta.children(schemaFields), &budget, 0)

	reader, err := ipc.NewReader(bytes.NewReader(asStream(meta)), ipc.WithMetadataSizeLimit(0))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	s := &schema{Schema: reader.Schema(), bigEndian: meta.byte(schemaEndianness) != 0}
	for i, child := range meta.children(schemaFields) {
		s.fields = append(s.fields, newField(s.Field(i).Type, child))
	}
	return s, nil
}

// checkFields checks the lengths that arrow-go would allocate on trust.
func checkFields(fields []flat, budget *int, depth int) {
	*budget -= len(fields)
	must(*budget >= 0 && depth <= 64)
	for _, f := range fields {
		f.vector(fieldMetadata, 4)
		if f.byte(fieldTypeKind) == unionKind {
			union, _ := f.child(fieldType)
			union.vector(unionTypeIDs, 4)
		}
		checkFields(f.children(fieldChildren), budget, depth+1)
	}
}

// asStream wraps a Schema table in a message. Offsets in FlatBuffers are relative, so the message can point
// into a copy of the bytes that hold the table.
func asStream(meta flat) []byte {
	b := flatbuffers.NewBuilder(len(meta.Bytes) + 64)
	copied := b.CreateByteVector(meta.Bytes)
	b.StartObject(messageBodySize + 1)
	b.PrependUOffsetTSlot(messageHeader, copied-flatbuffers.SizeUOffsetT-meta.Pos, 0)
	b.PrependInt16Slot(messageVersion, versionV5, 0)
	b.PrependByteSlot(messageType, schemaMessage, 0)
	b.Finish(b.EndObject())
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(b.FinishedBytes()))), b.FinishedBytes()...)
}

func newField(t arrow.DataType, meta flat) *field {
	f := &field{typ: t}
	switch t := storageOf(t).(type) {
	case *arrow.DictionaryType:
		encoding, _ := meta.child(fieldDictionary)
		f.values, f.id = newField(t.ValueType, meta), encoding.int64(dictionaryID)
	case arrow.NestedType:
		children := meta.children(fieldChildren)
		for i, child := range t.Fields() {
			f.children = append(f.children, newField(child.Type, children[i]))
		}
	}
	return f
}

func storageOf(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

// bufferCount is the number of buffers that a type has in a message, apart from a view's data buffers.
func bufferCount(t arrow.DataType, version byte) int {
	oldValidity := 0
	if version < versionV5 {
		oldValidity = 1
	}
	switch t.ID() {
	case arrow.NULL, arrow.RUN_END_ENCODED:
		return 0
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
		return 1
	case arrow.SPARSE_UNION:
		return oldValidity + 1
	case arrow.DENSE_UNION:
		return oldValidity + 2
	case arrow.STRING, arrow.LARGE_STRING, arrow.BINARY, arrow.LARGE_BINARY, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		return 3
	}
	return 2
}
