package csvfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/kmeans/kmeans/shared/fault"
)

var errEnd = errors.New("the file has no more rows")

// row is one row of text without its line end. Its bytes last until the scanner moves on.
type row struct {
	text   []byte
	offset int64
	line   int64
	// afterQuotes is the number of bytes at the end of the text that follow its last quote.
	afterQuotes int
}

// scanner finds the rows of a text without looking at their cells. A line ends in LF, CRLF or CR.
type scanner struct {
	src    io.Reader
	syntax syntax
	buf    []byte
	at     int  // of the next row in buf
	eof    bool // buf holds the end of the text
	// base is the offset of buf in the text, and line is the line of the next row.
	base, line int64
	// The place in buf of the next byte of each kind, or len(buf). A place is sought again only once it has
	// been passed, so a file with no quotes or CRs costs one vectorised search a row.
	lf, cr, quote int
}

func newScanner(src io.Reader, size int) *scanner {
	return &scanner{src: src, buf: make([]byte, 0, size), line: 1, lf: -1, cr: -1, quote: -1}
}

func (s *scanner) unread() []byte { return s.buf[s.at:] }

func (s *scanner) offset() int64 { return s.base + int64(s.at) }

// fill reads more text behind what is unread, into a larger buffer if that is full.
func (s *scanner) fill() error {
	unread := s.unread()
	if len(unread) == cap(s.buf) {
		s.buf = make([]byte, 0, 2*len(unread))
	}
	s.base, s.buf = s.offset(), append(s.buf[:0], unread...)
	s.at, s.lf, s.cr, s.quote = 0, -1, -1, -1
	// io.ReadFull would report a short text and a truncated gzip stream with the same error.
	for !s.eof && len(s.buf) < cap(s.buf) {
		n, err := s.src.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf = s.buf[:len(s.buf)+n]
		s.eof = isEnd(err)
		if err != nil && !s.eof {
			return fmt.Errorf("cannot read past byte %d of the text: %w", s.base+int64(len(s.buf)), err)
		}
	}
	return nil
}

// isEnd reports whether a read met the end of its stream.
func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // A wrapped io.EOF is a broken connection.
}

// next returns the next row that is not blank, or errEnd.
func (s *scanner) next() (row, error) {
	for {
		end, quotesEnd, unclosed, err := s.rowEnd()
		switch {
		case err != nil:
			return row{}, err
		case unclosed && (s.eof || end-s.at > maxRowBytes):
			return row{}, s.unclosedQuote()
		case end-s.at > maxRowBytes:
			return row{}, fault.Data.Errorf("line %d is longer than the limit of %d MiB", s.line, maxRowBytes>>20)
		case end+1 >= len(s.buf) && !s.eof:
			// The byte after the end is needed too, to tell CR from CRLF.
			err = s.fill()
			if err != nil {
				return row{}, err
			}
			continue
		case s.at == len(s.buf):
			return row{}, errEnd
		}
		r := row{text: s.buf[s.at:end], offset: s.offset(), line: s.line, afterQuotes: end - quotesEnd}
		s.line++
		if quotesEnd > s.at {
			s.line += lineEnds(s.buf[s.at:quotesEnd])
		}
		s.at = min(end+1, len(s.buf))
		if s.at < len(s.buf) && s.buf[end] == '\r' && s.buf[s.at] == '\n' {
			s.at++
		}
		if !s.syntax.isBlank(r.text) {
			return r, nil
		}
	}
}

// nextFrom returns the first row that starts at or after an offset.
func (s *scanner) nextFrom(offset int64) (row, error) {
	r, err := s.next()
	for err == nil && r.offset < offset {
		r, err = s.next()
	}
	return r, err
}

// rowEnd finds the first line end outside quotes, or else the end of the buffer. The row has no quote from
// quotesEnd on.
func (s *scanner) rowEnd() (end, quotesEnd int, unclosed bool, err error) {
	end, quotesEnd = s.lineEnd(s.at), s.at
	for s.seek(&s.quote, '"', quotesEnd) < end {
		quotesEnd = s.quote + 1
		if !s.opensCell(end) {
			continue
		}
		length := quotedLength(s.buf[s.quote:])
		if length < 0 {
			return len(s.buf), quotesEnd, true, nil
		}
		quotesEnd = s.quote + length
		if quotesEnd > end {
			// What looks like the end of a cell of several lines, but has text behind it, is the start of
			// another cell. Going on would swallow the rows between the two.
			end = s.lineEnd(quotesEnd)
			if !s.syntax.endsCell(s.buf[quotesEnd:end]) {
				return 0, 0, true, s.unclosedQuote()
			}
		}
	}
	return end, quotesEnd, false, nil
}

// opensCell reports whether the next quote opens a cell that may run past the end of its line. Tables of word
// vectors have bare quotes among their words, so no quote does between spaces, nor one that stands before a tab.
func (s *scanner) opensCell(lineEnd int) bool {
	if s.syntax.Delimiter == spaces || !s.syntax.startsCell(s.buf[s.at:s.quote]) {
		return false
	}
	rest := s.buf[s.quote:lineEnd]
	return s.syntax.Delimiter != '\t' || !bytes.HasPrefix(rest, []byte("\"\t")) || quotedLength(rest) > 0
}

func (s *scanner) lineEnd(from int) int {
	return min(s.seek(&s.lf, '\n', from), s.seek(&s.cr, '\r', from))
}

func (s *scanner) seek(place *int, c byte, from int) int {
	if *place < from {
		*place = from + indexOrLength(s.buf[from:], c)
	}
	return *place
}

func (s *scanner) unclosedQuote() error {
	return fault.Data.Errorf(`line %d opens a quote that is not closed: close it, and write a quote inside a cell as ""`, s.line)
}

func indexOrLength(text []byte, c byte) int {
	i := bytes.IndexByte(text, c)
	if i < 0 {
		return len(text)
	}
	return i
}

func lineEnds(text []byte) int64 {
	n := bytes.Count(text, []byte{'\n'})
	returns := bytes.Count(text, []byte{'\r'})
	if returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return int64(n)
}
