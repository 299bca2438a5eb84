package lake

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/fault"
)

// Filter is the conditions of --where. A file must pass all of them.
type Filter []condition

// condition compares a partition column with a constant.
type condition struct {
	// source is the condition as it was typed.
	source string
	column string
	// accepts holds the results of comparing the value with the constant for which the condition is true.
	accepts  []int
	constant string
	// isRelative is set if the constant is a date that was worked out from today's.
	isRelative bool
}

// operators lists each operator before any that it begins with.
var operators = []struct {
	symbol  string
	accepts []int
}{
	{"<=", []int{-1, 0}}, {">=", []int{0, 1}}, {"!=", []int{-1, 1}}, {"<>", []int{-1, 1}}, {"==", []int{0}},
	{"=", []int{0}}, {"<", []int{-1}}, {">", []int{1}},
}

// ParseFilter parses conditions such as day>=2027-01-01. It calls today only for one such as day>=today-30d.
func ParseFilter(conditions []string, today func() (time.Time, error)) (Filter, error) {
	var filter Filter
	for _, source := range conditions {
		c, err := parseCondition(source, today)
		if err != nil {
			return nil, err
		}
		filter = append(filter, c)
	}
	return filter, nil
}

func parseCondition(source string, today func() (time.Time, error)) (condition, error) {
	c := condition{source: source}
	at := max(strings.IndexAny(source, "<>=!"), 0)
	for _, operator := range operators {
		if constant, found := strings.CutPrefix(source[at:], operator.symbol); found {
			c.column, c.accepts, c.constant = strings.TrimSpace(source[:at]), operator.accepts, strings.TrimSpace(constant)
			break
		}
	}
	if c.column == "" || c.constant == "" {
		return c, c.errorf("write a column, one of = != < <= > >=, and a value, as in 'day>=2027-01-01'")
	}
	quote := c.constant[:1]
	if (quote == "'" || quote == `"`) && strings.Index(c.constant[1:], quote) == len(c.constant)-2 && len(c.constant) > 1 {
		c.constant = c.constant[1 : len(c.constant)-1]
		return c, nil
	}
	if strings.ContainsAny(c.constant, "<>=") {
		return c, c.errorf("give each condition a --where of its own, or put the value in quotes")
	}
	offset, isRelative := strings.CutPrefix(strings.ReplaceAll(c.constant, " ", ""), "today")
	if !isRelative || offset != "" && offset[0] != '-' && offset[0] != '+' {
		return c, nil
	}
	digits, inDays := strings.CutSuffix(cmp.Or(offset, "0d"), "d")
	days, err := strconv.ParseInt(digits, 10, 20)
	if err != nil || !inDays {
		return c, c.errorf("a relative date is a number of days, as in today-30d")
	}
	date, err := today()
	c.constant, c.isRelative = date.AddDate(0, 0, int(days)).Format(time.DateOnly), true
	return c, err
}

func (c *condition) errorf(format string, args ...any) error {
	return fault.Usage.Errorf("--where %q: "+format, append([]any{c.source}, args...)...)
}

// Keeps reports whether a file's partition values pass. A value whose column has no Type is from a key=value folder.
func (f Filter) Keeps(file string, partition []PartitionValue) (bool, error) {
	var undecided error
	for _, c := range f {
		at := slices.IndexFunc(partition, func(p PartitionValue) bool { return strings.EqualFold(p.Column.Name, c.column) })
		if at < 0 {
			// This matters only if no other condition rules the file out.
			undecided = c.errorf("%q is not a plain partition column of %s, which has %s", c.column, file, describe(partition))
			continue
		}
		if partition[at].Null {
			return false, nil
		}
		order, ok := c.compare(partition[at])
		if !ok {
			return false, c.errorf("%q cannot be compared with %q, the value in %s", c.constant, partition[at].Text, file)
		}
		if !slices.Contains(c.accepts, order) {
			return false, nil
		}
	}
	return undecided == nil, undecided
}

func describe(partition []PartitionValue) string {
	var names []string
	for _, p := range partition {
		names = append(names, strconv.Quote(p.Column.Name))
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// compare orders a value and the constant by the column's type.
func (c *condition) compare(p PartitionValue) (order int, ok bool) {
	if p.Column.Type == nil {
		return c.compareUntyped(p.Text)
	}
	switch id := p.Column.Type.ID(); {
	case arrow.IsFloating(id):
		bits := p.Column.Type.(arrow.FixedWidthDataType).BitWidth()
		value, valueErr := strconv.ParseFloat(p.Text, bits)
		constant, constantErr := strconv.ParseFloat(c.constant, bits)
		return cmp.Compare(value, constant), valueErr == nil && constantErr == nil
	case arrow.IsInteger(id), arrow.IsDecimal(id):
		return compareNumbers(p.Text, c.constant)
	case id == arrow.DATE32, id == arrow.TIMESTAMP, c.isRelative:
		return compareTimes(p.Text, c.constant)
	case id == arrow.BOOL, id == arrow.TIME64:
		constant := Ordinal(c.constant)
		return cmp.Compare(Ordinal(p.Text), constant), constant >= 0
	}
	return strings.Compare(p.Text, c.constant), true
}

// compareUntyped compares two numbers, two times or two texts. Values of different kinds are unequal, and have no order.
func (c *condition) compareUntyped(value string) (order int, ok bool) {
	comparisons := []func(a, b string) (int, bool){compareNumbers, compareTimes}
	bothText := true
	for _, compare := range comparisons {
		order, ok = compare(value, c.constant)
		if ok {
			return order, true
		}
		_, valueFits := compare(value, value)
		_, constantFits := compare(c.constant, c.constant)
		bothText = bothText && !valueFits && !constantFits
	}
	testsEquality := slices.Contains(c.accepts, -1) == slices.Contains(c.accepts, 1)
	return strings.Compare(value, c.constant), bothText || testsEquality && !c.isRelative
}

func compareNumbers(a, b string) (order int, ok bool) {
	x, y := parseDecimal(a), parseDecimal(b)
	if x == nil || y == nil {
		return 0, false
	}
	return x.Cmp(y), true
}

// parseDecimal is exact, which float64 is not for long integers. It returns nil for text that is not a plain number.
func parseDecimal(text string) *big.Rat {
	if strings.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune("0123456789.+-", r) }) {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

func compareTimes(a, b string) (order int, ok bool) {
	x, isFirstTime := parseTime(a)
	y, isSecondTime := parseTime(b)
	return x.Compare(y), isFirstTime && isSecondTime
}
