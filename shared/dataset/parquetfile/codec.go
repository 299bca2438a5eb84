package parquetfile

import (
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/zstd"
)

var errPageSize = errors.New("the page does not have the size that its header gives")

// The codecs are registered, rather than just called, so that carried columns get them too.
func init() {
	builtIn := func(c compress.Compression) compress.Codec {
		codec, _ := compress.GetCodec(c)
		return codec
	}
	codecs := compress.Codecs
	compress.RegisterCodec(codecs.Snappy, sizedCodec{builtIn(codecs.Snappy), snappySize})
	compress.RegisterCodec(codecs.Zstd, sizedCodec{builtIn(codecs.Zstd), zstdSize})
	compress.RegisterCodec(codecs.Lz4, hadoopLZ4{builtIn(codecs.Lz4Raw)})
}

// sizedCodec guards a codec that would allocate whatever size its input claims.
type sizedCodec struct {
	compress.Codec
	claimed func(src []byte) uint64
}

// DecodeWithError implements compress.ErrorCodec.
func (c sizedCodec) DecodeWithError(dst, src []byte) ([]byte, error) {
	if c.claimed(src) > uint64(len(dst)) {
		return nil, errPageSize
	}
	return compress.Decode(c.Codec, dst, src)
}

func snappySize(src []byte) uint64 {
	size, _ := binary.Uvarint(src)
	return size
}

func zstdSize(src []byte) uint64 {
	var header zstd.Header
	if header.Decode(src) != nil {
		return 0
	}
	return header.FrameContentSize
}

// hadoopLZ4 reads the deprecated LZ4 codec. Hadoop puts both sizes before each block, while other writers
// stored one bare block under the same name.
type hadoopLZ4 struct{ compress.Codec }

// DecodeWithError implements compress.ErrorCodec.
func (c hadoopLZ4) DecodeWithError(dst, src []byte) ([]byte, error) {
	out, in := dst, src
	for len(in) >= 8 {
		size, packed := int(binary.BigEndian.Uint32(in)), int(binary.BigEndian.Uint32(in[4:]))
		if size > len(out) || packed > len(in)-8 {
			break
		}
		if block, err := compress.Decode(c.Codec, out[:size], in[8:8+packed]); err != nil || len(block) != size {
			break
		}
		out, in = out[size:], in[8+packed:]
	}
	if len(in) == 0 && len(out) == 0 {
		return dst, nil
	}
	return compress.Decode(c.Codec, dst, src)
}

// streamingCodec returns a codec that can decompress from a reader.
func streamingCodec(compression compress.Compression) (compress.StreamingCodec, error) {
	codec, err := compress.GetCodec(compression)
	if sized, ok := codec.(sizedCodec); ok {
		codec = sized.Codec
	}
	streaming, _ := codec.(compress.StreamingCodec)
	return streaming, err
}

// decompress fills dst exactly.
func decompress(compression compress.Compression, dst, src []byte) error {
	codec, err := compress.GetCodec(compression)
	if err != nil || len(dst) == 0 {
		return err
	}
	out, err := compress.Decode(codec, dst, src)
	if err == nil && len(out) != len(dst) {
		return errPageSize
	}
	return err
}
