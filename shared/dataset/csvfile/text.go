package csvfile

import (
	"bytes"
	"cmp"
	"io"
	"math"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// storage says how a file's bytes hold its text. Offsets in this package are into the text, as UTF-8.
type storage struct {
	Gzip bool
	// Encoding is empty for UTF-8. Text in any other encoding can be read only from its start.
	Encoding string
	// AccessPoints are the places after its start from which gzipped UTF-8 can be read.
	AccessPoints []accessPoint
}

// isPlain reports whether the text is the file's bytes, so that it can be read from any offset.
func (st *storage) isPlain() bool { return !st.Gzip && st.Encoding == "" }

// text is a file that is being read from its start. Its access points are added as it is read.
type text struct {
	storage
	scanner *scanner
	// readBytes is the size of the reads from the file.
	readBytes int64
}

// scanBytes is the size of a scanner's buffer where it does not set the size of the reads from a file.
const scanBytes = 2 * headBytes

const (
	gzipMagic  = "\x1f\x8b"
	utf8BOM    = "\xef\xbb\xbf"
	utf16LEBOM = "\xff\xfe"
	utf16BEBOM = "\xfe\xff"
)

// openText finds how a file holds its text, and starts at the first character.
func openText(src table.Source, encoding string, inputBytes int64) (*text, error) {
	t := &text{Encoding: encoding, readBytes: min(src.Size, table.ReadSize)}
	t.scanner = openRange(src, 0, src.Size, scanBytes)
	err := t.scanner.fill()
	if err == nil && t.startsWith(gzipMagic) {
		inflater := newGzipReader(src, nil, t.readBytes)
		inflater.recordAccessPoints(&t.AccessPoints, inputBytes)
		t.Gzip, t.scanner = true, newScanner(inflater, scanBytes)
		err = t.scanner.fill()
	}
	if err != nil {
		return nil, err
	}
	if t.startsWith(utf16LEBOM) || t.startsWith(utf16BEBOM) {
		t.Encoding = cmp.Or(t.Encoding, "utf-16")
	}
	if t.Encoding != "" {
		t.AccessPoints = nil
		t.scanner, err = t.openStream(src, 0, math.MaxInt64)
	} else if t.startsWith(utf8BOM) {
		t.scanner.at = len(utf8BOM)
	}
	return t, err
}

func (t *text) startsWith(prefix string) bool {
	return bytes.HasPrefix(t.scanner.unread(), []byte(prefix))
}

// open reads the text between two offsets.
func (st *storage) open(src table.Source, from, to int64) (*scanner, error) {
	if st.isPlain() {
		return openRange(src, from, to, table.ReadSize), nil
	}
	return st.openStream(src, from, to)
}

// openRange reads the bytes of a file as they are, up to readBytes at a time.
func openRange(src table.Source, from, to, readBytes int64) *scanner {
	// The spare byte lets the first read find the end of a small range.
	s := newScanner(io.NewSectionReader(src, from, to-from), int(min(to-from+1, readBytes)))
	s.base = from
	return s
}

// openStream inflates or decodes a file from the last place before from at which it can start.
func (st *storage) openStream(src table.Source, from, to int64) (*scanner, error) {
	var stream io.Reader = io.NewSectionReader(table.NewReadAhead(src, src.Size), 0, src.Size)
	var start int64
	if st.Gzip {
		point := lastAccessPoint(st.AccessPoints, from)
		if point != nil {
			start = point.Text
		}
		// Text seldom shrinks by less than half, so one read mostly covers a short range.
		stream = newGzipReader(src, point, min((to-start)/2+scanBytes, src.Size, table.ReadSize))
	}
	if st.Encoding != "" {
		encoding, err := htmlindex.Get(st.Encoding)
		if err != nil {
			return nil, err
		}
		stream = transform.NewReader(stream, unicode.BOMOverride(encoding.NewDecoder()))
	}
	_, err := io.CopyN(io.Discard, stream, from-start)
	s := newScanner(io.LimitReader(stream, to-from), scanBytes)
	s.base = from
	return s, err
}
