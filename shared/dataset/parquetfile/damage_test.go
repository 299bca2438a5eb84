package parquetfile

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/dataset/table"
	"github.com/kmeans/kmeans/shared/fault"
)

const mutations = 500

func allocated() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func footerStart(data []byte) int {
	return len(data) - trailerSize - int(binary.LittleEndian.Uint32(data[len(data)-trailerSize:]))
}

// readEverything returns the error of each way to read a file.
func readEverything(t *testing.T, data []byte) []error {
	s, err := inspect(data)
	if err != nil || s.rows() == 0 {
		return []error{err}
	}
	var errs []error
	for i, column := range s.Columns {
		req := s.request(0, min(s.rows(), 3000))
		req.Columns, req.Dims = s.Columns[i:i+1], max(column.Dims, 1)
		for _, req.Coded = range []bool{true, false} {
			for _, err := range (Format{}).Records(t.Context(), req) {
				errs = append(errs, err)
			}
		}
		if column.Kind != table.Other && column.Dims < 100 {
			_, err := read[float64](req, 500)
			errs = append(errs, err)
		}
	}
	return errs
}

// checkMutations overwrites a few bytes, as often in the footer as before it. Unchecked values may then be read.
func checkMutations(t *testing.T, original []byte, count int) {
	rng := rand.New(rand.NewPCG(5, 6))
	refused := 0
	for mutation := range count {
		data := slices.Clone(original)
		from := mutation % 2 * footerStart(data)
		damage := [][]byte{{byte(rng.Uint32())}, {0}, {0xff, 0xff, 0xff, 0xff, 0x07}, {0xfe, 0xff, 0xff, 0x7f}}[rng.IntN(4)]
		copy(data[from+rng.IntN(len(data)-from):], damage)
		before := allocated()
		for _, err := range readEverything(t, data) {
			if err != nil {
				refused++
				require.Equal(t, fault.Data, fault.KindOf(err), "mutation %d: %v", mutation, err)
			}
		}
		require.Less(t, allocated()-before, uint64(64<<20), "mutation %d", mutation)
	}
	require.Positive(t, refused)
}

func TestMutations(t *testing.T) {
	x := random(120, 0.1)
	for _, codec := range []compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd} {
		for _, asList := range []bool{false, true} {
			checkMutations(t, encode(t, x, 3, asList, 25, parquet.WithCompression(codec)), mutations)
		}
	}
}

func TestTruncated(t *testing.T) {
	data := encode(t, random(30, 0), 3, false, 10)
	for size := range data {
		_, err := inspect(data[:size])
		require.Equal(t, fault.Data, fault.KindOf(err), size)
	}
}

func editFooter(t *testing.T, data []byte, edit func(*metadata.FileMetaData)) []byte {
	start := footerStart(data)
	meta, err := metadata.NewFileMetaData(data[start:len(data)-trailerSize], nil)
	require.NoError(t, err)
	edit(meta)
	edited, err := meta.Serialize(t.Context())
	require.NoError(t, err)
	return slices.Concat(data[:start], edited, binary.LittleEndian.AppendUint32(nil, uint32(len(edited))), []byte("PAR1"))
}

func TestRowCounts(t *testing.T) {
	for _, asList := range []bool{false, true} {
		data := encode(t, random(30, 0), 3, asList, 10)
		require.EqualValues(t, 10, mustInspect(t, editFooter(t, data, func(m *metadata.FileMetaData) { m.NumRows = 0 })).rows())
		for _, rows := range []int64{9, 11} {
			s, err := inspect(editFooter(t, data, func(m *metadata.FileMetaData) { m.RowGroups[0].NumRows = rows }))
			if err == nil {
				_, err = s.whole()
			}
			require.ErrorContains(t, err, " rows")
			require.Equal(t, fault.Data, fault.KindOf(err))
		}
	}
}

func TestLZOIsRefusedByName(t *testing.T) {
	data := editFooter(t, encode(t, random(10, 0), 1, false, 10), func(m *metadata.FileMetaData) {
		m.RowGroups[0].Columns[0].MetaData.Codec = 3
	})
	_, err := mustInspect(t, data).whole()
	require.ErrorContains(t, err, "LZO")
}

func TestUnknownLogicalType(t *testing.T) {
	data := editFooter(t, encode(t, []float64{1, 2, 3, 4}, 2, false, 10), func(m *metadata.FileMetaData) {
		element := m.FileMetaData.Schema[1]
		element.LogicalType = fresh(element.LogicalType)
		element.LogicalType.STRING = fresh(element.LogicalType.STRING)
	})
	// In Thrift, this turns the logical type's field 1, STRING, into field 9, which Parquet does not define.
	unknown := bytes.Replace(data, []byte{0x1c, 0, 0, 0}, []byte{0x9c, 0, 0, 0}, 1)
	require.NotEqual(t, data, unknown)
	s := mustInspect(t, unknown)
	require.Equal(t, table.Other, s.Columns[0].Kind)
	got, err := s.whole("c1")
	require.NoError(t, err)
	require.Equal(t, []float64{2, 4}, got)
	text, err := cells(s.request(0, 2))
	require.NoError(t, err)
	require.Equal(t, [][]string{{"1", "3"}, {"2", "4"}}, text)
}
