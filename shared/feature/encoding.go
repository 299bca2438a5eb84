// Package feature turns the cells of a row into features, as --log and --categorical ask. It imports only the
// standard library.
package feature

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// MostValues is the most values of one column that get an indicator of their own.
const MostValues = 100

// Encoding is the first step from a row to the space that is clustered. The features are the row's numbers, and then
// the indicators of each categorical column. The zero value leaves the numbers as they are.
type Encoding struct {
	// Log lists the features that are the Log of their number, by rising index.
	Log        []int         `json:"log,omitempty"`
	Categories []Categorical `json:"categories,omitempty"`
}

// Categorical is a column that becomes indicators: a feature for each of Values, and a last one for all other values.
// In every row one of them is 1, and the rest are 0.
type Categorical struct {
	Column string `json:"column"`
	// Values is in the order of their bytes. The empty text stands for a missing value.
	Values []string `json:"values"`
}

// IsZero reports whether the features are just the row's numbers.
func (e Encoding) IsZero() bool { return len(e.Log) == 0 && len(e.Categories) == 0 }

// Indicators counts the features that come from categorical columns.
func (e Encoding) Indicators() (count int) {
	for _, c := range e.Categories {
		count += len(c.Values) + 1
	}
	return count
}

// Fits reports whether the encoding can be that of so many features.
func (e Encoding) Fits(dims int) bool {
	numbers := dims - e.Indicators()
	return numbers >= 0 && slices.IsSorted(e.Log) && (len(e.Log) == 0 || e.Log[0] >= 0 && e.Log[len(e.Log)-1] < numbers)
}

// IsLog reports whether a feature is a logarithm.
func (e Encoding) IsLog(feature int) bool {
	_, found := slices.BinarySearch(e.Log, feature)
	return found
}

// TakeLogs replaces the numbers that Log lists, in rows of so many values each.
func (e Encoding) TakeLogs(values []float64, dims int) {
	for _, j := range e.Log {
		for i := j; i < len(values); i += dims {
			values[i] = Log(values[i])
		}
	}
}

// UndoLogs is the inverse of TakeLogs.
func (e Encoding) UndoLogs(values []float64, dims int) {
	for _, j := range e.Log {
		for i := j; i < len(values); i += dims {
			values[i] = InverseLog(values[i])
		}
	}
}

// Names appends the names of the indicators, such as plan=basic, to those of the numbers. None repeats another.
func (e Encoding) Names(numbers []string) []string {
	names, taken := slices.Clone(numbers), map[string]bool{}
	for _, name := range numbers {
		taken[name] = true
	}
	for _, c := range e.Categories {
		for _, value := range append(slices.Clone(c.Values), "(other)") {
			if value == "" {
				value = "(missing)"
			}
			name := fmt.Sprintf("%s=%.200s", c.Column, value)
			for taken[name] {
				name += "'"
			}
			names, taken[name] = append(names, name), true
		}
	}
	return names
}

// Indexer returns a function that finds a cell's indicator among those of the column. A cell that is one of the
// missing texts counts as empty, and one that only spells a value in another way counts as that value.
func (c Categorical) Indexer(missing []string) func(cell string) int {
	other := len(c.Values)
	indices := make(map[string]int, len(c.Values))
	for i, value := range c.Values {
		for _, spelling := range spellings(value) {
			indices[spelling] = i
		}
	}
	for i, value := range c.Values {
		indices[value] = i
	}
	find := func(cell string) int {
		i, known := indices[cell]
		if !known {
			return other
		}
		return i
	}
	for _, text := range missing {
		indices[text] = find("")
	}
	return find
}

// spellings lists the ways in which a whole number or a boolean is written. They vary from one export of a table to
// the next: pandas writes 3 as 3.0 once the column has a gap, and a boolean as True.
func spellings(value string) []string {
	whole := strings.TrimSuffix(value, ".0")
	_, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case err == nil:
		return []string{whole, whole + ".0"}
	case strings.EqualFold(value, "true"):
		return []string{"true", "True", "TRUE"}
	case strings.EqualFold(value, "false"):
		return []string{"false", "False", "FALSE"}
	}
	return nil
}

// NumberText is the text for which a number stands in a categorical column. Whole numbers read the same whatever
// their type, since pandas turns integers into floats wherever a column has a gap. Bits is 32 or 64.
func NumberText(x float64, bits int) string {
	switch {
	case math.IsNaN(x):
		return ""
	case x == math.Trunc(x) && math.Abs(x) < math.MaxInt64:
		return strconv.FormatInt(int64(x), 10)
	}
	return strconv.FormatFloat(x, 'g', -1, bits)
}
