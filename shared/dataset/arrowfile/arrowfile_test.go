package arrowfile_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/arrowfile"
	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/test/rig"
)

var format arrowfile.Format

func source(data []byte) table.Source {
	return table.Source{ReaderAt: bytes.NewReader(data), Size: int64(len(data))}
}

func request(src table.Source, info *table.Info, from, to int64) table.Request {
	segments := slices.DeleteFunc(slices.Clone(info.Segments), func(s table.Segment) bool {
		return s.Row >= to || s.Row+s.Rows <= from
	})
	return table.Request{Source: src, Detail: info.Detail, Segments: segments, Row: from, Rows: to - from, Columns: info.Columns}
}

func rowsOf(batch arrow.RecordBatch) []string {
	rows := make([]string, batch.NumRows())
	for i := range rows {
		for _, column := range batch.Columns() {
			rows[i] += column.ValueStr(i) + "|"
		}
	}
	return rows
}

// libraryRows reads a file or stream with arrow-go's own readers.
func libraryRows(t *testing.T, data []byte) (rows []string) {
	var reader interface {
		Read() (arrow.RecordBatch, error)
	}
	var err error
	if bytes.HasPrefix(data, ipc.Magic) {
		reader, err = ipc.NewFileReader(bytes.NewReader(data))
	} else {
		reader, err = ipc.NewReader(bytes.NewReader(data))
	}
	for err == nil {
		var batch arrow.RecordBatch
		if batch, err = reader.Read(); err == nil {
			rows = append(rows, rowsOf(batch)...)
		}
	}
	require.ErrorIs(t, err, io.EOF)
	return rows
}

// requireSameAsLibrary compares all the rows, and then random ranges of them.
func requireSameAsLibrary(t *testing.T, data []byte) {
	want := libraryRows(t, data)
	info, err := format.Inspect(t.Context(), source(data))
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	from, to := 0, len(want)
	for range 10 {
		var got []string
		for batch, err := range format.Records(t.Context(), request(source(data), info, int64(from), int64(to))) {
			require.NoError(t, err)
			got = append(got, rowsOf(batch)...)
		}
		require.Equal(t, want[from:to], got)
		from = random.IntN(len(want))
		to = from + 1 + random.IntN(len(want)-from)
	}
}

func encode(t testing.TB, asFile bool, batch arrow.RecordBatch, times int, options ...ipc.Option) []byte {
	var out bytes.Buffer
	options = append(options, ipc.WithSchema(batch.Schema()))
	var writer interface {
		Write(arrow.RecordBatch) error
		Close() error
	} = ipc.NewWriter(&out, options...)
	if asFile {
		var err error
		writer, err = ipc.NewFileWriter(&out, options...)
		require.NoError(t, err)
	}
	for range times {
		require.NoError(t, writer.Write(batch))
	}
	require.NoError(t, writer.Close())
	return out.Bytes()
}

// variants gives a table of many types as a file and as a stream, in each codec.
func variants(t testing.TB) map[string][]byte {
	i32, text := arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	var fields []arrow.Field
	var cells []string
	for i, c := range []struct {
		typ   arrow.DataType
		value string
	}{
		{i32, "#"},
		{arrow.FixedWidthTypes.Boolean, "true"},
		{text, `"#"`},
		{arrow.BinaryTypes.StringView, `"too long to be inline: #"`},
		{&arrow.DictionaryType{IndexType: i32, ValueType: text}, `"#"`},
		{arrow.LargeListOf(text), `["#", null]`},
		{arrow.ListViewOf(i32), "[#, 1]"},
		{arrow.FixedSizeListOf(2, i32), "[#, null]"},
		{arrow.StructOf(arrow.Field{Name: "a", Type: i32, Nullable: true}), `{"a": #}`},
		{arrow.MapOf(text, i32), `[{"key": "k", "value": #}]`},
		{arrow.Null, "null"},
	} {
		fields = append(fields, arrow.Field{Name: fmt.Sprint(i), Type: c.typ, Nullable: true})
		cells = append(cells, fmt.Sprintf(`"%d": %s`, i, c.value))
	}
	rows := make([]string, 21)
	for i := range rows {
		rows[i] = "{" + strings.ReplaceAll(strings.Join(cells, ","), "#", fmt.Sprint(i)) + "}"
		if i%5 == 3 {
			rows[i] = "{}"
		}
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil),
		strings.NewReader("["+strings.Join(rows, ",")+"]"))
	require.NoError(t, err)
	all := map[string][]byte{}
	for codec, options := range map[string][]ipc.Option{"plain": nil, "lz4": {ipc.WithLZ4()}, "zstd": {ipc.WithZstd()}} {
		all[codec+" file"], all[codec+" stream"] = encode(t, true, batch, 3, options...), encode(t, false, batch, 3, options...)
	}
	return all
}

