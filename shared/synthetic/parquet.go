package synthetic

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// batchValues is how many values are made at a time, few enough to stay in the CPU's cache.
const batchValues = 1 << 14

func (o Options) schema() *arrow.Schema {
	fields := []arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}
	if o.Vector {
		fields = append(fields, arrow.Field{Name: "vector", Type: arrow.ListOfNonNullable(arrow.PrimitiveTypes.Float32)})
	} else {
		for dim := range o.Dims {
			fields = append(fields, arrow.Field{Name: "f" + strconv.Itoa(dim), Type: arrow.PrimitiveTypes.Float32})
		}
	}
	return arrow.NewSchema(append(fields, arrow.Field{Name: "blob_id", Type: arrow.PrimitiveTypes.Int32}), nil)
}

// writeFile writes the rows from first up to end. Random floats gain nothing from dictionaries or compression.
func writeFile(ctx context.Context, w io.Writer, opts Options, first, end int64) error {
	props := parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithStats(false),
		parquet.WithBatchSize(batchValues), parquet.WithCreatedBy(opts.stamp()))
	schema, err := pqarrow.ToParquet(opts.schema(), props, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 256<<10)
	out, err := file.NewParquetWriterWithError(buffered, schema.Root(), file.WithWriterProps(props))
	if err != nil {
		return err
	}
	group := rowGroup{blobs: newBlobs(opts), vector: opts.Vector}
	for ; first < end; first += opts.groupRows() {
		if err := ctx.Err(); err != nil {
			return err
		}
		group.choose(first, min(end, first+opts.groupRows()))
		if err := group.write(out); err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// rowGroup holds the ids and clusters of some rows. Their features are made as they are written.
type rowGroup struct {
	blobs
	vector bool
	ids    []int64
	blob   []int32
	values []float32
}

func (g *rowGroup) choose(first, end int64) {
	g.ids, g.blob = slices.Grow(g.ids[:0], int(end-first)), slices.Grow(g.blob[:0], int(end-first))
	for row := first; row < end; row++ {
		g.ids, g.blob = append(g.ids, row), append(g.blob, g.cluster(row))
	}
}

func (g *rowGroup) write(out *file.Writer) error {
	group, err := out.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	for i := range group.NumColumns() {
		column, err := group.NextColumn()
		switch column := column.(type) {
		case *file.Int64ColumnChunkWriter:
			_, err = column.WriteBatch(g.ids, nil, nil)
		case *file.Int32ColumnChunkWriter:
			_, err = column.WriteBatch(g.blob, nil, nil)
		case *file.Float32ColumnChunkWriter:
			if g.vector {
				err = g.writeVectors(column)
			} else {
				err = g.writeFeature(column, int64(i-1))
			}
		}
		if err != nil {
			return err
		}
	}
	return group.Close()
}

func (g *rowGroup) writeFeature(column *file.Float32ColumnChunkWriter, dim int64) error {
	for from := 0; from < len(g.ids); from += batchValues {
		values := g.values[:0]
		for i := from; i < min(len(g.ids), from+batchValues); i++ {
			values = append(values, g.value(g.ids[i], g.blob[i], dim))
		}
		g.values = values
		if _, err := column.WriteBatch(values, nil, nil); err != nil {
			return err
		}
	}
	return nil
}

func (g *rowGroup) writeVectors(column *file.Float32ColumnChunkWriter) error {
	dims := int(g.dims)
	batchRows := max(1, batchValues/dims)
	defined := slices.Repeat([]int16{1}, batchRows*dims)
	repeated := slices.Repeat(append([]int16{0}, defined[:dims-1]...), batchRows)
	for from := 0; from < len(g.ids); from += batchRows {
		values := g.values[:0]
		for i := from; i < min(len(g.ids), from+batchRows); i++ {
			for dim := range g.dims {
				values = append(values, g.value(g.ids[i], g.blob[i], dim))
			}
		}
		g.values = values
		if _, err := column.WriteBatch(values, defined[:len(values)], repeated[:len(values)]); err != nil {
			return err
		}
	}
	return nil
}
