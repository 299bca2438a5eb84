package result

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/store"
)

// Row is one row of the assignments, on its way to a SortedFile.
type Row struct {
	// Cluster is -1 for a skipped row, whose Distance is 0.
	Cluster  int32
	Distance float64
	Position int64
	// Cells is the row's line of CSV, or for Parquet its cells after the standard ones.
	Cells []byte
}

// NewRowPart is NewPart for assignments that are sorted by cluster. It writes no file, and calls send for each row.
// Send must not keep the row's cells.
func NewRowPart(ctx context.Context, st store.Reader, plan *dataset.Plan, shard int, columns PartColumns, send func(Row) error) (*Part, error) {
	from := newOrigin(ctx, st, plan, shard)
	p := startPart(from, plan.Shards[shard].Rows, columns)
	sender := rowSender{send: send, position: plan.Shards[shard].First}
	if columns.Format == CSV {
		p.encoder = &csvPart{origin: from, columns: columns, put: sender.sendRow, flush: sender.finish}
	} else {
		p.encoder = &parquetRows{rowSender: sender, origin: from, columns: columns, others: columns.fields(from.fields)[len(standardFields):]}
	}
	return p, nil
}

// rowSender numbers a shard's rows as it sends them.
type rowSender struct {
	send     func(Row) error
	position int64
}

func (s *rowSender) sendRow(labels *Labels, i int, cells []byte) error {
	row := Row{Cluster: labels.Cluster[i], Position: s.position, Cells: cells}
	if row.Cluster >= 0 {
		row.Distance = labels.Distance[i]
	}
	s.position++
	return s.send(row)
}

func (*rowSender) finish() error { return nil }

// parquetRows is the partEncoder that sends rows for Parquet files.
type parquetRows struct {
	rowSender
	origin  *origin
	columns PartColumns
	others  []arrow.Field
	cells   []byte
}

func (p *parquetRows) write(labels Labels) (int, error) {
	carried, err := p.origin.carried(len(labels.Cluster))
	if err != nil {
		return 0, err
	}
	var encoders []cellEncoder
	for _, column := range p.columns.otherColumns(p.others, carried, p.columns.Slice(labels, 0, carried.rows)) {
		encoder, err := newCellEncoder(column.Data())
		if err != nil {
			return 0, err
		}
		encoders = append(encoders, encoder)
	}
	for row := range carried.rows {
		p.cells = p.cells[:0]
		for i := range encoders {
			p.cells = encoders[i].encode(p.cells, row, 1)
		}
		err := p.sendRow(&labels, row, p.cells)
		if err != nil {
			return 0, err
		}
	}
	return carried.rows, nil
}
