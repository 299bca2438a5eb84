package csvfile

import (
	"bytes"
	"cmp"
	"regexp"

	"github.com/kmeans/kmeans/shared/fault"
)

// rating says how good a table one delimiter makes of the head.
type rating struct {
	// rows counts the rows of the usual width, and is more than any such count if no row is left over.
	rows int
	// wordBytes is how much of those rows is not numbers, and lists counts the cells that hold several.
	wordBytes, lists int
}

func (a rating) beats(b rating) bool {
	return cmp.Or(a.rows-b.rows, b.wordBytes-a.wordBytes, b.lists-a.lists) > 0
}

// chooseDelimiter splits the head at the delimiter that makes the best table of it. Of equals it takes the one
// that is least often found inside a cell.
func chooseDelimiter(text []byte, split func(delimiter byte) *head) (*head, error) {
	byComma := split(',')
	best, bestRating := byComma, byComma.rate()
	for _, delimiter := range []byte{'|', ';', '\t'} {
		if bytes.IndexByte(text, delimiter) < 0 {
			continue
		}
		h := split(delimiter)
		r := h.rate()
		if r.rows > 0 && !bestRating.beats(r) {
			best, bestRating = h, r
		}
	}

	if best == byComma && byComma.hasJoinedKeys() {
		first := byComma.rows[0]
		return best, fault.Data.Errorf("line %d, %s, seems to start with a key and a number in one cell: "+
			"give --delimiter comma, or the character after the key", first.line, excerpt(first.text))
	}

	bySpaces := split(spaces)
	r := bySpaces.rate()
	switch {
	case r.rows > bestRating.rows:
		return bySpaces, nil
	case best != byComma || !r.beats(bestRating):
		return best, nil
	case r.wordBytes == 0 || bySpaces.syntax.Brackets:
		return bySpaces, nil
	case byComma.rows[0].numeric == 0:
		return byComma, nil // the header has a name for each of its columns
	}
	first := byComma.rows[0]
	return byComma, fault.Data.Errorf("line %d, %s, could be divided at its commas, or at its spaces: "+
		"give --delimiter comma or --delimiter space", first.line, excerpt(first.text))
}

var joinedKey = regexp.MustCompile(`^[^:=]+[:=] *[-+]?\d*\.\d+(?:[eE][-+]?\d+)?$`)

// hasJoinedKeys reports whether most rows, and the first, start like "key: 1.5, 2.5".
func (h *head) hasJoinedKeys() bool {
	joined := 0
	for i, r := range h.rows {
		if joinedKey.Match(r.cells[0].text) {
			joined++
		} else if i == 0 {
			return false
		}
	}
	return 2*joined > len(h.rows)
}

func (h *head) rate() rating {
	var r rating
	if h.width < 2 {
		return r
	}
	whole := !h.broken
	for _, row := range h.rows {
		if len(row.cells) != h.width {
			whole = whole && row.comment
			continue
		}
		r.rows++
		for i, v := range row.values {
			switch v.spelling {
			case list:
				r.lists++
			case word:
				r.wordBytes += len(row.cells[i].text) + 1
			}
		}
	}
	if whole {
		r.rows += mostHeadRows
	}
	return r
}
