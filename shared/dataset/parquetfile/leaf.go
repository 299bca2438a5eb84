package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

var errShortChunk = errors.New("the column has fewer rows than its row group")

func errLevelEncoding(encoding parquet.Encoding) error {
	return fmt.Errorf("levels encoded as %s are not supported", encoding)
}

// leaf reads one leaf column, a chunk at a time, as a sequence of slots in which a null is NaN.
// It is lazy: a page is decompressed only if its levels are needed, and a dictionary only if values are.
type leaf[F table.Float] struct {
	pager  *pager
	column *schema.Column
	index  int
	number number[F]

	chunk chunk
	// next is the offset of the next page, and unread counts the slots from there on.
	next, unread int64
	// slotsToSkip and rowsToSkip are to be passed over before the next page is used.
	slotsToSkip, rowsToSkip int64
	dictionaryPage          page

	// The current page, of which slots at and after at remain.
	page          page
	offset        int64
	at            int
	nulls, starts marks
	data          []byte
	values        values[F] // nil until one is needed
	valuesToSkip  int

	plain                        plainValues[F]
	dictionary                   dictionaryValues[F]
	pageBuffer, dictionaryBuffer buffer
}

// marks is a page's marks, of which those before first lie behind the reader.
type marks struct {
	all   []mark
	first int
}

// from returns the marks that end after a slot. Slots are asked for in order.
func (m *marks) from(slot int) []mark {
	for m.first < len(m.all) && int(m.all[m.first].to) <= slot {
		m.first++
	}
	return m.all[m.first:]
}

// newLeaves makes a reader for each leaf of a field.
func newLeaves[F table.Float](f *footer, pages *pager, field int) ([]*leaf[F], error) {
	own, err := f.schemaOf(field)
	if err != nil {
		return nil, err
	}
	leaves := make([]*leaf[F], own.NumColumns())
	for i, column := range own.Columns() {
		n, err := numberOf[F](column)
		if err != nil {
			return nil, err
		}
		leaves[i] = &leaf[F]{pager: pages, column: column, index: f.fields[field].leaves.from + i, number: n}
	}
	return leaves, nil
}

// open moves to the first slot of a chunk.
func (l *leaf[F]) open(c chunk) {
	l.chunk, l.next, l.unread = c, c.from, c.slots
	l.slotsToSkip, l.rowsToSkip, l.at = 0, 0, 0
	l.page, l.dictionaryPage, l.dictionary.entries = page{}, page{}, nil
}

func (l *leaf[F]) exhausted() bool { return l.at == l.page.slots && l.unread == l.slotsToSkip }

func (l *leaf[F]) heldBytes() int { return l.pageBuffer.size() + l.dictionaryBuffer.size() }

// release gives up the leaf's memory. It keeps its place, and a later read fetches the page again.
func (l *leaf[F]) release() {
	if l.at < l.page.slots {
		l.next, l.unread, l.slotsToSkip = l.offset, l.unread+int64(l.page.slots), int64(l.at)
	}
	l.page, l.at, l.data, l.values = page{}, 0, nil, nil
	l.plain.data, l.dictionary = nil, dictionaryValues[F]{}
	l.nulls, l.starts = marks{}, marks{}
	l.pageBuffer.release()
	l.dictionaryBuffer.release()
}

// ready makes sure that the current page has a slot left.
func (l *leaf[F]) ready() error {
	for l.at == l.page.slots {
		if l.unread == 0 || l.next >= l.chunk.to {
			return errShortChunk
		}
		p, err := l.pager.header(l.next)
		if err != nil {
			return err
		}
		l.offset, l.next = l.next, p.body.to
		if p.kind == file.PageTypeDictionaryPage {
			l.dictionaryPage = p
		}
		if !p.isData() {
			continue
		}
		l.unread -= int64(p.slots)
		if l.unread < 0 {
			return errors.New("the pages have more values than the footer says")
		}
		switch {
		case int64(p.slots) <= l.slotsToSkip:
			l.slotsToSkip -= int64(p.slots)
			l.pager.pass(&p)
		case 0 < p.rows && int64(p.rows) <= l.rowsToSkip:
			l.rowsToSkip -= int64(p.rows)
			l.pager.pass(&p)
		default:
			if err := l.load(p); err != nil {
				return err
			}
			l.skip(int(l.slotsToSkip))
			l.slotsToSkip = 0
		}
	}
	return nil
}

func (l *leaf[F]) load(p page) (err error) {
	l.page, l.at, l.values, l.valuesToSkip = p, 0, nil, 0
	l.data, err = l.pager.body(&l.chunk, &l.page, &l.pageBuffer)
	if err != nil {
		return err
	}
	if err := l.takeLevels(&l.starts, l.column.MaxRepetitionLevel(), p.repetitionEncoding, p.repetitionBytes); err != nil {
		return err
	}
	if l.column.MaxRepetitionLevel() > 1 {
		// The start of an inner list is not the start of a row.
		l.starts.all = slices.DeleteFunc(l.starts.all, func(start mark) bool { return start.level > 0 })
	}
	return l.takeLevels(&l.nulls, l.column.MaxDefinitionLevel(), p.definitionEncoding, p.definitionBytes)
}

