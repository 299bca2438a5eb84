package csvfile

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf8"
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
	digits += decimals
	if digits == 0 || digits >= len(powersOfTen) {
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
	value, length := m.plain(text)
	switch {
	case length > 0 && length == len(text):
		return value, true
	case length > 0 && m == point && (text[length] == 'e' || text[length] == 'E'):
		return parseFloat(text)
	}
	canonical := make([]byte, 0, 32)
	sign, size := utf8.DecodeRune(text)
	switch sign {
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
			_, end := appendDigits(0, rest, size)
			if end != size+3 {
				break
			}
			dst = append(dst, rest[size:size+3]...)
		}
	}
	return dst, rest
}
