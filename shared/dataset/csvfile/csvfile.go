// Package csvfile reads tables of delimited text, plain or gzipped. It may import table and fault.
//
// Inspect works out the dialect from the first lines. It then scans the file once, to count the rows, check
// their width and note where they can be cut, and parses only as many cells as it takes to learn each
// column's kind. Cursors parse the ranges between cuts in parallel.
//
// encoding/csv is not used: it allocates for every row, and knows neither CR line ends nor runs of spaces.
package csvfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

const (
	// maxRowBytes leaves 256 bytes for each of table.MaxDims cells.
	maxRowBytes = 16 << 20
	// segmentBytes is about how far apart the cuts are.
	segmentBytes = 1 << 20
)

// Format is the table.Format of CSV, TSV and the like.
type Format struct {
	// Options matter only to Inspect, which passes on what cursors need of them.
	Options Options
}

// dialect is what it takes to read a file's rows. It travels as table.Info.Detail.
type dialect struct {
	Separator separator
	// Packed text is gzipped or UTF-16, so it can only be read from its start.
	Packed bool
	// Marks has the decimal mark of each column.
	Marks []mark
}

var (
	gzipMagic  = []byte{0x1f, 0x8b}
	utf8BOM    = []byte{0xef, 0xbb, 0xbf}
	utf16LEBOM = []byte{0xff, 0xfe}
	utf16BEBOM = []byte{0xfe, 0xff}
)

// openText starts at the first character of a file.
func openText(src table.Source) (s *scanner, packed bool, err error) {
	s = openRange(src, 0, src.Size)
	if err := s.fill(); err != nil {
		return nil, false, err
	}
	switch start := s.unread(); {
	case bytes.HasPrefix(start, gzipMagic), bytes.HasPrefix(start, utf16LEBOM), bytes.HasPrefix(start, utf16BEBOM):
		s, err = unpack(io.MultiReader(bytes.NewReader(start), s.src), src.Size)
		return s, true, err
	case bytes.HasPrefix(start, utf8BOM):
		s.at = len(utf8BOM)
	}
	return s, false, nil
}

// openRange reads the bytes of a file as they are.
func openRange(src table.Source, from, to int64) *scanner {
	// The spare byte lets the first read find the end of a small range.
	s := newScanner(io.NewSectionReader(src, from, to-from), int(min(to-from+1, table.ReadSize)))
	s.base = from
	return s
}

func unpack(raw io.Reader, size int64) (*scanner, error) {
	buffered := bufio.NewReaderSize(raw, int(min(size, table.ReadSize)))
	raw = buffered
	// A failed Peek fails again in the first Read.
	if start, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(start, gzipMagic) {
		var err error
		if raw, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("damaged gzip data: %w", err)
		}
	}
	return newScanner(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), headBytes), nil
}

// openPacked unpacks a file, and drops its text up to an offset.
func openPacked(src table.Source, offset int64) (*scanner, error) {
	s, err := unpack(io.NewSectionReader(src, 0, src.Size), src.Size)
	if err != nil {
		return nil, err
	}
	s.base, err = io.CopyN(io.Discard, s.src, offset)
	return s, err
}
