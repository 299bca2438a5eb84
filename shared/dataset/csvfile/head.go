package csvfile

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"

	"github.com/kmeans/kmeans/shared/fault"
)

// The head of a file, from which its dialect is worked out, is headBytes long, or as long as it takes to
// hold fewestHeadRows. No more than mostHeadRows of it are looked at.
const (
	headBytes      = 128 << 10
	fewestHeadRows = 4
	mostHeadRows   = 300
)

// head is the first rows of a file, split at one delimiter.
type head struct {
	syntax  syntax
	missing missingWords
	rows    []headRow
	// width is the usual number of cells in a row.
	width int
	// broken is set if a fault ended the rows early.
	broken bool
}

type headRow struct {
	row
	cells  []cell
	values []value
	// numeric counts the cells with a number or a list, filled those that are not empty, and used those up to
	// the last that is filled.
	numeric, filled, used int
	comment               bool
	// beforeGap is set if a blank line follows.
	beforeGap bool
}

var (
	// delimiterLine is the first line by which Excel is told the delimiter.
	delimiterLine = regexp.MustCompile(`^"?(?i:sep)=([\t -!#-/:-@^|~])"?[,;\t ]*(?:\r\n?|\n|$)`)
	// listStart finds a list that has no quote before it.
	listStart = regexp.MustCompile(`(?:^|[\s,;|])[\[{(]+ *[-+.]*\d`)
)

// otherFormats are kinds of text in which the reader would find a table, but not the right one.
var otherFormats = []struct {
	start   *regexp.Regexp
	problem string
}{
	{
		regexp.MustCompile(`^(?:#.*\n|[-+\d]+\s*\n)*[-+\d.,]+(?:[ \t]+(?:qid|\d+):[-+\d.eE]+)+(?:[ \t]*[#\r\n]|[ \t\d:]*$)`),
		"it is in the LIBSVM format, which is not read: convert it to Parquet or CSV, or give --delimiter if it is a table",
	},
	{regexp.MustCompile("^```"), "it starts with a Markdown code fence: delete its first and last lines"},
	{regexp.MustCompile(`^%%MatrixMarket`), "it is in the Matrix Market format, which is not read: convert it to Parquet or CSV"},
	{regexp.MustCompile(`^(?:\s|%.*\n)*@(?i:relation)\s`), "it is in the ARFF format, which is not read: convert it to Parquet or CSV"},
	{regexp.MustCompile(`^\s*<(?i:!doctype|html|\?xml)`), "it is HTML or XML, not a table: if it was downloaded, fetch the raw file"},
}

// readHead splits the first rows into cells. It leaves s at or before the first of them, with their syntax.
func readHead(s *scanner, opts Options) (*head, error) {
	for !s.eof && len(s.unread()) <= maxRowBytes && (len(s.unread()) < headBytes || lineEnds(s.unread()) < fewestHeadRows) {
		err := s.fill()
		if err != nil {
			return nil, err
		}
	}
	start := s.unread()[:min(len(s.unread()), 4096)]
	if isBinary(start) {
		return nil, fault.Data.Errorf("the file is not text: save the table as CSV or Parquet, " +
			"or give --encoding utf-16le if it is UTF-16 without a byte-order mark")
	}
	for _, format := range otherFormats {
		if opts.Delimiter == "" && format.start.Match(start) {
			return nil, fault.Data.Errorf("%s", format.problem)
		}
	}
	delimiter := opts.Delimiter
	match := delimiterLine.FindSubmatch(start)
	if match != nil {
		s.at, s.line = s.at+len(match[0]), s.line+1
		delimiter = cmp.Or(delimiter, string(match[1]))
	}
	s.syntax.Brackets = listStart.Match(start)
	split := func(delimiter byte) *head { return splitHead(*s, delimiter, newMissingWords(opts.Missing)) }

	var h *head
	var err error
	if delimiter != "" {
		h = split(delimiter[0])
	} else {
		h, err = chooseDelimiter(s.unread(), split)
	}
	s.syntax = h.syntax
	return h, err
}

// isBinary reports whether a text has as many control characters as compressed data has.
func isBinary(text []byte) bool {
	controls := 0
	for _, c := range text {
		if c < '\t' || '\r' < c && c < ' ' {
			controls++
		}
	}
	return controls > 2 && controls > len(text)/16
}

// checkBlank makes sure that a file whose head has no rows has none after it either.
func checkBlank(s *scanner) error {
	r, err := s.next()
	switch {
	case errors.Is(err, errEnd):
		return nil
	case err != nil:
		return err
	}
	return fault.Data.Errorf("the table starts only on line %d: delete the blank lines above it", r.line)
}

// splitHead takes a copy of the scanner, and reads no further than its buffer.
func splitHead(s scanner, delimiter byte, words missingWords) *head {
	more := !s.eof
	s.syntax.Delimiter, s.eof = delimiter, true
	h := &head{syntax: s.syntax, missing: words}
	votes := map[int]int{}
	for start := s.at; len(h.rows) < mostHeadRows && (len(h.rows) < fewestHeadRows || s.at-start < headBytes); {
		following := s.line
		r, err := s.next()
		if err != nil || more && s.at == len(s.buf) && len(h.rows) > 0 {
			// The buffer may end inside a row. A real fault is met again by the survey.
			h.broken = !more && !errors.Is(err, errEnd)
			break
		}
		if len(h.rows) > 0 {
			h.rows[len(h.rows)-1].beforeGap = r.line > following
		}
		// The scanner's buffer is used again, and the head is needed after that.
		r.text = bytes.Clone(r.text)
		split := h.splitRow(r)
		h.rows = append(h.rows, split)
		if split.comment {
			continue
		}
		// Rows with numbers count for more, so that a long title does not outvote a short table.
		n := len(split.cells)
		votes[n] += 1 + 8*min(split.numeric, 1)
		if votes[n] > votes[h.width] {
			h.width = n
		}
	}
	return h
}

func (h *head) splitRow(r row) headRow {
	split := headRow{row: r}
	for i, c := range h.syntax.cells(r.text) {
		// This bounds the memory that a line of bare delimiters takes.
		if i > maxColumns {
			break
		}
		v := classify(c.text, h.missing)
		split.cells, split.values = append(split.cells, c), append(split.values, v)
		if v.spelling.isNumeric() {
			split.numeric++
		}
		if len(c.text) > 0 {
			split.filled, split.used = split.filled+1, i+1
		}
	}
	// #N/A, #ff0000 and a column called # start rows, not comments.
	split.comment = bytes.HasPrefix(r.text, []byte("# ")) || r.text[0] == '#' && split.filled == 1 && split.values[0].spelling == word
	return split
}
