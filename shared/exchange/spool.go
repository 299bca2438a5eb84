package exchange

import "context"

const (
	// A spool is written in objects, and read in chunks, of about these sizes.
	spoolObjectBytes = 2 << 20
	spoolChunkBytes  = 512 << 10

	// SpoolBytes is the memory that writing a spool takes, beside what the store needs.
	SpoolBytes = 2 * spoolObjectBytes
)

// Spool keeps a sequence of items in the exchange, for one thread to read again as often as it likes.
type Spool struct{ sender Sender }

// NewSpool returns an empty spool, which its user must delete.
func (e Exchange) NewSpool() *Spool { return &Spool{Sender{Exchange: e, Limit: spoolObjectBytes}} }

// Add appends a copy of an item.
func (s *Spool) Add(ctx context.Context, item Item) error {
	return s.sender.AddItem(ctx, s.sender.bytes/spoolChunkBytes, item)
}

// Finish must be called after the last Add, and before Read.
func (s *Spool) Finish(ctx context.Context) error {
	err := s.sender.flush(ctx)
	s.sender.records = nil
	return err
}

// Read returns the items in the order in which they were added.
func (s *Spool) Read(ctx context.Context) *Stream {
	var (
		objects = s.sender.sent
		chunk   int
		records []byte
	)
	return newStream(func() (item Item, found bool, err error) {
		if len(records) == 0 {
			if len(objects) == 0 || ctx.Err() != nil {
				return Item{}, false, context.Cause(ctx)
			}
			records, err = s.sender.read(ctx, &objects[0], chunk)
			if err != nil {
				return Item{}, false, err
			}
			chunk++
			if chunk == len(objects[0].Keys) {
				objects, chunk = objects[1:], 0
			}
		}
		item, records, err = firstItem(records)
		return item, true, err
	})
}

// Delete removes the spool's objects.
func (s *Spool) Delete(ctx context.Context) {
	s.sender.Delete(ctx, s.sender.sent)
	s.sender.sent = nil
}
