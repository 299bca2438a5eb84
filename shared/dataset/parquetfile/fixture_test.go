package parquetfile

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

var nan = math.NaN()

// sample is an inspected file in memory that counts what is read of it.
type sample struct {
	*table.Info
	data            []byte
	remote          bool
	mu              sync.Mutex
	requests, bytes int
}

func (s *sample) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests, s.bytes = s.requests+1, s.bytes+len(p)
	return bytes.NewReader(s.data).ReadAt(p, offset)
}

func (s *sample) source() table.Source {
	return table.Source{ReaderAt: s, Size: int64(len(s.data)), Remote: s.remote}
}

func inspect(data []byte) (s *sample, err error) {
	s = &sample{data: data}
	s.Info, err = Format{}.Inspect(context.Background(), s.source())
	return s, err
}

func mustInspect(t testing.TB, data []byte) *sample {
	t.Helper()
	s, err := inspect(data)
	require.NoError(t, err)
	return s
}

func load(t testing.TB, path string) *sample {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return mustInspect(t, data)
}

func (s *sample) rows() (rows int64) {
	for _, segment := range s.Segments {
		rows += segment.Rows
	}
	return rows
}

func (s *sample) column(name string) table.Column {
	return s.Columns[slices.IndexFunc(s.Columns, func(c table.Column) bool { return c.Name == name })]
}

// request asks for the named columns, or all of them.
func (s *sample) request(row, rows int64, names ...string) table.Request {
	req := table.Request{Source: s.source(), Detail: s.Detail, Row: row, Rows: rows, Memory: 96 << 20}
	for _, segment := range s.Segments {
		if segment.Row < row+rows && row < segment.Row+segment.Rows {
			req.Segments = append(req.Segments, segment)
		}
	}
	for _, name := range names {
		req.Columns = append(req.Columns, s.column(name))
	}
	if len(names) == 0 {
		req.Columns = s.Columns
	}
	req.Dims = max(len(req.Columns), req.Columns[0].Dims)
	return req
}

func (s *sample) whole(names ...string) ([]float64, error) {
	return read[float64](s.request(0, s.rows(), names...), 1000)
}

func read[F table.Float](req table.Request, blockRows int) ([]F, error) {
	c, err := Format{}.Open(context.Background(), req)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	all := make([]F, int(req.Rows)*req.Dims)
	for block := range slices.Chunk(all, blockRows*req.Dims) {
		switch block := any(block).(type) {
		case []float32:
			err = c.Read32(block, nil)
		case []float64:
			err = c.Read64(block, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// cells gives the carried columns as text, column by column.
func cells(req table.Request) (text [][]string, err error) {
	text = make([][]string, len(req.Columns))
	for batch, err := range (Format{}).Records(context.Background(), req) {
		if err != nil {
			return nil, err
		}
		for c, column := range batch.Columns() {
			for row := range column.Len() {
				text[c] = append(text[c], column.ValueStr(row))
			}
		}
	}
	return text, nil
}

func requireSame[F table.Float](t testing.TB, want []float64, got []F, about ...any) {
	t.Helper()
	require.Len(t, got, len(want), about...)
	for i, w := range want {
		if g := float64(got[i]); g != w && (!math.IsNaN(g) || !math.IsNaN(w)) {
			t.Fatalf("value %d is %v, not %v: %v", i, g, w, about)
		}
	}
}

// encode writes rows, in which NaN stands for null, as one list column or as a column for each dimension.
func encode(t testing.TB, x []float64, dims int, asList bool, groupRows int64, options ...parquet.WriterProperty) []byte {
	t.Helper()
	column := func(first, step int) arrow.Array {
		b := array.NewFloat32Builder(memory.DefaultAllocator)
		for i := first; i < len(x); i += step {
			if math.IsNaN(x[i]) {
				b.AppendNull()
			} else {
				b.Append(float32(x[i]))
			}
		}
		return b.NewArray()
	}
	rows := len(x) / dims
	var arrays []arrow.Array
	if asList {
		offsets := make([]int32, rows+1)
		for i := range offsets {
			offsets[i] = int32(i * dims)
		}
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets))}
		values := []arrow.ArrayData{column(0, 1).Data()}
		arrays = append(arrays, array.MakeFromData(array.NewData(arrow.ListOf(arrow.PrimitiveTypes.Float32), rows, buffers, values, 0, 0)))
	} else {
		for d := range dims {
			arrays = append(arrays, column(d, dims))
		}
	}
	fields := make([]arrow.Field, len(arrays))
	for i, a := range arrays {
		fields[i] = arrow.Field{Name: "c" + strconv.Itoa(i), Type: a.DataType(), Nullable: true}
	}
	schema := arrow.NewSchema(fields, nil)
	all := array.NewTableFromRecords(schema, []arrow.RecordBatch{array.NewRecordBatch(schema, arrays, int64(rows))})
	var out bytes.Buffer
	require.NoError(t, pqarrow.WriteTable(all, &out, groupRows, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps()))
	return out.Bytes()
}

// random gives values that are exact in float32, of which a share is NaN.
func random(n int, nulls float64) []float64 {
	rng := rand.New(rand.NewPCG(1, 2))
	x := make([]float64, n)
	for i := range x {
		if x[i] = float64(rng.Float32()); rng.Float64() < nulls {
			x[i] = nan
		}
	}
	return x
}
