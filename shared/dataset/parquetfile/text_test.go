package parquetfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
)

// encodeText writes columns of text, in which array.NullValueStr stands for null.
func encodeText(t testing.TB, columns [][]string, options ...parquet.WriterProperty) []byte {
	fields := make([]arrow.Field, len(columns))
	for i := range fields {
		fields[i] = arrow.Field{Name: fmt.Sprint("t", i), Type: arrow.BinaryTypes.String, Nullable: slices.Contains(columns[i], array.NullValueStr)}
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for i, column := range columns {
		for _, value := range column {
			require.NoError(t, builder.Field(i).AppendValueFromString(value))
		}
	}
	all := array.NewTableFromRecords(builder.Schema(), []arrow.RecordBatch{builder.NewRecordBatch()})
	var out bytes.Buffer
	properties := parquet.NewWriterProperties(append(options, parquet.WithStats(false))...)
	require.NoError(t, pqarrow.WriteTable(all, &out, 1<<20, properties, pqarrow.DefaultWriterProps()))
	return out.Bytes()
}

func TestAnyRangeOfText(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for round := range 60 {
		rows := 1 + rng.Int64N(800)
		columns := make([][]string, 2)
		for range rows {
			columns[0] = append(columns[0], []string{"", array.NullValueStr, fmt.Sprint(rng.IntN(300))}[rng.IntN(3)])
			columns[1] = append(columns[1], strings.Repeat("x", rng.IntN(9)))
		}
		s := mustInspect(t, encodeText(t, columns, parquet.WithDataPageSize(rng.Int64N(500)), parquet.WithBatchSize(1+rng.Int64N(50)),
			parquet.WithDictionaryPageSizeLimit(rng.Int64N(2000)), parquet.WithDataPageVersion(parquet.DataPageVersion(rng.IntN(2)))))
		s.remote = round%2 == 0
		from := rng.Int64N(rows)
		to := from + 1 + rng.Int64N(rows-from)
		got, err := cells(s.request(from, to-from))
		require.NoError(t, err, round)
		require.Equal(t, [][]string{columns[0][from:to], columns[1][from:to]}, got, round)

		req := s.request(from, to-from)
		req.Coded = true
		coded, err := cells(req)
		require.NoError(t, err, round)
		require.Equal(t, got, coded, round)
	}
}

// longValues has short values on both sides of 6 MB of long ones.
func longValues() []string {
	values := slices.Repeat([]string{"short", array.NullValueStr}, 500)
	for i := range 60 {
		values[300+i] = strings.Repeat(fmt.Sprint(1000+i), 25_000)
	}
	return values
}

func TestLongValuesComeInSmallBatches(t *testing.T) {
	values := longValues()
	columns := [][]string{values, slices.Repeat([]string{"a"}, len(values))}
	c := compress.Codecs
	for i, codec := range []compress.Compression{c.Uncompressed, c.Snappy, c.Zstd, c.Gzip, c.Lz4Raw} {
		for _, dictionary := range []bool{false, true} {
			s := mustInspect(t, encodeText(t, columns, parquet.WithCompression(codec), parquet.WithDictionaryDefault(dictionary),
				parquet.WithDataPageSize(1<<30), parquet.WithDictionaryPageSizeLimit(1<<30), parquet.WithDataPageVersion(parquet.DataPageVersion(i%2))))
			req := s.request(0, s.rows())
			req.Memory = 0
			got, err := cells(req)
			require.NoError(t, err, codec)
			require.True(t, slices.EqualFunc(columns, got, slices.Equal), codec)
			for batch, err := range (Format{}).Records(t.Context(), req) {
				require.NoError(t, err)
				require.Less(t, len(batch.Column(0).(*array.String).ValueBytes()), 2*batchBytes, codec)
			}
		}
	}
}

func TestADictionaryThatDoesNotFitIsReadAgainOnlySoOften(t *testing.T) {
	long := longValues()[300:360]
	for _, repeats := range []int{3, 2 * mostRereads} {
		values := slices.Concat(long, slices.Repeat([]string{long[30], long[59]}, repeats))
		s := mustInspect(t, encodeText(t, [][]string{values}, parquet.WithDictionaryPageSizeLimit(1<<30)))
		req := s.request(0, s.rows())
		req.Memory = 0
		got, err := cells(req)
		if repeats > mostRereads {
			require.Equal(t, fault.Usage, fault.KindOf(err))
			req.Memory = req.Columns[0].Footprint.Dictionary
			got, err = cells(req)
		}
		require.NoError(t, err)
		require.True(t, slices.Equal(values, got[0]))
	}
}

// snappyInFragments compresses as the reference implementation does, each 64 KiB by itself.
func snappyInFragments(data []byte) []byte {
	block := binary.AppendUvarint(nil, uint64(len(data)))
	for fragment := range slices.Chunk(data, 1<<16) {
		encoded := s2.EncodeSnappy(nil, fragment)
		_, prefix := binary.Uvarint(encoded)
		block = append(block, encoded[prefix:]...)
	}
	return block
}

func FuzzSnappyStream(f *testing.F) {
	f.Add([]byte("abc"), uint16(1))
	f.Add([]byte("a rose is a rose, 0123456789"), uint16(40_000))
	f.Fuzz(func(t *testing.T, text []byte, repeats uint16) {
		snappyPrefix(text, snappyPiece)
		data := make([]byte, 100*int(repeats%1000)+70_000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		data = append(data, bytes.Repeat(text[:min(len(text), 50)], int(repeats))...)
		s := &snappyStream{
			stored: bufio.NewReaderSize(bytes.NewReader(snappyInFragments(data)), 2*snappyPiece), size: len(data),
			whole: func() ([]byte, error) { return nil, errors.New("the block was decompressed whole") },
		}
		got, err := io.ReadAll(s)
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, got))
	})
}
