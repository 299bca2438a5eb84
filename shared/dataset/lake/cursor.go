package lake

import (
	"context"
	"errors"
	"io"

	"github.com/kmeans/kmeans/shared/dataset/parquetfile"
	"github.com/kmeans/kmeans/shared/dataset/table"
)

// chunkBytes is about how much is decoded at a time. It is small enough to be still in cache when the live rows are
// copied out of it.
const chunkBytes = 256 << 10

// liveCursor decodes stored rows a chunk at a time, and hands on the live ones.
type liveCursor struct {
	ctx     context.Context
	file    *LiveRows
	request table.Request
	// next is the next stored row to decode, and end is the row after the last one that is wanted.
	next, end int64

	// stored reads from next up to, but without, stop. It is nil until it is needed.
	stored table.Cursor
	stop   int64

	chunk32 chunk[float32]
	chunk64 chunk[float64]
}

// chunk holds decoded rows. Its buffers begin at the stored row first.
type chunk[F table.Float] struct {
	values  []F
	weights []float64
	first   int64
	// unread is the first stored row that has been neither handed on nor dropped, and end is the row after the chunk.
	unread, end int64
}

type readFunc[F table.Float] func(table.Cursor, []F, []float64) error

func (c *liveCursor) Read32(dst []float32, weights []float64) error {
	return c.read(&c.chunk32, dst, weights, table.Cursor.Read32)
}

func (c *liveCursor) Read64(dst, weights []float64) error {
	return c.read(&c.chunk64, dst, weights, table.Cursor.Read64)
}

func (c *liveCursor) Close() {
	if c.stored != nil {
		c.stored.Close()
		c.stored = nil
	}
}

func (c *liveCursor) read[F table.Float](from *chunk[F], dst []F, weights []float64, read readFunc[F]) error {
	dims := int64(c.request.Dims)
	for len(dst) > 0 {
		if from.unread == from.end {
			if err := c.decode(from, read); err != nil {
				return err
			}
		}
		start := from.unread
		from.unread = from.end
		for first, rows := range c.file.Deleted.LiveRuns(start, from.end) {
			at := first - from.first
			copied := copy(dst, from.values[at*dims:(at+rows)*dims])
			dst = dst[copied:]
			if weights != nil {
				weights = weights[copy(weights, from.weights[at:at+rows]):]
			}
			if len(dst) == 0 {
				from.unread = first + int64(copied)/dims
				break
			}
		}
	}
	return nil
}

// decode fills the chunk with the next stored rows.
func (c *liveCursor) decode[F table.Float](into *chunk[F], read readFunc[F]) error {
	dims := int64(c.request.Dims)
	mostRows := max(chunkBytes/8/(dims+1), 1)
	if into.values == nil {
		into.values, into.weights = make([]F, mostRows*dims), make([]float64, mostRows)
	}
	if c.stored == nil || c.next == c.stop {
		if err := c.reopen(c.end); err != nil {
			return err
		}
	}
	for {
		rows := min(mostRows, c.stop-c.next)
		var weights []float64
		if c.request.Weights != nil {
			weights = into.weights[:rows]
		}
		err := read(c.stored, into.values[:rows*dims], weights)
		if err == nil {
			into.first, into.unread, into.end = c.next, c.next, c.next+rows
			c.next += rows
			return nil
		}
		// A fault in a deleted row, such as a vector of the wrong length, must not count. So read the rows before it
		// again, and later go on behind it.
		bad, isInRow := errors.AsType[*table.RowError](err)
		if !isInRow || bad.Row < c.next || bad.Row >= c.stop || !c.file.Deleted.Contains(bad.Row) {
			return err
		}
		if err := c.reopen(bad.Row); err != nil {
			return err
		}
	}
}

// reopen starts reading at the next live row. The read ends at stop, unless that is already behind.
func (c *liveCursor) reopen(stop int64) error {
	c.Close()
	c.next = c.file.Deleted.LiveRow(c.file.Deleted.LiveBefore(c.next))
	if c.next >= c.end {
		return io.ErrUnexpectedEOF
	}
	c.stop = stop
	if stop <= c.next {
		c.stop = c.end
	}
	var err error
	c.stored, err = parquetfile.Format{}.Open(c.ctx, c.file.storedRequest(c.request, c.next, c.stop))
	return err
}
