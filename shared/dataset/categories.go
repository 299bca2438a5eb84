package dataset

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/feature"
	"github.com/kmeans/kmeans/shared/store"
)

// Indexer gives a number to the text of a cell, which is empty for a null and valid only during the call. It need not
// be called for every cell that repeats an earlier one.
type Indexer = func(cell string) int

// ReadCategories reads the categorical columns of a shard, some rows at a time. For each such run it has the
// indexers number the cells, and passes those numbers to visit, by column.
func (p *Plan) ReadCategories(ctx context.Context, st store.Reader, shard int, indexers []Indexer, visit func([][]int32) error) error {
	const runRows = 8192
	memory := p.grantedMemory().dictionaries
	return p.eachPiece(ctx, st, shard, func(file *File, src table.Source, piece Piece) error {
		cursor := newCategoryCursor(ctx, file, p.Bindings[file.Binding].Categories, file.request(src, piece, memory), indexers)
		defer cursor.close()
		for left := piece.Rows; left > 0; left -= runRows {
			err := file.guard(ctx, func() error { return cursor.read(int(min(left, runRows))) })
			if err != nil {
				return err
			}
			err = visit(cursor.indices)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// categoryCursor reads some columns of a piece as text, and numbers their cells.
type categoryCursor struct {
	file     *File
	fields   []Field
	indexers []Indexer
	// indices holds what the last read found, by column.
	indices [][]int32

	// next is nil if no column is stored in the file.
	next  func() (arrow.RecordBatch, error, bool)
	close func()
	batch arrow.RecordBatch
	used  int
	// byEntry holds 1 + the number of each entry of a dictionary, or 0 until it is needed.
	byEntry []int32
}

func newCategoryCursor(ctx context.Context, file *File, fields []Field, req table.Request, indexers []Indexer) *categoryCursor {
	c := &categoryCursor{file: file, fields: fields, indexers: indexers, indices: make([][]int32, len(fields)), close: func() {}}
	req.Columns, req.Coded = storedColumns(fields), true
	if len(req.Columns) > 0 {
		c.next, c.close = iter.Pull2(file.reader().Records(ctx, req))
	}
	return c
}

// read numbers the cells of the next rows.
func (c *categoryCursor) read(rows int) error {
	for i, field := range c.fields {
		c.indices[i] = slices.Grow(c.indices[i][:0], rows)[:rows]
		switch field.Origin {
		case Partition, Constant:
			fillWith(c.indices[i], c.indexers[i](c.file.Partition[field.Index]))
		case Absent:
			fillWith(c.indices[i], c.indexers[i](""))
		case Stored:
		}
	}
	for done := 0; c.next != nil && done < rows; {
		err := c.fetch()
		if err != nil {
			return err
		}
		count, stored := min(rows-done, int(c.batch.NumRows())-c.used), c.batch.Columns()
		for i, field := range c.fields {
			if field.Origin == Stored {
				c.index(c.indices[i][done:done+count], stored[0], c.indexers[i])
				stored = stored[1:]
			}
		}
		done += count
		c.used += count
	}
	return nil
}

func fillWith(indices []int32, index int) {
	for i := range indices {
		indices[i] = int32(index)
	}
}

// fetch makes sure that the batch has a row left.
func (c *categoryCursor) fetch() error {
	for c.batch == nil || c.used == int(c.batch.NumRows()) {
		batch, err, ok := c.next()
		if !ok {
			return errRowCount
		}
		if err != nil {
			return err
		}
		c.batch, c.used = batch, 0
	}
	return nil
}

// index numbers the next cells of one column of the batch. It looks at each entry of a short dictionary only once.
func (c *categoryCursor) index(indices []int32, values arrow.Array, indexer Indexer) {
	coded, isCoded := values.(*array.Dictionary)
	if !isCoded || coded.Dictionary().Len() > len(indices) {
		for i := range indices {
			indices[i] = int32(indexer(cellText(values, c.used+i)))
		}
		return
	}
	copyCodes(indices, coded, c.used)
	c.byEntry = append(c.byEntry[:0], make([]int32, coded.Dictionary().Len()+1)...)
	byEntry := c.byEntry
	for i, entry := range indices {
		if byEntry[entry] == 0 {
			byEntry[entry] = 1 + int32(indexer(cellText(values, c.used+i)))
		}
		indices[i] = byEntry[entry] - 1
	}
}

// copyCodes fills dst with the places in the dictionary of the cells from first on. A null has the place after the last.
func copyCodes(dst []int32, coded *array.Dictionary, first int) {
	codes, isInt32 := coded.Indices().(*array.Int32)
	if isInt32 && coded.NullN() == 0 {
		copy(dst, codes.Int32Values()[first:])
		return
	}
	for i := range dst {
		dst[i] = int32(coded.Dictionary().Len())
		if coded.IsValid(first + i) {
			dst[i] = int32(coded.GetValueIndex(first + i))
		}
	}
}

// cellText gives a value as the text that identifies it in a categorical column.
func cellText(values arrow.Array, i int) string {
	if values.IsNull(i) {
		return ""
	}
	switch a := values.(type) {
	case *array.String:
		return a.Value(i)
	case *array.Binary: // Older writers store text so.
		return a.ValueString(i)
	case *array.Dictionary:
		return cellText(a.Dictionary(), a.GetValueIndex(i))
	case *array.RunEndEncoded:
		return cellText(a.Values(), a.GetPhysicalIndex(i))
	case *array.Float32:
		return feature.NumberText(float64(a.Value(i)), 32)
	case *array.Float64:
		return feature.NumberText(a.Value(i), 64)
	}
	return values.ValueStr(i)
}

// FewValued names the columns of text or booleans that were left out, and that show only a few values in the first
// rows of the input. It is for advice, so it gives none if those rows cannot be read.
func (p *Plan) FewValued(ctx context.Context, st store.Reader) (columns []string) {
	const sampleRows, mostValues, leastRepeats = 1000, 50, 5
	if len(p.textLeftOut) == 0 {
		return nil
	}
	seen, indexers := make([]map[string]bool, len(p.textLeftOut)), make([]Indexer, len(p.textLeftOut))
	for i := range seen {
		seen[i] = map[string]bool{}
		indexers[i] = func(cell string) int {
			if len(seen[i]) <= mostValues && !seen[i][cell] {
				seen[i][strings.Clone(cell)] = true
			}
			return 0
		}
	}
	file, segment := &p.Files[0], p.Shards[0].Pieces[0].Segments[0]
	piece := Piece{Rows: min(segment.Rows, sampleRows), Segments: []table.Segment{segment}}
	err := file.use(ctx, st, func(src table.Source) error {
		cursor := newCategoryCursor(ctx, file, p.textLeftOut, file.request(src, piece, 0), indexers)
		defer cursor.close()
		return file.guard(ctx, func() error { return cursor.read(int(piece.Rows)) })
	})
	for i, field := range p.textLeftOut {
		values := len(seen[i])
		if err == nil && 1 < values && values <= min(mostValues, int(piece.Rows)/leastRepeats) {
			columns = append(columns, field.Name)
		}
	}
	return columns
}
