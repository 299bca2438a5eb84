package csvfile

import (
	"bytes"
	"fmt"
	"iter"
	"unicode/utf8"
)

// separator is the byte between cells.
type separator byte

// spaces stands for any run of spaces and tabs.
const spaces separator = ' '

// cell is a cell's text without the padding and the quotes around it.
type cell struct {
	text []byte
	// quoted cells still have their inner quotes doubled.
	quoted bool
}

// typed gives the cell's value as valid UTF-8.
func (c cell) typed() []byte {
	text := c.text
	if c.quoted && bytes.IndexByte(text, '"') >= 0 {
		text = bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
	}
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	return text
}

// excerpt quotes the start of a text for a message.
func excerpt(text []byte) string { return fmt.Sprintf("%.60q", text) }

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

// pads reports whether c is white space that makes no empty cell.
func (sep separator) pads(c byte) bool { return c == ' ' || c == '\t' && sep != '\t' }

func (sep separator) skipPadding(text []byte) []byte {
	for len(text) > 0 && sep.pads(text[0]) {
		text = text[1:]
	}
	return text
}

func (sep separator) dropPadding(text []byte) []byte {
	for len(text) > 0 && sep.pads(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// divides reports whether c ends a cell.
func (sep separator) divides(c byte) bool { return c == byte(sep) || sep == spaces && c == '\t' }

// blank reports whether a row has nothing but separators and white space.
func (sep separator) blank(text []byte) bool {
	for _, c := range text {
		if c != byte(sep) && !isSpace(c) {
			return false
		}
	}
	return true
}

// startsCell reports whether a cell starts after this much of a row. Only there does a quote open: 5" is text.
func (sep separator) startsCell(before []byte) bool {
	if sep != spaces {
		before = sep.dropPadding(before)
	}
	return len(before) == 0 || sep.divides(before[len(before)-1])
}

// endsCell reports whether a cell ends where this much of a row is left.
func (sep separator) endsCell(after []byte) bool {
	if sep != spaces {
		after = sep.skipPadding(after)
	}
	return len(after) == 0 || sep.divides(after[0])
}

// quotedLength measures the quoted string with which text starts, quotes included, or gives -1 if it is not closed.
func quotedLength(text []byte) int {
	for i := 1; ; i++ {
		if i += indexOrLength(text[i:], '"') + 1; i > len(text) {
			return -1
		}
		if i == len(text) || text[i] != '"' {
			return i
		}
	}
}

// cut takes the first cell off a row. more is false if it was the last.
func (sep separator) cut(text []byte) (first cell, rest []byte, more bool) {
	text = sep.skipPadding(text)
	quoted := 0
	if len(text) > 0 && text[0] == '"' {
		quoted = max(quotedLength(text), 0)
	}
	end := quoted
	if sep == spaces {
		for end < len(text) && !isSpace(text[end]) {
			end++
		}
		rest = sep.skipPadding(text[end:])
		more = len(rest) > 0
	} else if end += indexOrLength(text[end:], byte(sep)); end < len(text) {
		rest, more = text[end+1:], true
	}
	text = sep.dropPadding(text[:end])
	if quoted > 0 && quoted == len(text) {
		return cell{text: text[1 : quoted-1], quoted: true}, rest, more
	}
	return cell{text: text}, rest, more
}

// cells yields the cells of a row with their places.
func (sep separator) cells(text []byte) iter.Seq2[int, cell] {
	return func(yield func(int, cell) bool) {
		rest := text
		for i, more := 0, true; more; i++ {
			var c cell
			if c, rest, more = sep.cut(rest); !yield(i, c) {
				return
			}
		}
	}
}

// measure counts a row's cells: all of them, and those up to the last that is not empty.
func (sep separator) measure(r row) (cells, used int) {
	if r.quoted || sep == spaces {
		for i, c := range sep.cells(r.text) {
			if cells++; len(c.text) > 0 {
				used = i + 1
			}
		}
		return cells, used
	}
	cells = bytes.Count(r.text, []byte{byte(sep)}) + 1
	used = cells
	for i := len(r.text) - 1; i >= 0 && (r.text[i] == byte(sep) || isSpace(r.text[i])); i-- {
		if r.text[i] == byte(sep) {
			used--
		}
	}
	return cells, used
}
