package arrowfile

import (
	"context"
	"io"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/fxamacker/cbor/v2"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

const (
	// wholeBody is the largest body that is fetched in one request when most of it is needed.
	wholeBody = 48 << 20
	// chunkSize is about how much is fetched at a time of a larger one.
	chunkSize = table.ReadSize
	// leastFetch is the size under which a chunk's share of a column is not worth a request of its own.
	leastFetch = 1 << 20
)

// reader steps through a request's rows in chunks, each within one batch.
type reader struct {
	ctx    context.Context
	req    table.Request
	detail detail
	schema *schema
	ahead  *table.ReadAhead
	loader loader
	// dictionaries holds the last that was loaded for each id.
	dictionaries map[int64]loadedDictionary

	batch     *batch
	chunkRows int64
	// arrays holds the last chunk, whose rows end at row. Unless loader.keep is set, the next reuses its memory.
	arrays   []arrow.Array
	row, end int64
}

type loadedDictionary struct {
	values arrow.Array
	// messages counts the messages of detail.Dictionaries that have been applied.
	messages int
}

func open(ctx context.Context, req table.Request) (*reader, error) {
	var d detail
	if err := cbor.Unmarshal(req.Detail, &d); err != nil {
		return nil, err
	}
	data, err := readRange(req, d.Schema.Offset, d.Schema.Size)
	if err != nil {
		return nil, err
	}
	s, err := decodeSchema(flat{flatbuffers.Table{Bytes: data, Pos: flatbuffers.UOffsetT(d.SchemaAt)}})
	if err != nil {
		return nil, err
	}
	return newReader(ctx, req, d, s), nil
}

func newReader(ctx context.Context, req table.Request, d detail, s *schema) *reader {
	if req.Weights != nil {
		req.Columns = append(slices.Clip(req.Columns), *req.Weights)
	}
	last := req.Segments[len(req.Segments)-1]
	r := &reader{
		ctx: ctx, req: req, detail: d, schema: s, ahead: table.NewReadAhead(req.ReaderAt, last.Offset+last.Size),
		dictionaries: map[int64]loadedDictionary{}, arrays: make([]arrow.Array, len(req.Columns)),
		row: req.Row, end: req.Row + req.Rows,
	}
	r.loader = loader{bigEndian: s.bigEndian, dictionary: r.dictionary, codecs: &codecs{}}
	return r
}

// Close implements table.Cursor.
func (r *reader) Close() { r.loader.codecs.close() }

// next loads the next chunk into arrays.
func (r *reader) next() (err error) {
	defer catch(&err)
	check(r.ctx.Err())
	if segment := r.req.Segments[0]; r.row == segment.Row+segment.Rows {
		r.req.Segments, r.batch = r.req.Segments[1:], nil
	}
	segment := r.req.Segments[0]
	from, left := r.row-segment.Row, min(r.end, segment.Row+segment.Rows)-r.row
	r.loader.reset()
	if r.batch == nil {
		r.startBatch(segment, left)
	}
	rows := min(left, r.chunkRows)
	for _, column := range r.req.Columns {
		rows = r.loader.rowsOfText(r.batch.columns[column.Index], from, rows, chunkSize/int64(len(r.req.Columns)))
	}
	for i, column := range r.req.Columns {
		r.arrays[i] = array.MakeFromData(r.loader.load(r.batch.columns[column.Index], from, rows))
	}
	r.row += rows
	return nil
}

// startBatch reads a batch's metadata, and decides how to fetch this many of its rows.
func (r *reader) startBatch(segment table.Segment, rows int64) {
	var src io.ReaderAt = r.req
	if segment.Size < smallBatch {
		src = r.ahead
	}
	m, err := readMessage(src, segment.Offset, segment.Offset+segment.Size)
	check(err)
	r.batch = newBatch(m, m.header, r.schema.fields)
	r.loader.start(src, r.batch)

	var stored int64
	for _, column := range r.req.Columns {
		stored += r.batch.columns[column.Index].stored()
	}
	rowSize := max(stored/r.batch.rows, 1)
	needed := rowSize * rows
	if r.batch.compressed {
		needed = stored
	}
	r.chunkRows = rows
	most := min(chunkSize+r.req.Memory, wholeBody)
	switch {
	case segment.Size < smallBatch, len(r.req.Columns) > 1 && m.bodySize <= min(2*needed, most):
		r.loader.fetchBody()
	case !r.batch.compressed:
		size := min(max(chunkSize, int64(len(r.req.Columns))*leastFetch), most)
		r.chunkRows = max(size/rowSize, 1)
	}
}

// dictionary gives a field's dictionary as it stands at the current batch.
func (r *reader) dictionary(f *field) arrow.ArrayData {
	loaded := r.dictionaries[f.id]
	var pending []dictionary
	for _, d := range r.detail.Dictionaries[loaded.messages:] {
		if d.From > r.req.Segments[0].Offset {
			break
		}
		loaded.messages++
		if d.ID != f.id {
			continue
		}
		if !d.Delta {
			pending, loaded.values = nil, nil
		}
		pending = append(pending, d)
	}
	var parts []arrow.Array
	if loaded.values != nil {
		parts = append(parts, loaded.values)
	}
	for _, d := range pending {
		parts = append(parts, r.loadDictionary(d.Message, f.values))
	}
	switch len(parts) {
	case 0: // A stream may leave out the dictionary of a column that has been all null so far.
		loaded.values = array.MakeArrayOfNull(memory.DefaultAllocator, f.values.typ, 0)
	case 1:
		loaded.values = parts[0]
	default:
		var err error
		loaded.values, err = array.Concatenate(parts, memory.DefaultAllocator)
		check(err)
	}
	r.dictionaries[f.id] = loaded
	return loaded.values.Data()
}

func (r *reader) loadDictionary(at span, values *field) arrow.Array {
	m, err := readMessage(r.req, at.Offset, at.Offset+at.Size)
	check(err)
	meta, ok := m.header.child(dictionaryData)
	must(ok)
	b := newBatch(m, meta, []*field{values})
	l := loader{bigEndian: r.schema.bigEndian, dictionary: r.dictionary, codecs: r.loader.codecs, keep: true}
	l.start(r.req, b)
	return array.MakeFromData(l.load(b.columns[0], 0, b.rows))
}

// Records implements table.Format.
func (Format) Records(ctx context.Context, req table.Request) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		r, err := open(ctx, req)
		if err != nil {
			yield(nil, err)
			return
		}
		defer r.Close()
		// A consumer may retain a batch.
		r.loader.keep = true
		fields := make([]arrow.Field, len(req.Columns))
		for i, column := range req.Columns {
			fields[i] = r.schema.Field(column.Index)
		}
		schema := arrow.NewSchema(fields, nil)
		for r.row < r.end {
			batch, err := r.record(schema)
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

func (r *reader) record(schema *arrow.Schema) (arrow.RecordBatch, error) {
	if err := r.next(); err != nil {
		return nil, err
	}
	batch := array.NewRecordBatch(schema, r.arrays, int64(r.arrays[0].Len()))
	// The batch goes to code that trusts its offsets and indices.
	return batch, array.ValidateRecordFull(batch)
}
