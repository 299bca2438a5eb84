// Package arrowfile reads Arrow IPC files and streams, and so Feather version 2. It may import table.
//
// arrow-go's reader fetches and decompresses whole record batches. This one uses the batches' metadata to
// fetch only the columns and rows that are asked for, so that one huge batch needs little memory and can be
// shared among threads.
package arrowfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/fxamacker/cbor/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// Format implements table.Format.
type Format struct{}

const (
	magic = "ARROW1"
	// smallBatch is the size under which batches are fetched many at a time.
	smallBatch = 128 << 10
	// fetchers is how many batches' metadata is fetched at once.
	fetchers = 8
)

// detail is what a reader needs beside its segments.
type detail struct {
	// Schema is a FlatBuffer, with a Schema table at SchemaAt.
	Schema       span
	SchemaAt     uint32
	Dictionaries []dictionary
}

// dictionary is a message that sets or extends the dictionary with an id, for the batches after offset From.
type dictionary struct {
	Message span
	ID      int64
	From    int64
	Delta   bool
}

// inspection gathers what Inspect returns.
type inspection struct {
	src      table.Source
	detail   detail
	schema   *schema
	segments []table.Segment
	// firstValue holds, by column, 1 + the first segment in which it is not all null, or 0.
	firstValue []int
	footprints []table.Footprint
	rows       int64
}

// Inspect implements table.Format.
func (Format) Inspect(ctx context.Context, src table.Source) (_ *table.Info, err error) {
	defer catch(&err)
	start, err := readRange(src, 0, min(8, src.Size))
	if err != nil {
		return nil, err
	}
	in := &inspection{src: src}
	switch {
	case bytes.HasPrefix(start, []byte("FEA1")):
		err = errors.New("it is Feather version 1, which is not read: save it again as version 2 or as Parquet")
	case bytes.HasPrefix(start, []byte(magic)):
		err = in.file(ctx)
	default:
		err = in.stream(ctx)
	}
	if err != nil {
		return nil, err
	}
	info := &table.Info{Columns: table.Describe(in.schema.Schema), Segments: in.segments}
	for i := range info.Columns {
		column := &info.Columns[i]
		column.Footprint = in.footprints[i]
		column.Footprint.Records = in.dictionaryBytes(in.schema.fields[i])
		column.Empty = column.Empty || in.firstValue[i] == 0
		if column.Kind == table.Vector && column.Dims == 0 && !column.Empty {
			column.Dims, err = in.vectorLength(ctx, *column)
			if err != nil {
				return nil, err
			}
			column.Empty = column.Dims == 0
		}
	}
	info.Detail, err = cbor.Marshal(in.detail)
	return info, err
}

// dictionaryBytes is about the memory that a field's dictionaries take, as they are stored and decompressed.
func (in *inspection) dictionaryBytes(f *field) (bytes int64) {
	for _, d := range in.detail.Dictionaries {
		if f.values != nil && d.ID == f.id {
			bytes = max(bytes, 3*d.Message.Size)
		}
	}
	for _, child := range f.children {
		bytes += in.dictionaryBytes(child)
	}
	return bytes
}

func (in *inspection) setSchema(meta flat, offset int64) (err error) {
	in.detail.Schema, in.detail.SchemaAt = span{offset, int64(len(meta.Bytes))}, uint32(meta.Pos)
	in.schema, err = decodeSchema(meta)
	if err == nil {
		in.firstValue, in.footprints = make([]int, len(in.schema.fields)), make([]table.Footprint, len(in.schema.fields))
	}
	return err
}

