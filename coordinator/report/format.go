package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// The most characters of the user's text that are shown. They bound the size of the page.
const (
	maxName = 60
	maxPath = 160
	maxNote = 600
)

// shorten shortens text in the middle, since names that are alike tend to differ at one end or the other.
func shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return string(runes)
	}
	return string(runes[:limit/2]) + "…" + string(runes[len(runes)-limit/2+1:])
}

// number formats v to three significant digits, or to a whole number if that is finer.
func number(v float64) string { return numberToResolution(v, 0) }

// numberToResolution formats v down to the leading digit of resolution. A resolution of 0 stands for v's third digit.
func numberToResolution(v, resolution float64) string {
	if resolution == 0 {
		resolution = math.Abs(v) / 100
	}
	if v == 0 || math.Abs(v) < resolution/20 {
		return "0"
	}
	last := magnitude(resolution)
	first := magnitude(v)
	if first >= 12 || last < -6 && first < -3 {
		digits := first - last + 1
		if digits > 15 {
			digits = 3
		}
		return strings.NewReplacer("-", "−", "+", "").Replace(strconv.FormatFloat(v, 'g', max(digits, 1), 64))
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(math.Abs(v), 'f', max(-last, 0), 64), ".")
	units, _ := strconv.ParseInt(whole, 10, 64) // at most 13 digits
	text := strings.TrimSuffix(humanize.Comma(units)+"."+fraction, ".")
	if v < 0 && strings.Trim(text, "0.") != "" {
		return "−" + text
	}
	return text
}

// magnitude is the power of ten of v's leading digit. The margin keeps 0.001 from falling just short of −3.
func magnitude(v float64) int { return int(math.Floor(math.Log10(math.Abs(v)) + 1e-9)) }

// percent keeps three significant digits, and says 0% or 100% only of none or all.
func percent(share float64) string {
	switch {
	case share == 1:
		return "100%"
	case share >= 0.9995:
		return ">99.9%"
	}
	return number(100*share) + "%"
}

func ratio(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

// countOf gives "1 row" or "1,200 rows".
func countOf[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// listing is the start of a list, and the number of items that did not fit.
type listing[T any] struct {
	Items []T
	More  int
}

// firstItems describes the first maxListed items.
func firstItems[S, T any](items []S, describe func(S) T) listing[T] {
	l := listing[T]{More: max(len(items)-maxListed, 0)}
	for _, item := range items[:len(items)-l.More] {
		l.Items = append(l.Items, describe(item))
	}
	return l
}
