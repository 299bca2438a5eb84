package csvfile

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

const (
	// chunkBytes is the size of the parts of a plain file that are scanned in parallel. Each becomes a segment.
	chunkBytes = 2 << 20
	// marginBytes is how much of its neighbours is read with a chunk.
	marginBytes = 32 << 10
	// mostReaders bounds the chunks that a whole input has in memory, beside one for each file.
	mostReaders = 24
)

// readersFor says how many chunks of a file to read at once. There are more than threads, to hide the latency of S3.
func readersFor(size, inputBytes int64) int {
	share := float64(size) / float64(inputBytes)
	return min(1+int(share*mostReaders), 4*runtime.GOMAXPROCS(0))
}

// survey is what has been learned from the rows of a file, up to some row.
type survey struct {
	shape
	syntax  syntax
	missing missingWords

	profiles []profile
	// open lists the columns whose profiles do not have enough values yet.
	open   []int
	enough int

	segments []table.Segment
	// next is the place of the first row that has not been added. Its offset is endOfText if there is none.
	next place
	// last is the last row with more in it than a note.
	last example
}

const endOfText = math.MaxInt64

func newSurvey(h *head, sh shape) *survey {
	columns := len(sh.names)
	v := &survey{
		shape: sh, syntax: h.syntax, missing: h.missing, profiles: make([]profile, columns),
		enough: min(max(profiledCells/max(columns, 1), fewestValues), mostValues),
		next:   place{offset: sh.start.offset, line: sh.start.line},
	}
	for i := range columns {
		v.open = append(v.open, i)
	}
	return v
}

// dataOffset is an offset after every row above the data, and not after the first row of data.
func (v *survey) dataOffset() int64 {
	if v.startIsAbove {
		return v.start.offset + 1
	}
	return v.start.offset
}

// scanInOrder surveys a text that can be read only from its start. A segment starts after each access point.
func (v *survey) scanInOrder(ctx context.Context, t *text) error {
	s := t.scanner
	r, err := s.nextFrom(v.dataOffset())
	for passed := 0; err == nil; {
		for passed < len(t.AccessPoints) && t.AccessPoints[passed].Text <= r.offset {
			passed++
		}
		inChunk := func(offset int64) bool { return passed == len(t.AccessPoints) || offset < t.AccessPoints[passed].Text }
		c := v.newChunk(r, v.next.row)
		r, err = c.scan(ctx, s, r, inChunk)
		v.add(c, int64(cap(s.buf))+t.readBytes)
	}
	if errors.Is(err, errEnd) {
		return nil
	}
	return err
}

// scanInParallel surveys a plain file in rounds, each of which scans several chunks at once.
//
// A line end may be inside quotes, so where a chunk's first row starts is known only once the chunk before it
// has been scanned. Each chunk therefore guesses, and is scanned again if it guessed wrong. The result is that
// of one scan from start to end, whatever the number of readers.
func (v *survey) scanInParallel(ctx context.Context, src table.Source, readers int) error {
	buffers := make([][]byte, readers)
	// The first rounds are short, because most columns need profiles only from the first chunk.
	for count := 1; v.next.offset != endOfText; count = min(2*count, readers) {
		first := v.next.offset / chunkBytes
		guesses := make([]*chunk, min(int64(count), src.Size/chunkBytes+1-first))
		var group sync.WaitGroup
		for i := 1; i < len(guesses); i++ {
			group.Go(func() { guesses[i] = v.guessChunk(ctx, src, first+int64(i), &buffers[i]) })
		}
		var err error
		guesses[0], err = v.scanNextChunk(ctx, src, &buffers[0])
		group.Wait()

		for i, c := range guesses {
			if v.next.offset/chunkBytes > first+int64(i) {
				continue // no row starts in this chunk
			}
			if i > 0 && (c == nil || c.first.offset != v.next.offset) {
				c, err = v.scanNextChunk(ctx, src, &buffers[0])
			}
			if err != nil {
				return err
			}
			v.add(c, max(min(src.Size+1, table.ReadSize), 2*c.longestRow))
		}
	}
	return nil
}

// openChunk reads a plain file from an offset on, into a buffer that is kept for the next chunk.
func (v *survey) openChunk(src table.Source, from int64, buffer *[]byte) *scanner {
	s := openRange(src, from, src.Size, 0)
	size := min(src.Size-from+1, chunkBytes+2*marginBytes)
	if int64(cap(*buffer)) < size {
		*buffer = make([]byte, 0, size)
	}
	s.buf, s.syntax = *buffer, v.syntax
	return s
}

// scanNextChunk scans from the survey's next row to the end of the chunk in which that starts.
func (v *survey) scanNextChunk(ctx context.Context, src table.Source, buffer *[]byte) (*chunk, error) {
	s := v.openChunk(src, v.next.offset, buffer)
	s.line = v.next.line
	return v.scanChunk(ctx, s, v.dataOffset(), v.next.offset/chunkBytes, v.next.row)
}

// guessChunk scans a chunk whose first row is not known, or gives nil. It starts a little early, because a
// scanner that starts inside a row, or inside quotes, nearly always falls into step within a few rows.
func (v *survey) guessChunk(ctx context.Context, src table.Source, index int64, buffer *[]byte) *chunk {
	from := index * chunkBytes
	c, err := v.scanChunk(ctx, v.openChunk(src, from-marginBytes, buffer), from, index, 0)
	if err != nil {
		return nil
	}
	c.guessed = true
	return c
}

// scanChunk scans the rows that start at or after from, and before the end of a chunk.
func (v *survey) scanChunk(ctx context.Context, s *scanner, from, index, firstRow int64) (*chunk, error) {
	r, err := s.nextFrom(from)
	c := v.newChunk(r, firstRow)
	if err == nil {
		_, err = c.scan(ctx, s, r, func(offset int64) bool { return offset < (index+1)*chunkBytes })
	}
	if errors.Is(err, errEnd) {
		return c, nil
	}
	return c, err
}

// add takes in the chunk that holds the survey's next rows. A cursor on it holds about this many bytes.
func (v *survey) add(c *chunk, cursorBytes int64) {
	var shift place
	if c.guessed {
		shift = place{row: v.next.row, line: v.next.line - c.first.line}
	}
	rows := c.next.row - c.first.row
	v.next = c.next.shifted(shift)
	if rows == 0 {
		return
	}
	first := c.first.shifted(shift)
	// Index keeps the first line, since Line is only for rows on successive lines.
	segment := table.Segment{
		Row: first.row, Rows: rows, Cut: table.Skip, Index: int(first.line),
		Offset: first.offset, Size: c.end - first.offset, Buffer: cursorBytes,
	}
	if c.lastLine-c.first.line == rows-1 {
		segment.Line = first.line
	}
	v.segments = append(v.segments, segment)
	if c.last.text != nil {
		v.last = example{c.last.text, c.last.shifted(shift)}
	}

	var open []int
	for i, column := range c.open {
		p := &v.profiles[column]
		if p.weight < v.enough {
			p.merge(&c.profiles[i], shift)
		}
		if p.weight < v.enough {
			open = append(open, column)
		}
	}
	v.open = open
}
