// Package parquetfile reads Parquet files. It may import table, arrowfile and fault.
//
// Features go from pages straight to the caller's rows. Levels are kept as the few slots that are null or start
// a row, so a regular page costs nothing per value. Plain and dictionary values are decoded here and every other
// encoding by arrow-go. That also reads the carried columns, apart from text. It does not verify page checksums, so
// they are verified only for features, and for text in pages of the usual size.
package parquetfile

import (
	"context"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// Format is the Parquet format.
type Format struct{}

var _ table.Format = Format{}

// Inspect reads the footer, and the first vector of each vector column.
func (Format) Inspect(ctx context.Context, src table.Source) (_ *table.Info, err error) {
	defer table.Recover(&err)
	f, err := openFooter(ctx, src, nil)
	if err != nil {
		return nil, err
	}
	defer f.close()

	info := &table.Info{Columns: f.describe(), Detail: f.places.detail()}
	var row int64
	for index, group := range f.meta.RowGroups {
		// The footer's own row count is not used: some writers leave it at 0.
		if group.NumRows > 0 {
			place := f.places.groups[index]
			info.Segments = append(info.Segments, table.Segment{
				Row: row, Rows: group.NumRows, Cut: table.Skip, Buffer: f.segmentBuffer(index),
				Index: index, Offset: place.from, Size: place.to - place.from,
			})
			row += group.NumRows
		}
	}
	f.measure(info.Columns, info.Segments)
	for i := range info.Columns {
		column := &info.Columns[i]
		if column.Kind != table.Vector {
			column.Empty = column.Empty || f.onlyNulls(i, info.Segments)
			continue
		}
		length, found, err := firstVectorLength(ctx, f, *column, info.Segments)
		if err != nil {
			return nil, err
		}
		column.Dims, column.Empty = length, !found
	}
	return info, nil
}

// Open starts reading numbers.
func (Format) Open(ctx context.Context, req table.Request) (_ table.Cursor, err error) {
	defer table.Recover(&err)
	f, err := openFooter(ctx, req.Source, &req)
	if err != nil {
		return nil, err
	}
	columns := req.Columns
	if req.Weights != nil {
		columns = append([]table.Column{*req.Weights}, columns...)
	}
	pages, prefetched := f.splitMemory(&req, columns)
	f.prefetch(&req, columns, prefetched)
	return &cursor{ctx: ctx, footer: f, req: req, pageMemory: pages}, nil
}
