package exact

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/bits"
	"slices"
)

// The packed form holds the number of groups, their numbers, and a mask of the limbs that exist. For each such limb
// and each group there follow a shift, a width, and the values in that many bytes each. A limb is mostly sign bits
// and, for float32 data, trailing zeros, and the shift and the width leave those out.
// Then come the number of columns that are summed apart and, for each, its index and its sums in the same form.

// padding follows the last value, so that every value can be read and written as eight bytes.
const padding = 8

var errPacked = errors.New("malformed packed sums")

// AppendPacked appends the sums of the groups from first up to but not including end.
func (s *Sums) AppendPacked(data []byte, first, end int32) []byte {
	data = s.appendLimbs(data, first, end)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(s.Apart)))
	for _, column := range slices.Sorted(maps.Keys(s.Apart)) {
		data = binary.LittleEndian.AppendUint32(data, uint32(column))
		data = s.Apart[column].appendLimbs(data, first, end)
	}
	return data
}

func (s *Sums) appendLimbs(data []byte, first, end int32) []byte {
	from, _ := slices.BinarySearch(s.Groups, first)
	to, _ := slices.BinarySearch(s.Groups, end)
	data = binary.LittleEndian.AppendUint32(data, uint32(to-from))
	data, _ = binary.Append(data, binary.LittleEndian, s.Groups[from:to]) // the type has a fixed size
	var mask uint64
	for i, limb := range s.Limbs {
		if limb != nil {
			mask |= 1 << i
		}
	}
	data = binary.LittleEndian.AppendUint64(data, mask)
	for _, limb := range s.Limbs {
		for i := from; limb != nil && i < to; i++ {
			data = appendValues(data, limb[i*s.Width:][:s.Width])
		}
	}
	return append(data, make([]byte, padding)...)
}

func appendValues(data []byte, values []int64) []byte {
	var set, magnitudes uint64
	for _, value := range values {
		set |= uint64(value)
		magnitudes |= uint64(value ^ value>>63)
	}
	if set == 0 {
		return append(data, 0, 0)
	}
	shift := bits.TrailingZeros64(set) & 63
	width := bits.Len64(magnitudes>>shift)/8 + 1 // with room for the sign
	data = slices.Grow(append(data, byte(shift), byte(width)), width*len(values)+padding)
	space := data[len(data):cap(data)]
	for i, value := range values {
		binary.LittleEndian.PutUint64(space[i*width:], uint64(value>>shift))
	}
	return data[:len(data)+width*len(values)]
}

// Unpack reads sums of the given width, for at most so many groups, and returns the bytes that follow them.
func Unpack(data []byte, groups, width int) (_ *Sums, remainder []byte, _ error) {
	s, data, err := unpackLimbs(data, groups, width)
	if err != nil || len(data) < 4 {
		return nil, nil, errPacked
	}
	columns, data := binary.LittleEndian.Uint32(data), data[4:]
	for range columns {
		if len(data) < 4 {
			return nil, nil, errPacked
		}
		column := int(binary.LittleEndian.Uint32(data))
		var apart *Sums
		apart, data, err = unpackLimbs(data[4:], groups, 1)
		if err != nil || column >= width {
			return nil, nil, errPacked
		}
		*s.apartSums(column) = *apart
	}
	return s, data, nil
}

func unpackLimbs(data []byte, groups, width int) (_ *Sums, remainder []byte, _ error) {
	if len(data) < 4 {
		return nil, nil, errPacked
	}
	count := int(binary.LittleEndian.Uint32(data))
	if count > groups || len(data) < 4+4*count+8 {
		return nil, nil, errPacked
	}
	s := &Sums{Width: width, Groups: make([]int32, count)}
	_, _ = binary.Decode(data[4:], binary.LittleEndian, s.Groups) // the length has been checked
	mask := binary.LittleEndian.Uint64(data[4+4*count:])
	data = data[4+4*count+8:]
	for limb := range limbCount {
		for i := 0; mask>>limb&1 == 1 && i < count; i++ {
			if len(data) < 2 || data[1] > 8 || len(data) < 2+int(data[1])*width+padding {
				return nil, nil, errPacked
			}
			shift, size := data[0]&63, int(data[1])
			if size > 0 {
				values, unused := s.limb(limb)[i*width:][:width], uint(64-8*size)&63
				for j := range values {
					values[j] = int64(binary.LittleEndian.Uint64(data[2+j*size:])) << unused >> unused << shift
				}
			}
			data = data[2+size*width:]
		}
	}
	if len(data) < padding || !s.wellFormed() {
		return nil, nil, errPacked
	}
	return s, data[padding:], nil
}
