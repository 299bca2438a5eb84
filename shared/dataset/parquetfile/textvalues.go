package parquetfile

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/kmeans/kmeans/shared/fault"
)

// textValues reads plainly encoded values from a page: each is its length and then its bytes.
type textValues struct {
	in io.ReadCloser
	// left counts the page's unread bytes.
	left   int
	prefix [4]byte
	value  []byte
}

func (v *textValues) open(pages *pager, c *chunk, p *page, into *buffer) (err error) {
	v.close()
	v.left = p.size
	v.in, err = pages.stream(c, p, into)
	return err
}

func (v *textValues) read(dst []byte) error {
	v.left -= len(dst)
	_, err := io.ReadFull(v.in, dst)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errShortPage
	}
	return err
}

func (v *textValues) length() (int, error) {
	err := v.read(v.prefix[:])
	size := int(binary.LittleEndian.Uint32(v.prefix[:]))
	if err == nil && size > v.left {
		err = errShortPage
	}
	return size, err
}

func (v *textValues) next() ([]byte, error) {
	size, err := v.length()
	if err != nil {
		return nil, err
	}
	v.value = slices.Grow(v.value[:0], size)[:size]
	return v.value, v.read(v.value)
}

func (v *textValues) close() {
	if v.in != nil {
		_ = v.in.Close()
		v.in = nil
	}
}

const (
	// shortEntry is the length up to which a dictionary's entries are always kept.
	shortEntry = 1 << 10
	// mostRereads is how many times a dictionary is read again for entries that there was no room to keep.
	mostRereads = 16
)

// textDictionary reads a dictionary's entries as they are first needed, and keeps those for which it has room.
// Writers number entries in the order in which they meet them. So a large dictionary of long values that
// occur once each is read once, from start to end, however little of it is kept.
type textDictionary struct {
	page page
	room int64
	// kept holds the entries so far, with nil for those that were not kept.
	kept [][]byte
	// values has passed this many entries.
	values  textValues
	passed  int
	rereads int
	buffer  buffer
}

func (d *textDictionary) entry(r *textReader, index uint64) (value []byte, err error) {
	switch {
	case index >= uint64(d.page.slots):
		return nil, errIndex
	case int(index) < len(d.kept) && d.kept[index] != nil:
		return d.kept[index], nil
	case int(index) == d.passed-1:
		return d.values.value, nil
	case d.rereads > mostRereads:
		return nil, fault.Usage.Errorf("its long values recur, and their dictionary of %s does not fit; raise --memory",
			humanize.IBytes(uint64(d.page.size)))
	case d.values.in == nil || int(index) < d.passed:
		d.passed, d.rereads = 0, d.rereads+1
		err = d.values.open(r.pager, &r.chunk, &d.page, &d.buffer)
	}
	for ; err == nil && d.passed <= int(index); d.passed++ {
		value, err = d.values.next()
		if d.passed == len(d.kept) {
			d.keep(value)
		}
	}
	return value, err
}

func (d *textDictionary) keep(value []byte) {
	var kept []byte
	if len(value) <= shortEntry || int64(len(value)) <= d.room {
		kept = append([]byte{}, value...)
		d.room -= int64(len(value))
	}
	d.kept = append(d.kept, kept)
}

func (d *textDictionary) close() {
	d.values.close()
	d.buffer.release()
	d.kept, d.passed = nil, 0
}
