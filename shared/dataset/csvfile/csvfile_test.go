package csvfile

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/test/rig"
)

// file is an inspected text.
type file struct {
	*table.Info
	src  table.Source
	rows int64
}

func inspect(text string) (file, error) {
	f := file{src: table.Source{ReaderAt: strings.NewReader(text), Size: int64(len(text))}}
	var err error
	if f.Info, err = (Format{}).Inspect(context.Background(), f.src); err != nil {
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
	return table.Request{Source: f.src, Detail: f.Detail, Segments: segments, Row: row, Rows: rows, Columns: columns, Dims: len(columns)}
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
func show(text string) (string, error) {
	f, err := inspect(text)
	if err != nil {
		return "", err
	}
	var shown []string
	for _, c := range f.Columns {
		name := c.Name
		if c.RowLabel {
			name += "(index)"
		}
		switch {
		case c.Empty:
			shown = append(shown, name+"(empty)")
		case c.Kind == table.Other:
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

func TestEveryWayOfSavingGivesTheCleanTable(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":              clean,
		"semicolons":         with(",", ";"),
		"decimal commas":     with(",", ";", ".", ","),
		"tabs":               with(",", "\t"),
		"tabs and commas":    with(",", "\t", ".", ","),
		"pipes":              with(",", "|"),
		"spaces":             with(",", "   ", "\n", " \n "),
		"spaces and commas":  with(",", " ", ".", ","),
		"doubled tab":        with(",3", "\t\t3", ",", "\t"),
		"sep line":           "sep=:\r\n" + with(",", ":"),
		"quoted commas":      with("1.5", `"1,5"`, "1234.25", `"1234,25"`, "0.125", `"0,125"`),
		"thousands commas":   with("1234.25", `"1,234.25"`),
		"thousands points":   with("1234.25", "1.234,25", ",", ";", ".", ","),
		"thousands spaces":   with("1234.25", "1\u00a0234.25"),
		"exponents":          with("1234.25", "+1.23425E+03", "0.125", "125e-3"),
		"typographic minus":  with("-", "−"),
		"UTF-8 mark":         "\ufeff" + clean,
		"UTF-16 LE":          utf16(t, unicode.LittleEndian, with(",", "\t", "\n", "\r\n")),
		"UTF-16 BE":          utf16(t, unicode.BigEndian, clean),
		"gzip":               gzipped(t, "\ufeffTitle\n\n"+clean),
		"gzip in two parts":  gzipped(t, clean[:20]) + gzipped(t, clean[20:]),
		"CRLF":               with("\n", "\r\n"),
		"CR":                 with("\n", "\r"),
		"CR CRLF":            with("\n", "\r\r\n"),
		"no last line end":   strings.TrimSpace(clean),
		"title":              "Sales for 2026\n" + clean,
		"padded title":       "Sales,,\n,,\n" + clean,
		"export details":     "Exported by,Dee\nRows,3\nOn,Monday\nAt,noon\nFor,you\n\n" + clean,
		"comments":           "# a, b, c\n#made today\n" + clean,
		"group names":        ",Measured,\n" + clean,
		"empty rows":         "\n" + with("\n", "\n\n  \n,,\n"),
		"trailing separator": with("\n", ",\n"),
		"trailing in data":   with("y\n", "y\n", "\n", ",\n"),
		"trailing in header": with("y\n", "y,,\n"),
		"padding":            with(",", " ,  ", "\n", "\u0020\n"),
		"all quoted":         `"` + strings.TrimSuffix(with(",", `", "`, "\n", "\"\n\""), `"`),
		"empty for missing":  with("NA", ""),
		"#N/A":               with("NA", "#N/A"),
		"null":               with("NA", "NULL"),
	} {
		got, err := show(text)
		if assert.NoError(t, err, name) {
			assert.Equal(t, `name["Ann" "Bob" "Cy"] x[1.5 1234.25 0.125] y[-2 3 NaN]`, got, name)
		}
	}
}

var readable = []struct{ name, text, want string }{
	{"empty file", "", ""},
	{"only a header", "a,b\n", "a(empty) b(empty)"},
	{"no header", "1,2\n3,4\n", "column_1[1 3] column_2[2 4]"},
	{"no header, one row", "1.5,2", "column_1[1.5] column_2[2]"},
	{"no header, text first", "a,\nb,2\n", `column_1["a" "b"] column_2[NaN 2]`},
	{"no header, sparse first row", ",,1\n2,3,4\n", "column_1[NaN 2] column_2[NaN 3] column_3[1 4]"},
	{"no header, trailing separators", "1,2,\n3,4,\n", "column_1[1 3] column_2[2 4]"},
	{"no header, decimal commas", "1,5;2,5\n3,5;4,5\n", "column_1[1.5 3.5] column_2[2.5 4.5]"},
	{"no header, title", "My points\n\n1,2\n3,4\n", "column_1[1 3] column_2[2 4]"},
	{"one column", "Annual income\n1\n2.5\n", "Annual income[1 2.5]"},
	{"one column, decimal commas", "sep=;\nx\n1,5\n2,5\n", "x[1.5 2.5]"},
	{"NumPy header", "# x y\n1.0e+00 2.0e+00\n", "x[1] y[2]"},
	{"pandas index", ",x\n0,1.5\n1,2.5\n", "column_1(index)[0 1] x[1.5 2.5]"},
	{"pandas index, read and saved", "Unnamed: 0,x\n0,1.5\n", "Unnamed: 0(index)[0] x[1.5]"},
	{"pandas numbered columns", ",0,1\n0,5,6\n1,7,8\n", "column_1(index)[0 1] 0[5 7] 1[6 8]"},
	{"pandas numbered columns, no index", "0,1\n.5,1.0\n.25,3.0\n1.5,2.0\n", "0[0.5 0.25 1.5] 1[1 3 2]"},
	{"R write.csv", "\"\",\"x\"\n\"1\",1.5\n", "column_1(index)[1] x[1.5]"},
	{"R write.table", "\"x\" \"y\"\n\"a b\" 1 2\n\"c\" 3 4\n", `column_1(index)["a b" "c"] x[1 3] y[2 4]`},
	{"years", "land,2019,2020\nfr,1.5,2\nde,4,3\n", `land["fr" "de"] 2019[1.5 4] 2020[2 3]`},
	{"years over rising rows", "land,2019,2020\nfr,1,2\nde,3,4\n", `land["fr" "de"] 2019[1 3] 2020[2 4]`},
	{"centroids", "cluster,7,'-x\n0,1e-07,1.234\n", "cluster[0] 7[1e-07] -x[1.234]"},
	{"a column called #", "#,x\n1,2\n", "#[1] x[2]"},
	{"repeated names", "a,a,a_2,\n1,2,3,4\n", "a[1] a_3[2] a_2[3] column_4[4]"},
	{"empty column", "a,b,c\n1,,NA\n2,,\n", "a[1 2] b(empty) c(empty)"},
	{"quotes", "a,x\n\"p,\r\n\n\"\"q\"\"\",1\n5\" disk,2\n\"r\" s,3\n", `a["p,\r\n\n\"q\"" "5\" disk" "\"r\" s"] x[1 2 3]`},
	{"Latin-1", "caf\xe9,x\n\xfc,1\n", "caf\ufffd[\"\ufffd\"] x[1]"},
	{"three decimals", "x,y\n1.234,2\n5,3\n", "x[1.234 5] y[2 3]"},
	{"thousands shown by a neighbour", "x;y\n1.234;2,5\n5;3\n", "x[1234 5] y[2.5 3]"},
	{"thousands shown by the column", "x,y\n\"1,234\",2\n\"1,000,000\",3\n", "x[1234 1e+06] y[2 3]"},
	{"dates and codes are text", "d,c,x\n31.01.2024,0x10,1\n2024-01-31,1_0,2\n", `d["31.01.2024" "2024-01-31"] c["0x10" "1_0"] x[1 2]`},
	{"spaces in a cell", "id,v\na,1 2 3\nb,4 5 6\n", `id["a" "b"] v["1 2 3" "4 5 6"]`},
	{"infinity", "x\n1\n-Inf\n1e999\n", "x[1 -Inf +Inf]"},
	{"Total as a category", "sex,x\nTotal,1\nf,2\nTotal,3\n", `sex["Total" "f" "Total"] x[1 2 3]`},
	{"Average as a category", "x,mark\n1,Good\n2,Average\n", `x[1 2] mark["Good" "Average"]`},
	{"a last row that is no sum", "x\n1\n1\n1\n1\n1\n9\n", "x[1 1 1 1 1 9]"},
}

func TestReads(t *testing.T) {
	for _, c := range readable {
		got, err := show(c.text)
		if assert.NoError(t, err, c.name) {
			assert.Equal(t, c.want, got, c.name)
		}
	}
}

func TestRefusals(t *testing.T) {
	many := strings.Repeat("1,2\n", 3000)
	for name, c := range map[string]struct{ text, want string }{
		"short row":              {"a,b\n1,2\n\n3\n4,5\n", `row 1 (line 4): expected 2 cells but found 1 in "3"`},
		"long row":               {"a,b\n" + many + "1,5,\n", "row 3000 (line 3002): expected 2 cells but found 3"},
		"short first row":        {"1\n2,3\n4,5\n", "row 0 (line 1): expected 2 cells"},
		"bare decimal commas":    {"x\n1,5\n2,5\n", "sep=;"},
		"footer":                 {clean + "Source: us\n", "(line 5): expected 3 cells"},
		"stray word":             {"a,b\n1,2\n3,oops\n4,5\n", `column "b", row 1 (line 3): "oops" is not a number`},
		"stray word first":       {"a,b\n1,oops\n3,4\n", `column "b", row 0 (line 2): "oops"`},
		"stray word, one column": {"a\noops\n3\n4\n", `column "a", row 0 (line 2): "oops"`},
		"stray word, no header":  {"oops,2\n3,4\n5,6\n", `column "column_1", row 0 (line 1): "oops"`},
		"stray word late":        {"a,b\r\n\"1\n\",2\r\n" + many + "1,oops\r\n1,2", `column "b", row 3001 (line 3004): "oops"`},
		"stray word after gaps":  {"a,b\n" + strings.Repeat("1,\n", 3000) + "1,oops\n" + many, `column "b", row 3000 (line 3002)`},
		"units row":              {"a,b\nmm,kg\n1,2\n3,4\n", `row 0 (line 2): "mm"`},
		"ambiguous point":        {"a;b\n1.234;2\n5;6\n", `(line 2): "1.234" could have decimals or a thousands separator`},
		"ambiguous comma":        {"a,b\n\"1,234\",2\n5,6\n", `(line 2): "1,234" could have decimals`},
		"ambiguous comma late":   {"a,b\n" + many + "\"1,234\",2\n", `(line 3002): "1,234" could have decimals`},
		"two marks":              {"a;b\n1.5;2\n2,5;6\n3.5;1\n", `(line 3): "2,5" does not have the decimal mark`},
		"currency":               {"a,b\n$5,2\n$6,6\n", `"$5" is not a plain number`},
		"brackets":               {"a,b\n(5),2\n(6.5),6\n1,1\n", `"(5)" is not a plain number`},
		"numbers or names":       {"0,1,2\n5,3,4\n7,2,9\n", "line 1, \"0,1,2\", could be column names or data"},
		"labelled totals":        {clean + "Total,1235.875,1\nSource: us,,\n", `row 3 (line 5): "Total,1235.875,1" looks like a row of totals`},
		"bare totals":            {"a,b\n" + many + "3000,6000\n", "row 3000 (line 3002)"},
		"unclosed quote":         {"a,b\n1,2\n\"x,3\n4,5\n", "line 3 opens a quote"},
		"quote closed by chance": {"a,b\n\"x,3\n\"y\",5\n", "line 2 opens a quote"},
		"unclosed header":        {"\"a,b\n1,2\n", "line 1 opens a quote"},
		"binary":                 {"PK\x03\x04\x14\x00\x06\x00\x08\x00", "not text"},
		"long line":              {"a,b\n1,2\n" + strings.Repeat("x", maxRowBytes+1), "line 3 is longer than the limit of 16 MiB"},
		"too many columns":       {strings.Repeat("1,", maxColumns) + "1\n", "limit of 131072 columns"},
	} {
		_, err := show(c.text)
		assert.ErrorContains(t, err, c.want, name)
		assert.Equal(t, fault.Data, fault.KindOf(err), name)
	}
}

func TestTruncatedGzipIsNotAShorterTable(t *testing.T) {
	packed := gzipped(t, clean)
	_, err := inspect(packed[:len(packed)-6])
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

type brokenConnection struct{}

func (brokenConnection) ReadAt([]byte, int64) (int, error) {
	return 0, fault.Unavailable.Errorf("connection lost: %w", io.EOF)
}

func TestBrokenConnectionIsNotTheEndOfTheFile(t *testing.T) {
	_, err := Format{}.Inspect(t.Context(), table.Source{ReaderAt: brokenConnection{}, Size: 100})
	assert.Equal(t, fault.Unavailable, fault.KindOf(err))
}

func TestCarriedCellsAreAsTyped(t *testing.T) {
	f := mustInspect(t, "id,x,note\n0001, 1.50 ,NA\n0002,2,\" a \"\n0003,3,\n")
	cells, err := texts(f.request(0, 3, f.Columns[2], f.Columns[0], f.Columns[1]))
	require.NoError(t, err)
	assert.Equal(t, []string{"NA", "0001", "1.50", " a ", "0002", "2", array.NullValueStr, "0003", "3"}, cells)
}

func TestWeightsAndColumnOrder(t *testing.T) {
	f := mustInspect(t, "a,w,s,b\n1,2,x,3\n4,5,y,6\n")
	req := f.request(0, 2, f.Columns[3], f.Columns[0])
	req.Weights = &f.Columns[1]
	c, err := Format{}.Open(t.Context(), req)
	require.NoError(t, err)
	values, weights := make([]float32, 4), make([]float64, 2)
	require.NoError(t, c.Read32(values, weights))
	assert.Equal(t, []float32{3, 1, 6, 4}, values)
	assert.Equal(t, []float64{2, 5}, weights)
}

func TestSegmentKnowsItsLineOnlyWithoutGaps(t *testing.T) {
	assert.EqualValues(t, 4, mustInspect(t, "Title\n\n"+clean).Segments[0].Line)
	assert.Zero(t, mustInspect(t, "a,b\n1,2\n\n3,4\n").Segments[0].Line)
}

// The plain text is longer than one read, and the packed text is longer than many.
func TestAnyRangeOfALargeFile(t *testing.T) {
	const rows = 120_000
	random := rand.New(rand.NewPCG(1, 2))
	var (
		text      strings.Builder
		want      []float64
		wantNotes []string
	)
	text.WriteString("\ufeffnote,x,late\r\n")
	for i := range rows {
		x, late, note := random.NormFloat64(), "", strings.Repeat("a,\r\n\"", 1+i%17)
		if i == rows-7 {
			late = "2.5"
		}
		fmt.Fprintf(&text, "\"%s\",%v,%s\r\n", strings.ReplaceAll(note, `"`, `""`), x, late)
		want, wantNotes = append(want, x), append(wantNotes, note)
	}
	require.Greater(t, text.Len(), table.ReadSize)
	for segments, text := range map[int]string{text.Len()/segmentBytes + 1: text.String(), 1: gzipped(t, text.String())} {
		f := mustInspect(t, text)
		require.EqualValues(t, rows, f.rows)
		assert.Len(t, f.Segments, segments)
		assert.Equal(t, table.Number, f.Columns[2].Kind)
		for _, span := range [][2]int64{{0, rows}, {13_000, 40_001}, {rows - 1, rows}} {
			got, err := numbers(f.request(span[0], span[1]-span[0], f.Columns[1]))
			require.NoError(t, err)
			assert.True(t, slices.Equal(want[span[0]:span[1]], got), span)
			notes, err := texts(f.request(span[0], span[1]-span[0], f.Columns[0]))
			require.NoError(t, err)
			assert.True(t, slices.Equal(wantNotes[span[0]:span[1]], notes), span)
		}
	}
}

func TestRowsDoNotDependOnWhereReadsEnd(t *testing.T) {
	const text = "a,\"b\r\n\"\"\"\r\n\r\nc\rd,\"\"\n\"e\""
	for size := 1; size <= len(text); size++ {
		s := newScanner(strings.NewReader(text), size)
		s.sep = ','
		var got []string
		for r, err := s.next(); !errors.Is(err, errEnd); r, err = s.next() {
			require.NoError(t, err)
			got = append(got, fmt.Sprintf("%d@%d %s", r.line, r.offset, r.text))
		}
		assert.Equal(t, []string{"1@0 a,\"b\r\n\"\"\"", "4@13 c", `5@15 d,""`, `6@20 "e"`}, got, size)
	}
}

func randomTable(rows, columns int, format byte, precision int) (string, []float64) {
	random := rand.New(rand.NewPCG(3, 4))
	var (
		text   []byte
		values []float64
	)
	for i := range rows * columns {
		values = append(values, random.NormFloat64()*10)
		text = append(strconv.AppendFloat(text, values[i], format, precision, 64), ',')
		if (i+1)%columns == 0 {
			text[len(text)-1] = '\n'
		}
	}
	return string(text), values
}

func TestWidestTable(t *testing.T) {
	text, want := randomTable(5, table.MaxDims, 'g', -1)
	f := mustInspect(t, text)
	got, err := numbers(f.request(0, f.rows, f.Columns...))
	require.NoError(t, err)
	assert.True(t, slices.Equal(want, got))
}

func TestNoAllocationPerCell(t *testing.T) {
	f := mustInspect(t, "a;b;c;d;e\n"+strings.Repeat("1,5; 2 ;\"1.234,5\";NA;1,5e-07\n", 2000)+"1;2;3;4;5\n")
	c, err := Format{}.Open(t.Context(), f.request(0, f.rows, f.Columns...))
	require.NoError(t, err)
	values := make([]float64, 500)
	assert.Zero(t, testing.AllocsPerRun(10, func() { err = c.Read64(values, nil) }))
	require.NoError(t, err)
}

func TestFastPathRoundsAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	cases := []string{"-0", "0.", ".0", "9007199254740993", "9007199254740995", "4503599627370496.5", "4503599627370497.5",
		"4503599627370496.501", "9999999999999999999", ".9999999999999999999", "9223372036854776833"}
	for range 300_000 {
		digits := strconv.FormatUint(random.Uint64N(1e19)>>random.IntN(24), 10)
		at := random.IntN(len(digits) + 1)
		cases = append(cases, digits[:at]+"."+digits[at:])
	}
	for _, text := range cases {
		want, _ := strconv.ParseFloat(text, 64)
		if got, length := point.plain([]byte(text)); length != len(text) || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s gave %v from %d bytes", text, got, length)
		}
	}
}

func TestCorpus(t *testing.T) {
	corpus := rig.Corpus(t)
	for name, want := range map[string]struct{ rows, dims, incomplete int }{
		"Mall_Customers.csv":                       {200, 4, 0},
		"force2020_data_unsupervised_learning.csv": {18270, 6, 6068},
		"penguins.csv":                             {344, 5, 2},
		"seeds_dataset.txt":                        {210, 8, 0},
	} {
		text, err := os.ReadFile(filepath.Join(corpus, "tables", name))
		require.NoError(t, err)
		f := mustInspect(t, string(text))
		columns := slices.DeleteFunc(f.Columns, func(c table.Column) bool { return c.Kind != table.Number || c.Flaw != nil })
		values, err := numbers(f.request(0, f.rows, columns...))
		require.NoError(t, err)
		incomplete := 0
		for row := range slices.Chunk(values, len(columns)) {
			if slices.ContainsFunc(row, math.IsNaN) {
				incomplete++
			}
		}
		assert.Equal(t, []int{want.rows, want.dims, want.incomplete}, []int{int(f.rows), len(columns), incomplete}, name)
	}
}

// FuzzRead holds that what Inspect accepts can be read, as valid UTF-8, and that only cells can then be at fault.
func FuzzRead(f *testing.F) {
	for _, c := range readable {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := inspect(text)
		if err != nil || file.rows == 0 || len(file.Columns) == 0 {
			return
		}
		req := file.request(0, file.rows, file.Columns...)
		cells, err := texts(req)
		require.NoError(t, err)
		require.Len(t, cells, int(file.rows)*len(file.Columns))
		for _, c := range file.Columns {
			cells = append(cells, c.Name)
		}
		all := strings.Join(cells, ",")
		require.Equal(t, strings.ToValidUTF8(all, ""), all)
		_, err = numbers(req)
		require.True(t, err == nil || isCellError(err), err)
	})
}

func BenchmarkLoad(b *testing.B) {
	for name, precision := range map[string]int{"short": 4, "shortest exact": -1} {
		text, _ := randomTable(200_000, 16, 'f', precision)
		b.Run(name+"/inspect", func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				mustInspect(b, text)
			}
		})
		b.Run(name+"/parse", func(b *testing.B) {
			f := mustInspect(b, text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, err := numbers(f.request(0, f.rows, f.Columns...))
				require.NoError(b, err)
			}
		})
	}
}
