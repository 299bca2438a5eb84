package csvfile

import (
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// NumberParser returns a function that reads the text that Records gave for a column, with that column's decimal
// mark. Detail is the file's table.Info.Detail.
func NumberParser(detail []byte, column int) func(text string) (float64, bool) {
	var d dialect
	err := cbor.Unmarshal(detail, &d)
	if err != nil || column >= len(d.Marks) {
		return PlainNumber
	}
	return d.Marks[column].parseText
}

// PlainNumber reads a number whose decimal mark is a point.
func PlainNumber(text string) (float64, bool) { return point.parseText(text) }

func (m mark) parseText(text string) (float64, bool) { return m.parse([]byte(strings.TrimSpace(text))) }
