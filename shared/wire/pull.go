package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/fault"
)

const (
	maxChunk       = 512 << 10
	chunksInFlight = 4 // chunks of one payload in flight

	// A payload's size is only a claim. Memory is given to it up to trustedBytes, or growthFactor times what has arrived.
	trustedBytes = 16 << 20
	growthFactor = 16
)

// ErrWithdrawn means that the holder has no such payload.
var ErrWithdrawn = errors.New("the sender no longer holds the message")

// chunk asks for a range of a payload. The answer is those bytes, or none if there is no such range.
type chunk struct {
	ID             uint64
	Size           int64 // of the whole payload
	Offset, Length int64
}

func (c *Conn) answerPull(msg *nats.Msg) {
	var want chunk
	// A reply to a subject outside the pool could be denied, which would end this process.
	if cbor.Unmarshal(msg.Data, &want) != nil || !strings.HasPrefix(msg.Reply, c.prefix) {
		return
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	_ = msg.Respond(want.of(c.offered[want.ID])) // If this fails, the receiver asks again.
}

func (want chunk) of(payload *bytes.Buffer) []byte {
	if payload == nil || want.Size != int64(payload.Len()) ||
		want.Offset < 0 || want.Length < 0 || want.Length > want.Size-want.Offset {
		return nil
	}
	return payload.Bytes()[want.Offset:][:want.Length]
}

// pull fills the empty buf with the payload.
func (c *Conn) pull(ctx context.Context, payload Payload, buf *bytes.Buffer) error {
	if !isName(payload.Holder) {
		return errors.New("the holder of a message has no valid name")
	}
	chunkBytes := min(maxChunk, max(c.bulk.MaxPayload(), 1))
	for have := int64(0); have < payload.Size; have = int64(buf.Len()) {
		// Dividing down from the full size keeps the earlier stages, which are copied, a small share of it.
		goal := payload.Size
		for goal > max(trustedBytes, int64(buf.Cap()), have*growthFactor+growthFactor) {
			goal /= growthFactor
		}
		buf.Grow(int(goal - have))
		space := buf.AvailableBuffer()[:goal-have]

		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(chunksInFlight)
		for offset := have; offset < goal; offset += chunkBytes {
			want := chunk{ID: payload.ID, Size: payload.Size, Offset: offset, Length: min(chunkBytes, goal-offset)}
			group.Go(func() error { return c.pullChunk(ctx, payload.Holder, want, space[offset-have:]) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		// The bytes are in place already, so this only moves the buffer's end.
		buf.Write(space)
	}
	return nil
}

func (c *Conn) pullChunk(ctx context.Context, holder string, want chunk, into []byte) error {
	request, err := cbor.Marshal(want)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(c.timing.Patience)
	wait := c.timing.Silence / 2
	for ctx.Err() == nil {
		attempt, cancel := context.WithTimeout(ctx, min(wait, time.Until(deadline)))
		answer, err := c.bulk.RequestWithContext(attempt, c.prefix+"pull."+holder, request)
		cancel()
		switch {
		case err == nil && len(answer.Data) == 0:
			return ErrWithdrawn
		case err == nil && int64(len(answer.Data)) != want.Length:
			return fmt.Errorf("asked for %d bytes of a message and got %d", want.Length, len(answer.Data))
		case err == nil:
			copy(into, answer.Data)
			return nil
		case time.Now().After(deadline):
			return fault.Unavailable.Errorf("part of a message did not come over NATS within %s: %w", c.timing.Patience, err)
		case errors.Is(err, context.DeadlineExceeded):
			wait *= 2 // The holder may just be overloaded, and asking again adds to that.
		default: // One side is reconnecting.
			select {
			case <-ctx.Done():
			case <-time.After(c.timing.Heartbeat):
			}
		}
	}
	return context.Cause(ctx)
}
