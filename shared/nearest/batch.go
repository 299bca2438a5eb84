package nearest

import (
	"iter"
	"sync"

	"github.com/kmeans/kmeans/shared/kernel"
)

const sharedSequence = 1 << 14

var sequence = sync.OnceValue(func() []int32 { return count(sharedSequence) })

// Sequence returns the row numbers 0 to n-1. The caller must not change them or append to them.
func Sequence(n int) []int32 {
	if n > sharedSequence {
		return count(n)
	}
	return sequence()[:n]
}

func count(n int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

// BatchRows is how many rows stay well within the first-level cache as float64.
func BatchRows(dims int) int { return max(2048/kernel.Stride(dims), 1) }

// Batches is slices.Chunk, but leaves the later rows in each batch's capacity, from where the kernels prefetch.
func Batches(rows []int32, size int) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for at := 0; at < len(rows) && yield(rows[at:min(at+size, len(rows))]); at += size {
		}
	}
}
