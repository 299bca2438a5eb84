package table_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

func countingColumns[F table.Float](dims, rows int) [][]F {
	columns := make([][]F, dims)
	for i := range dims * rows {
		columns[i%dims] = append(columns[i%dims], F(i))
	}
	return columns
}

func TestScatter(t *testing.T) {
	t.Run("float32", testScatter[float32])
	t.Run("float64", testScatter[float64])
}

func testScatter[F table.Float](t *testing.T) {
	for dims := 1; dims <= 9; dims++ {
		for _, rows := range []int{1, 128, 131} {
			dst := make([]F, dims*rows+1)
			table.Scatter(dst, countingColumns[F](dims, rows))
			require.Equal(t, append(countingColumns[F](1, dims*rows)[0], 0), dst)
		}
	}
}

func BenchmarkScatter(b *testing.B) {
	const dims = 32
	rows := table.TileRows(dims)
	dst, columns := make([]float32, dims*rows), countingColumns[float32](dims, rows)
	b.SetBytes(int64(4 * len(dst)))
	for b.Loop() {
		table.Scatter(dst, columns)
	}
}

func TestFloatsOfEncodedSlices(t *testing.T) {
	f64 := arrow.PrimitiveTypes.Float64
	for _, typ := range []arrow.DataType{
		arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, f64),
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: f64},
		&arrow.Decimal64Type{Precision: 9, Scale: 1},
		&arrow.Decimal256Type{Precision: 50, Scale: 1},
	} {
		values, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader("[1, 2, 2, 0.3, 4]"))
		require.NoError(t, err)
		got := make([]float64, 3)
		table.Floats(got, array.NewSlice(values, 1, 5), 1)
		require.Equal(t, []float64{2, 0.3, 4}, got, "%s", typ)
	}
}

func TestHalfKeepsSubnormals(t *testing.T) {
	require.Equal(t, float32(0x1p-24), table.Half(1))
}

func TestDescribeFindsThePandasIndex(t *testing.T) {
	metadata := arrow.MetadataFrom(map[string]string{"pandas": `{"index_columns": [{"kind": "range"}, "key"]}`})
	i64 := arrow.PrimitiveTypes.Int64
	columns := table.Describe(arrow.NewSchema([]arrow.Field{{Name: "x", Type: i64}, {Name: "key", Type: i64}}, &metadata))
	require.False(t, columns[0].RowLabel)
	require.True(t, columns[1].RowLabel)
}

type counter struct {
	io.ReaderAt
	reads int
}

func (c *counter) ReadAt(p []byte, offset int64) (int, error) {
	c.reads++
	return c.ReaderAt.ReadAt(p, offset)
}

func TestReadAheadMergesReads(t *testing.T) {
	data := make([]byte, 2*table.ReadSize+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	src := &counter{ReaderAt: bytes.NewReader(data)}
	size := int64(len(data))
	var got bytes.Buffer
	_, err := io.CopyBuffer(struct{ io.Writer }{&got}, io.NewSectionReader(table.NewReadAhead(src, size), 0, size), make([]byte, 10007))
	require.NoError(t, err)
	require.True(t, bytes.Equal(data, got.Bytes()))
	require.Equal(t, 3, src.reads)
}
