// Package bulk has the slices that travel as their own bytes. Every supported platform is little-endian.
// It imports nothing of this project's.
package bulk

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
