package result

import (
	"bufio"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// ClustersName is the table that has a row for each cluster.
const ClustersName = "clusters.parquet"

// Description says what one column holds in each cluster. Each list is by cluster, or nil if it does not apply.
type Description struct {
	Column string
	// Typical holds the values of the rows nearest to the centroid, the nearest first. A missing one is empty.
	Typical [][]string
	// Shares holds the most frequent values, among Counted rows. Those are a sample if they are fewer than the cluster's.
	Shares  [][]Share
	Counted []int64
	// Means is NaN for a cluster that has no number.
	Means []float64
}

// Share is a value, which is empty if it is missing, and the share of the rows that have it.
type Share struct {
	Value string
	Share float64
}

// clustersColumn is one column of the table of clusters.
type clustersColumn struct {
	arrow.Field
	appendTo func(builder array.Builder, cluster int)
}

func newClustersColumn[B array.Builder](name string, of arrow.DataType, appendTo func(builder B, cluster int)) clustersColumn {
	return clustersColumn{arrow.Field{Name: name, Type: of, Nullable: true}, func(b array.Builder, c int) { appendTo(b.(B), c) }}
}

// WriteClusters writes the table of clusters.
func WriteClusters(w io.Writer, m *Model, descriptions []Description) error {
	const clustersInGroup = 1 << 14
	columns := []clustersColumn{
		newClustersColumn(clusterColumn, arrow.PrimitiveTypes.Int32, func(b *array.Int32Builder, c int) { b.Append(m.Clusters[c]) }),
		newClustersColumn("size", arrow.PrimitiveTypes.Int64, func(b *array.Int64Builder, c int) { b.Append(m.Sizes[c]) }),
		newClustersColumn("radius", arrow.PrimitiveTypes.Float64, func(b *array.Float64Builder, c int) { b.Append(m.Radii[c]) }),
	}
	for _, description := range descriptions {
		columns = append(columns, description.columns()...)
	}
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = column.Field
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	buffered := bufio.NewWriterSize(w, writeBuffer)
	properties := parquet.NewWriterProperties(append([]parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Snappy)}, plainColumns...)...)
	out, err := pqarrow.NewFileWriter(builder.Schema(), buffered, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	for first := 0; first < m.K; first += clustersInGroup {
		for i, column := range columns {
			for c := first; c < min(first+clustersInGroup, m.K); c++ {
				column.appendTo(builder.Field(i), c)
			}
		}
		if err := out.Write(builder.NewRecordBatch()); err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// columns names each by a suffix of its own, so that no two names in the table can be equal.
func (d Description) columns() (columns []clustersColumn) {
	if d.Means != nil {
		columns = append(columns, newClustersColumn(d.Column+"_mean", arrow.PrimitiveTypes.Float64, d.appendMean))
	}
	if d.Typical != nil {
		columns = append(columns, newClustersColumn(d.Column+"_typical", arrow.ListOf(arrow.BinaryTypes.String), d.appendTypical))
	}
	if d.Shares != nil {
		share := arrow.StructOf(
			arrow.Field{Name: "value", Type: arrow.BinaryTypes.String, Nullable: true},
			arrow.Field{Name: "share", Type: arrow.PrimitiveTypes.Float64},
		)
		columns = append(columns,
			newClustersColumn(d.Column+"_shares", arrow.ListOf(share), d.appendShares),
			newClustersColumn(d.Column+"_counted", arrow.PrimitiveTypes.Int64, func(b *array.Int64Builder, c int) { b.Append(d.Counted[c]) }))
	}
	return columns
}

func (d Description) appendMean(b *array.Float64Builder, cluster int) {
	if math.IsNaN(d.Means[cluster]) {
		b.AppendNull()
	} else {
		b.Append(d.Means[cluster])
	}
}

func (d Description) appendTypical(b *array.ListBuilder, cluster int) {
	b.Append(true)
	for _, text := range d.Typical[cluster] {
		appendOrNull(b.ValueBuilder(), text)
	}
}

func appendOrNull(texts array.Builder, text string) {
	if text == "" {
		texts.AppendNull()
	} else {
		texts.(*array.StringBuilder).Append(text)
	}
}

func (d Description) appendShares(b *array.ListBuilder, cluster int) {
	b.Append(true)
	items := b.ValueBuilder().(*array.StructBuilder)
	for _, share := range d.Shares[cluster] {
		items.Append(true)
		appendOrNull(items.FieldBuilder(0), share.Value)
		items.FieldBuilder(1).(*array.Float64Builder).Append(share.Share)
	}
}
