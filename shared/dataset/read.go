package dataset

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/store"
)

// Read decodes a shard into the sink's blocks, in order. Every block but the last has blockRows rows.
// Several shards may be read at once.
func (p *Plan) Read(ctx context.Context, st store.Reader, shard, blockRows int, sink Sink) error {
	s := &p.Shards[shard]
	r := shardReader{plan: p, shard: s, sink: sink, blockRows: blockRows, memory: p.grantedMemory().cursor, next: s.First}
	r.indexers = p.indexers()
	return p.eachPiece(ctx, st, shard, func(file *File, src table.Source, piece Piece) error {
		return r.readPiece(ctx, file, file.request(src, piece, r.memory))
	})
}

// shardReader fills blocks, which may span pieces.
type shardReader struct {
	plan      *Plan
	shard     *Shard
	sink      Sink
	blockRows int
	memory    int64 // of each cursor
	indexers  []Indexer

	next   int64 // the position of the next block
	block  *Block
	filled int // rows of the block
}

func (r *shardReader) readPiece(ctx context.Context, file *File, req table.Request) error {
	rows := &pieceReader{file: file, binding: &r.plan.Bindings[file.Binding], dims: r.plan.Numbers()}
	if err := file.guard(ctx, func() error { return rows.open(ctx, req) }); err != nil {
		return err
	}
	if rows.cursor != nil {
		defer rows.cursor.Close()
	}
	if len(r.indexers) > 0 {
		req.Memory = r.plan.grantedMemory().dictionaries
		rows.categories = newCategoryCursor(ctx, file, rows.binding.Categories, req, r.indexers)
		defer rows.categories.close()
	}
	for left := req.Rows; left > 0; {
		if err := r.startBlock(); err != nil {
			return err
		}
		n := int(min(left, int64(r.block.Rows-r.filled)))
		if err := file.guard(ctx, func() error { return r.fill(rows, r.filled, r.filled+n) }); err != nil {
			return err
		}
		left, r.filled = left-int64(n), r.filled+n
		if block := r.block; r.filled == block.Rows {
			r.block = nil
			if err := r.sink.Done(block); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *shardReader) startBlock() (err error) {
	if r.block != nil {
		return nil
	}
	rows := int(min(int64(r.blockRows), r.shard.First+r.shard.Rows-r.next))
	r.block, err = r.sink.Next(r.next, rows)
	if err != nil {
		return err
	}
	r.block.First, r.block.Rows = r.next, rows
	r.next, r.filled = r.next+int64(rows), 0
	return nil
}

func (r *shardReader) fill(rows *pieceReader, from, to int) (err error) {
	var weights []float64
	if rows.binding.Weights != nil {
		weights = r.block.Weights[from:to]
	}
	dims, features := r.plan.Dims, rows.binding.Features
	if r.shard.Wide {
		values := r.block.F64[from*dims : to*dims]
		numbers := values[:(to-from)*rows.dims]
		err = readRows(rows, numbers, weights, table.Cursor.Read64)
		markMissing(numbers, r.plan.NA, features...)
		applyUnits(numbers, features...)
		r.plan.Encoding.TakeLogs(numbers, rows.dims)
		if err == nil && rows.categories != nil {
			err = readIndicators(r.plan, rows.categories, values)
		}
	} else {
		values := r.block.F32[from*dims : to*dims]
		numbers := values[:(to-from)*rows.dims]
		err = readRows(rows, numbers, weights, table.Cursor.Read32)
		markMissing(numbers, r.plan.NA, features...)
		if err == nil && rows.categories != nil {
			err = readIndicators(r.plan, rows.categories, values)
		}
	}
	if weights != nil {
		markMissing(weights, r.plan.NA, *rows.binding.Weights)
		applyUnits(weights, *rows.binding.Weights)
	}
	return err
}

// applyUnits brings the times among row-major values to nanoseconds. Times are always Wide.
func applyUnits(values []float64, fields ...Field) {
	for j := range fields {
		for i := j; fields[j].Unit > 1 && i < len(values); i += len(fields) {
			values[i] *= fields[j].Unit
		}
	}
}

func (f *File) request(src table.Source, piece Piece, memory int64) table.Request {
	return table.Request{Source: src, Detail: f.Detail, Segments: piece.Segments, Row: piece.Row, Rows: piece.Rows, Memory: memory}
}

func storedColumns(fields []Field) []table.Column {
	var columns []table.Column
	for _, field := range fields {
		if field.Origin == Stored {
			columns = append(columns, field.Column)
		}
	}
	return columns
}

// pieceReader joins a file's stored columns with those that are constant in it.
type pieceReader struct {
	file    *File
	binding *Binding
	// dims counts the numbers of a row.
	dims int
	// stored counts the features that the cursor reads. With none, it reads the weights alone, or is nil.
	stored int
	cursor table.Cursor
	// categories is nil if no column is categorical.
	categories *categoryCursor
}

func (r *pieceReader) open(ctx context.Context, req table.Request) (err error) {
	req.Columns = storedColumns(r.binding.Features)
	r.stored = len(req.Columns)
	req.Dims = r.dims
	if r.stored < len(r.binding.Features) {
		req.Dims = r.stored
	}
	if r.storesWeights() {
		req.Weights = &r.binding.Weights.Column
	}
	if r.stored == 0 {
		if req.Weights == nil {
			return nil
		}
		req.Columns, req.Dims, req.Weights = []table.Column{*req.Weights}, 1, nil
	}
	r.cursor, err = r.file.reader().Open(ctx, req)
	return err
}

func (r *pieceReader) storesWeights() bool {
	return r.binding.Weights != nil && r.binding.Weights.Origin == Stored
}

func readRows[F table.Float](r *pieceReader, dst []F, weights []float64, read func(table.Cursor, []F, []float64) error) (err error) {
	if weights != nil && !r.storesWeights() {
		weight := r.file.constant(r.binding.Weights)
		for i := range weights {
			weights[i] = weight
		}
		weights = nil
	}
	features, rows := r.binding.Features, len(dst)/max(r.dims, 1)
	switch {
	case r.stored > 0 && r.stored == len(features):
		return read(r.cursor, dst, weights)
	case r.stored > 0:
		err = read(r.cursor, dst[:rows*r.stored], weights)
	case weights != nil:
		err = r.cursor.Read64(weights, nil)
	}
	// The stored values lie packed at the front, and are spread out from the back.
	template := make([]F, r.dims)
	table.FillNaN(template)
	for i := range features {
		template[i] = F(r.file.constant(&features[i]))
	}
	for row, from := rows-1, rows*r.stored; row >= 0; row-- {
		for i := range slices.Backward(features) {
			if features[i].Origin == Stored {
				from--
				template[i] = dst[from]
			}
		}
		copy(dst[row*r.dims:], template)
	}
	return err
}
