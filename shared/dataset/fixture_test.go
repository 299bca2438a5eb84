package dataset_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

var (
	local = store.New(store.Options{})

	i32  = arrow.PrimitiveTypes.Int32
	i64  = arrow.PrimitiveTypes.Int64
	f32  = arrow.PrimitiveTypes.Float32
	f64  = arrow.PrimitiveTypes.Float64
	text = arrow.BinaryTypes.String
)

// null stands for NaN in what readAll returns, so that rows can be compared.
const null = -999

type column struct {
	name   string
	values arrow.Array
}

func col(name string, t arrow.DataType, json string) column {
	values, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(json))
	if err != nil {
		panic(err)
	}
	return column{name, values}
}

func record(columns []column) arrow.RecordBatch {
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, c := range columns {
		fields = append(fields, arrow.Field{Name: c.name, Type: c.values.DataType(), Nullable: true})
		arrays = append(arrays, c.values)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(arrays[0].Len()))
}

func asParquet(t testing.TB, columns ...column) string { return asRowGroups(t, 1<<30, columns...) }

func asRowGroups(t testing.TB, rows int64, columns ...column) string {
	var out bytes.Buffer
	batch := record(columns)
	props := parquet.NewWriterProperties(parquet.WithMaxRowGroupLength(rows), parquet.WithDictionaryDefault(false))
	w, err := pqarrow.NewFileWriter(batch.Schema(), &out, props, pqarrow.DefaultWriterProps())
	require.NoError(t, err)
	require.NoError(t, w.Write(batch))
	require.NoError(t, w.Close())
	return out.String()
}

func asArrow(t testing.TB, columns ...column) string {
	var out bytes.Buffer
	batch := record(columns)
	w, err := ipc.NewFileWriter(&out, ipc.WithSchema(batch.Schema()))
	require.NoError(t, err)
	require.NoError(t, w.Write(batch))
	require.NoError(t, w.Close())
	return out.String()
}

var encoders = map[string]func(testing.TB, ...column) string{"parquet": asParquet, "arrow": asArrow}

// files maps paths to contents.
type files map[string]string

// enter makes the files in a new folder, and makes that the working directory.
func enter(t testing.TB, tree files) {
	t.Chdir(t.TempDir())
	for name, contents := range tree {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
		require.NoError(t, os.WriteFile(name, []byte(contents), 0o600))
	}
}

// open gives the plan as a worker gets it.
func open(t testing.TB, st store.Reader, opts dataset.Options, inputs ...string) *dataset.Plan {
	t.Helper()
	plan, err := dataset.Open(t.Context(), st, inputs, opts)
	require.NoError(t, err)
	encoded, err := cbor.Marshal(plan)
	require.NoError(t, err)
	var received dataset.Plan
	require.NoError(t, cbor.Unmarshal(encoded, &received))
	return &received
}

func choosing(sel dataset.Selection) dataset.Options { return dataset.Options{Selection: sel} }

func requireFault(t testing.TB, err error, kind fault.Kind, mentions ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, kind, fault.KindOf(err), "%v", err)
	for _, mention := range mentions {
		require.ErrorContains(t, err, mention)
	}
}

// collector is a Sink that keeps all values.
type collector struct {
	plan            *dataset.Plan
	wide            bool
	values, weights []float64
	sizes           []int
}

func (c *collector) Next(_ int64, rows int) (*dataset.Block, error) {
	block := &dataset.Block{}
	if c.wide {
		block.F64 = make([]float64, rows*c.plan.Dims)
	} else {
		block.F32 = make([]float32, rows*c.plan.Dims)
	}
	if c.plan.Weights != "" {
		block.Weights = make([]float64, rows)
	}
	return block, nil
}

func (c *collector) Done(block *dataset.Block) error {
	if int(block.First)*c.plan.Dims != len(c.values) {
		return fault.Internal.Errorf("the block at %d is out of order", block.First)
	}
	for _, v := range block.F32 {
		c.values = append(c.values, float64(v))
	}
	c.values, c.weights = append(c.values, block.F64...), append(c.weights, block.Weights...)
	c.sizes = append(c.sizes, block.Rows)
	return nil
}

func collect(t testing.TB, st store.Reader, plan *dataset.Plan, blockRows int) (*collector, error) {
	c := &collector{plan: plan}
	for i, shard := range plan.Shards {
		c.wide = shard.Wide
		if err := plan.Read(t.Context(), st, i, blockRows, c); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func readAll(t testing.TB, st store.Reader, plan *dataset.Plan) []float64 {
	t.Helper()
	c, err := collect(t, st, plan, 1000)
	require.NoError(t, err)
	for i, v := range c.values {
		if math.IsNaN(v) {
			c.values[i] = null
		}
	}
	return c.values
}

// failure is the first error in planning and reading the inputs.
func failure(t testing.TB, opts dataset.Options, inputs ...string) error {
	plan, err := dataset.Open(t.Context(), local, inputs, opts)
	if err == nil {
		_, err = collect(t, local, plan, 1000)
	}
	return err
}

// carried gives each row's id and kept cells, joined by bars.
func carried(t testing.TB, plan *dataset.Plan) []string {
	t.Helper()
	var rows []string
	for shard := range plan.Shards {
		for batch, err := range plan.ReadCarried(t.Context(), local, shard) {
			require.NoError(t, err)
			require.True(t, plan.CarriedSchema().Equal(batch.Schema()))
			for row := range int(batch.NumRows()) {
				var cells []string
				for _, values := range batch.Columns() {
					cells = append(cells, values.ValueStr(row))
				}
				rows = append(rows, strings.Clone(strings.Join(cells, "|")))
			}
		}
	}
	return rows
}

func fileNames(plan *dataset.Plan) []string {
	var names []string
	for _, file := range plan.Files {
		names = append(names, file.Name)
	}
	return names
}
