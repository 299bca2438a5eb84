package parquetfile

import (
	"context"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// groupReader reads rows from one row group at a time.
type groupReader[F table.Float] interface {
	// Start announces that so many rows will be read from a row on, counted from the start of the segment.
	Start(segment table.Segment, row, rows int64) error
	// Read fills dst with the next rows, of which the first is the given row of the file.
	Read(dst []F, row int64) error
	// Finish is called when the segment's last row has been read.
	Finish() error
	Close()
}

// cursor implements table.Cursor. Its scans start at the first read, which settles the precision.
type cursor struct {
	ctx           context.Context
	footer        *footer
	req           table.Request
	pageMemory    int64
	narrow        scan[float32]
	wide, weights scan[float64]
}

func (c *cursor) Read32(dst []float32, weights []float64) error {
	return readRows(c, &c.narrow, dst, weights)
}

func (c *cursor) Read64(dst, weights []float64) error { return readRows(c, &c.wide, dst, weights) }

func (c *cursor) Close() {
	c.narrow.close()
	c.wide.close()
	c.weights.close()
	c.footer.close()
}

func readRows[F table.Float](c *cursor, features *scan[F], dst []F, weights []float64) (err error) {
	defer table.Recover(&err)
	if features.reader == nil {
		if err := features.start(c, c.req.Columns, c.req.Dims); err != nil {
			return err
		}
		if c.req.Weights != nil {
			if err := c.weights.start(c, []table.Column{*c.req.Weights}, 1); err != nil {
				return err
			}
		}
	}
	for len(dst) > 0 {
		if err := c.ctx.Err(); err != nil {
			return err
		}
		// Weights keep step with the features, so that both come from the same fetched bytes.
		rows, err := features.read(dst)
		if err == nil && c.req.Weights != nil {
			_, err = c.weights.read(weights[:rows])
			weights = weights[rows:]
		}
		if err != nil {
			return err
		}
		dst = dst[rows*c.req.Dims:]
	}
	return nil
}

// scan takes a groupReader through the segments of a request.
type scan[F table.Float] struct {
	reader   groupReader[F]
	dims     int
	segments []table.Segment
	row, end int64
	entered  bool
}

func (s *scan[F]) start(c *cursor, selected []table.Column, dims int) (err error) {
	pages := &pager{fetcher: &c.footer.fetcher}
	readers := make([]*columnReader[F], len(selected))
	for i, column := range selected {
		readers[i], err = newColumnReader[F](c.footer, pages, column)
		if err != nil {
			return err
		}
	}
	*s = scan[F]{dims: dims, segments: c.req.Segments, row: c.req.Row, end: c.req.Row + c.req.Rows}
	if selected[0].Kind == table.Vector {
		s.reader = &vectors[F]{columnReader: readers[0], dims: dims}
	} else {
		s.reader = newColumns(readers, int(c.pageMemory))
	}
	return nil
}

// read fills as much of dst as the current segment has rows for.
func (s *scan[F]) read(dst []F) (rows int, err error) {
	segment := s.segments[0]
	end := segment.Row + segment.Rows
	if !s.entered {
		if err := s.reader.Start(segment, s.row-segment.Row, min(end, s.end)-s.row); err != nil {
			return 0, err
		}
		s.entered = true
	}
	rows = int(min(int64(len(dst)/s.dims), end-s.row))
	if err := s.reader.Read(dst[:rows*s.dims], s.row); err != nil {
		return 0, err
	}
	s.row += int64(rows)
	if s.row < end {
		return rows, nil
	}
	s.segments, s.entered = s.segments[1:], false
	return rows, s.reader.Finish()
}

func (s *scan[F]) close() {
	if s.reader != nil {
		s.reader.Close()
	}
}
