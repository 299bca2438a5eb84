package parquetfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/parquet/compress"
)

// wholePage is the size up to which a page of text is decompressed at once. Writers check a page's size only every
// thousand values or so, and long values can therefore make a page of hundreds of megabytes.
const wholePage = 2 << 20

// stream returns the decompressed bytes of a page. It holds only a part of a large page at a time, if the codec
// allows that. Otherwise the page is in the buffer.
func (r *pager) stream(c *chunk, p *page, into *buffer) (io.ReadCloser, error) {
	whole := func() ([]byte, error) { return r.body(c, p, into) }
	codec := c.codecOf(p)
	if p.size <= wholePage || codec == compress.Codecs.Lz4 || codec == compress.Codecs.Lz4Raw {
		data, err := whole()
		return io.NopCloser(bytes.NewReader(data)), err
	}
	if err := p.checkSizes(c); err != nil {
		return nil, err
	}
	levels := int64(p.repetitionBytes + p.definitionBytes)
	bare := io.NewSectionReader(r.fetcher, p.body.from, levels)
	stored := io.NewSectionReader(r.fetcher, p.body.from+levels, p.body.size()-levels)
	var values io.ReadCloser
	if codec == compress.Codecs.Snappy {
		values = io.NopCloser(&snappyStream{stored: bufio.NewReaderSize(stored, 2*snappyPiece), whole: whole, done: int(levels), size: p.size})
	} else {
		streaming, err := streamingCodec(codec)
		if err != nil {
			return nil, err
		}
		values = streaming.NewReader(bufio.NewReaderSize(stored, streamBuffer))
	}
	return struct {
		io.Reader
		io.Closer
	}{bufio.NewReaderSize(io.LimitReader(io.MultiReader(bare, values), int64(p.size)), streamBuffer), values}, nil
}

// snappyPiece is how much of a snappyStream is decompressed at a time.
const snappyPiece = 4 << 16

// snappyStream decompresses a long block of Snappy in pieces, which its libraries do not offer. The reference
// compressor and its ports start afresh every 64 KiB, so a piece of a multiple of that size is a block by itself.
// The format does not promise this, and a block from another compressor is decompressed whole.
type snappyStream struct {
	stored *bufio.Reader
	whole  func() ([]byte, error)
	// done counts the bytes of the page that have been decompressed, of size in all.
	done, size int

	started      bool
	block, piece []byte
	unread       []byte
}

func (s *snappyStream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		if s.done == s.size {
			return 0, io.EOF
		}
		if !s.nextPiece() {
			page, err := s.whole()
			if err != nil {
				return 0, err
			}
			s.unread = page[s.done:]
		}
		s.done += len(s.unread)
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// nextPiece reports whether the next piece could be decompressed by itself.
func (s *snappyStream) nextPiece() bool {
	if !s.started {
		s.started, s.piece = true, make([]byte, snappyPiece)
		if _, err := binary.ReadUvarint(s.stored); err != nil {
			return false
		}
	}
	size := min(snappyPiece, s.size-s.done)
	stored, _ := s.stored.Peek(s.stored.Size())
	length := snappyPrefix(stored, size)
	if length > len(stored) {
		return false
	}
	s.block = append(binary.AppendUvarint(s.block[:0], uint64(size)), stored[:length]...)
	_, _ = s.stored.Discard(length)
	s.unread = s.piece[:size]
	return decompress(compress.Codecs.Snappy, s.unread, s.block) == nil
}

// snappyPrefix is the length of the first elements that give at least size bytes. It is past the end if there are too few.
func snappyPrefix(stored []byte, size int) (at int) {
	const literal, shortCopy, longCopy, longestInTag = 0, 1, 3, 60
	for size > 0 {
		if at >= len(stored) {
			return math.MaxInt
		}
		kind, length := int(stored[at]&3), int(stored[at]>>2)+1
		at++
		switch kind {
		case literal:
			if extra := length - longestInTag; extra > 0 {
				var word [4]byte
				copy(word[:extra], stored[at:])
				length, at = int(binary.LittleEndian.Uint32(word[:]))+1, at+extra
			}
			at += length
		case shortCopy:
			length, at = (length-1)&7+4, at+1
		case longCopy:
			at += 4
		default:
			at += 2
		}
		size -= length
	}
	return at
}
