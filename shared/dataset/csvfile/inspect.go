package csvfile

import (
	"context"
	"errors"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// A column's kind is decided from its first mostValues values that are not missing, wherever they lie. In a
// wide table fewer will do, down to fewestValues, so that about profiledCells are parsed in all.
const (
	mostValues    = 1000
	fewestValues  = 20
	profiledCells = 100_000
)

// survey is the scan of a whole file.
type survey struct {
	dialect
	shape
	profiles []profile
	// A column is open until it has shown enough values, and none is from the place open on.
	enough, open int
	// segments keep the line on which they start in Index, since Line is only for rows on successive lines.
	segments []table.Segment
	rows     int64
	// last is the last row with more in it than a note.
	last example
}

// Inspect implements table.Format.
func (Format) Inspect(ctx context.Context, src table.Source) (*table.Info, error) {
	s, packed, err := openText(src)
	if err != nil {
		return nil, err
	}
	h, err := readHead(s)
	if err != nil {
		return nil, err
	}
	if len(h.rows) == 0 {
		return &table.Info{}, noRows(s, h)
	}
	sh, err := h.findShape()
	if err != nil {
		return nil, err
	}
	columns := len(sh.names)
	v := &survey{
		Separator: h.sep, Packed: packed, shape: sh, profiles: make([]profile, columns),
		enough: min(max(profiledCells/max(columns, 1), fewestValues), mostValues), open: columns,
	}
	s.sep = h.sep
	if err := v.scan(ctx, s); err != nil {
		return nil, err
	}
	info := &table.Info{Columns: v.columns(), Segments: v.segments}
	if info.Detail, err = cbor.Marshal(v.dialect); err != nil {
		return nil, err
	}
	if err := v.refuseTotals(ctx, src, info); err != nil {
		return nil, err
	}
	return info, nil
}

// noRows makes sure that a file with a blank head is blank to its end.
func noRows(s *scanner, h *head) error {
	s.sep = h.sep
	r, err := s.next()
	switch {
	case errors.Is(err, errEnd):
		return nil
	case err != nil:
		return err
	}
	return fault.Data.Errorf("the table starts only on line %d: delete the blank lines above it", r.line)
}

func (v *survey) scan(ctx context.Context, s *scanner) error {
	for {
		r, err := s.next()
		switch {
		case errors.Is(err, errEnd):
			return nil
		case err != nil:
			return err
		case r.offset < v.start:
			continue
		case v.rows%4096 == 0 && ctx.Err() != nil:
			return ctx.Err()
		}
		if err := v.check(r, v.Separator); err != nil {
			return fault.Data.Errorf("%w", &table.RowError{Row: v.rows, Line: r.line, Err: err})
		}
		v.observe(r)
		v.extend(r, s)
		v.rows++
	}
}

func (v *survey) observe(r row) {
	rest := r.text
	for i := range v.open {
		var c cell
		if c, rest, _ = v.Separator.cut(rest); len(c.text) > 0 && v.profiles[i].values < v.enough {
			v.profiles[i].observe(c.text, v.rows, r.line)
		}
	}
	for v.open > 0 && v.profiles[v.open-1].values == v.enough {
		v.open--
	}
	if r.text[len(r.text)-1] == byte(v.Separator) {
		if _, used := v.Separator.measure(r); used == 1 && len(v.names) > 1 {
			return
		}
	}
	v.last = example{append(v.last.text[:0], r.text...), v.rows, r.line}
}

// extend adds the row that s has just passed to the last segment, or to a new one.
func (v *survey) extend(r row, s *scanner) {
	if n := len(v.segments); n == 0 || !v.Packed && v.segments[n-1].Size >= segmentBytes {
		v.segments = append(v.segments, table.Segment{Row: v.rows, Index: int(r.line), Offset: r.offset, Line: r.line})
	}
	segment := &v.segments[len(v.segments)-1]
	if r.line != segment.Line+segment.Rows {
		segment.Line = 0
	}
	segment.Rows++
	segment.Size = s.offset() - segment.Offset
	segment.Cut, segment.Buffer = table.Skip, int64(cap(s.buf))
	if v.Packed {
		segment.Cut, segment.Buffer = table.Whole, int64(cap(s.buf))+table.ReadSize
	}
}

// columns describes the columns, and sets their marks.
func (v *survey) columns() []table.Column {
	// Without a header, only the whole file shows that the last cells are just trailing separators.
	n := len(v.names)
	for n > 0 && !v.headed && v.profiles[n-1].values == 0 {
		n--
	}
	common := commonMark(v.profiles)
	columns := make([]table.Column, n)
	v.Marks = make([]mark, n)
	for i, name := range uniqueNames(v.names[:n]) {
		v.Marks[i] = v.profiles[i].mark(common, v.Separator)
		c := v.profiles[i].describe(name, i, v.Marks[i])
		// An index has no name, or the one that pandas gave it on reading such a file.
		c.RowLabel = v.headed && !c.Empty && (i == 0 && v.names[0] == "" || strings.HasPrefix(name, "Unnamed: 0"))
		columns[i] = c
	}
	return columns
}
