package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/kmeans/kmeans"
)

// printPreview prints what a job would read, unless planning it failed.
func (r *jobRunner) printPreview(preview *kmeans.Preview, err error) error {
	if err != nil {
		return err
	}
	if r.json {
		encoder := json.NewEncoder(r.stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(preview)
	}
	_, err = io.WriteString(r.stdout, printable(describePreview(preview)))
	return err
}

func describePreview(p *kmeans.Preview) string {
	var text strings.Builder
	lines := func(heading string, texts ...string) {
		for _, line := range texts {
			fmt.Fprintf(&text, "%-10s %s\n", heading, strings.ReplaceAll(line, "\n", " "))
			heading = ""
		}
	}
	lines("Rows", humanize.Comma(p.Rows)+" in "+english.Plural(p.Files, "file", ""))
	lines("Table", each(p.Tables, describeTable)...)
	lines("Features", fmt.Sprintf("%s (%s)", list(p.Columns, itself), english.Plural(p.Dims, "dimension", "")))
	lines("Left out", byReason(p.LeftOut)...)
	lines("Memory", fmt.Sprintf("about %s on the workers together, and %s on the coordinator",
		humanize.IBytes(uint64(p.WorkerBytes)), humanize.IBytes(uint64(p.CoordinatorBytes))))
	lines("Note", p.Notes...)
	lines("Dry run", "nothing was written")
	return text.String()
}
