package csvfile

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sort"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

const (
	// mostAccessPoints bounds the access points of a whole input, since each adds 32 KiB to the plan.
	mostAccessPoints = 256
	// leastAccessSpacing is the fewest compressed bytes between two access points.
	leastAccessSpacing = 1 << 20
)

// accessPoint is the start of a deflate block, with all that it takes to inflate from there. The method is
// that of zran.c among zlib's examples.
type accessPoint struct {
	// Text is the offset in the text. Byte and Bit are the place in the file.
	Text, Byte int64
	Bit        uint8
	// Window is the text before the point, to which the block may refer.
	Window []byte
}

// lastAccessPoint gives the last point at or before an offset in the text, or nil.
func lastAccessPoint(points []accessPoint, offset int64) *accessPoint {
	after := sort.Search(len(points), func(i int) bool { return points[i].Text > offset })
	if after == 0 {
		return nil
	}
	return &points[after-1]
}

// gzipReader inflates a gzip file, which is a series of members: each has a header, deflate blocks and a
// checksum. It stands in for gzip.Reader, which can neither report the starts of blocks nor begin at one.
type gzipReader struct {
	file     *io.SectionReader
	buffered *bufio.Reader
	header   gzip.Reader

	// member inflates the current member, and is nil between members.
	member io.Reader
	// memberText and memberByte are the offsets at which the current member's blocks start.
	memberText, memberByte int64
	// resumed is set if the current member was not read from its start, so that its checksum is unknown.
	resumed  bool
	checksum uint32
	// text counts the bytes that Read has given.
	text int64

	// points, if not nil, receives an access point whenever the file has been read up to nextPoint.
	points             *[]accessPoint
	nextPoint, spacing int64
}

// newGzipReader starts at an access point, or at the start of the file if that is nil.
func newGzipReader(src table.Source, point *accessPoint, readBytes int64) *gzipReader {
	var start int64
	if point != nil {
		start = point.Byte
	}
	z := &gzipReader{file: io.NewSectionReader(src, start, src.Size-start)}
	z.buffered = bufio.NewReaderSize(z.file, int(readBytes))
	if point != nil {
		checkpoint := flate.InflateCheckpoint{CompressedOffset: point.Byte, BitOffset: point.Bit, Window: point.Window}
		z.member, z.resumed = flate.NewReaderOpts(z.buffered, flate.WithResumeFrom(checkpoint)), true
	}
	return z
}

// recordAccessPoints makes a reader that is at the start of its file append points as it passes them.
func (z *gzipReader) recordAccessPoints(points *[]accessPoint, inputBytes int64) {
	z.spacing = max(inputBytes/mostAccessPoints, leastAccessSpacing)
	if z.file.Size() > z.spacing {
		z.points, z.nextPoint = points, z.spacing
	}
}

// passBlock is called where a block of the current member may start.
func (z *gzipReader) passBlock(block flate.InflateCheckpoint) {
	at := z.memberByte + block.CompressedOffset
	if at < z.nextPoint || block.Final {
		return
	}
	z.nextPoint = at + z.spacing
	*z.points = append(*z.points, accessPoint{
		Text: z.memberText + block.UncompressedOffset, Byte: at, Bit: block.BitOffset, Window: slices.Clone(block.Window),
	})
}

func (z *gzipReader) Read(p []byte) (int, error) {
	if z.member == nil {
		err := z.startMember()
		if err != nil {
			return 0, err
		}
	}
	n, err := z.member.Read(p)
	z.text += int64(n)
	if !z.resumed {
		z.checksum = crc32.Update(z.checksum, crc32.IEEETable, p[:n])
	}
	if isEnd(err) {
		err = z.endMember()
	}
	if err != nil {
		return n, fmt.Errorf("damaged gzip data: %w", err)
	}
	return n, nil
}

// startMember reads a member's header. It gives io.EOF if there are no more members.
func (z *gzipReader) startMember() error {
	// Given a bufio.Reader, gzip.Reader takes the header from it and no more.
	err := z.header.Reset(z.buffered)
	if isEnd(err) {
		return err
	}
	if err != nil {
		return fmt.Errorf("damaged gzip data: %w", err)
	}
	read, err := z.file.Seek(0, io.SeekCurrent)
	z.memberText, z.memberByte = z.text, read-int64(z.buffered.Buffered())
	var options []flate.ReaderOpt
	if z.points != nil {
		z.passBlock(flate.InflateCheckpoint{})
		options = append(options, flate.WithEobCallback(z.passBlock))
	}
	z.member, z.resumed, z.checksum = flate.NewReaderOpts(z.buffered, options...), false, 0
	return err
}

// endMember reads the checksum and the length with which a member ends.
func (z *gzipReader) endMember() error {
	z.member = nil
	var trailer struct{ Checksum, Length uint32 }
	err := binary.Read(z.buffered, binary.LittleEndian, &trailer)
	switch {
	case isEnd(err):
		return io.ErrUnexpectedEOF
	case err == nil && !z.resumed && (trailer.Checksum != z.checksum || trailer.Length != uint32(z.text-z.memberText)):
		return gzip.ErrChecksum
	}
	return err
}
