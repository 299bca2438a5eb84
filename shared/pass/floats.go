package pass

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
)

// Floats is a bulk slice that is encoded as its bytes. Every supported platform is little-endian.
type Floats []float64

// MarshalBinary returns the slice's own memory.
func (f Floats) MarshalBinary() ([]byte, error) { return arrow.GetBytes(f), nil }

// UnmarshalBinary copies data.
func (f *Floats) UnmarshalBinary(data []byte) error {
	if len(data)%arrow.Float64SizeBytes != 0 {
		return errors.New("a list of floats ends in the middle of a value")
	}
	*f = nil
	if len(data) > 0 {
		*f = make(Floats, len(data)/arrow.Float64SizeBytes)
		copy(arrow.GetBytes(*f), data)
	}
	return nil
}
