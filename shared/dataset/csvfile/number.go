package csvfile

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// mark is a decimal mark.
type mark byte

const (
	point mark = '.'
	comma mark = ','
	// unknown is the mark of a column in which, as far as it was inspected, nothing tells.
	unknown mark = '?'
	// assumed is unknown in a file that gives no reason to doubt that 1.234 has decimals.
	assumed mark = '!'
)

// other is the mark that separates thousands where m is the decimal mark.
func (m mark) other() mark { return point + comma - m }

var powersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// plain is the fast path. It reads a number such as -12.5, of up to 19 digits, from the start of text, and
// gives its correctly rounded value and its length, or a length of 0.
func (m mark) plain(text []byte) (value float64, length int) {
	if len(text) == 0 {
		return 0, 0
	}
	var sign uint64
	if text[0] == '-' {
		sign = 1
	}
	whole, i := appendDigits(0, text, int(sign))
	digits, decimals := i-int(sign), 0
	if i < len(text) && text[i] == byte(m) && m != unknown {
		start := i + 1
		whole, i = appendDigits(whole, text, start)
		decimals = i - start
	}
	if digits += decimals; digits == 0 || digits >= len(powersOfTen) {
		return 0, 0
	}
	return math.Float64frombits(math.Float64bits(quotient(whole, powersOfTen[decimals])) | sign<<63), i
}

func appendDigits(n uint64, text []byte, i int) (_ uint64, end int) {
	for ; i < len(text) && isDigit(text[i]); i++ {
		n = n*10 + uint64(text[i]-'0')
	}
	return n, i
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// quotient is the float64 nearest to n / d, for a power of ten d.
func quotient(n, d uint64) float64 {
	if n <= 1<<53 {
		// Both operands are exact, so the division rounds once (Clinger 1990).
		return float64(n) / float64(d)
	}
	// With both scaled to 64 bits, q has at least 63. Its last bit can then stand for the remainder, and
	// the conversion rounds as it would round the true quotient.
	nShift, dShift := bits.LeadingZeros64(n), bits.LeadingZeros64(d)
	n, d = n<<nShift, d<<dShift
	q, remainder := bits.Div64(n>>1, n<<63, d)
	scale := math.Float64frombits(uint64(1023-63-nShift+dShift) << 52)
	return float64(q|min(remainder, 1)) * scale
}

// parse reads a whole trimmed cell as a number with this decimal mark, which may have an exponent and
// thousands separators. A number too large for float64 is infinite.
func (m mark) parse(text []byte) (float64, bool) {
	switch value, length := m.plain(text); {
	case length > 0 && length == len(text):
		return value, true
	case length > 0 && m == point && (text[length] == 'e' || text[length] == 'E'):
		return parseFloat(text)
	}
	canonical := make([]byte, 0, 32)
	switch sign, size := utf8.DecodeRune(text); sign {
	case '-', '−':
		canonical, text = append(canonical, '-'), text[size:]
	case '+':
		text = text[size:]
	}
	canonical, text = m.ungroup(canonical, text)
	for _, c := range text {
		switch {
		case c == byte(m):
			c = '.'
		case !isDigit(c) && c != 'e' && c != 'E' && (len(canonical) == 0 || c != '+' && c != '-'):
			return 0, false
		}
		canonical = append(canonical, c)
	}
	return parseFloat(canonical)
}

func parseFloat(text []byte) (float64, bool) {
	value, err := strconv.ParseFloat(string(text), 64)
	return value, err == nil || errors.Is(err, strconv.ErrRange)
}

// ungroup moves the leading digits of text to dst, without the separators between groups of three.
func (m mark) ungroup(dst, text []byte) (_, rest []byte) {
	_, n := appendDigits(0, text, 0)
	dst, rest = append(dst, text[:n]...), text[n:]
	if n == 0 || n > 3 || text[0] == '0' {
		return dst, rest
	}
	between, size := utf8.DecodeRune(rest)
	switch between {
	case rune(m.other()), ' ', '\u00a0', '\u2009', '\u202f', '\'', '’':
		for prefix := rest[:size]; bytes.HasPrefix(rest, prefix); rest = rest[size+3:] {
			if _, end := appendDigits(0, rest, size); end != size+3 {
				break
			}
			dst = append(dst, rest[size:size+3]...)
		}
	}
	return dst, rest
}

// special reads the words for a missing value, as NaN, and for infinity.
func special(text []byte) (float64, bool) {
	var lower [9]byte
	if len(text) > len(lower) {
		return 0, false
	}
	for i, c := range text {
		if lower[i] = c; 'A' <= c && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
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

// spelling is what a cell is, when the decimal mark is not known.
type spelling uint8

const (
	missing   spelling = iota
	integer            // 12, 1e6, 1 234: the same with either mark
	withPoint          // 1.5, 1,234.5, 1,234,567
	withComma          // 1,5, 1.234,5
	ambiguous          // 1.234, 1,234
	dressed            // $5, 5%, (5), 5 kg: meant as a number, but not read as one
	word
	spellings
)

func (s spelling) numeric() bool { return s != missing && s != word }

// longestDressed keeps long texts from the regular expression, which is slow.
const longestDressed = 40

var dress = regexp.MustCompile(`^[-(]?(?:\p{Sc}\pZ?)?([-−]?\d(?:[\d.,'\pZ]*\d)?)(?:\pZ?[%\p{Sc}]|\pZ[\pL°/²³]{1,3})?[-)]?$`)

// spell classifies a cell. The value is that with a decimal point, if it can be read so.
func spell(text []byte) (spelling, float64) {
	text = bytes.TrimSpace(text)
	if _, ok := special(text); ok {
		return missing, 0
	}
	if s, value := spellNumber(text); s != word {
		return s, value
	}
	if len(text) > longestDressed {
		return word, 0
	}
	if match := dress.FindSubmatch(text); match != nil {
		if s, _ := spellNumber(match[1]); s != word {
			return dressed, 0
		}
	}
	return word, 0
}

func spellNumber(text []byte) (spelling, float64) {
	byPoint, isPoint := point.parse(text)
	byComma, isComma := comma.parse(text)
	switch {
	case isPoint && isComma && byPoint == byComma:
		return integer, byPoint
	case isPoint && isComma:
		return ambiguous, byPoint
	case isPoint:
		return withPoint, byPoint
	case isComma:
		return withComma, byComma
	}
	return word, 0
}

// read gives the value of any cell in a column with this mark, or says why it has none.
func (m mark) read(text []byte) (float64, error) {
	text = bytes.TrimSpace(text)
	if value, ok := special(text); ok {
		return value, nil
	}
	if m == assumed && bytes.IndexByte(text, ',') < 0 {
		m = point
	}
	if m == unknown || m == assumed {
		if s, value := spellNumber(text); s != word && s != ambiguous {
			return value, nil
		}
	} else if value, ok := m.parse(text); ok {
		return value, nil
	}
	return 0, unreadable(text)
}

// unreadable explains a cell that its column's mark does not read.
func unreadable(text []byte) error {
	c := table.BadCell{Quoted: excerpt(text)}
	switch s, _ := spell(text); s {
	case ambiguous:
		c.Why, c.Advice = "could have decimals or a thousands separator", "save the file comma-separated, with decimal points and no thousands separators"
	case withPoint, withComma:
		c.Why, c.Advice = "does not have the decimal mark of the numbers around it", "use one mark throughout"
	case dressed:
		c.Why, c.Advice = "is not a plain number", "write it like -1234.5, without a unit, symbol or brackets"
	default:
		c.Why, c.Advice = "is not a number", "correct it, or empty the cell if the value is missing"
	}
	return c
}
