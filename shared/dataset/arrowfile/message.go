package arrowfile

import (
	"encoding/binary"
	"io"
)

// The kinds of message.
const (
	schemaMessage = 1 + iota
	dictionaryMessage
	batchMessage
)

// versionV5 is the value of Arrow's MetadataVersion since 1.0.
const versionV5 = 4

// message is the metadata of one IPC message, and where its body lies.
type message struct {
	kind, version  byte
	header         flat
	body, bodySize int64
}

func (m *message) end() int64 { return m.body + m.bodySize }

// metadataGuess is enough for most messages' metadata, which then takes one request.
const metadataGuess = 16 << 10

// readMessage reads the message at offset, which ends by limit. At the marker that ends a stream it gives one
// of no kind.
func readMessage(src io.ReaderAt, offset, limit int64) (*message, error) {
	if offset < 0 || limit-offset < 4 {
		return nil, errDamaged
	}
	data, err := readRange(src, offset, min(metadataGuess, limit-offset))
	if err != nil {
		return nil, err
	}
	// Since Arrow 0.15 a marker precedes the length.
	prefix := int64(4)
	if len(data) >= 8 && binary.LittleEndian.Uint32(data) == 0xffffffff {
		prefix = 8
	}
	size := prefix + int64(binary.LittleEndian.Uint32(data[prefix-4:]))
	switch {
	case size == prefix:
		return &message{body: offset + size}, nil
	case size > limit-offset:
		return nil, errDamaged
	case size > int64(len(data)):
		data, err = readRange(src, offset, size)
		if err != nil {
			return nil, err
		}
	}
	meta := root(data[prefix:size:size])
	header, ok := meta.child(messageHeader)
	m := &message{meta.byte(messageType), meta.byte(messageVersion), header, offset + size, meta.int64(messageBodySize)}
	if !ok || m.kind == 0 || m.bodySize < 0 || m.bodySize > limit-m.body {
		return nil, errDamaged
	}
	return m, nil
}

func readRange(src io.ReaderAt, offset, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := src.ReadAt(data, offset)
	return data, err
}
