package exchange

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"iter"
)

// Order is an item's place in a sorted stream. Its fields are compared in turn.
type Order struct {
	Group, Rank uint64
	Position    int64
}

// Compare returns a negative number if o comes before other, and 0 if they have the same place.
func (o Order) Compare(other Order) int {
	switch {
	case o.Group != other.Group:
		return cmp.Compare(o.Group, other.Group)
	case o.Rank != other.Rank:
		return cmp.Compare(o.Rank, other.Rank)
	}
	return cmp.Compare(o.Position, other.Position)
}

// Item is a record that a receiver can sort. The payload of one that was received never changes, and starts at a
// multiple of eight bytes if the length of every payload is such a multiple.
type Item struct {
	Order
	Payload []byte
}

// itemHeaderBytes is the size of the Order and of the payload's length.
const itemHeaderBytes = 32

var errItemCutShort = errors.New("a temporary file of this job ends in the middle of a record")

// AddItem is Add for a record that is an item.
func (s *Sender) AddItem(ctx context.Context, key int, item Item) error {
	var header [itemHeaderBytes]byte
	for i, word := range [...]uint64{item.Group, item.Rank, uint64(item.Position), uint64(len(item.Payload))} {
		binary.LittleEndian.PutUint64(header[8*i:], word)
	}
	s.gather(key, header[:])
	return s.Add(ctx, key, item.Payload)
}

// firstItem returns the item with which records begin, and the records after it.
func firstItem(records []byte) (item Item, rest []byte, err error) {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(records[8*i:]) }
	if len(records) < itemHeaderBytes || word(3) > uint64(len(records)-itemHeaderBytes) {
		return Item{}, nil, errItemCutShort
	}
	end := itemHeaderBytes + int(word(3))
	return Item{Order{word(0), word(1), int64(word(2))}, records[itemHeaderBytes:end:end]}, records[end:], nil
}

// Stream gives items one after another. It ends early if a read fails, so its user must check Err.
type Stream struct {
	// next returns false at the end.
	next  func() (Item, bool, error)
	head  Item
	found bool
	err   error
}

func newStream(next func() (Item, bool, error)) *Stream {
	s := &Stream{next: next}
	s.advance()
	return s
}

func (s *Stream) advance() {
	s.head, s.found, s.err = s.next()
	s.found = s.found && s.err == nil
}

// Peek returns the next item without taking it, or false if there is none.
func (s *Stream) Peek() (Item, bool) { return s.head, s.found }

// Err returns the error that ended the stream, if one did.
func (s *Stream) Err() error { return s.err }

// Through takes items for as long as their group is at most last.
func (s *Stream) Through(last uint64) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for s.found && s.head.Group <= last {
			item := s.head
			s.advance()
			if !yield(item) {
				return
			}
		}
	}
}
