package parquetfile

import (
	"encoding/base64"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/arrowfile"
)

// Writers that start from Arrow record their schema in the footer. It says two things that Parquet cannot: that an
// integer is a duration, and a timestamp's zone. The rest is only a layout in memory, and ignoring it gives one
// type whichever library wrote the file.

// writtenTimes gives the recorded type of each field, of which restore uses those of times.
// They are all nil if the record is absent or damaged.
func (f *footer) writtenTimes() []arrow.DataType {
	types := make([]arrow.DataType, len(f.fields))
	message, err := base64.StdEncoding.DecodeString(f.property("ARROW:schema"))
	if err != nil {
		return types
	}
	written, err := arrowfile.DecodeSchema(message)
	if err == nil && written.NumFields() == len(types) {
		for i := range types {
			types[i] = written.Field(i).Type
		}
	}
	return types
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
