package lake

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Value is a partition value or a default.
type Value struct {
	// Text is the value as Arrow's builder for the column's type parses it.
	Text string
	Null bool
}

// NewValue checks text against a column's type.
func NewValue(column *Column, text string) (Value, error) {
	if column.Type == nil {
		return Value{}, fmt.Errorf("column %q is nested, so it cannot have the constant value %q", column.Name, text)
	}
	// Arrow wants a zone exactly if the type has one, and a log may leave out UTC.
	if timestamp, isTimestamp := column.Type.(*arrow.TimestampType); isTimestamp {
		if instant, isTime := parseTime(text); isTime {
			text = instant.UTC().Format(time.RFC3339Nano)
		}
		if timestamp.TimeZone == "" {
			text = strings.TrimSuffix(text, "Z")
		}
	}
	values, err := Value{Text: text}.Array(column.Type)
	if err != nil {
		return Value{}, fmt.Errorf("%q is not a value of column %q, whose type is %s", text, column.Name, column.Type)
	}
	// With all of its digits, a float32 gives the same float64 as it does when a file stores it.
	if floats, isFloat32 := values.(*array.Float32); isFloat32 {
		text = strconv.FormatFloat(float64(floats.Value(0)), 'g', -1, 64)
	}
	return Value{Text: text}, nil
}

// Array returns an array that holds just this value.
func (v Value) Array(t arrow.DataType) (values arrow.Array, err error) {
	builder := array.NewBuilder(memory.DefaultAllocator, t)
	texts, isText := builder.(*array.StringBuilder)
	switch {
	case v.Null:
		builder.AppendNull()
	case isText:
		texts.Append(v.Text)
	default:
		err = builder.AppendValueFromString(v.Text)
	}
	return builder.NewArray(), err
}

// Ordinal gives the text of a boolean as 0 or 1, and that of a date or a time as nanoseconds, like a stored feature.
// Any other text is NaN.
func Ordinal(text string) float64 {
	if truth, err := strconv.ParseBool(text); err == nil {
		if truth {
			return 1
		}
		return 0
	}
	instant, isTime := parseTime(text)
	if !isTime {
		instant, isTime = parseTime("1970-01-01T" + text)
	}
	if !isTime {
		return math.NaN()
	}
	return float64(float64(instant.UnixMicro())*1000) + float64(instant.Nanosecond()%1000)
}

// parseTime reads an ISO 8601 date or timestamp. One without a zone is in UTC.
func parseTime(text string) (time.Time, bool) {
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05", time.RFC3339, "2006-01-02T15:04"} {
		if instant, err := time.Parse(layout, text); err == nil {
			return instant, true
		}
	}
	return time.Time{}, false
}
