package csvfile

import (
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
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/test/rig"
)

// The plain text is longer than one read, and most of its line ends are inside quotes.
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
	var members strings.Builder
	for member := range slices.Chunk([]byte(text.String()), 50_000) {
		members.WriteString(gzipped(t, string(member)))
	}
	for _, text := range []string{text.String(), gzipped(t, text.String()), members.String()} {
		f := mustInspect(t, text)
		require.EqualValues(t, rows, f.rows)
		assert.Greater(t, len(f.Segments), 1)
		assert.Equal(t, table.Number, f.Columns[2].Kind)
		for _, span := range [][2]int64{{0, rows}, {13_000, 40_001}, {f.Segments[1].Row, rows}, {rows - 1, rows}} {
			got, err := numbers(f.request(span[0], span[1]-span[0], f.Columns[1]))
			require.NoError(t, err)
			assert.True(t, slices.Equal(want[span[0]:span[1]], got), span)
			notes, err := texts(f.request(span[0], span[1]-span[0], f.Columns[0]))
			require.NoError(t, err)
			assert.True(t, slices.Equal(wantNotes[span[0]:span[1]], notes), span)
		}
	}
}

// A cell of many lines that look like rows makes every guess at a chunk's first row wrong.
func TestSurveyDoesNotDependOnItsReaders(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var text strings.Builder
	text.WriteString("note,x,rare\n")
	rows := int64(0)
	for ; text.Len() < 6*chunkBytes; rows++ {
		note, rare := strings.Repeat("n", random.IntN(400)), ""
		if random.IntN(4000) == 0 {
			note, rare = `"`+strings.Repeat("a,1,2\n", random.IntN(chunkBytes/4))+`"`, "1.5"
		}
		fmt.Fprintf(&text, "%s,%d,%s\n%s", note, rows, rare, strings.Repeat("\n", random.IntN(1000)/999))
	}
	scan := func(text string, readers int) (*survey, error) {
		src := table.Source{ReaderAt: strings.NewReader(text), Size: int64(len(text))}
		v := newSurvey(&head{syntax: syntax{Delimiter: ','}}, shape{names: make([]string, 3), start: row{line: 1}, startIsAbove: true})
		return v, v.scanInParallel(t.Context(), src, readers)
	}
	want, err := scan(text.String(), 1)
	require.NoError(t, err)
	require.Equal(t, rows, want.next.row)
	for _, readers := range []int{2, 5} {
		got, err := scan(text.String(), readers)
		require.NoError(t, err)
		assert.Equal(t, want, got)
		_, err = scan(text.String()+"1,2\n", readers)
		assert.ErrorContains(t, err, table.RowName(rows, int64(strings.Count(text.String(), "\n"))+1))
	}
}

// countingReader counts the bytes that are read of a file.
type countingReader struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	r.bytes.Add(int64(n))
	return n, err
}

func TestPlanningReadsAPlainFileOnceAndCursorsOnlyTheirPartOfGzip(t *testing.T) {
	text, want := randomTable(70_000, 8, 'g', -1)
	counter := &countingReader{ReaderAt: strings.NewReader(text)}
	_, err := Format{}.Inspect(t.Context(), table.Source{ReaderAt: counter, Size: int64(len(text))})
	require.NoError(t, err)
	assert.InEpsilon(t, len(text), counter.bytes.Load(), 0.1)

	f := mustInspect(t, gzipped(t, text))
	require.GreaterOrEqual(t, len(f.Segments), 4)
	for _, segment := range f.Segments {
		req := f.request(segment.Row, segment.Rows, f.Columns...)
		counter := &countingReader{ReaderAt: req.ReaderAt}
		req.ReaderAt = counter
		got, err := numbers(req)
		require.NoError(t, err)
		assert.True(t, slices.Equal(want[8*segment.Row:][:8*segment.Rows], got))
		assert.Less(t, counter.bytes.Load(), int64(2*leastAccessSpacing))
	}
}

func TestRowsDoNotDependOnWhereReadsEnd(t *testing.T) {
	const text = "a,\"b\r\n\"\"\"\r\n\r\nc\rd,\"\"\n\"e\""
	for size := 1; size <= len(text); size++ {
		s := newScanner(strings.NewReader(text), size)
		s.syntax.Delimiter = ','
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
