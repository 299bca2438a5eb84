package fit

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/test/drive"
)

func sorted(values []float64) []float64 { return slices.Sorted(slices.Values(values)) }

// fitModel is fit for an input whose labels are too many to read back.
func fitModel(t *testing.T, flags string, args ...string) (*result.Model, []float64) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	drive.Run(t, 0, nil, slices.Concat([]string{"fit", "-o", out}, strings.Fields(flags), args)...)
	model, centroids, _, err := result.Load(t.Context(), local, out)
	require.NoError(t, err)
	return model, centroids
}

func TestSmallGapsBesideLargeValues(t *testing.T) {
	t.Parallel()
	r := fit(t, "-k 2", table(t, 1, slices.Repeat([]float32{1_000_000, 1_000_001}, 500)...))
	require.Equal(t, []float64{1_000_000, 1_000_001}, sorted(r.Centroids))
	require.Zero(t, r.Inertia)
	require.InEpsilon(t, 4e-8, fit(t, "-k 2", table(t, 1, -1.0001, -0.9999, 0.9999, 1.0001)).Inertia, 1e-6)
}

func TestTwentyMillionEqualRows(t *testing.T) {
	t.Parallel()
	folder, million := t.TempDir(), read(t, table(t, 1, slices.Repeat([]float32{0.1}, 1_000_000)...))
	for i := range 20 {
		write(t, filepath.Join(folder, fmt.Sprint(i)), million)
	}
	model, centroids := fitModel(t, "-k 1", folder)
	require.Equal(t, []int64{20_000_000}, model.Sizes)
	require.Equal(t, []float64{float64(float32(0.1))}, centroids)
}

func TestOneWildRow(t *testing.T) {
	t.Parallel()
	random, values, means := seeded(t), []float64{1e30}, []float64{0, 0, 1e30}
	for i := range 1000 {
		x := float64(i%2) + 0.1*random.Float64()
		values, means[i%2] = append(values, x), means[i%2]+x/500
	}
	input := table(t, 1, values...)
	require.InEpsilonSlice(t, means, sorted(fit(t, "-k 3", input).Centroids), 1e-12)
	// From here the first iteration cuts the lower group in two, so stopping early would show.
	require.InEpsilonSlice(t, means, fit(t, "-k 3 --init", table(t, 1, 0.01, 0.05, 1e30), input).Centroids, 1e-12)
}

func TestSquaresThatOverflow(t *testing.T) {
	t.Parallel()
	input := table(t, 2, 1, 2, 3, -1e200, 5, 6)
	for _, flags := range []string{"", "--scale standard", "--metric cosine", "--missing mean"} {
		refused(t, 65, `row 1, column "f1"`, "-k 2 "+flags, input)
	}
}

func TestAnInertiaThatAlmostUnderflows(t *testing.T) {
	t.Parallel()
	require.Equal(t, []int32{0, 0, 1}, fit(t, "-k 2", table(t, 1, 1e-161, 2e-161, 7e-161)).Labels)
	require.Equal(t, []int32{0, 0, 1}, fit(t, "-k 2 --weights w", text(t, "x,w\n1,1e-320\n2,1e-320\n7,1e-320\n")).Labels)
}

