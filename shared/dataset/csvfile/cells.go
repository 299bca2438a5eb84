package csvfile

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
)

// syntax says how a row is divided into cells.
type syntax struct {
	Delimiter byte
	// Brackets is set if a cell may be a list such as [1, 2] without quotes around it.
	Brackets bool
}

// spaces is the delimiter that stands for any run of spaces and tabs.
const spaces = ' '

// cell is a cell's text without the padding and the quotes around it.
type cell struct {
	text []byte
	// quoted cells still have their inner quotes doubled.
	quoted bool
}

// unescaped gives the cell's value.
func (c cell) unescaped() []byte {
	if c.quoted && bytes.IndexByte(c.text, '"') >= 0 {
		return bytes.ReplaceAll(c.text, []byte(`""`), []byte(`"`))
	}
	return c.text
}

// excerpt quotes the start of a text for a message.
func excerpt(text []byte) string { return fmt.Sprintf("%.60q", text) }

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

// isPadding reports whether c is white space that makes no empty cell.
func (x syntax) isPadding(c byte) bool { return c == ' ' || c == '\t' && x.Delimiter != '\t' }

func (x syntax) trimLeft(text []byte) []byte {
	for len(text) > 0 && x.isPadding(text[0]) {
		text = text[1:]
	}
	return text
}

func (x syntax) trimRight(text []byte) []byte {
	for len(text) > 0 && x.isPadding(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// isBlank reports whether a row has nothing but delimiters and white space.
func (x syntax) isBlank(text []byte) bool {
	for _, c := range text {
		if c != x.Delimiter && !isSpace(c) {
			return false
		}
	}
	return true
}

// startsCell reports whether a cell starts after this much of a row. Only there does a quote open: 5" is text.
func (x syntax) startsCell(before []byte) bool {
	before = x.trimRight(before)
	return len(before) == 0 || before[len(before)-1] == x.Delimiter
}

// endsCell reports whether a cell ends where this much of a row is left.
func (x syntax) endsCell(after []byte) bool {
	after = x.trimLeft(after)
	return len(after) == 0 || after[0] == x.Delimiter
}

// quotedLength measures the quoted string with which text starts, quotes included, or gives -1 if it is not closed.
func quotedLength(text []byte) int {
	for i := 1; ; i++ {
		i += indexOrLength(text[i:], '"') + 1
		if i > len(text) {
			return -1
		}
		if i == len(text) || text[i] != '"' {
			return i
		}
	}
}

const openingBrackets, closingBrackets = "[{(", "]})"

// bracketedLength measures the brackets with which text starts, or gives 0 if it has none.
func bracketedLength(text []byte) int {
	kind := strings.IndexByte(openingBrackets, text[0])
	if kind < 0 {
		return 0
	}
	return bytes.IndexByte(text, closingBrackets[kind]) + 1
}

// cut takes the first cell off a row. more is false if it was the last.
func (x syntax) cut(text []byte) (first cell, rest []byte, more bool) {
	text = x.trimLeft(text)
	var quoted, end int
	if len(text) > 0 && text[0] == '"' {
		quoted = max(quotedLength(text), 0)
		end = quoted
	} else if len(text) > 0 && x.Brackets {
		end = bracketedLength(text)
	}
	if x.Delimiter == spaces {
		for end < len(text) && !isSpace(text[end]) {
			end++
		}
		rest = x.trimLeft(text[end:])
		more = len(rest) > 0
	} else {
		end += indexOrLength(text[end:], x.Delimiter)
		if end < len(text) {
			rest, more = text[end+1:], true
		}
	}
	text = x.trimRight(text[:end])
	if quoted > 0 && quoted == len(text) {
		return cell{text: text[1 : quoted-1], quoted: true}, rest, more
	}
	return cell{text: text}, rest, more
}

// cells yields the cells of a row with their places.
func (x syntax) cells(text []byte) iter.Seq2[int, cell] {
	return func(yield func(int, cell) bool) {
		rest := text
		for i, more := 0, true; more; i++ {
			var c cell
			c, rest, more = x.cut(rest)
			if !yield(i, c) {
				return
			}
		}
	}
}

// countCells counts a row's cells: all of them, and those up to the last that is not empty.
func (x syntax) countCells(r row) (cells, used int) {
	// Cells are cut one by one only as far as a delimiter could be inside one.
	rest, more := r.text, true
	for more && (x.Delimiter == spaces || x.Brackets || len(rest) > r.afterQuotes) {
		var c cell
		c, rest, more = x.cut(rest)
		cells++
		if len(c.text) > 0 {
			used = cells
		}
	}
	if !more {
		return cells, used
	}
	cells += bytes.Count(rest, []byte{x.Delimiter}) + 1
	empty := 0
	for i := len(rest) - 1; i >= 0; i-- {
		if rest[i] == x.Delimiter {
			empty++
		} else if !isSpace(rest[i]) {
			return cells, cells - empty
		}
	}
	return cells, used
}
