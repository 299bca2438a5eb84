package parquetfile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// shortDictionary is the size up to which a codedReader holds a dictionary whole.
const shortDictionary = 64 << 10

// codedReader is a textReader that gives the pages of a short dictionary as dictionary arrays. That spares it a copy
// of every value, and its caller a search for every value.
type codedReader struct {
	*textReader
	// entries holds the dictionary and then a null. It is nil until it is needed.
	entries arrow.Array
	// codes counts from 0 up to the place of that null.
	codes []int32
}

// Next implements arrayReader.
func (r *codedReader) Next(rows int64) (arrow.Array, error) {
	if r.at == r.page.slots {
		_, err := r.nextPage(0)
		if err != nil {
			return nil, err
		}
	}
	if r.indices == nil || r.dictionary.page.size > shortDictionary {
		return r.textReader.Next(rows)
	}
	err := r.readEntries()
	if err != nil {
		return nil, err
	}
	codes := make([]int32, min(rows, int64(r.page.slots-r.at)))
	err = r.readCodes(codes)
	if err != nil {
		return nil, err
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(codes))}
	indices := array.NewInt32Data(array.NewData(arrow.PrimitiveTypes.Int32, len(codes), buffers, nil, 0, 0))
	return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: indices.DataType(), ValueType: r.entries.DataType()}, indices, r.entries), nil
}

func (r *codedReader) readEntries() error {
	if r.entries != nil {
		return nil
	}
	for i := range r.dictionary.page.slots {
		entry, err := r.dictionary.entry(r.textReader, uint64(i))
		if err != nil {
			return err
		}
		r.builder.Append(entry)
		r.codes = append(r.codes, int32(i))
	}
	r.builder.AppendNull()
	r.entries = r.takeBuilt()
	return nil
}

// readCodes fills dst from the current page, a run of values or of nulls at a time.
func (r *codedReader) readCodes(dst []int32) error {
	for len(dst) > 0 {
		nulls, run := r.nulls.from(r.at), dst
		if len(nulls) > 0 && int(nulls[0].from) <= r.at {
			run = dst[:min(len(dst), int(nulls[0].to)-r.at)]
			for i := range run {
				run[i] = int32(len(r.codes))
			}
		} else {
			if len(nulls) > 0 {
				run = dst[:min(len(dst), int(nulls[0].from)-r.at)]
			}
			err := lookUp(run, r.codes, r.indices)
			if err != nil {
				return err
			}
		}
		r.at += len(run)
		dst = dst[len(run):]
	}
	return nil
}

// schemaOfArrays gives the fields of a schema the types that their arrays have.
func schemaOfArrays(schema *arrow.Schema, arrays []arrow.Array) *arrow.Schema {
	fields := schema.Fields()
	for i, values := range arrays {
		fields[i].Type = values.DataType()
	}
	return arrow.NewSchema(fields, nil)
}