func TestEveryNumericTypeIsReadAtItsValue(t *testing.T) {
	t.Parallel()
	types := []arrow.DataType{
		arrow.PrimitiveTypes.Int64, arrow.FixedWidthTypes.Timestamp_ns, &arrow.Decimal128Type{Precision: 20, Scale: 4},
		arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Int8,
		arrow.FixedWidthTypes.Float16,
	}
	cells := strings.Fields("1798000000123456789 1798000000123456789 123456789.1234 18446744073709551615 4294967295 255 -128 0.333251953125")
	names := drive.Names(len(types))
	var fields []arrow.Field
	for j, name := range names {
		fields = append(fields, arrow.Field{Name: name, Type: types[j]})
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for j, cell := range cells {
		if stamps, ok := builder.Field(j).(*array.TimestampBuilder); ok {
			stamps.Append(1798000000123456789)
		} else {
			require.NoError(t, builder.Field(j).AppendValueFromString(cell))
		}
	}
	var file strings.Builder
	rows := array.NewTableFromRecords(builder.Schema(), []arrow.RecordBatch{builder.NewRecordBatch()})
	require.NoError(t, pqarrow.WriteTable(rows, &file, 1, nil, pqarrow.DefaultWriterProps()))
	r := fit(t, "-k 1 --columns "+strings.Join(names, ","), write(t, filepath.Join(t.TempDir(), "rows"), file.String()))
	require.Equal(t, []float64{
		1798000000123456789, 1798000000123456789, 123456789.1234, math.MaxUint64, math.MaxUint32, 255, -128, 0.333251953125,
	}, r.Centroids)
}

func TestAConstantColumnAddsNoDistance(t *testing.T) {
	t.Parallel()
	input := text(t, "x,c,w\n1,0.1,0.3\n2,0.1,0.7\n9,0.1,1.1\n11,0.1,3\n12,0.1,0.9\n")
	for _, flags := range []string{"--scale standard", "--scale minmax", "--scale standard --weights w"} {
		with, without := fit(t, "-k 2 --columns x,c "+flags, input), fit(t, "-k 2 --columns x "+flags, input)
		require.Equal(t, without.Distances, with.Distances, flags)
		require.Equal(t, []float64{without.Centroids[0], 0.1, without.Centroids[1], 0.1}, with.Centroids, flags)
	}
}

func TestAZeroRowHasNoDirection(t *testing.T) {
	t.Parallel()
	input := table(t, 2, 3.0, 0, 0, 0, 0, 2, 5, 0)
	r := fit(t, "-k 2 --metric cosine", input)
	require.Equal(t, drive.Answer{Centroids: []float64{1, 0, 0, 1}, Labels: []int32{0, -1, 1, 0}, Distances: []float64{0, -1, 0, 0}}, r.Answer)
	require.EqualValues(t, 1, r.RowsSkipped)
	refused(t, 65, "row 1: every feature is 0", "-k 2 --metric cosine --missing error", input)
}

func TestMissingValues(t *testing.T) {
	t.Parallel()
	input := text(t, "x,y\n1,10\n,20\n5,inf\n6,60\n")
	r := fit(t, "-k 1", input)
	require.Equal(t, []float64{3.5, 35}, r.Centroids)
	require.Equal(t, []int32{0, -1, -1, 0}, r.Labels)
	require.Equal(t, []result.ColumnCount{{Column: "x", Rows: 1}, {Column: "y", Rows: 1}}, r.Missing)
	require.Equal(t, []float64{4, 30}, fit(t, "-k 1 --missing mean", input).Centroids)
	weighted := text(t, "x,w\n1,3\n,7\n5,1\n")
	require.Equal(t, []float64{2}, fit(t, "-k 1 --missing mean --weights w", weighted).Preprocessing.Fill)
	refused(t, 65, `rows.csv, row 1 \(line 3\), column "x"`, "-k 1 --missing error", input)
	refused(t, 65, `2 of 4 rows.*"x" in 1, "y" in 1`, "-k 1 --max-skipped 0.4", input)
}

func TestTooFewDistinctRows(t *testing.T) {
	t.Parallel()
	input := table(t, 1, slices.Repeat([]float64{1, 2, 7, 7}, 250)...)
	refused(t, 65, "only 3 distinct rows", "-k 5", input)
	refused(t, 65, "only 2 distinct rows", "-k 5", table(t, 1, 1.0, 2))
	refused(t, 65, "only 3 distinct rows", "-k 1000000", input)
	candidates := fit(t, "-k 2..5", input).Choice.Candidates
	require.Len(t, candidates, 2)
	require.Equal(t, 3, candidates[1].K)
}

func TestAnEmptyClusterTakesTheFarthestRow(t *testing.T) {
	t.Parallel()
	values := []float64{1, 2, 3}
	r := fit(t, "-k 3 --init", table(t, 1, 4.0, 0, 1), table(t, 1, values...))
	require.Equal(t, []float64{3, 2, 1}, r.Centroids)
	requireConsistent(t, r, values)
}

func TestManyDuplicates(t *testing.T) {
	t.Parallel()
	random := seeded(t)
	var values []float64
	for i := range 5000 {
		point := i
		if i >= 30 {
			point = random.IntN(1 + random.IntN(30))
		}
		values = append(values, float64(point%6)/10, float64(point/6)/10)
	}
	input := table(t, 2, values...)
	for _, start := range append(slices.Clone(cluster.Starts), table(t, 2, make([]float64, 2*29)...)) {
		r := fit(t, "-k 29 --tol 0 --init", start, input)
		require.True(t, r.Converged, start)
		requireConsistent(t, r, values)
	}
}

// Predict labels each row once, and so without bounds.
func TestTiesOnAGrid(t *testing.T) {
	t.Parallel()
	var values, start []float64
	for i := range 17 * 17 * 17 {
		point := []float64{float64(i % 17), float64(i / 17 % 17), float64(i / 17 / 17)}
		if values = append(values, point...); !slices.ContainsFunc(point, func(x float64) bool { return math.Mod(x, 4) != 0 }) {
			start = append(start, point...)
		}
	}
	input, init := table(t, 3, values...), table(t, 3, start...)
	want := fit(t, "-k 125 --tol 0 --init", init, input)
	requireConsistent(t, want, values)
	for _, name := range kernel.Names() {
		drive.Same(t, want.Answer, fit(t, "-k 125 --tol 0 --init", init, input, "--kernel", name).Answer, name)
		out := filepath.Join(t.TempDir(), "out")
		drive.Run(t, 0, nil, "predict", want.Folder, input, "-o", out, "--kernel", name)
		drive.Same(t, want.Answer, drive.Read(t, local, out).Answer, name)
	}
}

func TestOneIteration(t *testing.T) {
	t.Parallel()
	values := blobs(seeded(t), 3000, 3, 5, 1)
	r := fit(t, "-k 9 --max-iter 1 --init random", table(t, 3, values...))
	require.Equal(t, 1, r.Iterations)
	require.False(t, r.Converged)
	requireConsistent(t, r, values)
}

func TestWeightlessRows(t *testing.T) {
	t.Parallel()
	input := text(t, "x,w\n1000,0\n1,1\n3,1\n-900,0\n10,1\n14,3\n")
	for _, start := range cluster.Starts {
		r := fit(t, "-k 2 --weights w --init", start, input)
		require.Equal(t, []float64{2, 13}, sorted(r.Centroids), start)
		labels, _ := nearestOf([]float64{1000, 1, 3, -900, 10, 14}, r.Centroids, 1)
		require.Equal(t, labels, r.Labels, start)
	}
	refused(t, 65, "only 4 distinct rows", "-k 5 --weights w", input)
	refused(t, 65, `row 1 \(line 3\), column "w"`, "-k 1 --weights w", text(t, "x,w\n1,1\n2,-1\n"))
	refused(t, 65, "weight 0", "-k 1 --weights w", text(t, "x,w\n1,0\n2,0\n"))
}

func TestOneClusterAFile(t *testing.T) {
	t.Parallel()
	const k, dims, rows = 20, 6, 60_000
	values, folder := blobs(seeded(t), rows, dims, k, 20), t.TempDir()
	for c := range k {
		var own []float64
		for i := c; i < rows; i += k {
			own = append(own, values[i*dims:][:dims]...)
		}
		drive.WriteParquet(t, filepath.Join(folder, fmt.Sprint(c)), drive.Names(dims), own, rows)
	}
	mixed := table(t, dims, values...)
	for _, flags := range []string{"-k 20", "-k 20 --sample 2000"} {
		r := fit(t, flags, folder)
		require.Equal(t, slices.Repeat([]int64{rows / k}, k), r.Sizes, flags)
		require.Less(t, r.Inertia, 1.01*fit(t, flags, mixed).Inertia, flags)
	}
}

func TestFiftyDistantRowsAmongFiveMillion(t *testing.T) {
	t.Parallel()
	random, folder := seeded(t), t.TempDir()
	half := read(t, table(t, 2, blobs(random, 500_000, 2, 4, 10)...))
	for i := range 10 {
		write(t, filepath.Join(folder, fmt.Sprint(i)), half)
	}
	distant := blobs(random, 50, 2, 1, 0)
	for i := range distant {
		distant[i] += 500
	}
	drive.WriteParquet(t, filepath.Join(folder, "4a"), drive.Names(2), distant, 50)
	model, _ := fitModel(t, "-k 5", folder)
	require.EqualValues(t, 50, model.Sizes[4], model.Sizes)
}

// A table of k × k bytes would not fit in the memory given.
func TestManyClusters(t *testing.T) {
	t.Parallel()
	const k = 65_536
	values := blobs(seeded(t), 80_000, 2, 1, 0)
	r := fit(t, "-k 65536 --init random --max-iter 2 --memory 1GiB", table(t, 2, values...))
	require.Len(t, r.Sizes, k)
	require.NotContains(t, r.Sizes, int64(0))
	want, _ := nearestOf(values[:2*500], r.Centroids, 2)
	require.Equal(t, want, r.Labels[:500])
}
