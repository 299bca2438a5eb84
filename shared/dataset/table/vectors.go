package table

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Vectors fills dst with len(dst)/dims rows of a Vector array, from index from on. A null or empty vector
// becomes a row of NaN. An error names the column, and takes index from to be the file's row.
func Vectors[F Float](dst []F, dims int, vectors arrow.Array, from int, column string, row int64) error {
	vectors = storage(vectors)
	rows := len(dst) / dims
	list, isList := vectors.(array.ListLike)
	if !isList || isNested(list.ListValues()) {
		for r := range rows {
			err := oneVector(dst[r*dims:][:dims], vectors, from+r)
			if err != nil {
				return &RowError{Column: column, Row: row + int64(r), Err: err}
			}
		}
		return nil
	}
	for r := 0; r < rows; {
		start, end := list.ValueOffsets(from + r)
		if list.IsNull(from+r) || end-start != int64(dims) {
			err := oneVector(dst[r*dims:][:dims], vectors, from+r)
			if err != nil {
				return &RowError{Column: column, Row: row + int64(r), Err: err}
			}
			r++
			continue
		}
		// Vectors that lie end to end are already row-major, and are converted as one run.
		first := r
		for r++; r < rows && list.IsValid(from+r); r++ {
			nextStart, nextEnd := list.ValueOffsets(from + r)
			if nextStart != end || nextEnd != end+int64(dims) {
				break
			}
			end = nextEnd
		}
		Floats(dst[first*dims:r*dims], list.ListValues(), int(start))
	}
	return nil
}

// VectorLength gives the length of the first vector that is neither null nor empty, if there is one.
func VectorLength(vectors arrow.Array) (dims int, found bool) {
	vectors = storage(vectors)
	for i := range vectors.Len() {
		dims = lengthAt(vectors, i)
		if dims > 0 {
			return dims, true
		}
	}
	return 0, false
}

// lengthAt gives the length of one vector, or 0 if it is missing.
func lengthAt(vectors arrow.Array, i int) int {
	spark, isSpark := asSpark(vectors)
	switch {
	case vectors.IsNull(i):
		return 0
	case isSpark:
		return sparkLength(spark, i)
	}
	var first [1]float64
	length := flatten(first[:], vectors, i, i+1)
	if length == 1 && math.IsNaN(first[0]) {
		return 0
	}
	return length
}

// oneVector reads a vector of any form.
func oneVector[F Float](dst []F, vectors arrow.Array, i int) error {
	length := lengthAt(vectors, i)
	spark, isSpark := asSpark(vectors)
	switch {
	case length == 0:
		FillNaN(dst)
	case length != len(dst):
		return LengthError(length, len(dst))
	case isSpark:
		return sparkVector(dst, spark, i)
	default:
		flatten(dst, vectors, i, i+1)
	}
	return nil
}

// flatten counts the numbers inside a range of values, and keeps as many as fit dst. As in Parquet, whatever is null
// or empty counts as one missing number.
func flatten[F Float](dst []F, values arrow.Array, from, to int) (length int) {
	values = storage(values)
	if !isNested(values) {
		if len(dst) > 0 {
			Floats(dst[:min(len(dst), to-from)], values, from)
		}
		return to - from
	}
	for i := from; i < to; i++ {
		rest := dst[min(length, len(dst)):]
		inner, start, end := contents(values, i)
		if values.IsNull(i) || start == end {
			FillNaN(rest[:min(len(rest), 1)])
			length++
		} else {
			length += flatten(rest, inner, start, end)
		}
	}
	return length
}

// contents gives the range of values inside a list, or the value inside a wrapper.
func contents(nested arrow.Array, i int) (values arrow.Array, from, to int) {
	list, isList := nested.(array.ListLike)
	if !isList {
		return nested.(*array.Struct).Field(0), i, i + 1
	}
	start, end := list.ValueOffsets(i)
	return list.ListValues(), int(start), int(end)
}

func isNested(values arrow.Array) bool {
	switch storage(values).(type) {
	case *array.Struct, array.ListLike:
		return true
	}
	return false
}

// asSpark tells Spark's struct from a wrapper, which has one field.
func asSpark(vectors arrow.Array) (*array.Struct, bool) {
	spark, isStruct := vectors.(*array.Struct)
	return spark, isStruct && spark.NumField() > 1
}

func storage(a arrow.Array) arrow.Array {
	if extension, ok := a.(array.ExtensionArray); ok {
		return extension.Storage()
	}
	return a
}

// The fields of a Spark ML vector.
const (
	sparkType = iota
	sparkSize
	sparkIndices
	sparkValues
)

func sparkSparse(spark *array.Struct, i int) bool {
	return spark.Field(sparkType).(*array.Int8).Value(i) == 0
}

func sparkLength(spark *array.Struct, i int) int {
	if sparkSparse(spark, i) {
		return int(spark.Field(sparkSize).(*array.Int32).Value(i))
	}
	start, end := spark.Field(sparkValues).(array.ListLike).ValueOffsets(i)
	return int(end - start)
}

func sparkVector[F Float](dst []F, spark *array.Struct, i int) error {
	values := spark.Field(sparkValues).(array.ListLike)
	start, end := values.ValueOffsets(i)
	if !sparkSparse(spark, i) {
		Floats(dst, values.ListValues(), int(start))
		return nil
	}
	indices := spark.Field(sparkIndices).(array.ListLike)
	first, last := indices.ValueOffsets(i)
	if last-first != end-start {
		return errors.New("the sparse vector has not as many indices as values")
	}
	clear(dst)
	for n, index := range indices.ListValues().(*array.Int32).Values()[first:last] {
		if index < 0 || int(index) >= len(dst) {
			return fmt.Errorf("index %d is outside a sparse vector of %d values", index, len(dst))
		}
		Floats(dst[index:index+1], values.ListValues(), int(start)+n)
	}
	return nil
}
