package table

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Vectors fills dst with len(dst)/dims rows of a Vector array, from index from on. A null vector becomes a
// row of NaN. An error names the column, and takes index from to be the file's row.
func Vectors[F Float](dst []F, dims int, vectors arrow.Array, from int, column string, row int64) error {
	vectors = storage(vectors)
	rows := len(dst) / dims
	if spark, ok := vectors.(*array.Struct); ok {
		for r := range rows {
			if err := sparkVector(dst[r*dims:][:dims], spark, from+r); err != nil {
				return &RowError{Column: column, Row: row + int64(r), Err: err}
			}
		}
		return nil
	}
	list := vectors.(array.ListLike)
	for r := 0; r < rows; {
		if list.IsNull(from + r) {
			FillNaN(dst[r*dims:][:dims])
			r++
			continue
		}
		start, end := list.ValueOffsets(from + r)
		if end-start != int64(dims) {
			return WrongLength(column, row+int64(r), int(end-start), dims)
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

// VectorLength gives the length of the first vector that is not null, if there is one.
func VectorLength(vectors arrow.Array) (dims int, found bool) {
	vectors = storage(vectors)
	for i := range vectors.Len() {
		if vectors.IsNull(i) {
			continue
		}
		if spark, ok := vectors.(*array.Struct); ok {
			return sparkLength(spark, i), true
		}
		start, end := vectors.(array.ListLike).ValueOffsets(i)
		return int(end - start), true
	}
	return 0, false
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
	if spark.IsNull(i) {
		FillNaN(dst)
		return nil
	}
	if length := sparkLength(spark, i); length != len(dst) {
		return lengthError(length, len(dst))
	}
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
