package result

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// csvLine gathers the cells of one line of CSV, each followed by a comma. Text goes through encoding/csv. Numbers never
// need quotes, and passing them as strings would double the time of writing a part.
type csvLine struct {
	cells  []byte
	quoter *csv.Writer
	quoted bytes.Buffer
}

// end returns the line, which is valid until the next cell is added, and starts another.
func (l *csvLine) end() []byte {
	line := l.cells
	line[len(line)-1], l.cells = '\n', line[:0]
	return line
}

// plain adds a cell that needs no quotes.
func (l *csvLine) plain(cell string) { l.cells = append(append(l.cells, cell...), ',') }

// empty adds cells that stand for nulls.
func (l *csvLine) empty(count int) {
	for range count {
		l.plain("")
	}
}

func (l *csvLine) integers[T int32 | int64](values ...T) {
	for _, value := range values {
		l.cells = append(strconv.AppendInt(l.cells, int64(value), 10), ',')
	}
}

// floats adds the shortest cells that read back as the same bits.
func (l *csvLine) floats(values ...float64) {
	for _, value := range values {
		l.cells = append(strconv.AppendFloat(l.cells, value, 'g', -1, 64), ',')
	}
}

func (l *csvLine) text(cells ...string) {
	for _, cell := range cells {
		l.cells = append(append(l.cells, l.quote(cell)...), ',')
	}
}

// quote returns the cell for some text, which is valid until the next call.
func (l *csvLine) quote(text string) []byte {
	if l.quoter == nil {
		l.quoter = csv.NewWriter(&l.quoted)
	}
	l.quoted.Reset()
	_ = l.quoter.WriteAll([][]string{{asText(text)}}) // A buffer takes every write.
	return bytes.TrimSuffix(l.quoted.Bytes(), []byte("\n"))
}

func csvHeader(names []string) []byte {
	var line csvLine
	line.text(names...)
	return line.end()
}

var signedNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^ *[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)? *$`)
})

// asText puts an apostrophe before a cell that a spreadsheet would run as a formula.
func asText(cell string) string {
	start := strings.TrimLeft(cell, " \t\r\n")
	if start == "" || !strings.Contains("=+-@", start[:1]) || signedNumber().MatchString(cell) {
		return cell
	}
	return "'" + cell
}
