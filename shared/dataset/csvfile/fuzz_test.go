package csvfile

import (
	"encoding/csv"
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

func requireNoErrorButACell(t *testing.T, err error) {
	_, isBadCell := errors.AsType[table.BadCell](err)
	isWrongLength := err != nil && strings.Contains(err.Error(), "the vector has")
	require.True(t, err == nil || isBadCell || isWrongLength, err)
}

// FuzzRead holds that what Inspect accepts can be read, as valid UTF-8, and that only cells can then be at fault.
func FuzzRead(f *testing.F) {
	for _, c := range readable {
		f.Add(c.text)
	}
	f.Add(gzipped(f, clean))
	f.Fuzz(func(t *testing.T, text string) {
		file, err := inspect(text)
		if err != nil || file.rows == 0 {
			return
		}
		for _, column := range file.Columns {
			req := file.request(0, file.rows, column)
			cells, err := texts(req)
			requireNoErrorButACell(t, err)
			require.True(t, err != nil || len(cells) == int(file.rows))
			require.True(t, utf8.ValidString(column.Name+strings.Join(cells, ",")))
			_, err = numbers(req)
			requireNoErrorButACell(t, err)
		}
	})
}

// FuzzScanner holds that the scanner finds the cells that encoding/csv wrote.
func FuzzScanner(f *testing.F) {
	f.Add("a", "b,\"c\"\r\n", "", byte(3))
	f.Add("\"", ",", "\n", byte(0))
	f.Fuzz(func(t *testing.T, a, b, c string, bufferBytes byte) {
		// Letters around each cell keep it from being padding, which the scanner drops.
		record := []string{"x" + a + "x", "x" + b + "x", "x" + c + "x"}
		var text strings.Builder
		require.NoError(t, csv.NewWriter(&text).WriteAll([][]string{record, record}))
		s := newScanner(strings.NewReader(text.String()), 1+int(bufferBytes))
		s.syntax.Delimiter = ','
		for range 2 {
			r, err := s.next()
			require.NoError(t, err)
			var got []string
			for _, c := range s.syntax.cells(r.text) {
				got = append(got, string(c.unescaped()))
			}
			require.Equal(t, record, got)
			cells, used := s.syntax.countCells(r)
			require.Equal(t, []int{3, 3}, []int{cells, used})
		}
		_, err := s.next()
		require.ErrorIs(t, err, errEnd)
	})
}

// FuzzNumber holds that the fast path gives the bits that strconv does.
func FuzzNumber(f *testing.F) {
	for _, text := range []string{"-0", "12.5,", "9007199254740993", "4503599627370496.501", ".9999999999999999999"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, length := point.plain([]byte(text))
		if length == 0 {
			return
		}
		want, err := strconv.ParseFloat(text[:length], 64)
		require.NoError(t, err)
		require.Equal(t, math.Float64bits(want), math.Float64bits(got))
	})
}
