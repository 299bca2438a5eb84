package parquetfile

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// isStreamedText reports whether a field's chunk is one that a textReader reads.
func (f *footer) isStreamedText(field, group int) bool {
	own := f.fields[field]
	if own.elements.len() != 1 || own.leaves.len() != 1 {
		return false
	}
	element, meta := f.meta.FileMetaData.Schema[own.elements.from], f.meta.RowGroups[group].Columns[own.leaves.from].MetaData
	if parquet.Type(meta.Type) != parquet.Types.ByteArray || parquet.Repetition(element.GetRepetitionType()) == parquet.Repetitions.Repeated {
		return false
	}
	for _, stored := range meta.Encodings {
		if e := parquet.Encoding(stored); e == parquet.Encodings.DeltaByteArray || e == parquet.Encodings.DeltaLengthByteArray {
			return false
		}
	}
	return true
}

// textReader reads a chunk of strings or byte strings, plain or with a dictionary, a value at a time. The library
// holds a whole page and the whole dictionary, and sizes a batch in rows, so long values put no bound on its memory.
type textReader struct {
	pager    *pager
	chunk    chunk
	optional bool
	// next is the offset of the next page.
	next       int64
	dictionary textDictionary

	// The current page, of which the slots from at on remain.
	page    page
	at      int
	nulls   marks
	values  textValues
	indices *runs // nil in a plain page
	// The page's decompressed bytes, and a copy of its levels and then of its indices.
	pageBuffer, runsBuffer buffer

	builder  *array.BinaryBuilder
	maxBytes int
}

func newTextReader(pages *pager, c chunk, optional bool, t arrow.BinaryDataType, maxBytes int, dictionaryBytes int64) *textReader {
	return &textReader{
		pager: pages, chunk: c, optional: optional, next: c.from, maxBytes: maxBytes,
		dictionary: textDictionary{room: max(dictionaryBytes, wholePage)},
		builder:    array.NewBinaryBuilder(memory.DefaultAllocator, t),
	}
}

// Next implements arrayReader.
func (r *textReader) Next(rows int64) (arrow.Array, error) {
	r.builder.Reserve(int(rows))
	for ; rows > 0 && r.builder.DataLen() < r.maxBytes; rows-- {
		value, null, err := r.value()
		switch {
		case err != nil:
			return nil, err
		case null:
			r.builder.AppendNull()
		default:
			r.builder.Append(value)
		}
	}
	return r.takeBuilt(), nil
}

// takeBuilt empties the builder, which gives strings their own type, but presents them as bytes.
func (r *textReader) takeBuilt() arrow.Array { return array.MakeFromData(r.builder.NewArray().Data()) }

// skip passes over the first rows of the chunk.
func (r *textReader) skip(rows int64) error {
	rows, err := r.nextPage(rows)
	for ; rows > 0 && err == nil; rows-- {
		_, _, err = r.value()
	}
	return err
}

// value returns the next value, which is valid until the next call.
func (r *textReader) value() (value []byte, null bool, err error) {
	if r.at == r.page.slots {
		if _, err := r.nextPage(0); err != nil {
			return nil, false, err
		}
	}
	slot := r.at
	r.at++
	if nulls := r.nulls.from(slot); len(nulls) > 0 && int(nulls[0].from) <= slot {
		return nil, true, nil
	}
	if r.indices == nil {
		value, err = r.values.next()
		return value, false, err
	}
	index, err := r.indices.take()
	if err == nil {
		value, err = r.dictionary.entry(r, index)
	}
	return value, false, err
}

// nextPage starts the page that holds the row so many ahead, and returns that row's place in it.
func (r *textReader) nextPage(row int64) (int64, error) {
	for r.next < r.chunk.to {
		p, err := r.pager.header(r.next)
		if err != nil {
			return 0, err
		}
		r.next = p.body.to
		switch {
		case p.kind == file.PageTypeDictionaryPage:
			r.dictionary.page = p
		case p.isData() && int64(p.slots) > row:
			return row, r.startPage(p)
		case p.isData():
			row -= int64(p.slots)
			r.pager.pass(&p)
		}
	}
	return 0, errShortChunk
}

func (r *textReader) startPage(p page) error {
	r.page, r.at, r.indices, r.nulls.first = p, 0, nil, 0
	if err := r.values.open(r.pager, &r.chunk, &r.page, &r.pageBuffer); err != nil {
		return err
	}
	if err := r.readLevels(); err != nil {
		return err
	}
	switch p.encoding {
	case parquet.Encodings.Plain:
		// A writer that has given up on its dictionary does not return to it.
		r.dictionary.close()
		return nil
	case parquet.Encodings.RLEDict, parquet.Encodings.PlainDict:
		data, err := r.takeRuns(r.values.left)
		r.indices = &runs{}
		if len(data) > 0 && data[0] <= 32 {
			r.indices = &runs{data: data[1:], width: uint(data[0])}
		}
		return err
	}
	return errors.New("a page has an encoding that the footer does not list")
}

func (r *textReader) readLevels() (err error) {
	if _, err := r.takeRuns(r.page.repetitionBytes); err != nil {
		return err
	}
	size := r.page.definitionBytes
	if r.optional && r.page.kind == file.PageTypeDataPage {
		if r.page.definitionEncoding != parquet.Encodings.RLE {
			return errLevelEncoding(r.page.definitionEncoding)
		}
		size, err = r.values.length()
		if err != nil {
			return err
		}
	}
	levels, err := r.takeRuns(size)
	if err == nil && r.optional {
		r.nulls.all, err = findMarks(r.nulls.all, levels, r.page.slots, 1)
	}
	return err
}

// takeRuns copies the page's next bytes to a buffer, which has the slack that runs need.
func (r *textReader) takeRuns(size int) ([]byte, error) {
	if size > r.values.left {
		return nil, errShortPage
	}
	data := r.runsBuffer.resize(size)
	return data, r.values.read(data)
}

func (r *textReader) Close() {
	r.values.close()
	r.dictionary.close()
	r.pageBuffer.release()
	r.runsBuffer.release()
}
