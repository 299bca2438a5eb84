package csvfile

import (
	"bytes"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// profile is what the first values of a column show.
type profile struct {
	// values counts the cells that are not missing.
	values int
	counts [spellings]int
	first  [spellings]*example
	// varied is set if the words are not all the same.
	varied bool
	// label is the first cell with a word such as Total.
	label *example
	// sum and largest, which is of magnitudes, leave out the latest number: that may be a total.
	sum, largest, latest float64
}

type example struct {
	text      []byte
	row, line int64
}

func (p *profile) observe(text []byte, row, line int64) {
	s, value := spell(text)
	if s == missing {
		return
	}
	p.values++
	if p.counts[s]++; p.first[s] == nil && s != integer {
		p.first[s] = &example{bytes.Clone(text), row, line}
	}
	if s != word {
		p.sum, p.largest, p.latest = p.sum+p.latest, max(p.largest, math.Abs(p.latest)), value
		return
	}
	p.varied = p.varied || !bytes.Equal(text, p.first[word].text)
	if p.label == nil && isSummaryLabel(text) {
		p.label = &example{bytes.Clone(text), row, line}
	}
}

// numeric tells a column of numbers with stray words from one of codes, some of which are all digits.
func (p *profile) numeric() bool {
	words := p.counts[word]
	numbers := p.values - words
	return numbers > 0 && (numbers >= 4*words || numbers >= words && (!p.varied || words <= 3))
}

// shown is the mark that most of the column's numbers prove.
func (p *profile) shown() mark {
	switch {
	case p.counts[withComma] > p.counts[withPoint]:
		return comma
	case p.counts[withPoint] > 0:
		return point
	}
	return unknown
}

// commonMark is the mark of all the columns that show one, if they agree.
func commonMark(profiles []profile) mark {
	common := unknown
	for i := range profiles {
		if m := profiles[i].shown(); m != unknown && profiles[i].numeric() {
			if common != unknown && m != common {
				return unknown
			}
			common = m
		}
	}
	return common
}

// mark decides how to read the column, and so whether 1.234 and 1,234 are near one or above a thousand.
func (p *profile) mark(common mark, sep separator) mark {
	doubt := p.first[ambiguous]
	switch {
	case p.shown() != unknown:
		return p.shown()
	case common != unknown:
		return common
	case sep == ';', doubt != nil && bytes.IndexByte(doubt.text, ',') >= 0:
		return unknown
	case sep != ',' && doubt != nil && p.counts[integer] > 0:
		// 987 beside 1.234 is how a spreadsheet with decimal commas shows integers.
		return unknown
	}
	return assumed
}

// describe gives the column that is read with mark m. A bad cell beyond the profile is the cursor's to find.
func (p *profile) describe(name string, index int, m mark) table.Column {
	c := table.Column{Name: name, Index: index, Type: arrow.BinaryTypes.String, Empty: p.values == 0}
	if p.numeric() {
		c.Kind, c.Wide = table.Number, true
	}
	for _, e := range p.first {
		if e == nil || c.Flaw != nil && c.Flaw.Row < e.row {
			continue
		}
		if _, err := m.read(e.text); err != nil {
			c.Flaw = &table.RowError{Column: name, Row: e.row, Line: e.line, Err: err}
		}
	}
	// Plain text needs no explanation, unless it may have been meant as numbers.
	if e := p.first[word]; c.Kind == table.Other && e != nil && p.counts[word] == p.values && !isDigit(e.text[0]) {
		c.Flaw = nil
	}
	return c
}
