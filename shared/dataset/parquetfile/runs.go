package parquetfile

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

var (
	errShortPage = errors.New("a page has fewer values than it claims")
	errIndex     = errors.New("a page refers to a value that is not in its dictionary")
)

// runs reads Parquet's hybrid of run-length encoding and bit packing, from a buffer with slack.
type runs struct {
	data  []byte // what follows the current run
	width uint
	// The current run has left values: those in packed from bit on or, if packed is nil, value repeated.
	left   int
	packed []byte
	bit    uint
	value  uint64
}

func (r *runs) next() error {
	header, n := binary.Uvarint(r.data)
	if n <= 0 || header > math.MaxUint32 {
		return errShortPage
	}
	data := r.data[n:]
	r.left = int(header >> 1)
	if header&1 == 0 || r.width == 0 {
		size := int(r.width+7) / 8
		if size > len(data) {
			return errShortPage
		}
		r.left <<= 3 * (header & 1)
		r.packed, r.value = nil, binary.LittleEndian.Uint64(data[:8])&(1<<(8*size)-1)
		r.data = data[size:]
		return nil
	}
	size := r.left * int(r.width)
	r.left *= 8
	if size > len(data) { // Some writers do not pad the last group.
		size, r.left = len(data), 8*len(data)/int(r.width)
	}
	r.packed, r.bit, r.data = data[:size+slack], 0, data[size:]
	return nil
}

// take returns the next value. It is for callers that do more for each value than lookUp does.
func (r *runs) take() (uint64, error) {
	for r.left == 0 {
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	r.left--
	if r.packed == nil {
		return r.value, nil
	}
	value := word(r.packed, r.bit) & (1<<r.width - 1)
	r.bit += r.width
	return value, nil
}

// word returns at least 57 bits of packed, from bit on.
func word(packed []byte, bit uint) uint64 {
	at := bit >> 3
	return binary.LittleEndian.Uint64(packed[at:at+8]) >> (bit & 7)
}

// lookUp fills dst with the dictionary's entries at the next indices.
func lookUp[F table.Float | int32](dst, dictionary []F, r *runs) error {
	for len(dst) > 0 {
		if r.left == 0 {
			if err := r.next(); err != nil {
				return err
			}
		}
		part := dst[:min(r.left, len(dst))]
		dst, r.left = dst[len(part):], r.left-len(part)
		switch {
		case r.packed != nil:
			if !unpack(part, dictionary, r.packed, r.bit, r.width) {
				return errIndex
			}
			r.bit += uint(len(part)) * r.width
		case r.value < uint64(len(dictionary)):
			value := dictionary[r.value]
			for i := range part {
				part[i] = value
			}
		default:
			return errIndex
		}
	}
	return nil
}

// unpack is lookUp within one packed run. It takes as many indices from each word as the width allows.
func unpack[F table.Float | int32](dst, dictionary []F, packed []byte, bit, width uint) bool {
	width &= 63 // This spares each shift a range check.
	mask, size := uint64(1)<<width-1, uint64(len(dictionary))
	i := 0
	switch {
	case width <= 14:
		for ; i < len(dst)-3; i, bit = i+4, bit+4*width {
			w := word(packed, bit)
			a, b, c, d := w&mask, w>>width&mask, w>>width>>width&mask, w>>width>>width>>width&mask
			if a >= size || b >= size || c >= size || d >= size {
				return false
			}
			dst[i], dst[i+1], dst[i+2], dst[i+3] = dictionary[a], dictionary[b], dictionary[c], dictionary[d]
		}
	case width <= 19:
		for ; i < len(dst)-2; i, bit = i+3, bit+3*width {
			w := word(packed, bit)
			a, b, c := w&mask, w>>width&mask, w>>width>>width&mask
			if a >= size || b >= size || c >= size {
				return false
			}
			dst[i], dst[i+1], dst[i+2] = dictionary[a], dictionary[b], dictionary[c]
		}
	}
	for ; i < len(dst); i, bit = i+1, bit+width {
		index := word(packed, bit) & mask
		if index >= size {
			return false
		}
		dst[i] = dictionary[index]
	}
	return true
}

// mark is a run of slots in a page whose level is below the highest: nulls among definition levels, and the
// starts of rows among repetition levels. Two marks of one level never touch.
type mark struct{ from, to, level int32 }

// findMarks decodes the levels of a page into marks, whose memory it reuses.
func findMarks(marks []mark, data []byte, slots int, highest int16) ([]mark, error) {
	marks = marks[:0]
	var tooHigh bool
	add := func(from, to int, level uint64) {
		tooHigh = tooHigh || level > uint64(highest)
		if n := len(marks); n > 0 && marks[n-1].to == int32(from) && marks[n-1].level == int32(level) {
			marks[n-1].to = int32(to)
		} else {
			marks = append(marks, mark{int32(from), int32(to), int32(level)})
		}
	}
	r := runs{data: data, width: uint(bits.Len16(uint16(highest)))}
	for at := 0; at < slots; {
		if err := r.next(); err != nil {
			return nil, err
		}
		n := min(r.left, slots-at)
		switch {
		case r.packed == nil:
			if n > 0 && r.value != uint64(highest) {
				add(at, at+n, r.value)
			}
		case r.width == 1:
			for i := 0; i < n; i += 56 {
				for zeros := ^word(r.packed, uint(i)) & (1<<min(n-i, 56) - 1); zeros != 0; zeros &= zeros - 1 {
					slot := at + i + bits.TrailingZeros64(zeros)
					add(slot, slot+1, 0)
				}
			}
		default:
			for i := range n {
				if level := word(r.packed, uint(i)*r.width) & (1<<r.width - 1); level != uint64(highest) {
					add(at+i, at+i+1, level)
				}
			}
		}
		at += n
	}
	if tooHigh {
		return nil, errors.New("a page has levels that its column cannot have")
	}
	return marks, nil
}
