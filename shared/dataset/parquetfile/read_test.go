package parquetfile

import (
	"bytes"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
)

var plain = parquet.WithDictionaryDefault(false)

func TestRangesEqualTheWhole(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for round := range 120 {
		rows, dims := 1+rng.Int64N(1500), []int{1, 2, 3, 9, 40}[rng.IntN(5)]
		x := random(int(rows)*dims, []float64{0, 0.01, 0.9}[rng.IntN(3)])
		s := mustInspect(t, encode(t, x, dims, round%2 == 0, 100+rng.Int64N(rows),
			parquet.WithDataPageSize(rng.Int64N(2000)), parquet.WithBatchSize(1+rng.Int64N(100)),
			parquet.WithDictionaryPageSizeLimit(rng.Int64N(20000)), parquet.WithDataPageVersion(parquet.DataPageVersion(rng.IntN(2)))))
		s.remote = rng.IntN(2) == 0
		for range 5 {
			row := rng.Int64N(rows)
			req := s.request(row, 1+rng.Int64N(rows-row))
			got, err := read[float32](req, 1+rng.IntN(300))
			require.NoError(t, err, round)
			requireSame(t, x[int(row)*dims:][:int(req.Rows)*dims], got, round)
		}
	}
}

func TestWeights(t *testing.T) {
	s := mustInspect(t, encode(t, []float64{1, 10, 2, 20, 3, 30, 4, 40}, 2, false, 3))
	req := s.request(1, 3, "c0")
	req.Weights = &s.Columns[1]
	c, err := Format{}.Open(t.Context(), req)
	require.NoError(t, err)
	defer c.Close()
	x, weights := make([]float32, 3), make([]float64, 3)
	require.NoError(t, c.Read32(x, weights))
	require.Equal(t, []float32{2, 3, 4}, x)
	require.Equal(t, []float64{20, 30, 40}, weights)
}

func TestLegacyLists(t *testing.T) {
	repeated := func() schema.Node { return schema.NewInt32Node("array", parquet.Repetitions.Repeated, -1) }
	twoLevel := schema.MustGroup(schema.NewGroupNodeConverted("v", parquet.Repetitions.Optional,
		schema.FieldList{repeated()}, schema.ConvertedTypes.List, -1))
	for _, c := range []struct {
		node                     schema.Node
		definitions, repetitions []int16
		want                     []float64
	}{
		{twoLevel, []int16{2, 2, 0, 2, 2}, []int16{0, 1, 0, 0, 1}, []float64{1, 2, nan, nan, 3, 4}},
		{repeated(), []int16{1, 1, 1, 1}, []int16{0, 1, 0, 1}, []float64{1, 2, 3, 4}},
	} {
		var out bytes.Buffer
		root := schema.MustGroup(schema.NewGroupNode("root", parquet.Repetitions.Required, schema.FieldList{c.node}, -1))
		w := file.NewParquetWriter(&out, root)
		group, err := w.AppendRowGroupChecked()
		require.NoError(t, err)
		column, err := group.NextColumn()
		require.NoError(t, err)
		_, err = column.(*file.Int32ColumnChunkWriter).WriteBatch([]int32{1, 2, 3, 4}, c.definitions, c.repetitions)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		got, err := mustInspect(t, out.Bytes()).whole()
		require.NoError(t, err)
		requireSame(t, c.want, got)
	}
}

func TestRequests(t *testing.T) {
	tiny := mustInspect(t, encode(t, random(800, 0), 8, true, 100))
	tiny.remote = true
	_, err := tiny.whole()
	require.NoError(t, err)
	require.Equal(t, 2, tiny.requests, "one to inspect and one to read")

	x := random(5<<20, 0)
	for _, asList := range []bool{false, true} {
		s := mustInspect(t, encode(t, x, 32, asList, 1<<17, plain, parquet.WithDataPageSize(64<<10)))
		s.remote, s.requests = true, 0
		got, err := s.whole()
		require.NoError(t, err)
		requireSame(t, x, got)
		require.LessOrEqual(t, s.requests, 7, "the footer, and a little over 20 MiB in parts of 4")

		s.remote, s.bytes = false, 0
		_, err = read[float32](s.request(1<<17-10, 10), 10)
		require.NoError(t, err)
		require.Less(t, s.bytes, 3<<20, "the pages before a range are passed over")
	}
}

