package csvfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// fewestSummed is the fewest rows that a last row without a label is taken to be the sum of: 1, 2, 3 is data.
const fewestSummed = 5

var totalsLabel = regexp.MustCompile(`^(?i:(?:grand |sub-?)?total(?:s|e|es)?|sum|summe|gesamt|average|mean):?$`)

// refuseTotals fails if the numbers of the last row sum up the rows above it. It takes a second read of the file
// to know, so only a row that has a label such as Total, or very large numbers, is checked.
func refuseTotals(ctx context.Context, src table.Source, info *table.Info, h *head, last example) error {
	if last.row == 0 {
		return nil
	}
	r := h.splitRow(row{text: last.text})
	var columns []table.Column
	labelled, large := false, false
	for i, column := range info.Columns[:min(len(info.Columns), len(r.cells))] {
		labelled = labelled || r.values[i].spelling == word && totalsLabel.Match(bytes.TrimSpace(r.cells[i].text))
		if r.values[i].spelling.isNumber() && column.Kind == table.Number && column.Flaw == nil {
			columns = append(columns, column)
			large = large || last.row >= fewestSummed && h.couldSumTo(i, r.values[i].number, last)
		}
	}
	if len(columns) == 0 || !labelled && !large {
		return nil
	}
	req := table.Request{Source: src, Detail: info.Detail, Segments: info.Segments, Rows: last.row + 1, Columns: columns, Dims: len(columns)}
	summaries, err := sumColumns(ctx, req)
	_, isBadCell := errors.AsType[*table.RowError](err)
	if isBadCell {
		return nil // It is an error only if the column is used.
	}
	sums, rounded := 0, 0
	for _, s := range summaries {
		if isNear(s.last, s.sum, 1e-4) {
			sums++
		}
		if isNear(s.last, s.sum, 1e-2) || isNear(s.last, s.sum/s.count, 1e-2) {
			rounded++
		}
	}
	if 2*sums > len(columns) || labelled && rounded > 0 {
		return fault.Data.Errorf("%w", &table.RowError{Row: last.row, Line: last.line,
			Err: fmt.Errorf("%s is a row of totals, not of data: delete it", excerpt(last.text))})
	}
	return err
}

// subtotalLabel also matches the labels that spreadsheets give to groups, such as East Total.
var subtotalLabel = regexp.MustCompile(`(?i)(^|\s)(sub-?)?(total|summe|zwischensumme)($|[\s:])`)

// refuseSubtotals fails if a row of the head, from firstLine on, is labelled as a total, and most of its
// numbers are the sums of the rows since the last such label.
func (h *head) refuseSubtotals(firstLine int64) error {
	sums, summedRows := map[int]float64{}, 0
	for _, r := range h.rows {
		if r.line < firstLine || r.numeric == 0 {
			continue
		}
		labelled, matches := false, 0
		for i, v := range r.values {
			switch {
			case v.spelling == word:
				labelled = labelled || len(r.cells[i].text) <= longestDecorated && subtotalLabel.Match(r.cells[i].text)
			case v.spelling.isNumber():
				if isNear(v.number, sums[i], 1e-4) {
					matches++
				}
				sums[i] += v.number
			}
		}
		if labelled && summedRows >= 2 && 2*matches > r.numeric {
			return fault.Data.Errorf("line %d: %s is a row of subtotals, not of data: delete all such rows", r.line, excerpt(r.text))
		}
		summedRows++
		if labelled {
			clear(sums)
			summedRows = 0
		}
	}
	return nil
}

func isNear(a, b, tolerance float64) bool { return math.Abs(a/b-1) <= tolerance }

// couldSumTo reports whether a number is about as large as its column's sum, to judge by the head.
func (h *head) couldSumTo(column int, number float64, last example) bool {
	var sum, largest, count float64
	for _, r := range h.rows {
		if column < len(r.values) && r.values[column].spelling.isNumber() && r.line != last.line {
			sum, largest, count = sum+r.values[column].number, max(largest, math.Abs(r.values[column].number)), count+1
		}
	}
	return math.Abs(number) > 2*largest && math.Abs(number) > math.Abs(sum)/max(count, 1)*float64(last.row)/4
}

// columnSummary has a column's last value, and the sum and count of the values above it.
type columnSummary struct{ last, sum, count float64 }

func sumColumns(ctx context.Context, req table.Request) ([]columnSummary, error) {
	c, err := Format{}.Open(ctx, req)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	summaries, values := make([]columnSummary, req.Dims), make([]float64, req.Dims)
	for row := range req.Rows {
		err = cmp.Or(c.Read64(values, nil), ctx.Err())
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			s := &summaries[i]
			if row == req.Rows-1 {
				s.last = value
			} else if !math.IsNaN(value) {
				s.sum, s.count = s.sum+value, s.count+1
			}
		}
	}
	return summaries, nil
}
