package csvfile

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// The head of a file, from which its dialect is worked out, is headBytes long, or as long as it takes to
// hold fewestHeadRows. No more than mostHeadRows of it are looked at.
const (
	headBytes      = 128 << 10
	fewestHeadRows = 4
	mostHeadRows   = 300
)

// head is the first rows of a file, split at one separator.
type head struct {
	sep  separator
	rows []headRow
	// width is the usual number of cells in a row.
	width int
	// broken is set if a fault ended the rows early.
	broken bool
}

type headRow struct {
	row
	cells     []cell
	spellings []spelling
	// numbers counts the numeric cells, filled those that are not empty, and used those up to the last of these.
	numbers, filled, used int
	comment               bool
	// beforeGap is set if a blank line follows.
	beforeGap bool
}

// separatorLine is the first line by which Excel is told the separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([\t -!#-/:-@^|~])"?[,;\t ]*(?:\r\n?|\n|$)`)

// readHead finds the separator and splits the first rows at it. It leaves s at or before the first of them.
func readHead(s *scanner) (*head, error) {
	for !s.eof && len(s.unread()) <= maxRowBytes && (len(s.unread()) < headBytes || lineEnds(s.unread()) < fewestHeadRows) {
		if err := s.fill(); err != nil {
			return nil, err
		}
	}
	if isBinary(s.unread()) {
		return nil, fault.Data.Errorf("the file is not text: save the table as CSV in UTF-8, or as Parquet")
	}
	if match := separatorLine.FindSubmatch(s.unread()[:min(len(s.unread()), 1024)]); match != nil {
		s.at, s.line = s.at+len(match[0]), s.line+1
		return splitHead(*s, separator(match[1][0])), nil
	}
	return likeliest(*s), nil
}

// isBinary reports whether a file starts with as many control characters as compressed data has.
func isBinary(text []byte) bool {
	text = text[:min(len(text), 4096)]
	controls := 0
	for _, c := range text {
		if c < '\t' || '\r' < c && c < ' ' {
			controls++
		}
	}
	return controls > 2 && controls > len(text)/16
}

// likeliest splits the head at the separator that makes the best table of it. Commas come late because they
// are also found in numbers, and spaces last because they are found everywhere.
func likeliest(s scanner) *head {
	byComma := splitHead(s, ',')
	best, bestScore, firmRows := byComma, 0.0, 0
	for _, sep := range []separator{'\t', ';', '|', ',', spaces} {
		h := byComma
		if sep != ',' {
			if sep != spaces && bytes.IndexByte(s.unread(), byte(sep)) < 0 {
				continue
			}
			h = splitHead(s, sep)
		}
		rows, score := h.score()
		if sep == spaces && rows <= firmRows {
			break
		}
		if sep != ',' {
			firmRows = max(firmRows, rows)
		}
		if score > bestScore {
			best, bestScore = h, score
		}
	}
	return best
}

// score counts the rows of the usual width, and rates the table that they make: higher the more of it is
// numbers, and highest if no row is left over.
func (h *head) score() (rows int, score float64) {
	if h.width < 2 {
		return 0, 0
	}
	whole := !h.broken
	for _, r := range h.rows {
		switch {
		case len(r.cells) == h.width:
			rows++
			score += 1 + float64(r.numbers)/float64(h.width)
		case !r.comment:
			whole = false
		}
	}
	if whole {
		score += 2 * mostHeadRows
	}
	return rows, score
}

// splitHead takes a copy of the scanner, and reads no further than its buffer.
func splitHead(s scanner, sep separator) *head {
	h := &head{sep: sep}
	more := !s.eof
	s.sep, s.eof = sep, true
	votes := map[int]int{}
	for start := s.at; len(h.rows) < mostHeadRows && (len(h.rows) < fewestHeadRows || s.at-start < headBytes); {
		following := s.line
		r, err := s.next()
		if err != nil || more && s.at == len(s.buf) && len(h.rows) > 0 {
			// The buffer may end inside a row. A real fault is met again by the scan.
			h.broken = !more && !errors.Is(err, errEnd)
			break
		}
		if len(h.rows) > 0 {
			h.rows[len(h.rows)-1].beforeGap = r.line > following
		}
		split := splitRow(r, sep)
		h.rows = append(h.rows, split)
		if split.comment {
			continue
		}
		// Rows with numbers count for more, so that a long title does not outvote a short table.
		n := len(split.cells)
		votes[n] += 1 + 8*min(split.numbers, 1)
		if votes[n] > votes[h.width] {
			h.width = n
		}
	}
	return h
}

func splitRow(r row, sep separator) headRow {
	split := headRow{row: r}
	for i, c := range sep.cells(r.text) {
		// This bounds the memory that a line of bare separators takes.
		if i > maxColumns {
			break
		}
		s, _ := spell(c.text)
		split.cells, split.spellings = append(split.cells, c), append(split.spellings, s)
		if s.numeric() {
			split.numbers++
		}
		if len(c.text) > 0 {
			split.filled, split.used = split.filled+1, i+1
		}
	}
	// #N/A, #ff0000 and a column called # start rows, not comments.
	split.comment = bytes.HasPrefix(r.text, []byte("# ")) || r.text[0] == '#' && split.filled == 1 && split.spellings[0] == word
	return split
}

// maxColumns leaves room for as many other columns as there can be features.
const maxColumns = 2 * table.MaxDims
