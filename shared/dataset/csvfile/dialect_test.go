package csvfile

import (
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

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
	{"pandas numbered columns, no index", "0,1,2\n.5,1.0,4\n.25,3.0,4\n", "0[0.5 0.25] 1[1 3] 2[4 4]"},
	{"R write.csv", "\"\",\"x\"\n\"1\",1.5\n", "column_1(index)[1] x[1.5]"},
	{"R write.table", "\"x\" \"y\"\n\"a b\" 1 2\n\"c\" 3 4\n", `column_1(index)["a b" "c"] x[1 3] y[2 4]`},
	{"years", "land,2019,2020\nfr,1.5,2\nde,4,3\n", `land["fr" "de"] 2019[1.5 4] 2020[2 3]`},
	{"years over rising rows", "land,2019,2020\nfr,1,2\nde,3,4\n", `land["fr" "de"] 2019[1 3] 2020[2 4]`},
	{"centroids", "cluster,7,'-x\n0,1e-07,1.234\n", "cluster[0] 7[1e-07] -x[1.234]"},
	{"a column called #", "#,x\n1,2\n", "#[1] x[2]"},
	{"repeated names", "a,a,a_2,\n1,2,3,4\n", "a[1] a_3[2] a_2[3] column_4[4]"},
	{"empty column", "a,b,c\n1,,NA\n2,,\n", "a[1 2] b(empty) c(empty)"},
	{"quotes", "a,x\n\"p,\r\n\n\"\"q\"\"\",1\n5\" disk,2\n\"r\" s,3\n", `a["p,\r\n\n\"q\"" "5\" disk" "\"r\" s"] x[1 2 3]`},
	{"units", "a,b\nmm,kg\n1,2\n3,4\n", "a[1 3] b[2 4]"},
	{"one unit", "n,x\n,kg\na,2\nb,4\n", `n["a" "b"] x[2 4]`},
	{"first row without values", "n,x,y\na,NA,\nb,1,2\n", `n["a" "b"] x[NaN 1] y[NaN 2]`},
	{"pandas groups by two keys", ",,x,x\n,,min,max\nk,l,,\n1,a,2,3\n", `k(index)[1] l(index)["a"] x_min[2] x_max[3]`},
	{"times", "n from to\n1 12:30 13:45\n", `n[1] from["12:30"] to["13:45"]`},
	{"booleans", "b,x\nTrue,1\nFALSE,2\n,3\n", "b[1 0 NaN] x[1 2 3]"},
	{"lists", "v\n\"[1.5, -2e3]\"\n[]\n\"[3, null]\"\nNA\n", "v(2)[1.5 -2000 NaN NaN 3 NaN NaN NaN]"},
	{"lists of PostgreSQL", "k,v\n1,\"{1.5,2}\"\n", "k[1] v(2)[1.5 2]"},
	{"lists of NumPy", "k,v\n1,\"[ 1.5  2.\n  3. ]\"\n", "k[1] v(3)[1.5 2 3]"},
	{"lists of NumPy's numbers", "v\n\"[np.float32(1.5), np.float32(2.0)]\"\n", "v(2)[1.5 2]"},
	{"arrays", "v\n\"array([[1.5, 2. ]], dtype=float32)\"\n", "v(2)[1.5 2]"},
	{"lists without quotes", "k,v,x\na,[1.5, 2],3\nb,[4, 5],6\n", `k["a" "b"] v(2)[1.5 2 4 5] x[3 6]`},
	{"lists after a space", "a [1.5, 2, 3]\nb [4, 5, 6]\n", `column_1["a" "b"] column_2(3)[1.5 2 3 4 5 6]`},
	{"lists of references", "tags,x\n\"[1, 2]\",1\n[3],2\n", `tags["[1, 2]" "[3]"] x[1 2]`},
	{"lists with semicolons", "a,1.5;2\nb,4;3\n", `column_1["a" "b"] column_2(2)[1.5 2 4 3]`},
	{"no header, spaces and decimal commas", "1,5 2,5\n3,5 4,5\n", "column_1[1.5 3.5] column_2[2.5 4.5]"},
	{"no header, commas and spaces", "a, 1, 2\nb, 3, 4\n", `column_1["a" "b"] column_2[1 3] column_3[2 4]`},
	{"a number at the end of a name", "shop name,x,y\nNo 12,1.5,2.5\n", `shop name["No 12"] x[1.5] y[2.5]`},
	{"quotes as words between tabs", "a\t1\n\"\t2\nb\t3\n\"\t4\n", `column_1["a" "\"" "b" "\""] column_2[1 2 3 4]`},
	{"three decimals", "x,y\n1.234,2\n5,3\n", "x[1.234 5] y[2 3]"},
	{"thousands shown by a neighbour", "x;y\n1.234;2,5\n5;3\n", "x[1234 5] y[2.5 3]"},
	{"thousands shown by the column", "x,y\n\"1,234\",2\n\"1,000,000\",3\n", "x[1234 1e+06] y[2 3]"},
	{"dates and codes are text", "d,c,x\n31.01.2024,0x10,1\n2024-01-31,1_0,2\n", `d["31.01.2024" "2024-01-31"] c["0x10" "1_0"] x[1 2]`},
	{"spaces in a cell", "id,v\na,1 2 3\nb,4 5 6\n", `id["a" "b"] v["1 2 3" "4 5 6"]`},
	{"infinity", "x\n1\n-Inf\n1e999\n", "x[1 -Inf +Inf]"},
	{"Total as a category", "sex,x\nTotal,5\nf,2\nTotal,3\n", `sex["Total" "f" "Total"] x[5 2 3]`},
	{"Total in a name", "film,x\nUp,1\nJaws,2\nTotal Recall,4\nIt,4\n", `film["Up" "Jaws" "Total Recall" "It"] x[1 2 4 4]`},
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
		"short row":                  {"a,b\n1,2\n\n3\n4,5\n", `row 1 (line 4): expected 2 cells but found 1 in "3"`},
		"long row":                   {"a,b\n" + many + "1,5,\n", "row 3000 (line 3002): expected 2 cells but found 3"},
		"short first row":            {"1\n2,3\n4,5\n", "row 0 (line 1): expected 2 cells"},
		"bare decimal commas":        {"x\n1,5\n2,5\n", "--delimiter semicolon"},
		"footer":                     {clean + "Source: us\n", "(line 5): expected 3 cells"},
		"stray word":                 {"a,b\n1,2\n3,oops\n4,5\n", `column "b", row 1 (line 3): "oops" is not a number`},
		"stray word first":           {"a,b\n1,oops\n3,4\n", `column "b", row 0 (line 2): "oops"`},
		"stray word, one column":     {"a\noops\n3\n4\n", `column "a", row 0 (line 2): "oops"`},
		"stray word, no header":      {"oops,2\n3,4\n5,6\n", "--header yes or --header no"},
		"stray word late":            {"a,b\r\n\"1\n\",2\r\n" + many + "1,oops\r\n1,2", `column "b", row 3001 (line 3004): "oops"`},
		"stray word after gaps":      {"a,b\n" + strings.Repeat("1,\n", 3000) + "1,oops\n" + many, `column "b", row 3000 (line 3002)`},
		"a row of one word":          {"n,a,b\nAnn,oops,oops\nBob,1,2\nCy,3,4\n", `row 0 (line 2): "oops"`},
		"Latin-1 name":               {"caf\xe9,x\n1,1\n", "--encoding"},
		"short list":                 {"v\n[1.5 2]\n[3 4]\n[5]\n", `column "v", row 2 (line 4): the vector has 1 values, not 2`},
		"shortened list":             {"v\n[1.5 2 ... 3 4]\n", "was shortened with ..."},
		"stray word among booleans":  {"b,x\ntrue,1\nfalse,1\nmaybe,1\n", `"maybe" is neither true nor false`},
		"key and list, or commas":    {"a 1.5,2,3\nb 4,6.5,5\n", "--delimiter comma or --delimiter space"},
		"key joined to a list":       {"a: 1.5, 2\nb: 4.5, 5\n", "the character after the key"},
		"list with decimal commas":   {"v\n\"[1,5; 2,5]\"\n", "may have decimal commas"},
		"a row of errors":            {"x,y\n#DIV/0!,#VALUE!\n1,2\n3,4\n", `row 0 (line 2): "#DIV/0!"`},
		"sparse LIBSVM":              {"0 1:0.5\n1 2:0.5\n", "LIBSVM"},
		"code fence":                 {"```csv\n" + clean + "```\n", "Markdown"},
		"Matrix Market":              {"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 0.5\n", "Matrix Market"},
		"ARFF":                       {"% iris\n@RELATION iris\n@DATA\n1,2\n", "ARFF"},
		"web page":                   {"\n<!DOCTYPE html>\n<html>", "HTML"},
		"means":                      {"n,x\na,1\nb,2\nAverage,1.5\n", "row of totals"},
		"ambiguous point":            {"a;b\n1.234;2\n5;6\n", `(line 2): "1.234" could have decimals or a thousands separator`},
		"ambiguous comma":            {"a,b\n\"1,234\",2\n5,6\n", `(line 2): "1,234" could have decimals`},
		"ambiguous comma late":       {"a,b\n" + many + "\"1,234\",2\n", `(line 3002): "1,234" could have decimals`},
		"two marks":                  {"a;b\n1.5;2\n2,5;6\n3.5;1\n", `(line 3): "2,5" does not have the decimal mark`},
		"currency":                   {"a,b\n$5,2\n$6,6\n", `"$5" is not a plain number`},
		"brackets":                   {"a,b\n(5),2\n(6.5),6\n1,1\n", `"(5)" is not a plain number`},
		"numbers or names":           {"0,1,2\n5,3,4\n7,2,9\n", `line 1, "0,1,2", is unlike the rows below it`},
		"labelled totals":            {clean + "Total,1235.875,1\nSource: us,,\n", `row 3 (line 5): "Total,1235.875,1" is a row of totals`},
		"subtotals":                  {"n,x\na,1\nb,2\nEast Total,3\nc,4\n", `line 4: "East Total,3" is a row of subtotals`},
		"subtotals of a later group": {"n;x;y\na;1;1\nSubtotal;1;1\nb;2,5;1\nc;4;2\nSubtotal:;6,5;3\nd;9;9\n", "line 6"},
		"bare totals":                {"a,b\n" + many + "3000,6000\n", "row 3000 (line 3002)"},
		"unclosed quote":             {"a,b\n1,2\n\"x,3\n4,5\n", "line 3 opens a quote"},
		"quote closed by chance":     {"a,b\n\"x,3\n\"y\",5\n", "line 2 opens a quote"},
		"unclosed header":            {"\"a,b\n1,2\n", "line 1 opens a quote"},
		"binary":                     {"PK\x03\x04\x14\x00\x06\x00\x08\x00", "not text"},
		"long line":                  {"a,b\n1,2\n" + strings.Repeat("x", maxRowBytes+1), "line 3 is longer than the limit of 16 MiB"},
		"too many columns":           {strings.Repeat("1,", maxColumns) + "1\n", "limit of 131072 columns"},
	} {
		_, err := show(c.text)
		assert.ErrorContains(t, err, c.want, name)
		assert.Equal(t, fault.Data, fault.KindOf(err), name)
	}
}

