package parquetfile

import (
	"errors"
	"fmt"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// columnReader holds the leaves of one top-level column.
type columnReader[F table.Float] struct {
	footer *footer
	name   string
	group  int
	leaves []*leaf[F]
}

func newColumnReader[F table.Float](f *footer, pages *pager, column table.Column) (*columnReader[F], error) {
	leaves, err := newLeaves[F](f, pages, column.Index)
	if err != nil {
		return nil, fault.Data.Errorf("column %q: %w", column.Name, err)
	}
	return &columnReader[F]{footer: f, name: column.Name, leaves: leaves}, nil
}

// seekRow moves to a row, counted from the start of a segment.
func (c *columnReader[F]) seekRow(segment table.Segment, row int64, dims int) error {
	c.group = segment.Index
	if len(c.leaves) == sparkLeaves {
		dims = 0 // A sparse vector's lists have any length.
	}
	for _, l := range c.leaves {
		if err := l.seek(c.footer.chunk(c.group, l.index), segment.Rows, row, dims); err != nil {
			return c.damaged(err)
		}
	}
	return nil
}

// Finish checks that nothing is left once a segment's rows have been read.
func (c *columnReader[F]) Finish() error {
	for _, l := range c.leaves {
		if !l.exhausted() {
			return c.damaged(errors.New("the column has more rows than its row group"))
		}
	}
	return nil
}

func (c *columnReader[F]) Close() {
	for _, l := range c.leaves {
		l.release()
	}
}

func (c *columnReader[F]) damaged(err error) error {
	return fmt.Errorf("column %q, row group %d: %w", c.name, c.group, badData(err))
}

// badData blames the file, unless the store has already given err a kind.
func badData(err error) error { return fault.Data.Errorf("%w", err) }

// columns reads Number columns as rows. It decodes a stripe of each column, and transposes from there.
//
// A stripe is normally small enough to stay in cache. But a page and a dictionary for each of a thousand columns
// can come to gigabytes, so the columns beyond pageBudget give up theirs after each stripe, and stripes are
// then long, to make fetching them again rare.
type columns[F table.Float] struct {
	readers []*columnReader[F]
	// pageBudget bounds the decompressed pages and dictionaries that are kept between reads, and stripeBudget the
	// values that are decoded ahead when those cannot all be kept.
	pageBudget, stripeBudget int
	// undecoded counts the rows still wanted from this segment that are not yet in a stripe.
	undecoded  int64
	stripeRows int
	buffer     buffer
	// stripe is what remains of the stripe, and part is the piece of it that is being transposed.
	stripe, part [][]F
}

func newColumns[F table.Float](readers []*columnReader[F], memory int) *columns[F] {
	dims := len(readers)
	c := &columns[F]{readers: readers, stripe: make([][]F, dims), part: make([][]F, dims)}
	c.pageBudget, c.stripeBudget = memory*2/3, memory/3
	c.stripeRows = min(table.TileRows(dims), c.longestStripe())
	return c
}

func (c *columns[F]) longestStripe() int { return max(c.stripeBudget/sizeOf[F]()/len(c.readers), 1) }

func (c *columns[F]) Start(segment table.Segment, row, rows int64) error {
	c.undecoded = rows
	for _, reader := range c.readers {
		if err := reader.seekRow(segment, row, 1); err != nil {
			return err
		}
	}
	return nil
}

func (c *columns[F]) Read(dst []F, _ int64) error {
	dims := len(c.readers)
	for len(dst) > 0 {
		if len(c.stripe[0]) == 0 {
			if err := c.decodeStripe(); err != nil {
				return err
			}
		}
		rows := min(len(dst)/dims, len(c.stripe[0]))
		for i, column := range c.stripe {
			c.part[i], c.stripe[i] = column[:rows], column[rows:]
		}
		table.Scatter(dst, c.part)
		dst = dst[rows*dims:]
	}
	return nil
}

func (c *columns[F]) decodeStripe() error {
	rows := int(min(int64(c.stripeRows), c.undecoded))
	c.undecoded -= int64(rows)
	// Columns a power of two apart would compete for the same sets of the cache.
	stride := rows + 16
	memory := floats[F](&c.buffer, stride*len(c.readers))
	held := 0
	for i, reader := range c.readers {
		l := reader.leaves[0]
		own := memory[i*stride:][:rows]
		c.stripe[i] = l.borrow(rows)
		if c.stripe[i] == nil {
			c.stripe[i] = own
			if err := l.read(own); err != nil {
				return reader.damaged(err)
			}
		}
		if i > 0 && held+l.heldBytes() > c.pageBudget {
			copy(own, c.stripe[i])
			c.stripe[i] = own
			l.release()
			c.stripeRows = c.longestStripe()
		}
		held += l.heldBytes()
	}
	return nil
}

func (c *columns[F]) Finish() error {
	for _, reader := range c.readers {
		if err := reader.Finish(); err != nil {
			return err
		}
	}
	return nil
}

func (c *columns[F]) Close() {
	for _, reader := range c.readers {
		reader.Close()
	}
	c.buffer.release()
}
