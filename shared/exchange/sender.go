package exchange

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Sender gathers one thread's records, and sends an object whenever they fill its buffer.
type Sender struct {
	Exchange
	// Limit is the number of bytes from which the records are sent.
	Limit int

	records [][]byte
	bytes   int
	sent    []Object
}

// Add copies a record. A receiver gets a key's records one after another, so each must show where it ends.
func (s *Sender) Add(ctx context.Context, key int, record []byte) error {
	s.gather(key, record)
	if s.bytes < s.Limit {
		return nil
	}
	return s.flush(ctx)
}

func (s *Sender) gather(key int, record []byte) {
	if key >= len(s.records) {
		s.records = append(s.records, make([][]byte, key+1-len(s.records))...)
	}
	s.records[key] = append(s.records[key], record...)
	s.bytes += len(record)
}

func (s *Sender) flush(ctx context.Context) error {
	if s.bytes == 0 {
		return nil
	}
	object, err := s.Send(ctx, s.records)
	if err != nil {
		return err
	}
	s.sent, s.bytes = append(s.sent, object), 0
	for key, records := range s.records {
		s.records[key] = records[:0]
		// The next records of a key are likely to be about as many. A much larger buffer is not kept, since input that is
		// sorted by key would leave every key with one of the full size.
		if object.held != nil || cap(records) > len(records)+len(records)/2 {
			s.records[key] = make([]byte, 0, len(records)+len(records)/8)
		}
	}
	return nil
}

// Finish sends what the senders still hold, and returns all their objects.
func Finish(ctx context.Context, senders []Sender) ([]Object, error) {
	var group errgroup.Group
	for i := range senders {
		group.Go(func() error { return senders[i].flush(ctx) })
	}
	err := group.Wait()
	var sent []Object
	for i := range senders {
		sent = append(sent, senders[i].sent...)
	}
	return sent, err
}
