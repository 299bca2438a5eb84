package exact

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/fxamacker/cbor/v2"
)

// encoded is Sums with its slices as little-endian bytes.
type encoded struct {
	_      struct{} `cbor:",toarray"`
	Width  int32
	Groups []byte
	Limbs  map[uint8]borrowed
}

// borrowed is bytes that still belong to the message that is being decoded.
type borrowed []byte

func (b *borrowed) UnmarshalBinary(data []byte) error {
	*b = data
	return nil
}

var errMalformed = errors.New("malformed sums")

// MarshalCBOR encodes the sums.
func (s Sums) MarshalCBOR() ([]byte, error) {
	e := encoded{Width: int32(s.width), Groups: arrow.GetBytes(s.groups), Limbs: map[uint8]borrowed{}}
	for i, limb := range s.limbs {
		if limb != nil {
			e.Limbs[uint8(i)] = arrow.GetBytes(limb)
		}
	}
	return cbor.Marshal(e)
}

// UnmarshalCBOR decodes the sums, and checks their shape.
func (s *Sums) UnmarshalCBOR(data []byte) error {
	var e encoded
	if err := cbor.Unmarshal(data, &e); err != nil {
		return err
	}
	*s = Sums{width: int(e.Width), groups: make([]int32, len(e.Groups)/arrow.Int32SizeBytes)}
	copy(arrow.GetBytes(s.groups), e.Groups)
	for i, group := range s.groups {
		if s.width <= 0 || group < 0 || i > 0 && group <= s.groups[i-1] {
			return errMalformed
		}
	}
	for i, limb := range e.Limbs {
		if i >= limbCount || len(limb) != len(s.groups)*s.width*arrow.Int64SizeBytes {
			return errMalformed
		}
		copy(arrow.GetBytes(s.limb(int(i))), limb)
	}
	return nil
}