func TestMemoryIsBoundedForManyColumns(t *testing.T) {
	// Every column is the same chunk, which makes a table of 600 MB out of a small file.
	const dims, rows = 1536, 100_000
	x := random(rows, 0.01)
	s := mustInspect(t, editFooter(t, encode(t, x, 1, false, rows), func(m *metadata.FileMetaData) {
		m.FileMetaData.Schema[0].NumChildren = new(int32(dims))
		for range dims - 1 {
			m.FileMetaData.Schema = append(m.FileMetaData.Schema, m.FileMetaData.Schema[1])
			m.RowGroups[0].Columns = append(m.RowGroups[0].Columns, m.RowGroups[0].Columns[0])
		}
	}))
	c, err := Format{}.Open(t.Context(), s.request(5, 12_000))
	require.NoError(t, err)
	defer c.Close()
	block := make([]float32, 100*dims)
	for row := 5; row < 12_005; row += 100 {
		require.NoError(t, c.Read32(block, nil))
		for r := range 100 {
			requireSame(t, []float64{x[row+r], x[row+r]}, []float32{block[r*dims], block[r*dims+dims-1]})
		}
	}
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	require.Less(t, int64(memory.HeapAlloc), s.request(0, 1).Memory+32<<20)
}

func TestCursorReadsOnlyItsPartOfTheFooter(t *testing.T) {
	x := random(16*1000, 0)
	s := mustInspect(t, encode(t, x, 16, false, 1))
	require.Greater(t, len(s.data)-footerStart(s.data), 8*tailSize)
	s.remote, s.bytes = true, 0
	got, err := read[float32](s.request(500, 20), 7)
	require.NoError(t, err)
	requireSame(t, x[500*16:520*16], got)
	require.Less(t, s.bytes, 2*tailSize)
}

func TestPrefetcherStaysWithinItsLimit(t *testing.T) {
	const columns, chunkSize, pageSize, limit = 40, 1 << 20, 1 << 16, 12 << 20
	s := &sample{data: make([]byte, columns*chunkSize)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(s.data)
	wants := make([]want, columns)
	for i := range int64(columns) {
		wants[i] = want{span{i * chunkSize, (i + 1) * chunkSize}, func(offset int64) float64 { return float64(offset % chunkSize) }}
	}
	f := fetcher{src: s.source()}
	f.ahead.read = f.read
	f.ahead.plan(wants, columns, limit)
	require.Greater(t, len(f.ahead.loaded), columns, "requests start before any byte is asked for")
	page := make([]byte, pageSize)
	for at := 0; at < chunkSize; at += pageSize {
		for offset := at; offset < len(s.data); offset += chunkSize {
			_, err := f.ReadAt(page, int64(offset))
			require.NoError(t, err)
			require.True(t, bytes.Equal(s.data[offset:][:pageSize], page))
			require.LessOrEqual(t, f.ahead.held, int64(limit))
		}
	}
	require.Zero(t, f.ahead.held)
	f.close()
	require.Equal(t, len(s.data), s.bytes)
}

// distant answers each request a second late, on the clock of a synctest bubble.
type distant struct{ io.ReaderAt }

func (d distant) ReadAt(p []byte, offset int64) (int, error) {
	time.Sleep(time.Second)
	return d.ReaderAt.ReadAt(p, offset)
}

// The file is what pyarrow writes for 400,000 rows by default, at a twentieth of the size.
func TestOneRowGroupWithDictionariesIsFetchedOnceAndSideBySide(t *testing.T) {
	const dims = 90
	x := random(dims*20_000, 0)
	s := &sample{remote: true, data: encode(t, x, dims, false, 1<<20, parquet.WithDictionaryPageSizeLimit(52<<10), parquet.WithDataPageSize(4<<10))}
	var err error
	s.Info, err = Format{}.Inspect(t.Context(), s.source())
	require.NoError(t, err)
	req := s.request(0, s.rows())
	req.Memory = 0
	for _, column := range req.Columns {
		req.Memory += column.Footprint.Cursor
	}
	req.ReaderAt, s.requests = distant{s}, 0
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		got, err := read[float32](req, 1000)
		require.NoError(t, err)
		requireSame(t, x, got)
		inSequence := int(time.Since(start).Seconds())
		t.Logf("%d requests, of which %d in sequence", s.requests, inSequence)
		require.LessOrEqual(t, inSequence, 10)
	})
	require.LessOrEqual(t, s.bytes, len(s.data)+tailSize)
}

type outage struct{ io.ReaderAt }

func (o outage) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 1000 {
		return 0, fault.Unavailable.Errorf("out of reach")
	}
	return o.ReaderAt.ReadAt(p, offset)
}

func TestStoreErrorsKeepTheirKind(t *testing.T) {
	s := mustInspect(t, encode(t, random(100_000, 0), 1, false, 100_000))
	req := s.request(0, s.rows())
	req.ReaderAt = outage{s}
	_, err := read[float32](req, 100)
	require.Equal(t, fault.Unavailable, fault.KindOf(err))
	_, err = cells(req)
	require.Equal(t, fault.Unavailable, fault.KindOf(err))
}
