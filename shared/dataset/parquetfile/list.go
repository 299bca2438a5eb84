package parquetfile

import "errors"

// seek opens a chunk of so many rows at one of them. If the leaf is a list, dims is its expected length.
func (l *leaf[F]) seek(c chunk, rows, row int64, dims int) error {
	l.open(c)
	if l.column.MaxRepetitionLevel() == 0 {
		if c.slots != rows {
			return errors.New("the column has more rows than its row group")
		}
		l.slotsToSkip = row
		return nil
	}
	if row == 0 {
		return nil
	}
	// With this count, either every list is whole or one is too long, which fails the read that meets it.
	// So the row's slot is known, and the pages before it need not be decompressed.
	if c.slots == rows*int64(dims) {
		l.slotsToSkip = row * int64(dims)
		if err := l.ready(); err != nil || l.atStart() {
			return err
		}
		l.open(c)
	}
	return l.skipRows(row)
}

// skipRows counts its way from the start of a chunk to a row.
func (l *leaf[F]) skipRows(rows int64) error {
	for l.rowsToSkip = rows; ; l.at = l.page.slots {
		if err := l.ready(); err != nil {
			return err
		}
		for _, starts := range l.starts.all {
			if n := int64(starts.to - starts.from); l.rowsToSkip >= n {
				l.rowsToSkip -= n
				continue
			}
			l.skip(int(starts.from) + int(l.rowsToSkip))
			l.rowsToSkip = 0
			return nil
		}
	}
}

// nextStart finds the first slot of the page, from a given one on, that starts a row, or else the page's end.
func (l *leaf[F]) nextStart(slot int) int {
	if starts := l.starts.from(slot); len(starts) > 0 {
		return max(int(starts[0].from), slot)
	}
	return l.page.slots
}

func (l *leaf[F]) atStart() bool { return l.nextStart(l.at) == l.at }

// evenRows counts, up to limit, the next lists that have dims slots and are followed by another in this page.
// Their slots are rows as they stand.
func (l *leaf[F]) evenRows(dims, limit int) int {
	starts, at := l.starts.from(l.at), l.at
	rows := 0
	for rows < limit && rows+1 < len(starts) && int(starts[rows].to) == at+1 && int(starts[rows+1].from) == at+dims {
		rows, at = rows+1, at+dims
	}
	return rows
}

// readList reads the next list, which may go on in later pages, and keeps as much of it as fits dst.
// Lists inside it are joined. A list that is null or empty is stored as one null, and has length 0.
func (l *leaf[F]) readList(dst []F) (length int, err error) {
	if err := l.ready(); err != nil {
		return 0, err
	}
	if !l.atStart() {
		return 0, errors.New("a list has no start")
	}
	_, startsWithNull := l.stretch(1)
	for end := l.nextStart(l.at + 1); end > l.at; end = l.nextStart(l.at) {
		n := end - l.at
		kept := min(n, len(dst))
		if err := l.read(dst[:kept]); err != nil {
			return 0, err
		}
		l.skip(n - kept)
		dst, length = dst[kept:], length+n
		if l.exhausted() {
			break
		}
		if err := l.ready(); err != nil {
			return 0, err
		}
	}
	if length == 1 && startsWithNull {
		return 0, nil
	}
	return length, nil
}
