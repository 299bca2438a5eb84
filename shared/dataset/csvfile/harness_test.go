package csvfile

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

// file is an inspected text.
type file struct {
	*table.Info
	src  table.Source
	rows int64
}

func inspect(text string) (file, error) { return inspectWith(text, Options{}) }

func inspectWith(text string, opts Options) (file, error) {
	f := file{src: table.Source{ReaderAt: strings.NewReader(text), Size: int64(len(text))}}
	var err error
	if f.Info, err = (Format{Options: opts}).Inspect(context.Background(), f.src); err != nil {
		return f, err
	}
	for _, s := range f.Segments {
		f.rows += s.Rows
	}
	return f, nil
}

func mustInspect(t testing.TB, text string) file {
	f, err := inspect(text)
	require.NoError(t, err)
	return f
}

func (f file) request(row, rows int64, columns ...table.Column) table.Request {
	segments := slices.DeleteFunc(slices.Clone(f.Segments), func(s table.Segment) bool {
		return s.Row+s.Rows <= row || s.Row >= row+rows
	})
	dims := len(columns)
	if dims == 1 && columns[0].Kind == table.Vector {
		dims = columns[0].Dims
	}
	return table.Request{Source: f.src, Detail: f.Detail, Segments: segments, Row: row, Rows: rows, Columns: columns, Dims: dims}
}

func numbers(req table.Request) ([]float64, error) {
	c, err := Format{}.Open(context.Background(), req)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	values := make([]float64, int(req.Rows)*req.Dims)
	return values, c.Read64(values, nil)
}

func texts(req table.Request) ([]string, error) {
	var cells []string
	for batch, err := range (Format{}).Records(context.Background(), req) {
		if err != nil {
			return nil, err
		}
		for i := range int(batch.NumRows()) {
			for _, column := range batch.Columns() {
				cells = append(cells, strings.Clone(column.(*array.String).ValueStr(i)))
			}
		}
	}
	return cells, nil
}

// show reads a text as a fit would, and prints each column with its values: numbers bare, and text quoted.
func show(text string) (string, error) { return showWith(text, Options{}) }

func showWith(text string, opts Options) (string, error) {
	f, err := inspectWith(text, opts)
	if err != nil {
		return "", err
	}
	var shown []string
	for _, c := range f.Columns {
		name := c.Name
		if c.RowLabel {
			name += "(index)"
		}
		if c.Kind == table.Vector {
			name += fmt.Sprintf("(%d)", c.Dims)
		}
		switch {
		case c.Empty:
			shown = append(shown, name+"(empty)")
		case c.Kind == table.Other && c.Unit == 0:
			cells, err := texts(f.request(0, f.rows, c))
			if err != nil {
				return "", err
			}
			shown = append(shown, fmt.Sprintf("%s%q", name, cells))
		case c.Flaw != nil:
			return "", fault.Data.Errorf("%w", c.Flaw)
		default:
			values, err := numbers(f.request(0, f.rows, c))
			if err != nil {
				return "", err
			}
			shown = append(shown, fmt.Sprint(name, fmt.Sprint(values)))
		}
	}
	return strings.Join(shown, " "), nil
}

func gzipped(t testing.TB, text string) string {
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, errors.Join(err, w.Close()))
	return packed.String()
}

func utf16(t testing.TB, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

const clean = "name,x,y\nAnn,1.5,-2\nBob,1234.25,3\nCy,0.125,NA\n"
