package result

import (
	"bufio"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// WriteCentroids writes the centroids, which are row-major and in input units, in the model's format.
// It also sets model.Checksum, so the model is to be encoded afterwards.
func WriteCentroids(w io.Writer, model *Model, centroids []float64) error {
	if len(model.Clusters) != model.K || len(centroids) != model.K*model.Dims {
		return fmt.Errorf("%d ids and %d values are not %d centroids of %d dimensions",
			len(model.Clusters), len(centroids), model.K, model.Dims)
	}
	model.Checksum = checksum(centroids)
	if model.Settings.Format == CSV {
		return writeCSVCentroids(w, model, centroids)
	}
	return writeParquetCentroids(w, model, centroids)
}

func checksum(centroids []float64) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(arrow.GetBytes(centroids)))
}

// featureNames names the columns after the first in the centroids file.
func (m *Model) featureNames() []string {
	names := dataset.InputNames(m.Columns, []string{clusterColumn})
	if m.Vector && m.Settings.Format == CSV {
		return dataset.Numbered(names[0], m.Dims)
	}
	return names
}

func writeCSVCentroids(w io.Writer, model *Model, centroids []float64) error {
	// The buffer keeps the first error, for Flush.
	out := bufio.NewWriterSize(w, writeBuffer)
	_, _ = out.Write(csvHeader(append([]string{clusterColumn}, model.featureNames()...)))
	var line csvLine
	for i, id := range model.Clusters {
		line.integers(id)
		line.floats(centroids[i*model.Dims:][:model.Dims]...)
		_, _ = out.Write(line.end())
	}
	return out.Flush()
}

func writeParquetCentroids(w io.Writer, model *Model, centroids []float64) error {
	feature := arrow.Field{Type: arrow.PrimitiveTypes.Float64}
	if model.Vector {
		feature.Type = arrow.ListOfNonNullable(arrow.PrimitiveTypes.Float64)
	}
	fields := []arrow.Field{{Name: clusterColumn, Type: arrow.PrimitiveTypes.Int32}}
	for _, feature.Name = range model.featureNames() {
		fields = append(fields, feature)
	}
	schema := arrow.NewSchema(fields, nil)
	buffered := bufio.NewWriterSize(w, writeBuffer)
	out, err := pqarrow.NewFileWriter(schema, buffered, parquet.NewWriterProperties(plainColumns...), pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(model.Clusters, max(1, groupBytes/(8*model.Dims))) {
		values := centroids[:len(ids)*model.Dims]
		centroids = centroids[len(values):]
		columns := append([]arrow.Array{numbers(ids, nil)}, featureColumns(model, values)...)
		if err := out.Write(array.NewRecordBatch(schema, columns, int64(len(ids)))); err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

func featureColumns(model *Model, values []float64) []arrow.Array {
	if model.Vector {
		return []arrow.Array{lists(values, model.Dims, nil)}
	}
	columns := make([]arrow.Array, model.Dims)
	for d := range columns {
		column := make([]float64, len(values)/model.Dims)
		for i := range column {
			column[i] = values[i*model.Dims+d]
		}
		columns[d] = numbers(column, nil)
	}
	return columns
}

func readCentroids(ctx context.Context, st store.Reader, folder string, model *Model) ([]float64, error) {
	location := store.Join(folder, CentroidsName(model.Settings.Format))
	object, err := st.Stat(ctx, location)
	if errors.Is(err, store.ErrNotFound) {
		return nil, fault.Data.Errorf("the result is %w: %s is missing", ErrDamaged, location)
	} else if err != nil {
		return nil, err
	}
	read := readParquetCentroids
	if model.Settings.Format == CSV {
		read = readCSVCentroids
	}
	ids, centroids, err := read(ctx, st, object, model)
	if err == nil {
		err = model.owns(ids, centroids)
	}
	if err != nil && ctx.Err() == nil && fault.KindOf(err) != fault.Unavailable {
		return nil, fault.Data.Errorf("%s is %w, or does not belong to the %s beside it: %w", location, ErrDamaged, ModelName, err)
	}
	return centroids, err
}

func (m *Model) owns(ids, centroids []float64) error {
	switch {
	case !slices.EqualFunc(ids, m.Clusters, func(got float64, want int32) bool { return got == float64(want) }):
		return errors.New("it has other clusters")
	case len(centroids) != m.K*m.Dims:
		return errors.New("it has other dimensions")
	case slices.ContainsFunc(centroids, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }):
		return errors.New("it has a missing value")
	case m.Checksum != "" && m.Checksum != checksum(centroids):
		return errors.New("it has other values")
	}
	return nil
}

func readParquetCentroids(ctx context.Context, st store.Reader, object store.Object, model *Model) (ids, centroids []float64, err error) {
	if ids, err = dataset.ReadColumns(ctx, st, object.Location, dataset.Layout{Columns: []string{clusterColumn}, Dims: 1}); err != nil {
		return nil, nil, err
	}
	layout := dataset.Layout{Columns: model.featureNames(), Vector: model.Vector, Dims: model.Dims}
	centroids, err = dataset.ReadColumns(ctx, st, object.Location, layout)
	return ids, centroids, err
}

// readCSVCentroids goes by position: the dialect is known, and the header is spelled for spreadsheets.
func readCSVCentroids(ctx context.Context, st store.Reader, object store.Object, model *Model) (ids, centroids []float64, err error) {
	if int64(model.Dims) > object.Size/int64(model.K) {
		return nil, nil, errors.New("it is too short")
	}
	file, err := st.Open(ctx, object)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	in := csv.NewReader(bufio.NewReaderSize(io.NewSectionReader(file, 0, object.Size), int(min(object.Size, groupBytes))))
	in.FieldsPerRecord, in.ReuseRecord = 1+model.Dims, true
	if _, err := in.Read(); err != nil {
		return nil, nil, err
	}
	centroids = make([]float64, 0, model.K*model.Dims)
	for {
		record, err := in.Read()
		if errors.Is(err, io.EOF) {
			return ids, centroids, nil
		} else if err != nil {
			return nil, nil, err
		}
		for column, cell := range record {
			value, err := strconv.ParseFloat(cell, 64)
			switch {
			case err != nil:
				return nil, nil, err
			case column == 0:
				ids = append(ids, value)
			default:
				centroids = append(centroids, value)
			}
		}
	}
}
