package dataset_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
)

func TestVectors(t *testing.T) {
	spark := arrow.StructOf(
		arrow.Field{Name: "type", Type: arrow.PrimitiveTypes.Int8}, arrow.Field{Name: "size", Type: i32, Nullable: true},
		arrow.Field{Name: "indices", Type: arrow.ListOf(i32), Nullable: true},
		arrow.Field{Name: "values", Type: arrow.ListOf(f64), Nullable: true})
	const rows = "[null, [1, 2], [null, 3], null, [4, 5]]"
	want := []float64{null, null, 1, 2, null, 3, null, null, 4, 5}
	for name, encode := range encoders {
		t.Run(name, func(t *testing.T) {
			types := []arrow.DataType{arrow.ListOf(f32), arrow.FixedSizeListOf(2, i64)}
			if name == "arrow" {
				types = append(types, arrow.LargeListOf(f64), arrow.ListViewOf(f32))
			}
			for _, typ := range types {
				enter(t, files{"v": encode(t, col("v", typ, rows))})
				require.Equal(t, want, readAll(t, local, open(t, local, dataset.Options{}, "v")), "%s", typ)
			}
			enter(t, files{
				"ragged": encode(t, col("v", arrow.ListOf(f32), "[[1, 2], null, [3]]")),
				"spark": encode(t, col("v", spark,
					`[{"type": 0, "size": 3, "indices": [2], "values": [7]}, null, {"type": 1, "values": [1, 2, 3]}]`)),
			})
			requireFault(t, failure(t, dataset.Options{}, "ragged"), fault.Data, `ragged: column "v", row 2`)
			require.Equal(t, []float64{0, 0, 7, null, null, null, 1, 2, 3}, readAll(t, local, open(t, local, dataset.Options{}, "spark")))
		})
	}
}

func TestNumbersAreReadAtTheirValue(t *testing.T) {
	for _, encode := range encoders {
		enter(t, files{"n": encode(t,
			col("ns", i64, "[1798000000000000256]"), col("u64", arrow.PrimitiveTypes.Uint64, "[18446744073709549568]"),
			col("u32", arrow.PrimitiveTypes.Uint32, "[4294967295]"), col("u8", arrow.PrimitiveTypes.Uint8, "[255]"),
			col("i8", arrow.PrimitiveTypes.Int8, "[-128]"), col("half", arrow.FixedWidthTypes.Float16, "[1.5]"),
			col("small", &arrow.Decimal128Type{Precision: 9, Scale: 2}, `["-0.07"]`),
			col("large", &arrow.Decimal128Type{Precision: 30, Scale: 3}, `["123456789012345678901234.567"]`))})
		require.Equal(t,
			[]float64{1798000000000000256, 18446744073709549568, 4294967295, 255, -128, 1.5, -0.07, 123456789012345678901234.567},
			readAll(t, local, open(t, local, dataset.Options{}, "n")))
	}
}

func counting(name string, rows int) (column, []float64) {
	values := make([]float64, rows)
	for i := range values {
		values[i] = float64(i)
	}
	builder := array.NewFloat64Builder(memory.DefaultAllocator)
	builder.AppendValues(values, nil)
	return column{name, builder.NewArray()}, values
}

func TestShards(t *testing.T) {
	x, want := counting("x", 1<<20)
	for _, c := range []struct {
		name, contents string
		shards         int
	}{
		{"small row groups are joined", asRowGroups(t, 1<<14, x), 8},
		{"row groups stay whole", asRowGroups(t, 1<<18, x), 4},
		{"a lone row group is cut a few times", asParquet(t, x), 4},
		{"an Arrow batch is cut anywhere", asArrow(t, x), 8},
	} {
		enter(t, files{"f": c.contents})
		plan := open(t, local, dataset.Options{}, "f")
		require.Len(t, plan.Shards, c.shards, c.name)
		require.True(t, slices.Equal(want, readAll(t, local, plan)), c.name)
	}
}

func TestSmallFilesShareShardsAndBlocks(t *testing.T) {
	x, values := counting("x", 100)
	contents, tree := asParquet(t, x), files{}
	for i := range 2000 {
		tree[fmt.Sprintf("%04d", i)] = contents
	}
	enter(t, tree)
	plan := open(t, local, dataset.Options{}, ".")
	require.InDelta(t, 16, len(plan.Shards), 1)
	require.Len(t, plan.Bindings, 1)
	got, err := collect(t, local, plan, 256)
	require.NoError(t, err)
	require.True(t, slices.Equal(slices.Repeat(values, 2000), got.values))
	require.Equal(t, []int{256, 256}, got.sizes[:2])
	require.Equal(t, "./1234, row 56", plan.Place(123456))
	require.Len(t, carried(t, plan), 200000)
}

func TestPlaceGivesTheLineOfText(t *testing.T) {
	enter(t, files{"a.csv": "x\n1\n2\n", "b.csv": "x\n3\n4\n"})
	require.Equal(t, "b.csv, row 1 (line 3)", open(t, local, dataset.Options{}, "*.csv").Place(3))
}

func TestReadTable(t *testing.T) {
	enter(t, files{"a.csv": "cluster,y,x,v_1,v_0\n0,2,1,6,5\n1,4,3,8,\n"})
	read := func(layout dataset.Layout) ([]float64, error) {
		return dataset.ReadTable(t.Context(), local, "a.csv", layout, dataset.CSVOptions{})
	}
	values, err := read(dataset.Layout{Columns: []string{"x", "y"}, Dims: 2})
	require.NoError(t, err)
	require.Equal(t, []float64{1, 2, 3, 4}, values)
	_, err = read(dataset.Layout{Columns: []string{"v"}, Vector: true, Dims: 2})
	requireFault(t, err, fault.Data, `row 1 (line 3): column "v_0"`)
	_, err = read(dataset.Layout{Columns: []string{"z"}, Dims: 1})
	requireFault(t, err, fault.Data, `no column "z"`)
}

// discard is a Sink that reuses one block.
type discard struct{ block dataset.Block }

func (d *discard) Next(int64, int) (*dataset.Block, error) { return &d.block, nil }
func (*discard) Done(*dataset.Block) error                 { return nil }

func BenchmarkRead(b *testing.B) {
	const rows, dims, blockRows = 1 << 18, 32, 1024
	columns := make([]column, dims)
	for i := range columns {
		columns[i], _ = counting(fmt.Sprint("x", i), rows)
	}
	for name, encode := range encoders {
		b.Run(name, func(b *testing.B) {
			enter(b, files{"f": encode(b, columns...)})
			plan := open(b, local, dataset.Options{}, "f")
			sink := &discard{dataset.Block{F64: make([]float64, blockRows*dims)}}
			b.SetBytes(8 * rows * dims)
			for b.Loop() {
				for shard := range plan.Shards {
					require.NoError(b, plan.Read(b.Context(), local, shard, blockRows, sink))
				}
			}
		})
	}
}
