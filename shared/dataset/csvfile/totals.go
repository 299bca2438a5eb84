package csvfile

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"regexp"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

const (
	// fewestSummed is the fewest rows that a last row is taken to be the sum of: 1, 2, 3 is data.
	fewestSummed = 5
	// sumTolerance allows for a total that was rounded for display.
	sumTolerance = 1e-4
)

var summaryLabel = regexp.MustCompile(`^(?i:(?:grand |sub-?)?total(?:s|e|es)?|sum|summe|gesamt|average|mean):?$`)

func isSummaryLabel(text []byte) bool { return summaryLabel.Match(bytes.TrimSpace(text)) }

// refuseTotals fails if the last row sums up the others, by its label or by its numbers.
func (v *survey) refuseTotals(ctx context.Context, src table.Source, info *table.Info) error {
	if v.last.row == 0 {
		return nil
	}
	var (
		columns          []table.Column
		values           []float64
		labelled, likely bool
	)
	leading := true
	for i, c := range v.Separator.cells(v.last.text) {
		if i == len(info.Columns) {
			break
		}
		// A label comes first in its row, and one that other rows have too is a category.
		p := &v.profiles[i]
		if leading && len(c.text) > 0 {
			leading, labelled = false, isSummaryLabel(c.text) && (p.label == nil || p.label.row == v.last.row)
		}
		value, err := v.Marks[i].read(c.text)
		if column := info.Columns[i]; err == nil && !math.IsNaN(value) && column.Kind == table.Number && column.Flaw == nil {
			columns, values = append(columns, column), append(values, value)
			likely = likely || p.couldSumTo(value, v.last.row)
		}
	}
	if !labelled {
		if !likely || v.last.row < fewestSummed {
			return nil
		}
		req := table.Request{Source: src, Detail: info.Detail, Segments: info.Segments, Rows: v.last.row, Columns: columns, Dims: len(columns)}
		if summed, err := sumsTo(ctx, req, values); err != nil || !summed {
			return err
		}
	}
	return fault.Data.Errorf("%w", &table.RowError{Row: v.last.row, Line: v.last.line,
		Err: fmt.Errorf("%s looks like a row of totals, not of data: delete it", excerpt(v.last.text))})
}

// couldSumTo reports whether a value is so large that it is worth reading the file again to see if it is the sum.
func (p *profile) couldSumTo(value float64, rows int64) bool {
	mean := p.sum / float64(max(p.values-1, 1))
	return math.Abs(value) > 2*p.largest && math.Abs(value) > math.Abs(mean)*float64(rows)/4
}

// sumsTo reports whether more than half of the request's columns add up to their totals.
func sumsTo(ctx context.Context, req table.Request, totals []float64) (bool, error) {
	c, err := Format{}.Open(ctx, req)
	if err != nil {
		return false, err
	}
	defer c.Close()
	sums, values := make([]float64, req.Dims), make([]float64, req.Dims)
	for range req.Rows {
		if err := c.Read64(values, nil); isCellError(err) {
			// It is an error only if the column is used.
			return false, nil
		} else if err != nil {
			return false, err
		}
		for i, value := range values {
			if !math.IsNaN(value) {
				sums[i] += value
			}
		}
	}
	equal := 0
	for i, total := range totals {
		if math.Abs(sums[i]/total-1) <= sumTolerance {
			equal++
		}
	}
	return 2*equal > len(totals), nil
}
