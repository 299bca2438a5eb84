package csvfile

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kmeans/kmeans/shared/fault"
)

// shape is where a file's table starts and what its columns are called.
type shape struct {
	// names has an entry for each column, which is empty if the file gives none.
	names  []string
	headed bool
	// indexColumns counts the first columns that are the index of pandas or R.
	indexColumns int
	// cells is the usual number of cells in a row, which is more than the columns if rows end in delimiters.
	cells int
	// start is the first row of data, or the last row above the data if startIsAbove is set.
	start        row
	startIsAbove bool
}

const adviceOnEncoding = "give the file's encoding, such as --encoding windows-1252"

// shapeBelow names the columns by a header. The rows under it name the columns that it leaves unnamed, and tell
// apart those that it names alike.
func (b body) shapeBelow(header headRow, subheadings []headRow) (shape, error) {
	sh := shape{headed: true, cells: b.width, start: header.row, startIsAbove: true}
	for _, c := range header.cells[:min(max(header.used, b.used), len(header.cells))] {
		sh.names = append(sh.names, columnName(c))
	}
	named := slices.DeleteFunc(slices.Sorted(slices.Values(sh.names)), func(name string) bool { return name == "" })
	repeats := len(slices.Compact(named)) < header.filled
	if len(sh.names) > 0 && sh.names[0] == "" {
		sh.indexColumns = 1
	}
	for n, r := range subheadings {
		for i, name := range sh.names {
			if len(r.cells[i].text) == 0 || name != "" && !repeats {
				continue
			}
			sh.names[i] = strings.TrimPrefix(name+"_"+columnName(r.cells[i]), "_")
			if name == "" && n > 0 && i == sh.indexColumns {
				sh.indexColumns++
			}
		}
		sh.start = r.row
	}
	if b.lacksFirst(header) {
		sh.names, sh.indexColumns = slices.Insert(sh.names, 0, ""), 1
	}
	for _, name := range sh.names {
		if !utf8.ValidString(name) {
			return shape{}, fault.Data.Errorf("line %d: the column name %s is not UTF-8: %s", header.line, excerpt([]byte(name)), adviceOnEncoding)
		}
	}
	return sh, nil
}

// columnName drops the apostrophe that keeps a spreadsheet from running a name as a formula.
func columnName(c cell) string {
	name := string(bytes.TrimSpace(c.unescaped()))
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

// fits reports whether a row is as wide as the table, given the counts of syntax.countCells.
func (sh *shape) fits(cells, used int) bool {
	return cells == len(sh.names) || cells == sh.cells && used <= len(sh.names)
}

// explainWidth gives the error for a row that does not fit.
func (sh *shape) explainWidth(r row, cells int, delimiter byte) error {
	advice := "give every row one cell for each column, and delete titles, notes and footers"
	switch {
	case delimiter == ',' && cells+len(sh.names) == 3:
		advice += "; for one column with decimal commas, give --delimiter semicolon"
	case cells > len(sh.names):
		advice = "delete a doubled delimiter, put quotes around a cell that has one in it, or give another --delimiter"
	default:
		advice += ", or give another --delimiter"
	}
	return fmt.Errorf("expected %d cells but found %d in %s: %s", len(sh.names), cells, excerpt(r.text), advice)
}
