package dataset_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
)

// The tests in this file come in pairs: a file of testdata/text, and another text of the same kind.

func textFile(t *testing.T, name string) string {
	contents, err := os.ReadFile(filepath.Join("testdata", "text", name))
	require.NoError(t, err)
	return string(contents)
}

func withHeader(header string) dataset.Options {
	return dataset.Options{CSV: dataset.CSVOptions{Header: header}}
}

func TestTextThatIsEasilyMisread(t *testing.T) {
	var automatic dataset.Options
	vector := []float64{-0.366, 9.515, 20.023, 0.156, 10.701, 22.136, -0.972, 9.696}
	const numbered = "column_2 column_3 column_4 column_5 column_6 column_7 column_8 column_9"
	for name, c := range map[string]struct {
		text     string
		opts     dataset.Options
		rows     int
		features string
		firstRow []float64
	}{
		"vector beside a number": {textFile(t, "vector-text.csv"), automatic, 90, "embedding", vector},
		"vector of PostgreSQL":   {"w;h;v\n3;4;{0.5,-1e-3}\n5;6;{2,3}\n", automatic, 2, "v", []float64{0.5, -0.001}},
		"vector alone":           {textFile(t, "vector-text-only.csv"), automatic, 90, "embedding", vector},
		"vector of NumPy":        {",v\n0,\"[ 0.5 -1.\n  2. ]\"\n1,[]\n", automatic, 2, "v", []float64{0.5, -1, 2}},
		"list of references":     {"a,b,tags\n1,2,\"[7, 8]\"\n3,4,\"[9, 5]\"\n", automatic, 2, "a b", []float64{1, 2}},
		"place":                  {"a,b,at\n1,2,\"47.3,8.5\"\n3,4,\"46.9,7.4\"\n", automatic, 2, "a b", []float64{1, 2}},
		"bracket lines":          {textFile(t, "bracket-lines.txt"), automatic, 90, "column_1", vector},
		"tuple lines":            {"(1.5, 2, 3)\r\n(4, 5, 6)\r\n", automatic, 2, "column_1", []float64{1.5, 2, 3}},
		"key, tab, commas":       {textFile(t, "key-tab-commas.tsv"), automatic, 90, "column_2", vector},
		"key, pipe, spaces":      {"17|1 2 3\n18|4 5 6\n", automatic, 2, "column_2", []float64{1, 2, 3}},
		"hours":                  {textFile(t, "hours-header.csv"), withHeader("yes"), 90, "0 2 6 12 24 48", []float64{-0.247, 0.855, 2.657, -0.891, 1.312, 2.784}},
		"products":               {textFile(t, "product-header.csv"), withHeader("yes"), 90, "10002 10120 10080 21035", []float64{2, 9, 8, 3}},
		"no header":              {textFile(t, "no-header.csv"), withHeader("no"), 5, "column_1 column_2", []float64{0, 1}},
		"units":                  {textFile(t, "units-row.csv"), automatic, 90, "temp pressure flow", []float64{-0.845, 10.423, 19.212}},
		"units and statistics":   {"site;wind;rain\n;m/s;mm\n;Avg;Tot\nA;1,5;2\nB;3;4\n", automatic, 2, "wind rain", []float64{1.5, 2}},
		"pandas groupby":         {textFile(t, "pandas-groupby.csv"), automatic, 90, "spend_mean spend_sum visits_mean", []float64{0.214, 9.837, 20.967}},
		"pandas pivot":           {",n,n\n,f,m\ntown,,\nAsh,1,2\nElm,3,4\n", automatic, 2, "n_f n_m", []float64{1, 2}},
		"word2vec":               {textFile(t, "word2vec.txt"), automatic, 90, numbered, vector},
		"fastText":               {"3 2\n</s> 0.5 -1.5 \n, 2.5 3.5 \n. 1.5 0.5 \n", automatic, 3, "column_2 column_3", []float64{0.5, -1.5}},
		"GloVe":                  {textFile(t, "glove-quote.txt"), automatic, 90, numbered, vector},
		"GloVe with two quotes":  {"a 0.5 1.5\n\" 2.5 1.5\nb 1.5 1.5\n\"so 4.5 0.5\n", automatic, 4, "column_2 column_3", []float64{0.5, 1.5}},
		"True and False":         {textFile(t, "bool.csv"), choosing(dataset.Selection{Columns: []string{"a", "b", "plan_x"}}), 90, "a b plan_x", []float64{0.036, 10.662, 1}},
		"TRUE and FALSE":         {"on;x\nFALSE;1\nTRUE;2\n", choosing(dataset.Selection{Columns: []string{"on"}}), 2, "on", []float64{0}},
		"a row called Total":     {textFile(t, "named-total.csv"), automatic, 4, "x y", []float64{1, 2}},
		"a row called Mean":      {"film,score\nUp,8.3\nJaws,8.1\nMean,5.5\n", automatic, 3, "score", []float64{8.3}},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, files{"a.csv": c.text})
			plan := open(t, local, c.opts, "a.csv")
			require.EqualValues(t, c.rows, plan.Rows)
			require.Equal(t, c.features, strings.Join(plan.Columns, " "))
			require.Equal(t, c.firstRow, readAll(t, local, plan)[:plan.Dims])
		})
	}
}

