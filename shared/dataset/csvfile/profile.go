package csvfile

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// A column's kind is decided from about its first mostValues values that are not missing, wherever they lie. In
// a wide table fewer will do, down to fewestValues, so that about profiledCells are parsed in all.
const (
	mostValues    = 1000
	fewestValues  = 20
	profiledCells = 100_000
)

// A short list without brackets may be a place, such as 47.37,8.54, or the groups of digits of a telephone number.
const (
	mostCoordinates = 3
	mostDigitGroups = 6
)

// profile is what the first values of a column show.
type profile struct {
	// values counts the cells that are not missing. So does weight, but a list counts for more in it.
	values, weight int
	counts         [spellings]int
	first          [spellings]*example
	// varied is set if the words are not all the same.
	varied bool
	// list has the length of the first list. Its other fields hold for every list.
	list listShape
	// ragged is set if the lists differ in length.
	ragged bool
}

func (p *profile) observe(text []byte, at place, words missingWords) {
	v := classify(text, words)
	if v.spelling == missing {
		return
	}
	p.values++
	p.weight += min(max(v.list.length, 1), mostValues/fewestValues)
	if p.first[v.spelling] == nil && v.spelling != integer {
		p.first[v.spelling] = &example{bytes.Clone(text), at}
	}
	switch v.spelling {
	case word:
		p.varied = p.varied || !bytes.Equal(text, p.first[word].text)
	case list:
		p.addList(v.list)
	}
	p.counts[v.spelling]++
}

func (p *profile) addList(shape listShape) {
	if p.counts[list] == 0 {
		p.list = shape
	}
	p.ragged = p.ragged || shape.length != p.list.length
	p.list.integers = p.list.integers && shape.integers
	p.list.bracketed = p.list.bracketed && shape.bracketed
}

// merge adds the profile of later rows, whose places need this shift.
func (p *profile) merge(later *profile, shift place) {
	if later.counts[list] > 0 {
		p.addList(later.list)
	}
	for s, e := range later.first {
		p.counts[s] += later.counts[s]
		if e != nil && p.first[s] == nil {
			p.first[s] = &example{e.text, e.shifted(shift)}
		}
	}
	p.values, p.weight = p.values+later.values, p.weight+later.weight
	p.ragged = p.ragged || later.ragged
	p.varied = p.varied || later.varied || later.first[word] != nil && !bytes.Equal(later.first[word].text, p.first[word].text)
}

// isMostly reports whether this many values make the column's kind, so that the others are strays. It tells a
// column of numbers with stray words from one of codes, some of which are all digits.
func (p *profile) isMostly(count int) bool {
	others := p.values - count
	repeated := !p.varied && others == p.counts[word]
	return count > 0 && (count >= 4*others || count >= others && (repeated || others <= 3))
}

func (p *profile) isNumbers() bool {
	return p.isMostly(p.values - p.counts[list] - p.counts[boolean] - p.counts[word])
}

// isVectors tells a column of vectors from lists of references and from grouped digits. Those have a header.
func (p *profile) isVectors(headed bool) bool {
	digitGroups := headed && !p.list.bracketed && p.list.length <= mostDigitGroups
	return p.isMostly(p.counts[list]) && (!p.list.integers || !p.ragged && !digitGroups)
}

// shownMark is the mark that most of the column's numbers prove.
func (p *profile) shownMark() mark {
	switch {
	case p.counts[withComma] > p.counts[withPoint]:
		return comma
	case p.counts[withPoint] > 0:
		return point
	}
	return unknown
}

// marks decides how to read each column, and so whether 1.234 and 1,234 are near one or above a thousand.
// decimal is the value of --decimal.
func (v *survey) marks(decimal string) []mark {
	shown := map[mark]bool{}
	for i := range v.profiles {
		if v.profiles[i].isNumbers() {
			shown[v.profiles[i].shownMark()] = true
		}
	}
	marks := make([]mark, len(v.profiles))
	for i := range v.profiles {
		p := &v.profiles[i]
		doubt := p.first[ambiguous]
		switch {
		case decimal != "":
			marks[i] = mark(decimal[0])
		case p.shownMark() != unknown:
			marks[i] = p.shownMark()
		case shown[point] && !shown[comma]:
			marks[i] = point
		case shown[comma] && !shown[point]:
			marks[i] = comma
		case v.syntax.Delimiter == ';', doubt != nil && bytes.IndexByte(doubt.text, ',') >= 0:
			marks[i] = unknown
		case v.syntax.Delimiter != ',' && doubt != nil && p.counts[integer] > 0:
			// 987 beside 1.234 is how a spreadsheet with decimal commas shows integers.
			marks[i] = unknown
		default:
			marks[i] = assumed
		}
	}
	return marks
}

// columns describes the columns, which are read with these marks.
func (v *survey) columns(marks []mark) []table.Column {
	// Without a header, only the whole file shows that the last cells are just trailing delimiters.
	n := len(v.names)
	for n > 0 && !v.headed && v.profiles[n-1].values == 0 {
		n--
	}
	columns := make([]table.Column, n)
	for i, name := range uniqueNames(v.names[:n]) {
		c := table.Column{Name: name, Index: i, Type: arrow.BinaryTypes.String, Empty: v.profiles[i].values == 0}
		// An index has no name, or the one that pandas gave it on reading such a file.
		c.RowLabel = v.headed && !c.Empty && (i < v.indexColumns || strings.HasPrefix(name, "Unnamed: 0"))
		v.profiles[i].describe(&c, marks[i], v.missing, v.headed)
		columns[i] = c
	}
	return columns
}

// describe fills in a column's kind and its flaw. A bad cell beyond the profile is the cursor's to find.
func (p *profile) describe(c *table.Column, m mark, words missingWords, headed bool) {
	check := func(text []byte) error {
		_, err := m.read(text, words)
		return err
	}
	switch {
	case p.isNumbers():
		c.Kind, c.Wide = table.Number, true
	case p.isVectors(headed):
		c.Kind, c.Wide, c.Dims = table.Vector, true, p.list.length
		c.MayBeOtherList = p.list.integers || !p.list.bracketed && c.Dims <= mostCoordinates
		check = func(text []byte) error {
			return cmp.Or(checkListMarks(text), readList(make([]float64, c.Dims), text, words))
		}
	case p.isMostly(p.counts[boolean]):
		c.Unit = 1
		return
	case p.counts[word] == p.values && p.values > 0 && !isDigit(p.first[word].text[0]):
		return // Plain text needs no explanation, unless it may have been meant as numbers.
	}
	for _, e := range p.first {
		if e == nil || c.Flaw != nil && c.Flaw.Row < e.row {
			continue
		}
		err := check(e.text)
		if err != nil {
			c.Flaw = &table.RowError{Column: c.Name, Row: e.row, Line: e.line, Err: err}
		}
	}
}
