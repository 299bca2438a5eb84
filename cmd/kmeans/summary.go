package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// mostListed keeps a line of the summary short. model.json has everything.
const mostListed = 12

// printResult prints the result in the folder out, as its model or as a summary.
func (a *app) printResult(model *result.Model, out string, asJSON bool) error {
	switch {
	case asJSON:
		encoded, err := model.Encode()
		if err == nil {
			_, err = a.stdout.Write(encoded)
		}
		return err
	case a.quiet:
		return nil
	}
	return summarize(a.stdout, model, out)
}

// summarize prints what a person wants to know first about a result.
func summarize(w io.Writer, m *result.Model, out string) error {
	var text strings.Builder
	if m.Choice != nil {
		tabulate(&text, m)
	}
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-10s %s\n", name, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " "))
	}
	line("Rows", "%s in %s", humanize.Comma(m.Rows), english.Plural(len(m.Inputs), "file", ""))
	for _, table := range m.Tables {
		line("Table", "%s", describeTable(table))
	}
	if len(m.Missing) > 0 {
		line("Missing", "%s; %s skipped", list(m.Missing, func(c result.ColumnCount) string {
			return c.Column + " " + humanize.Comma(c.Rows)
		}), rows(m.RowsSkipped))
	}
	line("Features", "%s (%s)", list(m.Columns, itself), english.Plural(m.Dims, "dimension", ""))
	heading := "Left out"
	for _, text := range byReason(m.LeftOut) {
		line(heading, "%s", text)
		heading = ""
	}
	switch iterations := english.Plural(m.Iterations, "iteration", ""); {
	case m.Command != "fit":
		line("Clusters", "%d", m.K)
	case m.Iterations == 0:
		line("Clusters", "%d, as the start gave them", m.K)
	case m.Converged:
		line("Clusters", "%d, converged after %s", m.K, iterations)
	default:
		line("Clusters", "%d, not converged after %s; see --max-iter", m.K, iterations)
	}
	if m.K <= mostListed {
		line("Sizes", "%s", strings.Join(each(m.Sizes, humanize.Comma), " / "))
	} else {
		line("Sizes", "%s to %s", humanize.Comma(slices.Min(m.Sizes)), humanize.Comma(slices.Max(m.Sizes)))
	}
	if m.MaxSize > 0 {
		line("Cap", "%s a cluster", humanize.Commaf(m.MaxSize))
	}
	line("Inertia", "%.10g", m.Inertia)
	if m.Duplicates != nil {
		line("Duplicates", "%s", duplicates(m))
	}
	if m.Outliers != nil {
		line("Outliers", "%s with a score above %.4g", rows(m.Outliers.Flagged), m.Outliers.Threshold)
	}
	if m.FittedIn != "" {
		line("Model", "%s", m.FittedIn)
	}
	if m.Settings.Previous != "" && !m.AsOf.IsZero() {
		line("As of", "%s", strings.TrimSuffix(m.AsOf.Format(time.RFC3339), "T00:00:00Z"))
	}
	heading = "Drift"
	if m.Drift != nil {
		line(heading, "%s", clusterDrift(m.Drift))
		heading = ""
	}
	if m.InputDrift != nil {
		line(heading, "%s", inputDrift(m))
	}
	for _, note := range m.Notes {
		line("Note", "%s", note)
	}
	for _, warning := range m.OtherWarnings() {
		line("Warning", "%s", warning)
	}
	line("Report", "%s", store.Join(out, result.ReportName))
	_, err := io.WriteString(w, printable(text.String()))
	return err
}

// byReason names the columns that were left out, those with one reason together.
func byReason(leftOut []result.LeftOut) []string {
	var reasons []string
	columns := map[string][]string{}
	for _, c := range leftOut {
		if columns[c.Reason] == nil {
			reasons = append(reasons, c.Reason)
		}
		columns[c.Reason] = append(columns[c.Reason], c.Column)
	}
	lines := each(reasons, func(reason string) string { return list(columns[reason], itself) + ": " + reason })
	if len(lines) > mostListed {
		return append(lines[:mostListed], "and more, which model.json lists")
	}
	return lines
}

func rows(count int64) string {
	return humanize.Comma(count) + " " + english.PluralWord(int(count), "row", "")
}

func tabulate(text *strings.Builder, m *result.Model) {
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprintln(table, "k\tinertia\tsilhouette\tDavies-Bouldin\tCalinski-Harabasz\t")
	for _, c := range m.Choice.Candidates {
		scores, marks := fmt.Sprintf("%.4f\t%.4f\t%.6g", c.Silhouette, c.DaviesBouldin, c.CalinskiHarabasz), ""
		if c.K == 1 {
			scores = "-\t-\t-"
		}
		if c.K == m.Choice.Elbow {
			marks += "  elbow"
		}
		if c.K == m.K {
			marks += "  chosen"
		}
		_, _ = fmt.Fprintf(table, "%d\t%.6g\t%s\t%s\n", c.K, c.Inertia, scores, marks)
	}
	_ = table.Flush()
	text.WriteByte('\n')
}

func clusterDrift(d *result.Drift) string {
	counts := map[string]int{}
	for _, change := range d.Changes {
		counts[change.Status]++
	}
	for _, gone := range d.Vanished {
		if gone.Runs == 1 {
			counts["vanished"]++
		}
	}
	return fmt.Sprintf("%d kept, %d new, %d returned and %d vanished since %s",
		counts[result.Kept], counts[result.New], counts[result.Returned], counts["vanished"], d.Previous)
}

func inputDrift(m *result.Model) string {
	var clauses []string
	if m.Command == "fit" {
		clauses = append(clauses, fmt.Sprintf("%.3g times the rows", m.InputDrift.RowRatio))
	}
	shift, spread := m.InputDrift.Shift, m.InputDrift.Spread
	if shift != nil {
		clauses = append(clauses, fmt.Sprintf("medians moved by at most %.3g spreads (%s)", shift.Value, shift.Feature))
	} else {
		clauses = append(clauses, "no feature could be compared")
	}
	if spread != nil {
		clauses = append(clauses, fmt.Sprintf("the spread that changed most is %.3g times what it was (%s)", spread.Value, spread.Feature))
	}
	return strings.Join(clauses, "; ")
}

func itself(name string) string { return name }

func each[T any](items []T, describe func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = describe(item)
	}
	return texts
}

func list[T any](items []T, describe func(T) string) string {
	text := strings.Join(each(items[:min(len(items), mostListed)], describe), ", ")
	if len(items) > mostListed {
		text += fmt.Sprintf(" and %d more", len(items)-mostListed)
	}
	return text
}

// printable keeps names from the input from sending commands to a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
