package csvfile

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkAgainstLibrary reads one table with this package, and with the standard library in place of its parts.
func BenchmarkAgainstLibrary(b *testing.B) {
	const rows, columns = 100_000, 16
	for name, precision := range map[string]int{"4 decimals": 4, "17 digits": -1} {
		text, _ := randomTable(rows, columns, 'f', precision)
		f := mustInspect(b, text)
		req := f.request(0, f.rows, f.Columns...)
		values := make([]float64, rows*columns)
		run := func(variant string, read func() error) {
			b.Run(name+"/"+variant, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					require.NoError(b, read())
				}
			})
		}

		run("plan/ours", func() error {
			_, err := inspect(text)
			return err
		})
		run("plan/encoding-csv", func() error { return eachRecord(text, func([]string) {}) })
		run("parse/ours", func() error {
			c, err := Format{}.Open(b.Context(), req)
			if err != nil {
				return err
			}
			return c.Read64(values, nil)
		})
		run("parse/our scanner and strconv", func() error {
			reader, err := openRows(req)
			for i := 0; i < len(values) && err == nil; i += columns {
				var r row
				r, err = reader.next()
				for j, c := range reader.Syntax.cells(r.text) {
					values[i+j], _ = strconv.ParseFloat(string(c.text), 64)
				}
			}
			return err
		})
		run("parse/encoding-csv and strconv", func() error {
			parsed := values[:0]
			return eachRecord(text, func(record []string) {
				for _, cell := range record {
					value, _ := strconv.ParseFloat(cell, 64)
					parsed = append(parsed, value)
				}
			})
		})
	}
}

func eachRecord(text string, visit func([]string)) error {
	reader := csv.NewReader(strings.NewReader(text))
	reader.ReuseRecord = true
	for {
		record, err := reader.Read()
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		visit(record)
	}
}