func TestAnyRangeMatchesTheLibrary(t *testing.T) {
	for name, data := range variants(t) {
		t.Run(name, func(t *testing.T) { requireSameAsLibrary(t, data) })
	}
}

func requireFolderSameAsLibrary(t *testing.T, folder string) {
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		require.NoError(t, err)
		t.Run(entry.Name(), func(t *testing.T) { requireSameAsLibrary(t, data) })
	}
}

func TestConformanceFiles(t *testing.T) {
	corpus := rig.Corpus(t)
	requireFolderSameAsLibrary(t, filepath.Join(corpus, "formats", "arrow"))
}

func TestOtherWriters(t *testing.T) {
	folder := rig.PythonFiles(t)
	requireFolderSameAsLibrary(t, folder)
}

// readAll returns the first error from reading a file's rows.
func readAll(t *testing.T, data []byte) (err error) {
	defer table.Recover(&err)
	info, err := format.Inspect(t.Context(), source(data))
	if err != nil || len(info.Segments) == 0 {
		return err
	}
	last := info.Segments[len(info.Segments)-1]
	for _, err := range format.Records(t.Context(), request(source(data), info, 0, min(last.Row+last.Rows, 10_000))) {
		if err != nil {
			return err
		}
	}
	return nil
}

// FuzzRead holds that any bytes are either read or refused, in memory that is bounded by what they can expand to.
func FuzzRead(f *testing.F) {
	for _, data := range variants(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(samples)
		before := samples[0].Value.Uint64()
		_ = readAll(t, data)
		metrics.Read(samples)
		require.Less(t, samples[0].Value.Uint64()-before, uint64(64<<20+len(data)<<15))
	})
}

func TestDamageIsAnErrorOrHarmless(t *testing.T) {
	for name, data := range variants(t) {
		require.Error(t, readAll(t, data[:len(data)-20]), name)
		random, refused := rand.New(rand.NewPCG(3, 4)), 0
		for range 500 {
			damaged := bytes.Clone(data)
			damaged[random.IntN(len(data))] = byte(random.Uint32())
			if readAll(t, damaged) != nil {
				refused++
			}
		}
		require.Greater(t, refused, 50, name)
	}
}

type meter struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	m.bytes.Add(int64(len(p)))
	return m.ReaderAt.ReadAt(p, offset)
}

func TestOnlyTheRowsAskedForAreFetched(t *testing.T) {
	const rows, dims, from, to = 400_000, 8, 50_001, 350_000
	values := make([]float32, rows*dims)
	for i := range values {
		values[i] = float32(i)
	}
	builder := array.NewListBuilder(memory.DefaultAllocator, arrow.PrimitiveTypes.Float32)
	for row := range slices.Chunk(values, dims) {
		builder.Append(true)
		builder.ValueBuilder().(*array.Float32Builder).AppendValues(row, nil)
	}
	list := builder.NewArray()
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: list.DataType()}, {Name: "b", Type: list.DataType()}}, nil)
	src := source(encode(t, true, array.NewRecordBatch(schema, []arrow.Array{list, list}, rows), 1))
	metered := &meter{ReaderAt: src.ReaderAt}
	src.ReaderAt = metered

	info, err := format.Inspect(t.Context(), src)
	require.NoError(t, err)
	require.Equal(t, dims, info.Columns[1].Dims)
	req := request(src, info, from, to)
	req.Columns, req.Dims = info.Columns[1:], dims
	cursor, err := format.Open(t.Context(), req)
	require.NoError(t, err)
	defer cursor.Close()
	got := make([]float32, (to-from)*dims)
	require.NoError(t, cursor.Read32(got, nil))
	require.True(t, slices.Equal(values[from*dims:to*dims], got))
	require.Less(t, metered.bytes.Load(), int64((to-from)*(4*dims+4)+100_000))
}

func TestFeatherVersion1IsRefusedByName(t *testing.T) {
	_, err := format.Inspect(t.Context(), source([]byte("FEA1\x00\x00\x00\x00FEA1")))
	require.ErrorContains(t, err, "Feather version 1")
}
