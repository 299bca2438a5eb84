package wire

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// maxInline keeps the inline results of 200 workers, which arrive unasked, well within a connection's 64 MiB.
const maxInline = 128 << 10

var (
	encoding = must(cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.UserBufferEncMode())
	// Input is checked whole before it is decoded, so no length can claim more than the bytes that follow it.
	// File names need not be UTF-8.
	decoding = must(cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode())

	// A job's payloads are much the same size at every pass, so their buffers are worth keeping.
	buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

func must[Mode any](mode Mode, err error) Mode {
	if err != nil {
		panic(err)
	}
	return mode
}

func recycle(buf *bytes.Buffer) {
	buf.Reset()
	buffers.Put(buf)
}

// Payload is an encoded value, or the means to pull it from the connection that holds it.
type Payload struct {
	Size   int64
	Inline []byte `cbor:",omitempty"`
	Holder string `cbor:",omitempty"`
	ID     uint64 `cbor:",omitempty"`
}

// Offer encodes value once, for any number of receivers, and holds it until Withdraw. Within one process it is
// not encoded: a receiver shares its memory, so value is a pointer and the sender must not use it again.
func (c *Conn) Offer(value any) (Payload, error) {
	if c.Embedded() {
		id := c.embedded.lastID.Add(1)
		c.embedded.values.Store(id, value)
		return Payload{ID: id}, nil
	}
	buf := buffers.Get().(*bytes.Buffer)
	if err := encoding.MarshalToBuffer(value, buf); err != nil {
		return Payload{}, fmt.Errorf("encode a %T: %w", value, err)
	}
	size := int64(buf.Len())
	if size <= min(maxInline, c.control.MaxPayload()/2) {
		defer recycle(buf)
		return Payload{Size: size, Inline: bytes.Clone(buf.Bytes())}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastPayload++
	c.offered[c.lastPayload] = buf
	return Payload{Size: size, Holder: c.id, ID: c.lastPayload}, nil
}

// Withdraw frees a payload that this connection offered. Receivers that are still pulling it get ErrWithdrawn.
func (c *Conn) Withdraw(payload Payload) {
	if c.Embedded() {
		c.embedded.values.Delete(payload.ID)
	}
	if payload.Holder == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	buf := c.offered[payload.ID]
	if buf != nil {
		delete(c.offered, payload.ID)
		recycle(buf)
	}
}

// Fetch decodes a payload into value, pulling it first if need be.
// It fails as Unavailable if a chunk does not come within the connection's patience.
func (c *Conn) Fetch(ctx context.Context, payload Payload, value any) error {
	if c.Embedded() {
		offered, ok := c.embedded.values.Load(payload.ID)
		if !ok {
			return ErrWithdrawn
		}
		reflect.ValueOf(value).Elem().Set(reflect.ValueOf(offered).Elem())
		return nil
	}
	data := payload.Inline
	if payload.Holder != "" {
		buf := buffers.Get().(*bytes.Buffer)
		defer recycle(buf)
		if err := c.pull(ctx, payload, buf); err != nil {
			return err
		}
		data = buf.Bytes()
	}
	if err := decoding.Unmarshal(data, value); err != nil {
		return fmt.Errorf("decode a %T: %w", value, err)
	}
	return nil
}