func TestOptionsSettleWhatIsRefused(t *testing.T) {
	for _, c := range []struct {
		text string
		opts Options
		want string
	}{
		{"0,1\n.5,.25\n", Options{Header: "yes"}, "0[0.5] 1[0.25]"},
		{"0,1\n.5,.25\n", Options{Header: "no"}, "column_1[0 0.5] column_2[1 0.25]"},
		{"a;b\n1.234;2\n", Options{Decimal: "point"}, "a[1.234] b[2]"},
		{"a;b\n1.234;2\n", Options{Decimal: "comma"}, "a[1234] b[2]"},
		{"x\n1,5\n2,5\n", Options{Delimiter: "semicolon"}, "x[1.5 2.5]"},
		{"a 1.5,2\nb 4,6.5\n", Options{Delimiter: "space"}, `column_1["a" "b"] column_2(2)[1.5 2 4 6.5]`},
		{"a: 1.5, 2\nb: 4.5, 5\n", Options{Delimiter: ":"}, `column_1["a" "b"] column_2(2)[1.5 2 4.5 5]`},
		{"a 1.5,2.5\nb 4,6.5\n", Options{Delimiter: ","}, `column_1["a 1.5" "b 4"] column_2[2.5 6.5]`},
		{"caf\xe9,x\n\x80,1\n", Options{Encoding: "latin1"}, `café["€"] x[1]`},
		{gzipped(t, "\x95\x5c|x\n\x83\x7c|1\n"), Options{Encoding: "Shift_JIS"}, `表["ポ"] x[1]`},
		{utf16(t, unicode.LittleEndian, "a,b\n1,2\n")[2:], Options{Encoding: "utf-16le"}, "a[1] b[2]"},
		{"a,b\n1,2\n3,Unknown\n", Options{Missing: []string{"unknown"}}, "a[1 3] b[2 NaN]"},
	} {
		_, err := show(c.text)
		assert.Equal(t, fault.Data, fault.KindOf(err), c.text)
		require.NoError(t, c.opts.Normalize())
		got, err := showWith(c.text, c.opts)
		if assert.NoError(t, err, c.text) {
			assert.Equal(t, c.want, got)
		}
	}
}

func TestOptionsAreChecked(t *testing.T) {
	for flag, opts := range map[string]Options{
		"--header": {Header: "1"}, "--delimiter": {Delimiter: "::"}, "--decimal": {Decimal: ";"}, "--encoding": {Encoding: "ansi"},
	} {
		err := opts.Normalize()
		assert.ErrorContains(t, err, flag)
		assert.Equal(t, fault.Usage, fault.KindOf(err))
	}
	defaults := Options{Header: "Auto", Delimiter: "auto", Decimal: "auto", Encoding: "UTF8"}
	require.NoError(t, defaults.Normalize())
	assert.Zero(t, defaults)
}

func TestGzipChecksumIsChecked(t *testing.T) {
	packed := []byte(gzipped(t, clean))
	packed[len(packed)-8]++
	_, err := inspect(string(packed))
	assert.ErrorContains(t, err, "checksum")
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
