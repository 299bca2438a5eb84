package arrowfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// loader fetches and decompresses ranges of one batch's buffers. To spare its recursive callers, its methods
// report errors through check and must.
type loader struct {
	bigEndian  bool
	dictionary func(*field) arrow.ArrayData
	codecs     *codecs
	// keep stops memory from being reused after reset.
	keep bool

	src   io.ReaderAt
	batch *batch
	body  []byte // all of the batch's body, or nil

	slab   []byte
	used   int64 // of the slab
	packed []byte
}

// failure carries an error up to catch.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// catch, when deferred, puts the error that check or must raised in *err.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}

func (l *loader) start(src io.ReaderAt, b *batch) { l.src, l.batch, l.body = src, b, nil }

// reset frees all that alloc has given.
func (l *loader) reset() { l.used = 0 }

// alloc gives memory that is not zeroed. Slabs double, so that a reader soon stops allocating.
func (l *loader) alloc(size int64) []byte {
	if l.keep {
		return make([]byte, size)
	}
	padded := (size + 15) &^ 15
	if l.used+padded > int64(len(l.slab)) {
		l.slab, l.used = make([]byte, max(padded+padded/16, min(2*int64(len(l.slab)), wholeBody))), 0
	}
	l.used += padded
	return l.slab[l.used-padded:][:size:size]
}

func (l *loader) fetchBody() { l.body = l.fetch(l.batch.body, l.batch.bodySize, l.alloc) }

// fetch gives a range of the file, from the body if that is held.
func (l *loader) fetch(offset, size int64, alloc func(int64) []byte) []byte {
	if l.body != nil {
		return l.body[offset-l.batch.body:][:size:size]
	}
	data := alloc(size)
	_, err := l.src.ReadAt(data, offset)
	check(err)
	return data
}

func (l *loader) allocPacked(size int64) []byte {
	if int64(cap(l.packed)) < size {
		l.packed = make([]byte, size)
	}
	return l.packed[:size]
}

// toEnd stands for the end of a buffer.
const toEnd = -1

// bytes gives a range of a buffer's decompressed contents.
func (l *loader) bytes(buffer span, start, end int64) []byte {
	if start == end || end == toEnd && buffer.Size == 0 {
		return nil
	}
	within := func(size int64) int64 {
		if end == toEnd {
			end = size
		}
		must(start <= end && end <= size)
		return end - start
	}
	if !l.batch.compressed {
		return l.fetch(buffer.Offset+start, within(buffer.Size), l.alloc)
	}
	// A compressed buffer begins with its full size, or with -1 if it was left as it is.
	must(buffer.Size >= 8)
	packed := l.fetch(buffer.Offset, buffer.Size, l.allocPacked)
	size, packed := int64(binary.LittleEndian.Uint64(packed)), packed[8:]
	if size == -1 {
		data := l.alloc(within(int64(len(packed))))
		copy(data, packed[start:])
		return data
	}
	must(size/mostExpansion <= buffer.Size)
	data := l.alloc(within(size))
	if err := l.codecs.decompress(data, l.batch.codec, packed, start, end == size); err != nil {
		check(fmt.Errorf("%w: %w", errDamaged, err))
	}
	return data
}

// mostExpansion is more than Zstandard can reach, with 128 KiB from a block of 4 bytes.
const mostExpansion = 1 << 15

// codecs holds the decompressors, made on first use.
type codecs struct {
	lz4  *lz4.Reader
	zstd *zstd.Decoder
}

// decompress fills dst with the contents from start on, which last says reach their end.
func (c *codecs) decompress(dst []byte, codec byte, packed []byte, start int64, last bool) (err error) {
	var contents io.Reader
	switch codec {
	case 0:
		if c.lz4 == nil {
			c.lz4 = lz4.NewReader(nil)
		}
		c.lz4.Reset(bytes.NewReader(packed))
		contents = c.lz4
	case 1:
		if c.zstd == nil {
			c.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
			if err != nil {
				return err
			}
		}
		if err := c.zstd.Reset(bytes.NewReader(packed)); err != nil {
			return err
		}
		contents = c.zstd
	default:
		return fmt.Errorf("unknown codec %d", codec)
	}
	if _, err := io.CopyN(io.Discard, contents, start); err != nil {
		return err
	}
	if _, err := io.ReadFull(contents, dst); err != nil || !last {
		return err
	}
	// Reading to the end verifies the frame's checksum, if it has one.
	_, err = io.Copy(io.Discard, io.LimitReader(contents, 1))
	return err
}

func (c *codecs) close() {
	if c.zstd != nil {
		c.zstd.Close()
	}
}
