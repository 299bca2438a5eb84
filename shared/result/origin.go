package result

import (
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/store"
)

// run is consecutive rows of one input file.
type run struct {
	file  string
	first int64
	rows  int
	// numbers is nil unless a table has deleted rows from among these, and then holds each row's number.
	numbers []int64
}

// sourceRow gives the number in its file of the run's i-th row.
func (r run) sourceRow(i int) int64 {
	if r.numbers != nil {
		return r.numbers[i]
	}
	return r.first + int64(i)
}

// fileRange is consecutive live rows of one input file, numbered as the plan numbers them.
type fileRange struct {
	file  *dataset.File
	first int64
	rows  int
}

// origin follows a shard's rows through the input: which file each is from, and what it carries.
type origin struct {
	ranges []fileRange
	fields []arrow.Field // the carried columns that are copied
	next   func() (arrow.RecordBatch, error, bool)
	close  func()
	batch  arrow.RecordBatch // valid until next is called again
	used   int64

	// observer may be nil. Unobserved holds the labels of the next rows to be read.
	observer   func(LabelledRows) error
	unobserved LabelledRows
}

func newOrigin(ctx context.Context, st store.Reader, plan *dataset.Plan, shard int) *origin {
	o := &origin{close: func() {}, unobserved: LabelledRows{First: plan.Shards[shard].First}}
	pieces := plan.Shards[shard].Pieces
	for i, piece := range pieces {
		if i > 0 && pieces[i-1].File == piece.File && pieces[i-1].Row+pieces[i-1].Rows == piece.Row {
			o.ranges[len(o.ranges)-1].rows += int(piece.Rows)
			continue
		}
		o.ranges = append(o.ranges, fileRange{&plan.Files[piece.File], piece.Row, int(piece.Rows)})
	}
	if len(plan.Carried) > 0 {
		o.fields = copiedFields(plan)
		o.next, o.close = iter.Pull2(plan.ReadCarried(ctx, st, shard))
	}
	return o
}

// copiedFields describes the columns of the input that the assignments have.
func copiedFields(plan *dataset.Plan) []arrow.Field {
	if len(plan.Carried) == 0 {
		return nil
	}
	return plan.CarriedSchema().Fields()[:len(plan.Carried)-plan.Uncopied]
}

// fileCell is a file's name as a cell. A path may hold any bytes, but readers refuse a string that is not UTF-8.
func fileCell(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

// places takes the places of the next rows.
func (o *origin) places(rows int) []run {
	var taken []run
	for rows > 0 {
		head := &o.ranges[0]
		n := min(rows, head.rows)
		if n > 0 {
			taken = append(taken, run{fileCell(head.file.Name), head.file.SourceRow(head.first), n, head.file.SourceRows(head.first, n)})
		}
		head.first, head.rows, rows = head.first+int64(n), head.rows-n, rows-n
		if head.rows == 0 {
			o.ranges = o.ranges[1:]
		}
	}
	return taken
}

// cells is the carried columns of some rows, and about how much memory they take.
type cells struct {
	columns     []arrow.Array
	rows, bytes int
}

// carried takes the copied columns of at least one and at most limit rows. They are valid until the next call.
func (o *origin) carried(limit int) (cells, error) {
	if len(o.fields) == 0 {
		return cells{rows: limit}, nil
	}
	return o.read(limit)
}

// read is carried for an origin that has columns to read.
func (o *origin) read(limit int) (cells, error) {
	for o.batch == nil || o.used == o.batch.NumRows() {
		batch, err, ok := o.next()
		if !ok {
			return cells{}, errors.New("the id and kept columns ended before the shard did")
		} else if err != nil {
			return cells{}, err
		}
		o.batch, o.used = batch, 0
	}
	rows := min(int64(limit), o.batch.NumRows()-o.used)
	columns := o.batch.NewSlice(o.used, o.used+rows).Columns()
	o.used += rows
	var bytes int64
	for _, column := range columns[:len(o.fields)] {
		bytes += int64(column.Data().SizeInBytes())
	}
	return cells{columns[:len(o.fields)], int(rows), int(bytes * rows / o.batch.NumRows())}, o.observe(columns, rows)
}
