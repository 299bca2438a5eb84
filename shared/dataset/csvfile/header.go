package csvfile

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"github.com/kmeans/kmeans/shared/fault"
)

// body is what the head's rows of the usual width have in common, against which a header stands out.
type body struct {
	*head
	// numeric marks the columns that hold mostly numbers or lists.
	numeric []bool
	// used is the number of cells up to the last that any row fills.
	used int
	// rowNames is set if the first column could be the row names of R's write.table, which have no heading.
	rowNames bool
}

// fullRows gives those of the rows that have the usual width.
func (h *head) fullRows(rows []headRow) []headRow {
	return slices.DeleteFunc(slices.Clone(rows), func(r headRow) bool { return len(r.cells) != h.width })
}

func (h *head) body() body {
	b := body{head: h, numeric: make([]bool, h.width)}
	rows := h.fullRows(h.rows)
	rows = rows[max(slices.IndexFunc(rows, func(r headRow) bool { return r.numeric > 0 }), 0):]
	for i := range b.numeric {
		numbers, words := 0, 0
		for _, r := range rows {
			if r.values[i].spelling.isNumeric() {
				numbers++
			} else if r.values[i].spelling != missing {
				words++
			}
		}
		b.numeric[i] = numbers > 0 && numbers >= words
	}
	for _, r := range rows {
		b.used = max(b.used, r.used)
	}
	if len(rows) > 0 && b.used == h.width {
		first := rows[0].cells[0]
		counts := string(first.text) == "0" || string(first.text) == "1"
		b.rowNames = first.quoted || isSpace(h.syntax.Delimiter) && (counts || !b.numeric[0])
	}
	return b
}

// findShape tells titles, header and data apart. hasHeader is the value of --header.
func (h *head) findShape(hasHeader string) (shape, error) {
	if h.width > maxColumns {
		return shape{}, fault.Data.Errorf("the rows have more than the limit of %d columns", maxColumns)
	}
	b := h.body()
	at := b.wordHeader()
	if at >= 0 && hasHeader != "no" {
		return b.shapeBelow(h.rows[at], b.subheadings(at))
	}
	first := b.firstRow()
	if first == len(h.rows) {
		return shape{start: h.rows[first-1].row, startIsAbove: true}, nil
	}
	comment, isHeader := b.commentHeader(first)
	if isHeader && hasHeader != "no" {
		return b.shapeBelow(comment, nil)
	}
	isHeader = hasHeader == "yes"
	if hasHeader == "" {
		var err error
		isHeader, err = b.isNumberHeader(h.rows[first], h.fullRows(h.rows[first+1:]))
		if err != nil {
			return shape{}, err
		}
	}
	if isHeader {
		return b.shapeBelow(h.rows[first], nil)
	}
	return shape{names: make([]string, h.width), cells: h.width, start: h.rows[first].row}, nil
}

// wordHeader finds a row above the data that has words where the rows below have numbers, or gives -1. Of
// several it takes the fullest, which passes over titles and group names, and then the first after any gap.
func (b body) wordHeader() int {
	anyNumeric := slices.Contains(b.numeric, true)
	header, fullest, gap := -1, 0, false
	for i, r := range b.rows {
		numbers, words := b.overNumbers(r)
		filled := r.filled
		if len(r.cells[0].text) == 0 && filled > 0 {
			filled++ // an index has no name
		}
		fits := len(r.cells) >= b.used && r.used <= b.width && 2*filled > b.used
		switch {
		case r.comment || !fits && !b.lacksFirst(r):
		case numbers > 0 && numbers >= len(words):
			return header
		case len(words) == 0 && anyNumeric:
		case filled > fullest || filled == fullest && gap && anyNumeric:
			header, fullest, gap = i, filled, false
		}
		gap = gap || r.beforeGap
	}
	return header
}

// lacksFirst reports whether a row could be R's header, which has no cell above the row names.
func (b body) lacksFirst(r headRow) bool {
	return b.rowNames && len(r.cells) == b.width-1 && r.numeric == 0
}

// overNumbers gives what a row has in the numeric columns.
func (b body) overNumbers(r headRow) (numbers int, words []string) {
	numeric := b.numeric
	if b.lacksFirst(r) {
		numeric = numeric[1:]
	}
	for i, v := range r.values[:min(len(r.cells), len(numeric))] {
		if numeric[i] && v.spelling.isNumeric() {
			numbers++
		} else if numeric[i] && v.spelling != missing {
			words = append(words, string(r.cells[i].text))
		}
	}
	return numbers, words
}

// badValue matches what stands in place of a number and is no unit: a spreadsheet's error, or a limit such as <0.1.
var badValue = regexp.MustCompile(`^(?:#[A-Z]|[<>] *[\d.])`)

// subheadings gives the rows of only words right under the header, such as units. A row that has text in a
// text column, and one word in place of all its numbers, is data that was not measured.
func (b body) subheadings(at int) []headRow {
	header, below := b.rows[at], b.rows[at+1:]
	for n, r := range below {
		if r.numeric > 0 || len(r.cells) != len(header.cells) || b.width == 1 {
			return below[:n]
		}
		_, words := b.overNumbers(r)
		onlyOverNumbers := len(words) == r.filled
		// Under a header of several rows, pandas names its index on a row of its own.
		namesIndex := n > 0 && !slices.ContainsFunc(header.cells[:r.used], func(c cell) bool { return len(c.text) > 0 })
		if slices.ContainsFunc(words, badValue.MatchString) || !onlyOverNumbers && !namesIndex && len(slices.Compact(words)) < 2 {
			return below[:n]
		}
	}
	return nil
}

// firstRow passes over comments, over titles that a blank line sets apart, and over the counts of words and
// dimensions with which word2vec starts.
func (b body) firstRow() int {
	counts := b.rows[0]
	if b.width > 2 && len(counts.cells) == 2 && counts.numeric == 2 && string(counts.cells[1].text) == strconv.Itoa(b.width-1) {
		return 1
	}
	first := 0
	for i, r := range b.rows {
		switch {
		case r.comment && first == i:
			first++
		case r.comment:
		case r.numeric > 0 && (len(r.cells) == b.width || 2*r.numeric > r.filled):
			return first
		case r.beforeGap:
			first = i + 1
		}
	}
	return first
}

// commentHeader reads the comment above the first row as NumPy's savetxt writes a header.
func (b body) commentHeader(first int) (headRow, bool) {
	if first == 0 || !b.rows[first-1].comment {
		return headRow{}, false
	}
	r := b.rows[first-1].row
	r.text = bytes.TrimLeft(r.text, "# ")
	if len(r.text) == 0 {
		return headRow{}, false
	}
	header := b.splitRow(r)
	return header, header.filled == b.width && len(header.cells) == b.width && header.numeric == 0 && b.width > 1
}
