package result

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// pageWriter encodes the standard columns and the lists of one row group, as Encodings.md of the Parquet format describes.
// The library adds the page headers and the metadata. After an error it writes nothing more.
type pageWriter struct {
	out   *sink
	group *metadata.RowGroupMetaDataBuilder
	page  []byte

	pager         file.PageWriter
	hasDictionary bool
	err           error
}

func (w *pageWriter) standardColumns(cluster []int32, distance []float64, valid *memory.Buffer, runs []run) {
	levels := definitionLevels(len(cluster), valid)
	rows := len(cluster)
	if valid != nil {
		cluster, distance = dropSkipped(cluster, distance)
	}
	w.column(func() { w.clusters(rows, levels, cluster) })
	w.column(func() {
		w.page = append(append(w.page, levels...), arrow.GetBytes(distance)...)
		w.dataPage(rows, parquet.Encodings.Plain)
	})
	w.column(func() { w.fileNames(rows, runs) })
	w.column(func() {
		for _, run := range runs {
			w.rowNumbers(run)
		}
	})
}

// labelled returns a bit for each row that has a cluster, or nil if all have.
func labelled(cluster []int32) *memory.Buffer {
	if union(cluster) >= 0 {
		return nil
	}
	return bitmap(len(cluster), func(i int) bool { return cluster[i] >= 0 })
}

// union is negative if any value is, and otherwise at least as large as each and under twice the largest.
func union(values []int32) (all int32) {
	for ; len(values) >= 4; values = values[4:] {
		all |= values[0] | values[1] | values[2] | values[3]
	}
	for _, value := range values {
		all |= value
	}
	return all
}

func dropSkipped(cluster []int32, distance []float64) (ids []int32, distances []float64) {
	ids, distances = make([]int32, 0, len(cluster)), make([]float64, 0, len(cluster))
	for i, id := range cluster {
		if id >= 0 {
			ids, distances = append(ids, id), append(distances, distance[i])
		}
	}
	return ids, distances
}

// repeatedRun and packedRun start the two kinds of run in the RLE/bit-packing hybrid.
// A packed run holds a multiple of 8 values.
func repeatedRun(page []byte, n int) []byte { return binary.AppendUvarint(page, uint64(n)<<1) }
func packedRun(page []byte, n int) []byte   { return binary.AppendUvarint(page, uint64(n+7)/8<<1|1) }

func definitionLevels(rows int, valid *memory.Buffer) []byte {
	levels := append(repeatedRun(nil, rows), 1)
	if valid != nil {
		levels = append(packedRun(nil, rows), valid.Bytes()...)
	}
	return appendLevels(nil, levels)
}

func appendLevels(page, levels []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(page, uint32(len(levels))), levels...)
}

// clusters writes ids as indices into the dictionary 0, 1, 2..., in whole bytes, so that an id is its own index and
// packing is a cast. Where such a dictionary would save nothing, the ids are plain.
func (w *pageWriter) clusters(rows int, levels []byte, ids []int32) {
	entries := int(union(ids)) + 1
	if entries > min(1<<16, len(ids)/2) {
		w.page = append(append(w.page, levels...), arrow.GetBytes(ids)...)
		w.dataPage(rows, parquet.Encodings.Plain)
		return
	}
	for id := range uint32(entries) {
		w.page = binary.LittleEndian.AppendUint32(w.page, id)
	}
	w.dictionaryPage(entries)
	w.page = append(w.page, levels...)
	if entries <= 1<<8 {
		w.page = appendIndices[uint8](w.page, ids)
	} else {
		w.page = appendIndices[uint16](w.page, ids)
	}
	w.dataPage(rows, parquet.Encodings.RLEDict)
}

func appendIndices[T uint8 | uint16](page []byte, ids []int32) []byte {
	width := bits.Len(uint(^T(0)))
	page = packedRun(append(page, byte(width)), len(ids))
	var narrow [1024]T
	for chunk := range slices.Chunk(ids, len(narrow)) {
		to := narrow[:len(chunk)]
		for i, id := range chunk {
			to[i] = T(id)
		}
		page = append(page, arrow.GetBytes(to)...)
	}
	padding := -len(ids) & 7
	return append(page, make([]byte, padding*width/8)...)
}

// fileNames writes a dictionary entry and one repeated index for each run.
func (w *pageWriter) fileNames(rows int, runs []run) {
	for _, run := range runs {
		w.page = append(binary.LittleEndian.AppendUint32(w.page, uint32(len(run.file))), run.file...)
	}
	w.dictionaryPage(len(runs))
	width := bits.Len(uint(len(runs)))
	w.page = append(w.page, byte(width))
	for i, run := range runs {
		w.page = repeatedRun(w.page, run.rows)
		for shift := 0; shift < width; shift += 8 {
			w.page = append(w.page, byte(i>>shift))
		}
	}
	w.dataPage(rows, parquet.Encodings.RLEDict)
}

// The shape of a block of DELTA_BINARY_PACKED.
const blockValues, miniblocks = 128, 4