// file finds the messages through the footer.
func (in *inspection) file(ctx context.Context) error {
	const tailSize = int64(4 + len(magic))
	if in.src.Size < 8+tailSize {
		return errDamaged
	}
	tail, err := readRange(in.src, in.src.Size-tailSize, tailSize)
	if err != nil {
		return err
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	offset := in.src.Size - tailSize - size
	if string(tail[4:]) != magic || offset < 8 {
		return errDamaged
	}
	data, err := readRange(in.src, offset, size)
	if err != nil {
		return err
	}
	footer := root(data)
	meta, ok := footer.child(footerSchema)
	must(ok)
	if err := in.setSchema(meta, offset); err != nil {
		return err
	}
	// A block is three words, of which the first is a message's offset.
	blocks := append(footer.words(footerDictionaries, 3), footer.words(footerBatches, 3)...)
	if offset < int64(len(blocks)/3)*smallBatch {
		return in.addBlocks(ctx, table.NewReadAhead(in.src, offset), blocks, offset, 1)
	}
	return in.addBlocks(ctx, in.src, blocks, offset, fetchers)
}

// addBlocks adds the blocks' messages, fetching some at a time.
func (in *inspection) addBlocks(ctx context.Context, src io.ReaderAt, blocks []int64, limit int64, atOnce int) error {
	for len(blocks) > 0 && ctx.Err() == nil {
		messages := make([]*message, min(atOnce, len(blocks)/3))
		var group errgroup.Group
		for i := range messages {
			group.Go(func() (err error) {
				defer table.Recover(&err)
				messages[i], err = readMessage(src, blocks[3*i], limit)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, m := range messages {
			// In a file, a dictionary holds for every batch, wherever it lies.
			in.add(m, blocks[0], 0)
			blocks = blocks[3:]
		}
	}
	return ctx.Err()
}

// stream finds the messages by stepping from each to the next.
func (in *inspection) stream(ctx context.Context) error {
	m, err := readMessage(in.src, 0, in.src.Size)
	if err != nil {
		return err
	}
	must(m.kind == schemaMessage)
	if err := in.setSchema(m.header, m.body-int64(len(m.header.Bytes))); err != nil {
		return err
	}
	ahead := table.NewReadAhead(in.src, in.src.Size)
	for offset := m.end(); offset < in.src.Size && ctx.Err() == nil; offset = m.end() {
		var src io.ReaderAt = in.src
		if m.kind == batchMessage && m.bodySize < smallBatch {
			src = ahead
		}
		m, err = readMessage(src, offset, in.src.Size)
		if err != nil {
			return err
		}
		if m.kind != 0 {
			in.add(m, offset, offset)
		} else if m.end() < in.src.Size {
			return errors.New("more data follows the end of the Arrow stream")
		}
	}
	return ctx.Err()
}

// add records the message at offset. A dictionary holds for the batches after from.
func (in *inspection) add(m *message, offset, from int64) {
	size := m.end() - offset
	if m.kind == dictionaryMessage {
		in.detail.Dictionaries = append(in.detail.Dictionaries, dictionary{
			Message: span{offset, size}, ID: m.header.int64(dictionaryID), From: from,
			Delta: m.header.byte(dictionaryIsDelta) != 0,
		})
		return
	}
	must(m.kind == batchMessage)
	b := newBatch(m, m.header, in.schema.fields)
	if b.rows == 0 {
		return
	}
	segment := table.Segment{
		Row: in.rows, Rows: b.rows, Cut: table.Seek, Offset: offset, Size: size,
		Buffer: table.ReadSize,
	}
	if b.compressed {
		segment.Cut, segment.Buffer = table.Skip, table.ReadSize+size
	}
	for i, column := range b.columns {
		if b.compressed {
			segment.Buffer += column.decoded()
		} else {
			must(column.decoded() <= column.stored())
			share := float64(min(size, wholeBody)) / float64(size)
			in.footprints[i].Cursor = max(in.footprints[i].Cursor, int64(share*float64(column.stored())))
		}
		if in.firstValue[i] == 0 && column.nulls < column.length {
			in.firstValue[i] = len(in.segments) + 1
		}
	}
	in.segments, in.rows = append(in.segments, segment), in.rows+b.rows
}

// vectorLength reads ever more rows of the column, from its first batch with values on, until a vector has a length.
func (in *inspection) vectorLength(ctx context.Context, column table.Column) (int, error) {
	rows := int64(1)
	for _, segment := range in.segments[in.firstValue[column.Index]-1:] {
		req := table.Request{Source: in.src, Segments: []table.Segment{segment}, Columns: []table.Column{column}}
		end := segment.Row + segment.Rows
		for req.Row = segment.Row; req.Row < end; req.Row += req.Rows {
			req.Rows = min(rows, end-req.Row)
			dims, found, err := firstLength(newReader(ctx, req, in.detail, in.schema))
			if found || err != nil {
				return dims, err
			}
			rows = 8 * req.Rows
		}
	}
	return 0, nil
}

func firstLength(r *reader) (dims int, found bool, err error) {
	defer r.Close()
	for r.row < r.end && !found {
		if err := r.next(); err != nil {
			return 0, false, err
		}
		dims, found = table.VectorLength(r.arrays[0])
	}
	return dims, found, nil
}
