package parquetfile

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// A footer grows with the file, and so does the number of cursors. If each parsed all of it, time would be
// quadratic. So Inspect notes where each row group is described, and a cursor parses an excerpt with only its own.

// rowGroupsField is the id of FileMetaData.row_groups in parquet.thrift.
const rowGroupsField = 4

// locator is a Thrift protocol that notes where in the file the footer describes row groups.
type locator struct {
	*thrift.TCompactProtocol
	unread *bytes.Buffer
	end    int64
	depth  int
	field  int16 // at the top level

	list   span
	groups []span
}

// newLocator reads a footer that ends at an offset in its file.
func newLocator(footer []byte, end int64) *locator {
	unread := bytes.NewBuffer(footer)
	protocol := thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: unread}, nil)
	return &locator{TCompactProtocol: protocol, unread: unread, end: end}
}

func (l *locator) offset() int64 { return l.end - int64(l.unread.Len()) }

func (l *locator) betweenGroups() bool { return l.depth == 1 && l.field == rowGroupsField }

func (l *locator) ReadFieldBegin(ctx context.Context) (string, thrift.TType, int16, error) {
	name, kind, id, err := l.TCompactProtocol.ReadFieldBegin(ctx)
	if l.depth == 1 {
		l.field = id
	}
	return name, kind, id, err
}

func (l *locator) ReadListBegin(ctx context.Context) (thrift.TType, int, error) {
	if l.betweenGroups() {
		l.list.from, l.groups = l.offset(), nil
	}
	return l.TCompactProtocol.ReadListBegin(ctx)
}

func (l *locator) ReadStructBegin(ctx context.Context) (string, error) {
	if l.betweenGroups() {
		l.groups = append(l.groups, span{from: l.offset()})
	}
	l.depth++
	return l.TCompactProtocol.ReadStructBegin(ctx)
}

func (l *locator) ReadStructEnd(ctx context.Context) error {
	l.depth--
	if l.betweenGroups() {
		l.list.to = l.offset()
		l.groups[len(l.groups)-1].to = l.list.to
	}
	return l.TCompactProtocol.ReadStructEnd(ctx)
}

// detail gives the place of the list of row groups, as the Detail of a table.Info.
func (l *locator) detail() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(l.list.from)), uint64(l.list.to))
}

// excerpt reads the footer that lies in whole, without the row groups before and after a request's.
func excerpt(f *fetcher, whole span, req *table.Request) ([]byte, error) {
	list := span{int64(binary.BigEndian.Uint64(req.Detail)), int64(binary.BigEndian.Uint64(req.Detail[8:]))}
	first, last := req.Segments[0], req.Segments[len(req.Segments)-1]
	var data []byte
	for i, part := range []span{{whole.from, list.from}, {first.Offset, last.Offset + last.Size}, {list.to, whole.to}} {
		if i == 1 {
			const listOfStructs = 0xfc
			data = binary.AppendUvarint(append(data, listOfStructs), uint64(last.Index-first.Index+1))
		}
		stored, err := f.view(part.from, int(part.to-part.from))
		if err != nil {
			return nil, err
		}
		data = append(data, stored...)
	}
	return data, nil
}
