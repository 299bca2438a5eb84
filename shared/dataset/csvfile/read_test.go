package csvfile

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/test/rig"
)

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