// rowNumbers gives a run a delta-encoded page of its own. A block begins with its least delta, for which 1 serves, and
// the width of each miniblock. Unless rows have been deleted, every delta is 1, the widths are 0, and that is all.
func (w *pageWriter) rowNumbers(run run) {
	for _, field := range []int{blockValues, miniblocks, run.rows} {
		w.page = binary.AppendUvarint(w.page, uint64(field))
	}
	w.page = binary.AppendVarint(w.page, run.first)
	for row := 1; row < run.rows; row += blockValues {
		w.page = binary.AppendVarint(w.page, 1)
		if run.numbers == nil {
			w.page = append(w.page, make([]byte, miniblocks)...)
		} else {
			w.page = appendGaps(w.page, run.numbers[row-1:min(row+blockValues, run.rows)])
		}
	}
	w.dataPage(run.rows, parquet.Encodings.DeltaBinaryPacked)
}

// appendGaps writes a block's widths and miniblocks: how many rows were deleted between each number and the next, in
// whole bytes. The last miniblock that has values is padded, and those after it are left out.
func appendGaps(page []byte, numbers []int64) []byte {
	const miniblockValues = blockValues / miniblocks
	var gaps [blockValues]uint64
	var all uint64
	for i := range len(numbers) - 1 {
		gaps[i] = uint64(numbers[i+1] - numbers[i] - 1)
		all |= gaps[i]
	}
	widthBytes := (bits.Len64(all) + 7) / 8
	for range miniblocks {
		page = append(page, byte(8*widthBytes))
	}
	padded := (len(numbers) - 1 + miniblockValues - 1) / miniblockValues * miniblockValues
	for _, gap := range gaps[:padded] {
		for shift := 0; shift < 8*widthBytes; shift += 8 {
			page = append(page, byte(gap>>shift))
		}
	}
	return page
}

// lists writes a column in which every row has as many values, or none if it is not valid. Without values it writes
// nothing.
func (w *pageWriter) lists[T int32 | float64](values []T, rows int, valid *memory.Buffer) {
	const null, present = 0, 2 // the definition levels
	if len(values) == 0 {
		return
	}
	width, slots := len(values)/rows, 0
	repeats := bytes.Repeat([]byte{0xff}, (len(values)+7)/8)
	var defined []byte
	for from, to := range stretches(rows, valid) {
		level, rowSlots := byte(present), width
		if !isValid(valid, from) {
			level, rowSlots = null, 1
		}
		defined = append(repeatedRun(defined, (to-from)*rowSlots), level)
		for range to - from {
			bitutil.ClearBit(repeats, slots)
			slots += rowSlots
		}
	}
	w.column(func() {
		w.page = appendLevels(w.page, append(packedRun(nil, slots), repeats[:(slots+7)/8]...))
		w.page = appendLevels(w.page, defined)
		for from, to := range stretches(rows, valid) {
			if isValid(valid, from) {
				w.page = append(w.page, arrow.GetBytes(values[from*width:to*width])...)
			}
		}
		w.dataPage(slots, parquet.Encodings.Plain)
	})
}

func isValid(valid *memory.Buffer, row int) bool {
	return valid == nil || bitutil.BitIsSet(valid.Bytes(), row)
}

// stretches yields the longest ranges of rows that are all valid, or all not.
func stretches(rows int, valid *memory.Buffer) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from, to := 0, 1; from < rows; to++ {
			if to == rows || isValid(valid, to) != isValid(valid, from) {
				if !yield(from, to) {
					return
				}
				from = to
			}
		}
	}
}

// chunk is a column chunk from another file. Describe gives it its entry in the footer, once its offset is known.
// Pages hold no offsets, and these chunks have no dictionary or index, so nothing else needs correcting.
type chunk struct {
	data     []byte
	describe func(into *metadata.ColumnChunkMetaDataBuilder, offset int64)
}

func (w *pageWriter) copyChunks(chunks []chunk) {
	for i := 0; i < len(chunks) && w.err == nil; i++ {
		chunks[i].describe(w.group.NextColumnChunk(), w.out.Tell())
		_, w.err = w.out.Write(chunks[i].data)
	}
}

// column makes the next column chunk of the pages that write adds.
func (w *pageWriter) column(write func()) {
	if w.err != nil {
		return
	}
	w.hasDictionary, w.page = false, w.page[:0]
	w.pager, w.err = file.NewPageWriter(w.out, compress.Codecs.Uncompressed, compress.DefaultCompressionLevel,
		w.group.NextColumnChunk(), -1, -1, memory.DefaultAllocator, false, nil, nil)
	write()
	if w.err == nil {
		w.err = w.pager.Close(w.hasDictionary, false)
	}
}

func (w *pageWriter) dictionaryPage(entries int) {
	if w.err == nil {
		page := file.NewDictionaryPage(memory.NewBufferBytes(w.page), int32(entries), parquet.Encodings.Plain)
		_, w.err = w.pager.WriteDictionaryPage(page)
	}
	w.hasDictionary, w.page = true, w.page[:0]
}

func (w *pageWriter) dataPage(slots int, encoding parquet.Encoding) {
	if w.err == nil {
		rle := parquet.Encodings.RLE
		page := file.NewDataPageV1(memory.NewBufferBytes(w.page), int32(slots), encoding, rle, rle, int32(len(w.page)))
		_, w.err = w.pager.WriteDataPage(page)
	}
	w.page = w.page[:0]
}
