package csvfile

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kmeans/kmeans/shared/fault"
)

// shape is where a file's table starts and what its columns are called.
type shape struct {
	// names has an entry for each column, which is empty if the file gives none.
	names  []string
	headed bool
	// cells is the usual number of cells in a row, which is more than the columns if rows end in separators.
	cells int
	// start is an offset after that of the header and any titles, and not after that of the first data row.
	start int64
}

// body is what the rows of the usual width have in common, against which a header stands out.
type body struct {
	*head
	// numeric marks the columns that hold mostly numbers.
	numeric []bool
	// used is the number of cells up to the last that any row fills.
	used int
	// rowNames is set if the first column could be the row names of R's write.table, which have no heading.
	rowNames bool
}

func (h *head) body() body {
	b := body{head: h, numeric: make([]bool, h.width)}
	rows := slices.DeleteFunc(slices.Clone(h.rows), func(r headRow) bool { return len(r.cells) != h.width })
	rows = rows[max(slices.IndexFunc(rows, func(r headRow) bool { return r.numbers > 0 }), 0):]
	for i := range b.numeric {
		numbers, words := 0, 0
		for _, r := range rows {
			if r.spellings[i].numeric() {
				numbers++
			} else if r.spellings[i] == word {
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
		b.rowNames = first.quoted || isSpace(byte(h.sep)) && (counts || !b.numeric[0])
	}
	return b
}

// findShape tells titles, header and data apart.
func (h *head) findShape() (shape, error) {
	if h.width > maxColumns {
		return shape{}, fault.Data.Errorf("the rows have more than the limit of %d columns", maxColumns)
	}
	b := h.body()
	if header, found := b.wordHeader(); found {
		return b.shapeBelow(header), nil
	}
	first := b.firstRow()
	if first == len(h.rows) {
		return shape{start: h.rows[first-1].offset + 1}, nil
	}
	switch isHeader, err := b.numberHeader(h.rows[first], h.rows[first+1:]); {
	case err != nil:
		return shape{}, err
	case isHeader:
		return b.shapeBelow(h.rows[first]), nil
	}
	if header, found := b.commentHeader(first); found {
		return b.shapeBelow(header), nil
	}
	return shape{names: make([]string, h.width), cells: h.width, start: h.rows[first].offset}, nil
}

// wordHeader finds a row above the data that has words where the rows below have numbers. Of several it
// takes the fullest, which passes over titles and group names, and then the first, so that a row of units or
// of stray words is not dropped but reported.
func (b body) wordHeader() (header headRow, found bool) {
	anyNumeric := slices.Contains(b.numeric, true)
	best, gap := 0, false
	for _, r := range b.rows {
		numbers, words := b.overNumbers(r)
		filled := r.filled
		if len(r.cells[0].text) == 0 && filled > 0 {
			filled++ // an index has no name
		}
		switch {
		case r.comment || !b.fits(r) || 2*filled <= b.used && !b.lacksFirst(r):
		case numbers > 0 && numbers >= words:
			return header, found
		case words == 0 && anyNumeric:
		case filled > best || filled == best && gap && anyNumeric:
			header, found, best, gap = r, true, filled, false
		}
		gap = gap || r.beforeGap
	}
	return header, found
}

// fits reports whether a row has as many cells as a header needs.
func (b body) fits(r headRow) bool {
	return len(r.cells) >= b.used && r.used <= b.width || b.lacksFirst(r)
}

func (b body) lacksFirst(r headRow) bool {
	return b.rowNames && len(r.cells) == b.width-1 && r.numbers == 0
}

// overNumbers counts what a row has in the numeric columns.
func (b body) overNumbers(r headRow) (numbers, words int) {
	numeric := b.numeric
	if b.lacksFirst(r) {
		numeric = numeric[1:]
	}
	for i, s := range r.spellings[:min(len(r.cells), len(numeric))] {
		if numeric[i] && s.numeric() {
			numbers++
		} else if numeric[i] && s == word {
			words++
		}
	}
	return numbers, words
}

// firstRow passes over comments, and over titles that a blank line sets apart.
func (b body) firstRow() int {
	first := 0
	for i, r := range b.rows {
		switch {
		case r.comment && first == i:
			first++
		case r.comment:
		case r.numbers > 0 && (len(r.cells) == b.width || 2*r.numbers > r.filled):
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
	if r.text = bytes.TrimLeft(r.text, "# "); len(r.text) == 0 {
		return headRow{}, false
	}
	header := splitRow(r, b.sep)
	return header, header.filled == b.width && len(header.cells) == b.width && header.numbers == 0 && b.width > 1
}

// numberHeader reports whether a first row with numbers in it names the columns, as years, wavelengths and
// the 0, 1, 2 of pandas do.
func (b body) numberHeader(r headRow, below []headRow) (bool, error) {
	below = slices.DeleteFunc(slices.Clone(below), func(r headRow) bool { return len(r.cells) != b.width })
	if len(r.cells) != b.width || len(below) == 0 {
		return false, nil
	}
	values := r.values()
	counts := len(values) > 0
	for i, v := range values {
		counts = counts && v == float64(i)
	}
	name := strings.ToLower(string(r.cells[0].text))
	switch {
	case name == "id" || name == "cluster":
		return true, nil
	case r.quotesNumbers() && below[0].numbers > 0 && !slices.ContainsFunc(below, headRow.quotesNumbers):
		return true, nil
	case counts && (name == "" && string(below[0].cells[0].text) == "0" || len(values) > 1 && hasDecimalColumn(r, below)):
		return true, nil
	case r.years() && !slices.ContainsFunc(below, headRow.years):
		return true, nil
	case !r.ordered() || slices.ContainsFunc(below, headRow.ordered):
		return false, nil
	case counts && len(values) >= 3 && len(values) < unlikelyRun:
		return false, fault.Data.Errorf("line %d, %s, could be column names or data: start the file with a header of words",
			r.line, excerpt(r.text))
	}
	return len(values) >= unlikelyRun, nil
}

// unlikelyRun is so many values that they are hardly in order by chance.
const unlikelyRun = 8

func (r headRow) values() []float64 {
	var values []float64
	for _, c := range r.cells {
		if s, v := spell(c.text); s.numeric() {
			values = append(values, v)
		}
	}
	return values
}

// ordered reports whether a row's numbers only rise or only fall.
func (r headRow) ordered() bool {
	values := r.values()
	rises := len(values) > 1 && len(values) >= r.filled/2
	falls := rises
	for i := 1; i < len(values); i++ {
		rises, falls = rises && values[i] > values[i-1], falls && values[i] < values[i-1]
	}
	return rises || falls
}

func (r headRow) years() bool {
	return r.ordered() && !slices.ContainsFunc(r.values(), func(v float64) bool { return v < 1800 || v > 2200 || v != math.Floor(v) })
}

// quotesNumbers reports whether a row has numbers, and each is an integer in quotes.
func (r headRow) quotesNumbers() bool {
	for i, s := range r.spellings {
		if s.numeric() && (!r.cells[i].quoted || s != integer) {
			return false
		}
	}
	return r.numbers > 0
}

// hasDecimalColumn reports whether r has the only integer of some column of decimals.
func hasDecimalColumn(r headRow, below []headRow) bool {
	for i, s := range r.spellings {
		if s == integer && len(below) > 2 && !slices.ContainsFunc(below, func(r headRow) bool {
			return r.spellings[i] == integer || !r.spellings[i].numeric()
		}) {
			return true
		}
	}
	return false
}

func (b body) shapeBelow(header headRow) shape {
	var names []string
	if b.lacksFirst(header) {
		names = append(names, "")
	}
	for _, c := range header.cells[:min(max(header.used, b.used), len(header.cells))] {
		names = append(names, columnName(c))
	}
	return shape{names: names, headed: true, cells: b.width, start: header.offset + 1}
}

// columnName drops the apostrophe that keeps a spreadsheet from running a name as a formula.
func columnName(c cell) string {
	name := string(bytes.TrimSpace(c.typed()))
	if len(name) > 1 && name[0] == '\'' && strings.Contains("=+-@", name[1:2]) {
		return name[1:]
	}
	return name
}

// uniqueNames calls an unnamed column by its place, and adds _2, _3 and so on to a name that comes again.
func uniqueNames(given []string) []string {
	taken := make(map[string]int, len(given))
	for _, name := range given {
		taken[name] = 0
	}
	names := make([]string, len(given))
	for i, name := range given {
		if name == "" {
			name = "column_" + strconv.Itoa(i+1)
		}
		base := name
		for clash := taken[base] > 0; clash; _, clash = taken[name] {
			taken[base]++
			name = fmt.Sprintf("%s_%d", base, taken[base])
		}
		names[i], taken[name] = name, 1
	}
	return names
}

// check refuses a row that is not as wide as the table.
func (sh shape) check(r row, sep separator) error {
	cells, used := sep.measure(r)
	if cells == len(sh.names) || cells == sh.cells && used <= len(sh.names) {
		return nil
	}
	fix := "give every row one cell for each column, and delete titles, notes and footers"
	if cells > len(sh.names) {
		fix = "delete a doubled separator, or put quotes around a cell that has one in it"
	}
	if sep == ',' && cells+len(sh.names) == 3 {
		fix += `; for one column with decimal commas, add the first line "sep=;"`
	}
	return fmt.Errorf("expected %d cells but found %d in %s: %s", len(sh.names), cells, excerpt(r.text), fix)
}
