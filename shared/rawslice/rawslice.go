// Package rawslice handles long slices: those that travel as their own bytes, and those that are reused.
// Every supported platform is little-endian. It imports nothing of this project's.
package rawslice

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Slice is a slice that encoders copy whole, and not value by value.
type Slice[T float64 | int64] []T

// MarshalBinary returns the slice's own memory.
func (s Slice[T]) MarshalBinary() ([]byte, error) { return arrow.GetBytes(s), nil }

// UnmarshalBinary copies data.
func (s *Slice[T]) UnmarshalBinary(data []byte) error {
	const valueBytes = 8
	if len(data)%valueBytes != 0 {
		return errors.New("a list of numbers ends in the middle of one")
	}
	*s = nil
	if len(data) > 0 {
		// Clone does not zero the memory first, and the allocator aligns whatever is a multiple of eight bytes.
		*s = slices.Clip(arrow.GetData[T](slices.Clone(data))[:len(data)/valueBytes])
	}
	return nil
}

// Resize gives working memory a length. What it then holds is left over from earlier use.
func Resize[T any](slice *[]T, length int) { *slice = slices.Grow((*slice)[:0], length)[:length] }
