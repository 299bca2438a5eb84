package lake

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/parquetfile"
	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/store"
)

// scanMemory bounds the dictionaries that one scan keeps.
const scanMemory = 64 << 20

// ScanParquet streams some columns of a Parquet file, such as a checkpoint or a list of deleted rows. choose picks them
// from the file's own. visit gets an array for each, which is valid until it returns, and the number of rows.
// A panic in either, as when a column has an unexpected type, becomes an error that names the file.
func ScanParquet(
	ctx context.Context, st store.Reader, location string,
	choose func(stored []table.Column) ([]table.Column, error), visit func(columns []arrow.Array, rows int) error,
) (err error) {
	object, err := Stat(ctx, st, location)
	if err != nil {
		return err
	}
	file, err := st.Open(ctx, object)
	if err != nil {
		return err
	}
	defer func() {
		_ = file.Close()
		if err != nil {
			err = fmt.Errorf("%s: %w", location, err)
		}
	}()
	defer table.Recover(&err)

	request := table.Request{ReaderAt: file, Size: object.Size, Name: location, Remote: store.IsS3(location), Memory: scanMemory}
	info, err := parquetfile.Format{}.Inspect(ctx, request.Source)
	if err != nil {
		return err
	}
	request.Detail, request.Segments = info.Detail, info.Segments
	for _, segment := range info.Segments {
		request.Rows += segment.Rows
	}
	request.Columns, err = choose(info.Columns)
	if err != nil {
		return err
	}
	if len(request.Columns) == 0 {
		return visit(nil, int(request.Rows))
	}
	for batch, err := range (parquetfile.Format{}).Records(ctx, request) {
		if err != nil {
			return err
		}
		if err := visit(batch.Columns(), int(batch.NumRows())); err != nil {
			return err
		}
	}
	return nil
}
