package arrowfile

import (
	"context"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// cursor turns a reader's chunks into rows.
type cursor struct {
	*reader
	// features counts the reader's columns before the weights.
	features int
	// at is the next row of the reader's chunk, which has length rows.
	at, length int
	tile32     [][]float32
	tile64     [][]float64
}

// Open implements table.Format.
func (Format) Open(ctx context.Context, req table.Request) (table.Cursor, error) {
	r, err := open(ctx, req)
	if err != nil {
		return nil, err
	}
	return &cursor{reader: r, features: len(req.Columns)}, nil
}

func (c *cursor) Read32(dst []float32, weights []float64) error {
	return read(c, dst, weights, &c.tile32)
}

func (c *cursor) Read64(dst, weights []float64) error {
	return read(c, dst, weights, &c.tile64)
}

func read[F table.Float](c *cursor, dst []F, weights []float64, tile *[][]F) error {
	dims, first := c.req.Dims, c.req.Columns[0]
	for len(dst) > 0 {
		if c.at == c.length {
			if err := c.next(); err != nil {
				return err
			}
			c.at, c.length = 0, c.arrays[0].Len()
		}
		rows := min(len(dst)/dims, c.length-c.at)
		if first.Kind == table.Vector {
			row := c.row - int64(c.length-c.at)
			if err := table.Vectors(dst[:rows*dims], dims, c.arrays[0], c.at, first.Name, row); err != nil {
				return err
			}
		} else {
			rows = min(rows, table.TileRows(dims))
			table.Scatter(dst, fillTile(c, tile, rows))
		}
		if c.req.Weights != nil {
			table.Floats(weights[:rows], c.arrays[c.features], c.at)
			weights = weights[rows:]
		}
		dst, c.at = dst[rows*dims:], c.at+rows
	}
	return nil
}

// fillTile converts the next rows of each feature.
func fillTile[F table.Float](c *cursor, tile *[][]F, rows int) [][]F {
	if *tile == nil {
		*tile = make([][]F, c.features)
	}
	for i, column := range *tile {
		if cap(column) < rows {
			column = make([]F, rows)
		}
		(*tile)[i] = column[:rows]
		table.Floats(column[:rows], c.arrays[i], c.at)
	}
	return *tile
}
