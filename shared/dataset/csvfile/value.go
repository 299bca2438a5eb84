package csvfile

import (
	"bytes"
	"math"
	"regexp"
	"slices"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// missingWords are the cells that the user has called missing, beside the usual ones.
type missingWords []string

func newMissingWords(values []string) missingWords {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		_, isNumber := parseFloat([]byte(value))
		return isNumber
	})
}

// special reads the words for a missing value, as NaN, and for infinity.
func (words missingWords) special(text []byte) (float64, bool) {
	if slices.ContainsFunc(words, func(word string) bool { return bytes.EqualFold(text, []byte(word)) }) {
		return math.NaN(), true
	}
	var lower [9]byte
	if len(text) > len(lower) {
		return 0, false
	}
	for i, c := range text {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	switch string(lower[:len(text)]) {
	case "", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "(null)", "none", "nil", `\n`, "?", ".":
		return math.NaN(), true
	case "inf", "+inf", "infinity", "+infinity":
		return math.Inf(1), true
	case "-inf", "-infinity":
		return math.Inf(-1), true
	}
	return 0, false
}

// parseBoolean reads true as 1 and false as 0, in any letter case.
func parseBoolean(text []byte) (float64, bool) {
	if bytes.EqualFold(text, []byte("true")) {
		return 1, true
	}
	return 0, bytes.EqualFold(text, []byte("false"))
}

// spelling is what a cell is, when the decimal mark is not known.
type spelling uint8

const (
	missing   spelling = iota
	integer            // 12, 1e6, 1 234: the same with either mark
	withPoint          // 1.5, 1,234.5, 1,234,567
	withComma          // 1,5, 1.234,5
	ambiguous          // 1.234, 1,234
	decorated          // $5, 5%, (5), 5 kg: meant as a number, but not read as one
	list               // [1.5, 2], 1.5 2 3
	boolean
	word
	spellings
)

func (s spelling) isNumber() bool { return integer <= s && s <= decorated }

// isNumeric reports whether a cell has a number or a list of them.
func (s spelling) isNumeric() bool { return s.isNumber() || s == list }

// value is a cell's spelling, and what it holds.
type value struct {
	spelling spelling
	// number is read with a decimal point, if it can be read so.
	number float64
	list   listShape
}

// longestDecorated keeps long texts from the regular expression, which is slow.
const longestDecorated = 40

var decoration = regexp.MustCompile(`^[-(]?(?:\p{Sc}\pZ?)?([-−]?\d(?:[\d.,'\pZ]*\d)?)(?:\pZ?[%\p{Sc}]|\pZ[\pL°/²³]{1,3})?[-)]?$`)

// classify says what a cell holds.
func classify(text []byte, words missingWords) value {
	text = bytes.TrimSpace(text)
	_, isSpecial := words.special(text)
	if isSpecial || string(text) == "[]" || string(text) == "{}" {
		return value{spelling: missing}
	}
	number := classifyNumber(text)
	if number.spelling != word {
		return number
	}
	if len(text) <= longestDecorated {
		match := decoration.FindSubmatch(text)
		if match != nil && classifyNumber(match[1]).spelling != word {
			return value{spelling: decorated}
		}
	}
	shape, isList := measureList(text, words)
	if isList {
		return value{spelling: list, list: shape}
	}
	_, isBoolean := parseBoolean(text)
	if isBoolean {
		return value{spelling: boolean}
	}
	return value{spelling: word}
}

func classifyNumber(text []byte) value {
	byPoint, isPoint := point.parse(text)
	byComma, isComma := comma.parse(text)
	switch {
	case isPoint && isComma && byPoint == byComma:
		return value{spelling: integer, number: byPoint}
	case isPoint && isComma:
		return value{spelling: ambiguous, number: byPoint}
	case isPoint:
		return value{spelling: withPoint, number: byPoint}
	case isComma:
		return value{spelling: withComma, number: byComma}
	}
	return value{spelling: word}
}

// read gives the number in any cell of a column with this mark, or says why there is none.
func (m mark) read(text []byte, words missingWords) (float64, error) {
	text = bytes.TrimSpace(text)
	number, ok := words.special(text)
	switch {
	case ok:
	case m == assumed && bytes.IndexByte(text, ',') < 0:
		number, ok = point.parse(text)
	case m == assumed || m == unknown:
		v := classifyNumber(text)
		number, ok = v.number, v.spelling != word && v.spelling != ambiguous
	default:
		number, ok = m.parse(text)
	}
	if !ok {
		return 0, explainBadNumber(text)
	}
	return number, nil
}

const adviceOnWords = "correct it, or give it to --na if it stands for a missing value"

// readBoolean gives the number in a cell of a column of true and false.
func readBoolean(text []byte, words missingWords) (float64, error) {
	text = bytes.TrimSpace(text)
	number, ok := parseBoolean(text)
	if !ok {
		number, ok = words.special(text)
	}
	if !ok {
		return 0, table.BadCell{Quoted: excerpt(text), Why: "is neither true nor false", Advice: adviceOnWords}
	}
	return number, nil
}

// explainBadNumber says why a cell is not read with its column's mark.
func explainBadNumber(text []byte) error {
	c := table.BadCell{Quoted: excerpt(text)}
	switch classify(text, nil).spelling {
	case ambiguous:
		c.Why, c.Advice = "could have decimals or a thousands separator", "give --decimal point or --decimal comma"
	case withPoint, withComma:
		c.Why, c.Advice = "does not have the decimal mark of its column", "use one mark throughout, and check --decimal"
	case decorated:
		c.Why, c.Advice = "is not a plain number", "write it like -1234.5, without a unit, symbol or brackets, or --exclude the column"
	default:
		c.Why, c.Advice = "is not a number", adviceOnWords
	}
	return c
}
