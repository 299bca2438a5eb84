package parquetfile

import (
	"encoding/base64"

	"github.com/apache/arrow-go/v18/arrow"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// Writers that start from Arrow record their schema in the footer. It says two things that Parquet cannot: that an
// integer is a duration, and a timestamp's zone. The rest is only a layout in memory, and ignoring it gives one
// type whichever library wrote the file.

// Slots and union tags from Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader = 8
	schemaFields  = 6
	fieldTypeTag  = 8
	fieldType     = 10
	durationUnit  = 4
	timestampZone = 6

	timestampTag, durationTag = 10, 18
)

// writtenTimes gives the recorded type of each field that is a duration or a timestamp, and nil for the others.
// A record that is absent or damaged says nothing.
func (f *footer) writtenTimes() []arrow.DataType {
	types := make([]arrow.DataType, len(f.fields))
	if readTimes(types, f.property("ARROW:schema")) != nil {
		clear(types)
	}
	return types
}

// readTimes looks into the message itself, because arrow-go allocates by the lengths in it without checking them.
func readTimes(types []arrow.DataType, text string) (err error) {
	defer table.Recover(&err)
	data, err := base64.StdEncoding.DecodeString(text)
	const prefix = 8 // a marker and the message's length
	if err != nil || len(data) < prefix {
		return err
	}
	data = data[prefix:]
	follow := func(at flatbuffers.UOffsetT) flatbuffers.Table {
		return flatbuffers.Table{Bytes: data, Pos: at + flatbuffers.GetUOffsetT(data[at:])}
	}
	child := func(parent flatbuffers.Table, slot flatbuffers.VOffsetT) flatbuffers.Table {
		return follow(parent.Pos + flatbuffers.UOffsetT(parent.Offset(slot)))
	}
	schema := child(follow(0), messageHeader)
	fields := flatbuffers.UOffsetT(schema.Offset(schemaFields))
	if schema.VectorLen(fields) != len(types) {
		return nil
	}
	for i := range types {
		field := follow(schema.Vector(fields) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))
		switch field.GetByteSlot(fieldTypeTag, 0) {
		case durationTag:
			t := child(field, fieldType)
			types[i] = &arrow.DurationType{Unit: arrow.TimeUnit(t.GetInt16Slot(durationUnit, int16(arrow.Millisecond)) & 3)}
		case timestampTag:
			t := child(field, fieldType)
			if zone := flatbuffers.UOffsetT(t.Offset(timestampZone)); zone != 0 {
				types[i] = &arrow.TimestampType{TimeZone: string(t.ByteVector(t.Pos + zone))}
			}
		}
	}
	return nil
}

// restore adds to a stored type what the writer recorded.
func restore(stored, written arrow.DataType) arrow.DataType {
	switch written := written.(type) {
	case *arrow.DurationType:
		if stored.ID() == arrow.INT64 {
			return written
		}
	case *arrow.TimestampType:
		if t, ok := stored.(*arrow.TimestampType); ok {
			return &arrow.TimestampType{Unit: t.Unit, TimeZone: written.TimeZone}
		}
	}
	return stored
}
