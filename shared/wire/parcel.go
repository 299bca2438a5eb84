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

// maxInline keeps the inline summaries of 200 workers, which arrive unasked, well within a connection's 64 MiB.
const maxInline = 128 << 10

var (
	encoding = must(cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.UserBufferEncMode())
	// Input is checked whole before it is decoded, so no length can claim more than the bytes that follow it.
	// File names need not be UTF-8.
	decoding = must(cbor.DecOptions{MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode())

	// A job's parcels are much the same size at every pass, so their buffers are worth keeping.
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

// Parcel is an encoded value, or the means to pull it from the connection that holds it.
type Parcel struct {
	Size   int64
	Inline []byte `cbor:",omitempty"`
	Holder string `cbor:",omitempty"`
	ID     uint64 `cbor:",omitempty"`
}

// Offer encodes value once, for any number of receivers, and holds it until Withdraw. Within one process it is
// not encoded: a receiver shares its memory, so value is a pointer and the sender must not use it again.
func (c *Conn) Offer(value any) (Parcel, error) {
	if c.Embedded() {
		id := c.embedded.lastID.Add(1)
		c.embedded.values.Store(id, value)
		return Parcel{ID: id}, nil
	}
	buf := buffers.Get().(*bytes.Buffer)
	if err := encoding.MarshalToBuffer(value, buf); err != nil {
		return Parcel{}, fmt.Errorf("encode a %T: %w", value, err)
	}
	size := int64(buf.Len())
	if size <= min(maxInline, c.control.MaxPayload()/2) {
		defer recycle(buf)
		return Parcel{Size: size, Inline: bytes.Clone(buf.Bytes())}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastParcel++
	c.offered[c.lastParcel] = buf
	return Parcel{Size: size, Holder: c.id, ID: c.lastParcel}, nil
}

// Withdraw frees a parcel that this connection offered. Receivers that are still pulling it get ErrWithdrawn.
func (c *Conn) Withdraw(parcel Parcel) {
	if c.Embedded() {
		c.embedded.values.Delete(parcel.ID)
	}
	if parcel.Holder == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if buf := c.offered[parcel.ID]; buf != nil {
		delete(c.offered, parcel.ID)
		recycle(buf)
	}
}

// Fetch decodes a parcel into value, pulling it first if need be.
// It fails as Unavailable if a chunk does not come within the connection's patience.
func (c *Conn) Fetch(ctx context.Context, parcel Parcel, value any) error {
	if c.Embedded() {
		offered, ok := c.embedded.values.Load(parcel.ID)
		if !ok {
			return ErrWithdrawn
		}
		reflect.ValueOf(value).Elem().Set(reflect.ValueOf(offered).Elem())
		return nil
	}
	data := parcel.Inline
	if parcel.Holder != "" {
		buf := buffers.Get().(*bytes.Buffer)
		defer recycle(buf)
		if err := c.pull(ctx, parcel, buf); err != nil {
			return err
		}
		data = buf.Bytes()
	}
	if err := decoding.Unmarshal(data, value); err != nil {
		return fmt.Errorf("decode a %T: %w", value, err)
	}
	return nil
}