func TestTextThatIsRefused(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 12345\n"
	for name, c := range map[string]struct{ text, mention string }{
		"hours.csv":         {textFile(t, "hours-header.csv"), "--header"},
		"wavelengths.csv":   {"400.5,410.5,420.5,430.5\n0.3,0.1,0.4,0.2\n0.5,0.9,0.2,0.6\n", "--header"},
		"products.csv":      {textFile(t, "product-header.csv"), "--header"},
		"items.csv":         {"user,3,1,2\nu1,4,2,5\nu2,1,5,3\nu3,2,1,4\n", "--header"},
		"no-header.csv":     {textFile(t, "no-header.csv"), "--header"},
		"origin.csv":        {"0 0 0\n1.5 0.5 2.5\n0.5 2.5 1.5\n", "--header"},
		"libsvm.txt":        {textFile(t, "libsvm.txt"), "LIBSVM"},
		"ranking.txt":       {"# queries\n-1 qid:4 3:0.5 17:1 # a\n+1 qid:4 2:1e-3\n", "LIBSVM"},
		"pointer.csv":       {pointer, "Git LFS pointer"},
		"pointer.parquet":   {pointer, "Git LFS pointer"},
		"long-names.csv":    {strings.Repeat("word ", 5000) + ",b\nc,d\n", "no numeric column"},
		"long-bad-cell.csv": {"v\n[1.5 2]\n[" + strings.Repeat("1.5 ", 5000) + "...]\n", "shortened"},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, files{name: c.text})
			err := failure(t, dataset.Options{}, name)
			requireFault(t, err, fault.Data, name, c.mention)
			require.Less(t, len(err.Error()), 400)
		})
	}
}

func TestLongVectorsWithoutAHeader(t *testing.T) {
	text := textFile(t, "huge-message.csv")
	enter(t, files{"a.csv": text})
	plan := open(t, local, dataset.Options{}, "a.csv")
	require.EqualValues(t, 3, plan.Rows)
	lastItem := strings.TrimRight(text[strings.LastIndex(text, " ")+1:], "]\"\r\n")
	values := readAll(t, local, plan)
	require.Equal(t, lastItem, strconv.FormatFloat(values[len(values)-1], 'f', -1, 64))
}

func TestCellsThatAreNotUTF8AreRefusedOnceCopied(t *testing.T) {
	for encoding, c := range map[string]struct{ text, firstID string }{
		"windows-1252": {textFile(t, "windows-1252.csv"), "Zürich-1"},
		"koi8-r":       {"shop_id,a\n\xef\xcd\xd3\xcb,1\n", "Омск"},
	} {
		enter(t, files{"a.csv": c.text})
		plan := open(t, local, dataset.Options{}, "a.csv")
		require.Equal(t, 1.0, readAll(t, local, plan)[0])
		var err error
		for _, err = range plan.ReadCarried(t.Context(), local, 0) {
		}
		requireFault(t, err, fault.Data, `column "shop_id", row 0 (line 2)`, "--encoding")

		plan = open(t, local, dataset.Options{CSV: dataset.CSVOptions{Encoding: encoding}}, "a.csv")
		require.Equal(t, c.firstID, carried(t, plan)[0])
	}
}

func TestStartingCentroidsNeedNotHaveTheDialectOfTheInput(t *testing.T) {
	enter(t, files{"result.csv": "cluster,x,y\n0,1.234,2\n", "spreadsheet.csv": "x;y\n1,234;2\n"})
	for _, name := range []string{"result.csv", "spreadsheet.csv"} {
		values, err := dataset.ReadTable(t.Context(), local, name, dataset.Layout{Columns: []string{"x", "y"}, Dims: 2},
			dataset.CSVOptions{Delimiter: ";", Decimal: ","})
		require.NoError(t, err)
		require.Equal(t, []float64{1.234, 2}, values)
	}
}
