package npyfile

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

const (
	// localStripeBytes is small enough to be still in cache when it is converted.
	localStripeBytes = 256 << 10
	// parallelColumns is how many columns of a column-major array are fetched at once.
	parallelColumns = 16
)

// stripeBytes says how much to fetch at a time. It is large where a read is a request, or is split among all columns.
func stripeBytes(h *header, src table.Source) int64 {
	if h.columnMajor || src.Remote {
		return table.ReadSize
	}
	return localStripeBytes
}

// cursor reads a range of rows, a stripe of them at a time.
type cursor struct {
	*header
	ctx context.Context
	src table.Source
	// next is the first row that has not been fetched, and end is the row after the range.
	next, end int64

	// stripe holds the values of some rows, row-major, of which used have been read.
	stripe arrow.Array
	used   int
	// rowMajor is the memory of the stripe. columns holds a column-major stripe before it is transposed.
	rowMajor, columns []byte
}

func newCursor(ctx context.Context, req table.Request) (*cursor, error) {
	h, err := parseHeader(req.Detail, req.Size)
	if err != nil {
		return nil, err
	}
	return &cursor{header: h, ctx: ctx, src: req.Source, next: req.Row, end: req.Row + req.Rows}, nil
}

func (c *cursor) Read32(dst []float32, _ []float64) error { return c.read(dst) }
func (c *cursor) Read64(dst, _ []float64) error           { return c.read(dst) }
func (c *cursor) Close()                                  {}

func (c *cursor) read[F table.Float](dst []F) error {
	for len(dst) > 0 {
		if c.stripe == nil || c.used == c.stripe.Len() {
			if err := c.loadStripe(); err != nil {
				return err
			}
		}
		count := min(len(dst), c.stripe.Len()-c.used)
		table.Floats(dst[:count], c.stripe, c.used)
		dst, c.used = dst[count:], c.used+count
	}
	return nil
}

func (c *cursor) loadStripe() error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	rows := min(max(stripeBytes(c.header, c.src)/c.rowBytes(), 1), c.end-c.next)
	if rows <= 0 {
		return io.ErrUnexpectedEOF
	}
	size := int(rows * c.rowBytes())
	c.rowMajor = slices.Grow(c.rowMajor[:0], size)[:size]
	var err error
	if c.columnMajor {
		err = c.fetchColumns(rows)
	} else {
		err = c.fetch(c.rowMajor, c.next*c.dims)
	}
	if err != nil {
		return err
	}
	if c.bigEndian {
		for value := range slices.Chunk(c.rowMajor, c.element.Bytes()) {
			slices.Reverse(value)
		}
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(c.rowMajor)}
	c.stripe, c.used = array.MakeFromData(array.NewData(c.element, int(rows*c.dims), buffers, nil, 0, 0)), 0
	c.next += rows
	return nil
}

// fetch fills dst with the file's values from this one on.
func (c *cursor) fetch(dst []byte, value int64) error {
	count, err := c.src.ReadAt(dst, c.offsetOfValues+value*int64(c.element.Bytes()))
	if count == len(dst) {
		return nil
	}
	return err
}

// fetchColumns fetches the next rows of each column of a column-major array, and transposes them.
func (c *cursor) fetchColumns(rows int64) error {
	c.columns = slices.Grow(c.columns[:0], len(c.rowMajor))[:len(c.rowMajor)]
	columnBytes := rows * int64(c.element.Bytes())
	var group errgroup.Group
	group.SetLimit(parallelColumns)
	for column := range c.dims {
		group.Go(func() error { return c.fetch(c.columns[column*columnBytes:][:columnBytes], column*c.rows+c.next) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	switch c.element.Bytes() {
	case 1:
		transpose[uint8](c.rowMajor, c.columns, int(c.dims))
	case 2:
		transpose[uint16](c.rowMajor, c.columns, int(c.dims))
	case 4:
		transpose[uint32](c.rowMajor, c.columns, int(c.dims))
	case 8:
		transpose[uint64](c.rowMajor, c.columns, int(c.dims))
	}
	return nil
}

func transpose[T uint8 | uint16 | uint32 | uint64](rowMajor, columnMajor []byte, dims int) {
	dst, src := arrow.GetData[T](rowMajor), arrow.GetData[T](columnMajor)
	rows := len(src) / dims
	for row := range rows {
		for column := range dims {
			dst[row*dims+column] = src[column*rows+row]
		}
	}
}
