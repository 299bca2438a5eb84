package arrowfile_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/test/rig"
)

// BenchmarkVectors reads 128 MiB of vectors, with a cursor and with the library. What the library allocates for
// one batch, it holds all at once.
func BenchmarkVectors(b *testing.B) {
	const rows, dims, blockRows = 1 << 18, 128, 2048
	block := make([]float32, blockRows*dims)
	for _, batches := range []int{1, 16} {
		size := rows / batches
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(make([]byte, 4*size*dims))}
		values := array.NewData(arrow.PrimitiveTypes.Float32, size*dims, buffers, nil, 0, 0)
		field := arrow.Field{Name: "v", Type: arrow.FixedSizeListOf(dims, arrow.PrimitiveTypes.Float32)}
		list := array.MakeFromData(array.NewData(field.Type, size, buffers[:1], []arrow.ArrayData{values}, 0, 0))
		data := encode(b, true, array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{list}, -1), batches)

		b.Run(fmt.Sprintf("batches=%d/own", batches), func(b *testing.B) {
			rig.LoopOnCPU(b, rows*dims, "value", func() {
				info, err := format.Inspect(b.Context(), source(data))
				require.NoError(b, err)
				req := request(source(data), info, 0, rows)
				req.Dims = dims
				cursor, err := format.Open(b.Context(), req)
				require.NoError(b, err)
				defer cursor.Close()
				for range rows / blockRows {
					require.NoError(b, cursor.Read32(block, nil))
				}
			})
		})
		b.Run(fmt.Sprintf("batches=%d/library", batches), func(b *testing.B) {
			rig.LoopOnCPU(b, rows*dims, "value", func() {
				reader, err := ipc.NewFileReader(bytes.NewReader(data))
				require.NoError(b, err)
				for i := range batches {
					batch, err := reader.RecordBatch(i)
					require.NoError(b, err)
					for from := 0; from < size; from += blockRows {
						require.NoError(b, table.Vectors(block, dims, batch.Column(0), from, "v", 0))
					}
				}
			})
		})
	}
}
