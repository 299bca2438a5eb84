package parquetfile

import (
	"bytes"
	"flag"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/test/rig"
)

var benchFiles = flag.String("files", "", "a pattern of Parquet files of floats, for BenchmarkNumbers to read in place of its own")

var snappy = parquet.WithCompression(compress.Codecs.Snappy)

// BenchmarkNumbers reads floats into rows, with a cursor and with the library's typed column readers, which are its
// quickest way.
func BenchmarkNumbers(b *testing.B) {
	run := func(name string, open func() *sample) {
		b.Run(name, func(b *testing.B) {
			s := open()
			if s.Columns[0].Wide {
				compareNumbers(b, s, table.Cursor.Read64)
			} else {
				compareNumbers(b, s, table.Cursor.Read32)
			}
		})
	}
	paths, err := filepath.Glob(*benchFiles)
	require.NoError(b, err)
	for _, path := range paths {
		run(path, func() *sample { return load(b, path) })
	}
	if len(paths) > 0 {
		return
	}
	const dims, rows = 32, 1 << 17
	for _, shape := range []string{"columns", "list"} {
		run(shape+"/plain", func() *sample {
			return mustInspect(b, encode(b, random(rows*dims, 0), dims, shape == "list", rows, snappy, plain))
		})
		run(shape+"/dictionary", func() *sample {
			x := random(rows*dims, 0)
			for i := range x {
				x[i] = math.Floor(256 * x[i])
			}
			return mustInspect(b, encode(b, x, dims, shape == "list", rows, snappy))
		})
	}
}

func compareNumbers[F table.Float](b *testing.B, s *sample, read func(table.Cursor, []F, []float64) error) {
	req := s.request(0, s.rows())
	blockRows := int64(table.TileRows(req.Dims))
	block, values := make([]F, int(blockRows)*req.Dims), req.Rows*int64(req.Dims)
	b.Run("own", func(b *testing.B) {
		rig.LoopOnCPU(b, values, "value", func() {
			c, err := Format{}.Open(b.Context(), req)
			require.NoError(b, err)
			defer c.Close()
			for left := req.Rows; left > 0; left -= blockRows {
				require.NoError(b, read(c, block[:int(min(left, blockRows))*req.Dims], nil))
			}
		})
	})
	b.Run("library", func(b *testing.B) {
		rig.LoopOnCPU(b, values, "value", func() {
			reader := openWithLibrary(b, s)
			for group := range reader.NumRowGroups() {
				readGroupWithLibrary(b, reader.RowGroup(group), block, req.Dims)
			}
		})
	})
}

func openWithLibrary(b *testing.B, s *sample) *file.Reader {
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled, properties.PageStreamingEnabled = true, true
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = 1<<30, 1<<30
	reader, err := file.NewParquetReader(bytes.NewReader(s.data), file.WithReadProps(properties))
	require.NoError(b, err)
	return reader
}

// readGroupWithLibrary does less than a cursor must: it looks at no level, so it would miss nulls and uneven lists.
func readGroupWithLibrary[F table.Float](b *testing.B, group *file.RowGroupReader, block []F, dims int) {
	type typedReader interface {
		ReadBatch(size int64, values []F, definitions, repetitions []int16) (int64, int, error)
	}
	readers, columns := make([]typedReader, group.NumColumns()), make([][]F, group.NumColumns())
	size := len(block) / len(readers)
	for i := range readers {
		reader, err := group.Column(i)
		require.NoError(b, err)
		defer reader.Close()
		readers[i], columns[i] = reader.(typedReader), make([]F, size)
	}
	definitions, repetitions := make([]int16, size), make([]int16, size)
	for left := int(group.NumRows()) * dims / len(readers); left > 0; left -= size {
		for i, reader := range readers {
			_, _, err := reader.ReadBatch(int64(min(left, size)), columns[i], definitions, repetitions)
			require.NoError(b, err)
		}
		if len(columns) > 1 {
			table.Scatter(block, columns)
		}
	}
}

// BenchmarkText reads 100 MB of long values that lie in one page. What matters is the bytes that are allocated.
func BenchmarkText(b *testing.B) {
	codec, err := compress.GetCodec(compress.Codecs.Snappy)
	require.NoError(b, err)
	compress.RegisterCodec(compress.Codecs.Snappy, referenceSnappy{codec})
	values := slices.Repeat([]string{strings.Repeat("long text ", 10_000)}, 1000)
	s := mustInspect(b, encodeText(b, [][]string{values}, snappy, plain, parquet.WithDataPageSize(1<<30)))
	compress.RegisterCodec(compress.Codecs.Snappy, codec)
	b.Run("own", func(b *testing.B) {
		var largest uint64
		rig.LoopOnCPU(b, s.rows(), "row", func() {
			before := allocated()
			for _, err := range (Format{}).Records(b.Context(), s.request(0, s.rows())) {
				require.NoError(b, err)
				largest, before = max(largest, allocated()-before), allocated()
			}
		})
		b.ReportMetric(float64(largest>>20), "MiB/batch")
	})
	b.Run("library", func(b *testing.B) {
		var largest uint64
		rig.LoopOnCPU(b, s.rows(), "row", func() {
			before := allocated()
			reader, err := pqarrow.NewFileReader(openWithLibrary(b, s), pqarrow.ArrowReadProperties{BatchSize: 10}, memory.DefaultAllocator)
			require.NoError(b, err)
			batches, err := reader.GetRecordReader(b.Context(), nil, nil)
			require.NoError(b, err)
			for batches.Next() {
				largest, before = max(largest, allocated()-before), allocated()
			}
			require.NoError(b, batches.Err())
		})
		b.ReportMetric(float64(largest>>20), "MiB/batch")
	})
}

// referenceSnappy compresses as the reference implementation does, and so as most writers do.
type referenceSnappy struct{ compress.Codec }

func (referenceSnappy) Encode(_, src []byte) []byte             { return snappyInFragments(src) }
func (referenceSnappy) EncodeLevel(_, src []byte, _ int) []byte { return snappyInFragments(src) }

// BenchmarkFooter opens one row group of a file that has many. A job does that once for each shard.
func BenchmarkFooter(b *testing.B) {
	const dims, groups = 32, 500
	s := mustInspect(b, encode(b, random(dims*groups, 0), dims, false, 1))
	b.Run("own", func(b *testing.B) {
		req := s.request(groups/2, 1)
		rig.LoopOnCPU(b, 1, "shard", func() {
			c, err := Format{}.Open(b.Context(), req)
			require.NoError(b, err)
			c.Close()
		})
	})
	b.Run("library", func(b *testing.B) {
		rig.LoopOnCPU(b, 1, "shard", func() { openWithLibrary(b, s) })
	})
}
