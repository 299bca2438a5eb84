package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

const (
	// batchValues is how many values pass through a scratch slice at a time.
	batchValues = 1024
	// maxDeltaBlock is far above the 128 to 2,048 that writers use. arrow-go allocates a block unchecked.
	maxDeltaBlock = 1 << 20
)

// values yields the values of one page, which leave out its nulls. dst is never empty.
type values[F table.Float] interface {
	Decode(dst []F) error
}

type plainValues[F table.Float] struct {
	number[F]
	data []byte
}

func (v *plainValues[F]) Decode(dst []F) error {
	size := len(dst) * v.width
	if size > len(v.data) {
		return errShortPage
	}
	v.convert(dst, v.data[:size])
	v.data = v.data[size:]
	return nil
}

type dictionaryValues[F table.Float] struct {
	entries []F
	indices runs
}

func (v *dictionaryValues[F]) Decode(dst []F) error { return lookUp(dst, v.entries, &v.indices) }

// libraryValues leaves a page's encoding to arrow-go, which is shown a required column of that one page.
func libraryValues[F table.Float](column *schema.Column, n number[F], encoding parquet.Encoding, data []byte, count int) (values[F], error) {
	switch encoding {
	case parquet.Encodings.DeltaBinaryPacked, parquet.Encodings.DeltaByteArray, parquet.Encodings.DeltaLengthByteArray:
		if block, _ := binary.Uvarint(data); block > maxDeltaBlock {
			return nil, errors.New("a delta-encoded page is damaged")
		}
	}
	rle := parquet.Encodings.RLE
	only := &onePage{page: file.NewDataPageV1(memory.NewBufferBytes(data), int32(count), encoding, rle, rle, int32(len(data)))}
	node, int64s := column.SchemaNode().(*schema.PrimitiveNode), together[F, int64](n)
	switch {
	case encoding == parquet.Encodings.DeltaByteArray:
		// The encoding is the same for fixed lengths, where arrow-go lacks it.
		node = schema.NewByteArrayNode("", parquet.Repetitions.Required, -1)
	case encoding == parquet.Encodings.DeltaBinaryPacked && column.PhysicalType() == parquet.Types.Int32:
		// DuckDB writes differences of 33 bits, which arrow-go accepts only between 64-bit integers.
		node, int64s = schema.NewInt64Node("", parquet.Repetitions.Required, -1), lowHalves(n)
	}
	required := schema.NewColumn(node, 0, 0)
	//nolint:staticcheck // It is the only exported way to the decoders. Reading batches needs no buffer pool.
	switch reader := file.NewColumnReader(required, only, memory.DefaultAllocator, nil).(type) {
	case *file.Float32ColumnChunkReader:
		return batched(reader, together[F, float32](n)), nil
	case *file.Float64ColumnChunkReader:
		return batched(reader, together[F, float64](n)), nil
	case *file.Int32ColumnChunkReader:
		return batched(reader, together[F, int32](n)), nil
	case *file.Int64ColumnChunkReader:
		return batched(reader, int64s), nil
	case *file.FixedLenByteArrayColumnChunkReader:
		return batched(reader, singly[F, parquet.FixedLenByteArray](n)), nil
	case *file.ByteArrayColumnChunkReader:
		return batched(reader, singly[F, parquet.ByteArray](n)), nil
	case *file.BooleanColumnChunkReader:
		return batched(reader, zeroOrOne[F]), nil
	}
	return nil, fmt.Errorf("%s cannot be encoded as %s", column.PhysicalType(), encoding)
}

func together[F table.Float, T table.Real](n number[F]) func([]F, []T) {
	return func(dst []F, src []T) { n.convert(dst, arrow.GetBytes(src)) }
}

func lowHalves[F table.Float](n number[F]) func([]F, []int64) {
	var low [batchValues]int32
	return func(dst []F, src []int64) {
		for i, value := range src {
			low[i] = int32(value)
		}
		n.convert(dst, arrow.GetBytes(low[:len(src)]))
	}
}

func singly[F table.Float, T ~[]byte](n number[F]) func([]F, []T) {
	return func(dst []F, src []T) {
		for i, value := range src {
			n.convert(dst[i:i+1], value)
		}
	}
}

func zeroOrOne[F table.Float](dst []F, src []bool) {
	clear(dst)
	for i, yes := range src {
		if yes {
			dst[i] = 1
		}
	}
}

type batchReader[T any] interface {
	ReadBatchInPage(size int64, values []T, definitions, repetitions []int16) (int64, int, error)
}

type batchedValues[F table.Float, T any] struct {
	reader  batchReader[T]
	convert func([]F, []T)
	scratch [batchValues]T
}

func batched[F table.Float, T any](reader batchReader[T], convert func([]F, []T)) values[F] {
	return &batchedValues[F, T]{reader: reader, convert: convert}
}

func (v *batchedValues[F, T]) Decode(dst []F) error {
	for len(dst) > 0 {
		_, n, err := v.reader.ReadBatchInPage(int64(min(len(dst), batchValues)), v.scratch[:], nil, nil)
		if err != nil {
			return err
		}
		if n == 0 {
			return errShortPage
		}
		v.convert(dst[:n], v.scratch[:n])
		dst = dst[n:]
	}
	return nil
}

// onePage is as much of a file.PageReader as a column reader needs to read one page that has no dictionary.
type onePage struct {
	file.PageReader
	page file.Page
	done bool
}

func (p *onePage) Page() file.Page { return p.page }
func (p *onePage) Err() error      { return nil }

func (p *onePage) Next() bool {
	first := !p.done
	p.done = true
	return first
}
