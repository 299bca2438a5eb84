package parquetfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/thrift/lib/go/thrift"
)

const (
	// A page header is looked for in the usual size first. Only statistics of long values make it larger.
	usualHeader = 256
	maxHeader   = 1 << 20
	// trustedPage is the size up to which a page's header is believed without the footer's support.
	trustedPage = 8 << 20
)

// page is a page's header. arrow-go keeps its own private, and so can neither pass over a page without
// decompressing it nor verify a checksum.
type page struct {
	kind file.PageType
	// body is where the stored bytes lie, and size is their length once decompressed.
	body span
	size int
	// slots counts values, nulls and empty lists. Only version 2 pages know their rows.
	slots, rows int
	encoding    parquet.Encoding

	// Version 1 compresses levels along with the values. Version 2 stores them bare, in front.
	repetitionEncoding, definitionEncoding parquet.Encoding
	repetitionBytes, definitionBytes       int
	bare                                   bool

	checksummed bool
	checksum    uint32
}

func (p *page) isData() bool {
	return p.kind == file.PageTypeDataPage || p.kind == file.PageTypeDataPageV2
}

// set takes a number from the header. The ids are those of parquet.thrift; parent is 0 at the top level.
func (p *page) set(parent, id int16, value int32) {
	const data, dictionary, dataV2 = 5, 7, 8
	switch [2]int16{parent, id} {
	case [2]int16{0, 1}:
		p.kind = file.PageType(value)
	case [2]int16{0, 2}:
		p.size = int(value)
	case [2]int16{0, 3}:
		p.body.to = int64(value)
	case [2]int16{0, 4}:
		p.checksummed, p.checksum = true, uint32(value)
	case [2]int16{data, 1}, [2]int16{dictionary, 1}, [2]int16{dataV2, 1}:
		p.slots = int(value)
	case [2]int16{data, 2}, [2]int16{dictionary, 2}, [2]int16{dataV2, 4}:
		p.encoding = parquet.Encoding(value)
	case [2]int16{data, 3}:
		p.definitionEncoding = parquet.Encoding(value)
	case [2]int16{data, 4}:
		p.repetitionEncoding = parquet.Encoding(value)
	case [2]int16{dataV2, 3}:
		p.rows = int(value)
	case [2]int16{dataV2, 5}:
		p.definitionBytes = int(value)
	case [2]int16{dataV2, 6}:
		p.repetitionBytes = int(value)
	case [2]int16{dataV2, 7}:
		p.bare = value == 0
	}
}

func (p *page) parse(in *thrift.TCompactProtocol, parent int16) error {
	ctx := context.Background()
	if _, err := in.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := in.ReadFieldBegin(ctx)
		switch {
		case err != nil:
		case kind == thrift.STOP:
			return in.ReadStructEnd(ctx)
		case kind == thrift.I32:
			var value int32
			value, err = in.ReadI32(ctx)
			p.set(parent, id, value)
		case kind == thrift.BOOL:
			var yes bool
			yes, err = in.ReadBool(ctx)
			if !yes {
				p.set(parent, id, 0)
			}
		case kind == thrift.STRUCT && parent == 0 && id != 0:
			err = p.parse(in, id)
		default:
			err = thrift.SkipDefaultDepth(ctx, in, kind)
		}
		if err != nil {
			return err
		}
	}
}

// pager reads pages, for all the columns of a cursor.
type pager struct {
	fetcher  *fetcher
	input    bytes.Buffer
	protocol *thrift.TCompactProtocol
}

// header reads the header at offset.
func (r *pager) header(offset int64) (page, error) {
	for size := int64(usualHeader); size <= maxHeader; size *= 64 {
		data, err := r.fetcher.view(offset, int(min(size, r.fetcher.src.Size-offset)))
		if err != nil {
			return page{}, err
		}
		if r.protocol == nil {
			r.protocol = thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: &r.input}, nil)
		}
		r.input = *bytes.NewBuffer(data)
		var p page
		if p.parse(r.protocol, 0) != nil {
			r.protocol = nil // It is left in the middle of a struct.
			continue
		}
		if min(int(p.body.to), p.size, p.slots, p.rows, p.repetitionBytes, p.definitionBytes) < 0 {
			break
		}
		from := offset + int64(len(data)-r.input.Len())
		p.body = span{from, from + p.body.to}
		r.fetcher.ahead.finish(span{offset, from})
		return p, nil
	}
	return page{}, fmt.Errorf("the page header at byte %d is damaged", offset)
}

// pass notes that a page's body will not be read, or not again.
func (r *pager) pass(p *page) { r.fetcher.ahead.finish(p.body) }

func (p *page) checkSizes(c *chunk) error {
	levels := p.repetitionBytes + p.definitionBytes
	if int64(p.size) > max(c.uncompressed, trustedPage) || p.body.from >= c.to && p.size > 0 || levels > min(p.size, int(p.body.size())) {
		return errPageSize
	}
	return nil
}

func (c *chunk) codecOf(p *page) compress.Compression {
	if p.bare {
		return compress.Codecs.Uncompressed
	}
	return c.codec
}

// body decompresses a page of a chunk into a buffer.
func (r *pager) body(c *chunk, p *page, into *buffer) ([]byte, error) {
	if err := p.checkSizes(c); err != nil {
		return nil, err
	}
	stored, err := r.fetcher.view(p.body.from, int(p.body.size()))
	if err != nil {
		return nil, fmt.Errorf("cannot read a page: %w", err)
	}
	defer r.pass(p)
	if p.checksummed && crc32.ChecksumIEEE(stored) != p.checksum {
		return nil, errors.New("a page does not match its checksum")
	}
	data, levels := into.resize(p.size), p.repetitionBytes+p.definitionBytes
	copy(data, stored[:levels])
	return data, decompress(c.codecOf(p), data[levels:], stored[levels:])
}
