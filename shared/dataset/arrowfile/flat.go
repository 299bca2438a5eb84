package arrowfile

import (
	"encoding/binary"
	"errors"

	flatbuffers "github.com/google/flatbuffers/go"
)

var errDamaged = errors.New("damaged or truncated Arrow file")

// flat is a table of Arrow's FlatBuffers metadata, whose generated accessors arrow-go keeps to itself.
// Its methods panic on damaged metadata, as table.Format allows.
type flat struct{ flatbuffers.Table }

// The slots of the tables in Arrow's File.fbs, Message.fbs and Schema.fbs.
const (
	footerSchema, footerDictionaries, footerBatches = 1, 2, 3

	messageVersion, messageType, messageHeader, messageBodySize = 0, 1, 2, 3

	schemaEndianness, schemaFields, schemaMetadata = 0, 1, 2

	fieldTypeKind, fieldType, fieldDictionary, fieldChildren, fieldMetadata = 2, 3, 4, 5, 6

	unionTypeIDs = 1

	batchRows, batchNodes, batchBuffers, batchCompression, batchVariadic = 0, 1, 2, 3, 4

	dictionaryID, dictionaryData, dictionaryIsDelta = 0, 1, 2
)

// unionKind is the value of fieldTypeKind for a union.
const unionKind = 14

func root(data []byte) flat {
	return flat{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func vtableOffset(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (f flat) byte(slot int) byte   { return f.GetByteSlot(vtableOffset(slot), 0) }
func (f flat) int64(slot int) int64 { return f.GetInt64Slot(vtableOffset(slot), 0) }

func (f flat) child(slot int) (flat, bool) {
	offset := flatbuffers.UOffsetT(f.Offset(vtableOffset(slot)))
	if offset == 0 {
		return flat{}, false
	}
	return flat{flatbuffers.Table{Bytes: f.Bytes, Pos: f.Indirect(f.Pos + offset)}}, true
}

// vector gives the position and length of a vector of elements of this size, which it checks is in bounds.
func (f flat) vector(slot, size int) (start, length int) {
	offset := flatbuffers.UOffsetT(f.Offset(vtableOffset(slot)))
	if offset == 0 {
		return 0, 0
	}
	start, length = int(f.Vector(offset)), f.VectorLen(offset)
	must(start+length*size <= len(f.Bytes))
	return start, length
}

func (f flat) children(slot int) []flat {
	start, length := f.vector(slot, 4)
	tables := make([]flat, length)
	for i := range tables {
		tables[i] = flat{flatbuffers.Table{Bytes: f.Bytes, Pos: f.Indirect(flatbuffers.UOffsetT(start + 4*i))}}
	}
	return tables
}

// words gives a vector of structs of this many 64-bit words each, one word after another.
func (f flat) words(slot, each int) []int64 {
	start, length := f.vector(slot, 8*each)
	words := make([]int64, length*each)
	for i := range words {
		words[i] = int64(binary.LittleEndian.Uint64(f.Bytes[start+8*i:]))
	}
	return words
}

// must stops the decoding of a file whose metadata contradicts itself.
func must(sound bool) {
	if !sound {
		check(errDamaged)
	}
}
