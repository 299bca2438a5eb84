package lake

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kmeans/kmeans/shared/dataset/parquetfile"
	"github.com/kmeans/kmeans/shared/dataset/table"
)

// LiveRows is a table.Format for one Parquet file, which it presents as if the deleted rows had never been written.
// So every later step sees the rows that an export of the table would hold. It travels in the plan.
type LiveRows struct {
	Deleted *RowSet
	// Segments are the file's row groups as they are stored. Inspect sets them.
	Segments []table.Segment
}

var _ table.Format = (*LiveRows)(nil)

// Inspect describes the file, with segments that count live rows only.
func (l *LiveRows) Inspect(ctx context.Context, src table.Source) (*table.Info, error) {
	info, err := parquetfile.Format{}.Inspect(ctx, src)
	if err != nil {
		return nil, err
	}
	l.Segments = slices.Clone(info.Segments)
	var storedRows, liveRows int64
	for i := range info.Segments {
		segment := &info.Segments[i]
		storedRows += segment.Rows
		segment.Row, segment.Rows = liveRows, l.Deleted.LiveBefore(storedRows)-liveRows
		segment.Buffer += chunkBytes
		liveRows += segment.Rows
	}
	if storedRows-liveRows != l.Deleted.Len() {
		return nil, errors.New("the table deletes rows that the file does not have")
	}
	// The length of a vector column comes from its first row, and a wrong length may be why that row was deleted.
	for i := range info.Columns {
		if info.Columns[i].Kind == table.Vector && l.Deleted.Contains(0) && liveRows > 0 {
			request := table.Request{Source: src, Detail: info.Detail, Memory: scanMemory, Rows: liveRows, Columns: info.Columns[i : i+1]}
			info.Columns[i].Dims, err = l.firstVectorLength(ctx, request)
			if err != nil {
				return nil, err
			}
		}
	}
	return info, nil
}

func (l *LiveRows) firstVectorLength(ctx context.Context, req table.Request) (int, error) {
	for batch, err := range l.Records(ctx, req) {
		if err != nil {
			return 0, err
		}
		if length, found := table.VectorLength(batch.Column(0)); found {
			return length, nil
		}
	}
	return 0, nil
}

// storedRange gives the range of stored rows that a request for live rows spans.
func (l *LiveRows) storedRange(req table.Request) (start, end int64) {
	return l.Deleted.LiveRow(req.Row), l.Deleted.LiveRow(req.Row+req.Rows-1) + 1
}

// storedRequest turns a request into one for a range of stored rows.
func (l *LiveRows) storedRequest(req table.Request, start, end int64) table.Request {
	req.Row, req.Rows = start, end-start
	req.Segments = slices.DeleteFunc(slices.Clone(l.Segments), func(s table.Segment) bool {
		return s.Row+s.Rows <= start || s.Row >= end
	})
	return req
}

// Open starts reading live rows as numbers.
func (l *LiveRows) Open(ctx context.Context, req table.Request) (table.Cursor, error) {
	c := &liveCursor{ctx: ctx, file: l, request: req}
	c.next, c.end = l.storedRange(req)
	return c, nil
}

// Records streams the live rows of columns of any type.
func (l *LiveRows) Records(ctx context.Context, req table.Request) iter.Seq2[arrow.RecordBatch, error] {
	req.Coded = false // To join runs of live rows would compare their dictionaries again and again.
	return func(yield func(arrow.RecordBatch, error) bool) {
		row, end := l.storedRange(req)
		for stored, err := range (parquetfile.Format{}).Records(ctx, l.storedRequest(req, row, end)) {
			if err != nil {
				yield(nil, err)
				return
			}
			live, err := l.dropDeleted(ctx, stored, row)
			row += stored.NumRows()
			if err != nil {
				yield(nil, err)
				return
			}
			if live != nil && !yield(live, nil) {
				return
			}
		}
	}
}

// dropDeleted copies the live rows of a batch that begins at a stored row. It returns nil if there are none.
func (l *LiveRows) dropDeleted(ctx context.Context, stored arrow.RecordBatch, row int64) (arrow.RecordBatch, error) {
	end := row + stored.NumRows()
	liveRows := l.Deleted.LiveBefore(end) - l.Deleted.LiveBefore(row)
	switch liveRows {
	case 0:
		return nil, nil
	case stored.NumRows():
		return stored, nil
	}
	bits := make([]byte, bitutil.BytesForBits(stored.NumRows()))
	for first, rows := range l.Deleted.LiveRuns(row, end) {
		bitutil.SetBitsTo(bits, first-row, rows, true)
	}
	isLive := array.NewBoolean(int(stored.NumRows()), memory.NewBufferBytes(bits), nil, 0)

	columns := make([]arrow.Array, stored.NumCols())
	for i, column := range stored.Columns() {
		var err error
		if canFilter(column.DataType().ID()) {
			columns[i], err = compute.FilterArray(ctx, column, isLive, compute.FilterOptions{})
		} else {
			columns[i], err = l.joinLiveRuns(column, row)
		}
		if err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(stored.Schema(), columns, liveRows), nil
}

// canFilter reports whether Arrow's filter serves for a type. It is much faster than joining runs where deletes are
// scattered, but it refuses some nested types, and in arrow-go 18.9 it gives wrong booleans beside nulls.
func canFilter(id arrow.Type) bool {
	return arrow.IsPrimitive(id) && id != arrow.BOOL || arrow.IsBaseBinary(id)
}

// joinLiveRuns copies the live values of a column that begins at a stored row.
func (l *LiveRows) joinLiveRuns(column arrow.Array, row int64) (arrow.Array, error) {
	var runs []arrow.Array
	for first, rows := range l.Deleted.LiveRuns(row, row+int64(column.Len())) {
		runs = append(runs, array.NewSlice(column, first-row, first-row+rows))
	}
	return array.Concatenate(runs, memory.DefaultAllocator)
}
