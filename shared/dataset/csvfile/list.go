package csvfile

import (
	"bytes"
	"iter"
	"regexp"
	"strings"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// listShape describes a cell that is a list of numbers.
type listShape struct {
	length int
	// integers is set if no number has a decimal point or an exponent.
	integers  bool
	bracketed bool
}

// listWrappers are what Python prints before the brackets of an array, or around each of its numbers.
var listWrappers = []string{"array(", "tensor(", "np.float16(", "np.float32(", "np.float64("}

// unwrap takes the numbers out of a list's brackets, however deeply they are nested.
func unwrap(text []byte) (numbers []byte, bracketed bool) {
	for _, wrapper := range listWrappers {
		if bytes.HasPrefix(text, []byte(wrapper)) {
			// What follows an array's last bracket is its type, as in array([1.5], dtype=float32).
			return unwrapCall(text[len(wrapper):])
		}
	}
	for len(text) > 1 {
		kind := strings.IndexByte(openingBrackets, text[0])
		if kind < 0 || text[len(text)-1] != closingBrackets[kind] {
			break
		}
		text, bracketed = bytes.TrimSpace(text[1:len(text)-1]), true
	}
	return text, bracketed
}

func unwrapCall(arguments []byte) (numbers []byte, bracketed bool) {
	end := bytes.LastIndexByte(arguments, ']')
	if end < 0 {
		return bytes.TrimSuffix(arguments, []byte(")")), false
	}
	return unwrap(arguments[:end+1])
}

func dividesList(c byte) bool { return c <= ' ' || c == ',' || c == ';' }

// listItems yields the text of each item of an unwrapped list. Commas, semicolons or white space lie between
// the items, and two commas in a row have an empty item between them.
func listItems(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := text; len(rest) > 0; {
			end := 0
			for end < len(rest) && !dividesList(rest[end]) {
				end++
			}
			if !yield(rest[:end]) {
				return
			}
			rest = skipWhiteSpace(rest[end:])
			if len(rest) > 0 && dividesList(rest[0]) {
				rest = skipWhiteSpace(rest[1:])
			}
		}
	}
}

func skipWhiteSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

// parseItem reads one item of a list, which always has a decimal point.
func parseItem(item []byte, words missingWords) (float64, bool) {
	number, ok := point.parse(item)
	if ok {
		return number, true
	}
	number, ok = words.special(item)
	if ok {
		return number, true
	}
	item, _ = unwrap(item)
	return point.parse(item)
}

// measureList reports whether a cell is meant as a list of numbers. One in brackets is, if most of its items
// are numbers, so that a damaged vector is reported and not taken for text.
func measureList(text []byte, words missingWords) (listShape, bool) {
	text, bracketed := unwrap(text)
	shape := listShape{integers: !bytes.ContainsAny(text, ".eE"), bracketed: bracketed}
	numbers := 0
	for item := range listItems(text) {
		shape.length++
		_, ok := parseItem(item, words)
		if ok && len(item) > 0 {
			numbers++
		} else if !ok && !bracketed {
			return shape, false
		}
	}
	return shape, 2*numbers > shape.length && (bracketed || numbers > 1)
}

var decimalCommas = regexp.MustCompile(`\d,\d+(?:\s+|\s*;\s*)-?\d`)

// checkListMarks refuses a list such as [1,5; 2,5], whose commas may be decimal marks.
func checkListMarks(text []byte) error {
	if bytes.IndexByte(text, '.') >= 0 || !decimalCommas.Match(text) {
		return nil
	}
	return table.BadCell{Quoted: excerpt(text), Why: "may have decimal commas", Advice: "write the numbers of a list with decimal points"}
}

// readList fills dst with a cell's numbers, or with NaN if the cell is missing or an empty list.
func readList[F table.Float](dst []F, text []byte, words missingWords) error {
	numbers, _ := unwrap(bytes.TrimSpace(text))
	_, isMissing := words.special(numbers)
	if isMissing {
		table.FillNaN(dst)
		return nil
	}
	length := 0
	for item := range listItems(numbers) {
		number, ok := parseItem(item, words)
		switch {
		case string(item) == "...":
			return table.BadCell{Quoted: excerpt(text), Why: "was shortened with ... when it was saved",
				Advice: "save each vector as a list, with tolist(), or save the table as Parquet"}
		case !ok:
			return table.BadCell{Quoted: excerpt(item), Why: "is not a number", Advice: adviceOnWords}
		case length < len(dst):
			dst[length] = F(number)
		}
		length++
	}
	if length != len(dst) {
		return table.LengthError(length, len(dst))
	}
	return nil
}