// takeLevels decodes one kind of level from the front of the page's data.
func (l *leaf[F]) takeLevels(into *marks, highest int16, encoding parquet.Encoding, size int) (err error) {
	if l.page.kind == file.PageTypeDataPage && highest > 0 {
		if encoding != parquet.Encodings.RLE {
			return errLevelEncoding(encoding)
		}
		if len(l.data) < 4 {
			return errShortPage
		}
		size, l.data = int(binary.LittleEndian.Uint32(l.data)), l.data[4:]
	}
	if size > len(l.data) {
		return errShortPage
	}
	if highest > 0 {
		into.first = 0
		into.all, err = findMarks(into.all, l.data[:size], l.page.slots, highest)
	}
	l.data = l.data[size:]
	return err
}

// read fills dst with the next slots.
func (l *leaf[F]) read(dst []F) error {
	for len(dst) > 0 {
		if err := l.ready(); err != nil {
			return err
		}
		n, null := l.stretch(len(dst))
		if null {
			table.FillNaN(dst[:n])
		} else if err := l.readValues(dst[:n]); err != nil {
			return err
		}
		l.at, dst = l.at+n, dst[n:]
	}
	return nil
}

// borrow returns the next slots where they lie in the page, if it has them all as plain values that need no
// conversion. Otherwise it returns nil and passes over none. They are valid until the leaf is next used.
func (l *leaf[F]) borrow(slots int) []F {
	plain, ok := l.values.(*plainValues[F])
	if !ok || !l.number.asStored || l.valuesToSkip > 0 || slots*plain.width > len(plain.data) {
		return nil
	}
	if n, null := l.stretch(slots); null || n < slots {
		return nil
	}
	values := arrow.GetData[F](plain.data)[:slots]
	l.at, plain.data = l.at+slots, plain.data[slots*plain.width:]
	return values
}

// skip passes over slots of the current page.
func (l *leaf[F]) skip(slots int) {
	for slots > 0 {
		n, null := l.stretch(slots)
		if !null {
			l.valuesToSkip += n
		}
		l.at, slots = l.at+n, slots-n
	}
}

// stretch counts, up to limit, the next slots of the page that are all values or all null.
func (l *leaf[F]) stretch(limit int) (n int, null bool) {
	end := l.page.slots
	if nulls := l.nulls.from(l.at); len(nulls) > 0 {
		end = int(nulls[0].from)
		if end <= l.at {
			end, null = int(nulls[0].to), true
		}
	}
	return min(end-l.at, limit), null
}

func (l *leaf[F]) readValues(dst []F) error {
	if l.values == nil {
		if err := l.startValues(); err != nil {
			return err
		}
	}
	if l.valuesToSkip > 0 {
		if err := l.dropValues(dst); err != nil {
			return err
		}
	}
	return l.values.Decode(dst)
}

// dropValues passes over the values of the slots that were skipped.
func (l *leaf[F]) dropValues(scratch []F) error {
	if plain, ok := l.values.(*plainValues[F]); ok {
		plain.data, l.valuesToSkip = plain.data[min(l.valuesToSkip*plain.width, len(plain.data)):], 0
	}
	for l.valuesToSkip > 0 {
		n := min(l.valuesToSkip, len(scratch))
		if err := l.values.Decode(scratch[:n]); err != nil {
			return err
		}
		l.valuesToSkip -= n
	}
	return nil
}

func (l *leaf[F]) startValues() (err error) {
	if e := l.page.encoding; e != parquet.Encodings.RLEDict && e != parquet.Encodings.PlainDict {
		// A writer that has given up on its dictionary does not return to it.
		l.dictionary.entries = nil
		l.dictionaryBuffer.release()
		count := l.page.slots
		for _, null := range l.nulls.all {
			count -= int(null.to - null.from)
		}
		l.values, err = l.decoder(e, l.data, count)
		return err
	}
	if len(l.data) == 0 || l.data[0] > 32 {
		return errIndex
	}
	l.dictionary.indices = runs{data: l.data[1:], width: uint(l.data[0])}
	l.values = &l.dictionary
	if l.dictionary.entries == nil {
		return l.loadDictionary()
	}
	return nil
}

func (l *leaf[F]) decoder(encoding parquet.Encoding, data []byte, count int) (values[F], error) {
	if encoding != parquet.Encodings.Plain || l.number.width == 0 {
		return libraryValues(l.column, l.number, encoding, data, count)
	}
	l.plain = plainValues[F]{l.number, data}
	return &l.plain, nil
}

// loadDictionary converts the entries once, so that a look-up is all that is left to do for each value.
func (l *leaf[F]) loadDictionary() error {
	p := &l.dictionaryPage
	if p.slots == 0 || p.slots > p.size {
		return errors.New("the column's dictionary is missing or damaged")
	}
	if l.number.asStored && p.size == p.slots*l.number.width {
		data, err := l.pager.body(&l.chunk, p, &l.dictionaryBuffer)
		l.dictionary.entries = arrow.GetData[F](data)
		return err
	}
	var stored buffer
	defer stored.release()
	data, err := l.pager.body(&l.chunk, p, &stored)
	if err != nil {
		return err
	}
	entries, err := l.decoder(parquet.Encodings.Plain, data, p.slots)
	if err != nil {
		return err
	}
	l.dictionary.entries = floats[F](&l.dictionaryBuffer, p.slots)
	return entries.Decode(l.dictionary.entries)
}
