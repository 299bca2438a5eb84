package csvfile

import (
	"context"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// place is where a row starts: its offset in the text, its number among the rows of data, and its line.
type place struct{ offset, row, line int64 }

func (p place) shifted(by place) place { return place{p.offset, p.row + by.row, p.line + by.line} }

// example is a cell or a row that a message may quote.
type example struct {
	text []byte
	place
}

// chunk is what one scan learns from some successive rows.
type chunk struct {
	survey *survey
	// guessed is set if the rows and lines before the chunk were not known, so that it counts from its own start.
	guessed bool
	// first is the place of the first row, and next that of the row after the last.
	first, next place
	// end is the offset after the last row, and lastLine the line on which that starts.
	end, lastLine int64
	longestRow    int64
	// last is the last row with more in it than a note.
	last example

	// profiles has an entry for each of the columns in open. Those from wanted on have enough values.
	open     []int
	profiles []profile
	wanted   int
}

func (v *survey) newChunk(first row, number int64) *chunk {
	return &chunk{
		survey: v, first: place{first.offset, number, first.line}, next: place{offset: endOfText, row: number},
		open: v.open, profiles: make([]profile, len(v.open)), wanted: len(v.open),
	}
}

// scan takes in r, and the rows that s has after it, for as long as they are in the chunk. It returns the row
// that follows them, or errEnd.
func (c *chunk) scan(ctx context.Context, s *scanner, r row, inChunk func(offset int64) bool) (row, error) {
	v := c.survey
	for inChunk(r.offset) {
		at := place{r.offset, c.next.row, r.line}
		if (at.row-c.first.row)%4096 == 0 && ctx.Err() != nil {
			return row{}, ctx.Err()
		}
		cells, used := v.syntax.countCells(r)
		if !v.fits(cells, used) {
			return row{}, fault.Data.Errorf("%w", &table.RowError{Row: at.row, Line: at.line, Err: v.explainWidth(r, cells, v.syntax.Delimiter)})
		}
		if c.wanted > 0 && c.open[0] < used {
			c.observe(r.text, at)
		}
		if used > 1 || len(v.names) == 1 {
			c.last.text, c.last.place = append(c.last.text[:0], r.text...), at
		}
		c.next.row++
		c.end, c.lastLine, c.longestRow = s.offset(), r.line, max(c.longestRow, int64(len(r.text)))

		var err error
		r, err = s.next()
		if err != nil {
			return row{}, err
		}
	}
	c.next.offset, c.next.line = r.offset, r.line
	return r, nil
}

// observe adds a row's cells to the profiles that do not have enough values.
func (c *chunk) observe(text []byte, at place) {
	v := c.survey
	var current cell
	cutCells := 0
	for i, column := range c.open[:c.wanted] {
		for ; cutCells <= column; cutCells++ {
			current, text, _ = v.syntax.cut(text)
		}
		if len(current.text) > 0 && c.profiles[i].weight < v.enough {
			c.profiles[i].observe(current.text, at, v.missing)
		}
	}
	for c.wanted > 0 && c.profiles[c.wanted-1].weight >= v.enough {
		c.wanted--
	}
}
