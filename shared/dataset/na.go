package dataset

import (
	"math"
	"strconv"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// MissingNumbers gives those values of --na that are numbers. The others can only occur in text.
func MissingNumbers(values []string) []float64 {
	var numbers []float64
	for _, value := range values {
		number, err := strconv.ParseFloat(value, 64)
		if err == nil && !math.IsNaN(number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// markMissing replaces the numbers of --na with NaN among the row-major values of some fields. Booleans and times
// are left alone.
func markMissing[F table.Float](values []F, numbers []float64, fields ...Field) {
	for _, number := range numbers {
		for j, field := range fields {
			stored := F(number)
			if !field.Wide {
				stored = F(float32(number)) // A float32 column holds -999.9 as the nearest float32.
			}
			for i := j; field.Unit == 0 && i < len(values); i += len(fields) {
				if values[i] == stored {
					values[i] = F(math.NaN())
				}
			}
		}
	}
}
