package result

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/kmeans/kmeans/shared/dataset"
)

const (
	// MostFolders is the most clusters for which --by-cluster gives each a folder.
	MostFolders = 10_000

	// A sorted file ends after so many row groups, or lines of as many bytes, since its footer is held in memory.
	sortedFileGroups = 64
)

// ClusterPartName names a file in a cluster's folder, relative to the result's. Cluster -1 has the skipped rows.
func ClusterPartName(cluster int32, number int, format string) string {
	value := dataset.NullPartition
	if cluster >= 0 {
		value = strconv.Itoa(int(cluster))
	}
	return strings.Replace(PartName(number, format), "/", "/"+clusterColumn+"="+value+"/", 1)
}

// RangePartName names one of the files of a range of clusters. Names sort by range, and then by number.
func RangePartName(clusterRange, number int, format string) string {
	if number == 0 {
		return PartName(clusterRange, format)
	}
	return strings.Replace(PartName(clusterRange, format), ".", fmt.Sprintf("_%06d.", number), 1)
}

// SortedWriter writes files of rows that came from NewRowPart. A file's bytes depend on its rows alone.
type SortedWriter struct {
	plan    *dataset.Plan
	columns PartColumns
	schema  *arrow.Schema
	props   *parquet.WriterProperties

	// These hold a row group's standard columns, and its others.
	cluster  *array.Int32Builder
	distance *array.Float64Builder
	file     *array.StringBuilder
	row      *array.Int64Builder
	others   []cellDecoder
}

// SortedBytes is about the most memory that a SortedWriter holds.
func (c PartColumns) SortedBytes(plan *dataset.Plan) int64 {
	// A row group is held as arrays with room to grow, and one of its columns also as levels and pages.
	const copies, perChunk = 5, 2 << 10
	columns := len(plan.Carried) + len(standardFields)
	return int64(copies*groupSize(columns) + perChunk*sortedFileGroups*columns)
}

// NewSortedWriter returns a writer for one thread.
func NewSortedWriter(plan *dataset.Plan, columns PartColumns) (*SortedWriter, error) {
	fields := columns.fields(copiedFields(plan))
	w := &SortedWriter{
		plan: plan, columns: columns, schema: arrow.NewSchema(withoutFolderColumn(columns, fields), nil),
		// With the statistics of the clusters, a reader skips the row groups of those that it does not want.
		props: parquet.NewWriterProperties(append(slices.Clone(plainColumns), parquet.WithCompression(compress.Codecs.Snappy),
			parquet.WithDictionaryFor(fileColumn, true), parquet.WithStatsFor(clusterColumn, true))...),
		cluster: array.NewInt32Builder(memory.DefaultAllocator), distance: array.NewFloat64Builder(memory.DefaultAllocator),
		file: array.NewStringBuilder(memory.DefaultAllocator), row: array.NewInt64Builder(memory.DefaultAllocator),
	}
	if columns.Format == CSV {
		return w, nil
	}
	for _, field := range fields[len(standardFields):] {
		decoder, err := newCellDecoder(field.Type)
		if err != nil {
			return nil, err
		}
		w.others = append(w.others, decoder)
	}
	return w, nil
}

// withoutFolderColumn drops the cluster if the folder's name gives it. Readers refuse to find a column in both.
func withoutFolderColumn[T any](c PartColumns, columns []T) []T {
	if c.InFolders {
		return columns[1:]
	}
	return columns
}

// WriteFile writes rows until they end or the file is full. It writes every row that it takes.
func (w *SortedWriter) WriteFile(out io.Writer, rows iter.Seq[Row]) error {
	if w.columns.Format == CSV {
		return w.writeCSV(out, rows)
	}
	// The library would close a writer that can be closed.
	file, err := pqarrow.NewFileWriter(w.schema, struct{ io.Writer }{out}, w.props, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	groups, size, full := 0, 0, groupSize(w.schema.NumFields())
	for row := range rows {
		size += w.add(row)
		if size < full {
			continue
		}
		err = w.writeGroup(file)
		if err != nil {
			return err
		}
		groups, size = groups+1, 0
		if groups == sortedFileGroups {
			break
		}
	}
	if size > 0 {
		err = w.writeGroup(file)
		if err != nil {
			return err
		}
	}
	return file.Close()
}

// add puts a row into the row group, and returns about how many bytes it takes there.
func (w *SortedWriter) add(row Row) int {
	const standardBytes = 24
	if row.Cluster >= 0 {
		w.cluster.Append(row.Cluster)
		w.distance.Append(row.Distance)
	} else {
		w.cluster.AppendNull()
		w.distance.AppendNull()
	}
	name, number := w.plan.Locate(row.Position)
	w.file.Append(fileCell(name))
	w.row.Append(number)
	cells := row.Cells
	for i := range w.others {
		cells = w.others[i].decode(cells, 1)
	}
	return standardBytes + len(name) + len(row.Cells)
}

func (w *SortedWriter) writeGroup(file *pqarrow.FileWriter) error {
	rows := int64(w.row.Len())
	columns := []arrow.Array{w.cluster.NewArray(), w.distance.NewArray(), w.file.NewArray(), w.row.NewArray()}
	for i := range w.others {
		columns = append(columns, array.MakeFromData(w.others[i].data()))
	}
	err := file.Write(array.NewRecordBatch(w.schema, withoutFolderColumn(w.columns, columns), rows))
	for i := range w.others {
		w.others[i].clear()
	}
	return err
}

func (w *SortedWriter) writeCSV(out io.Writer, rows iter.Seq[Row]) error {
	_, err := out.Write(csvHeader(fieldNames(w.schema.Fields())))
	if err != nil {
		return err
	}
	size := 0
	for row := range rows {
		_, err = out.Write(row.Cells)
		size += len(row.Cells)
		if err != nil || size >= sortedFileGroups*groupBytes {
			break
		}
	}
	return err
}
