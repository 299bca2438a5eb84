package nearest

import "sync"

const sharedSequence = 1 << 14

var sequence = sync.OnceValue(func() []int32 { return count(sharedSequence) })

// Sequence returns the row numbers 0 to n-1. The caller must not change them.
func Sequence(n int) []int32 {
	if n > sharedSequence {
		return count(n)
	}
	return sequence()[:n:n]
}

func count(n int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}
