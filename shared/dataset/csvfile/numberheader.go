package csvfile

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/fault"
)

// isNumberHeader reports whether a first row with numbers in it names the columns. It is data if it is like
// the rows below. If it is unlike them it is refused, unless it has names that follow a convention.
func (b body) isNumberHeader(r headRow, below []headRow) (bool, error) {
	if len(r.cells) != b.width || len(below) == 0 {
		return false, nil
	}
	// rare reports whether the first row has a trait that at most one in a hundred of the others has.
	rare := func(trait func(headRow) bool) bool {
		alike := 0
		for _, other := range below {
			if trait(other) {
				alike++
			}
		}
		return trait(r) && 100*alike <= len(below)
	}
	name := strings.ToLower(string(r.cells[0].text))
	_, words := b.overNumbers(r)
	switch {
	case name == "id" || name == "cluster", rare(headRow.hasYears):
		return true, nil
	case r.countsFromZero() && name == "" && string(below[0].cells[0].text) == "0":
		return true, nil // as pandas names the columns of an array, beside its index
	case r.countsFromZero() && r.numeric >= 3 && rare(headRow.hasOnlyIntegers):
		return true, nil // and without its index
	case len(words) > 0, b.isFarFrom(r, below), rare(headRow.hasOnlyIntegers), rare(headRow.isOrdered),
		rare(headRow.hasQuotedNumber), rare(headRow.hasWordAndIntegers):
		return false, fault.Data.Errorf("line %d, %s, is unlike the rows below it, and could be column names or data: "+
			"give --header yes or --header no", r.line, excerpt(r.text))
	}
	return false, nil
}

// fewestCompared is the fewest rows whose range says where the values of a column lie.
const fewestCompared = 5

// isFarFrom reports whether most of a row's numbers lie further outside their column's range than that is wide.
func (b body) isFarFrom(r headRow, below []headRow) bool {
	far := 0
	for i, v := range r.values {
		low, high, count := math.Inf(1), math.Inf(-1), 0
		for _, other := range below {
			if other.values[i].spelling.isNumber() {
				low, high, count = min(low, other.values[i].number), max(high, other.values[i].number), count+1
			}
		}
		if v.spelling.isNumber() && count >= fewestCompared && max(low-v.number, v.number-high) > high-low {
			far++
		}
	}
	return 2*far > r.numeric
}

func (r headRow) numbers() []float64 {
	var numbers []float64
	for _, v := range r.values {
		if v.spelling.isNumber() {
			numbers = append(numbers, v.number)
		}
	}
	return numbers
}

func (r headRow) countsFromZero() bool {
	for i, number := range r.numbers() {
		if number != float64(i) {
			return false
		}
	}
	return r.hasOnlyIntegers()
}

func (r headRow) hasOnlyIntegers() bool {
	return r.numeric > 0 && !slices.ContainsFunc(r.values, func(v value) bool { return v.spelling.isNumeric() && v.spelling != integer })
}

// hasWordAndIntegers reports whether a row starts with a word that, unlike most keys, has no digit in it.
func (r headRow) hasWordAndIntegers() bool {
	return r.values[0].spelling == word && !bytes.ContainsAny(r.cells[0].text, "0123456789") && r.hasOnlyIntegers()
}

func (r headRow) hasQuotedNumber() bool {
	for i, v := range r.values {
		if v.spelling == integer && r.cells[i].quoted {
			return true
		}
	}
	return false
}

func (r headRow) isOrdered() bool {
	numbers := r.numbers()
	return len(numbers) >= 3 && isMonotonic(numbers)
}

func (r headRow) hasYears() bool {
	numbers := r.numbers()
	return len(numbers) >= 2 && r.hasOnlyIntegers() && isMonotonic(numbers) && slices.Min(numbers) >= 1800 && slices.Max(numbers) <= 2200
}

// isMonotonic reports whether numbers only rise or only fall.
func isMonotonic(numbers []float64) bool {
	rises, falls := true, true
	for i := 1; i < len(numbers); i++ {
		rises, falls = rises && numbers[i] > numbers[i-1], falls && numbers[i] < numbers[i-1]
	}
	return rises || falls
}
