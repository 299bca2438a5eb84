package lake

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"sort"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// vectorMagic begins a deletion vector, in Delta Lake and in Iceberg.
const vectorMagic = "\xd1\xd3\x39\x64"

// searchesBeforeIndex tells a job that locates every row, as --by-cluster does, from one that locates a few and should
// not spend memory on an index.
const searchesBeforeIndex = 1000

// RowSet holds the deleted rows of one file, by their numbers in it. The other rows are live, and a live row's index
// is the number of live rows before it. Any number of goroutines may read a set at once.
// A set must not change once LiveRow has been called.
type RowSet struct {
	bitmap roaring64.Bitmap
	// searches counts the calls of LiveRow until there is an index.
	searches atomic.Int64
	index    atomic.Pointer[rowIndex]
}

// Add adds a row.
func (s *RowSet) Add(row int64) { s.bitmap.Add(uint64(row)) }

// AddAll adds the rows of another set.
func (s *RowSet) AddAll(other *RowSet) { s.bitmap.Or(&other.bitmap) }

// Contains reports whether a row is deleted.
func (s *RowSet) Contains(row int64) bool { return s.bitmap.Contains(uint64(row)) }

// Len is the number of deleted rows.
func (s *RowSet) Len() int64 { return int64(s.bitmap.GetCardinality()) }

// Bytes is the length of the set's encoding.
func (s *RowSet) Bytes() int64 { return int64(s.bitmap.GetPortableSerializedSizeInBytes()) }

// LiveBefore counts the live rows before a row.
func (s *RowSet) LiveBefore(row int64) int64 {
	if row <= 0 {
		return 0
	}
	return row - int64(s.bitmap.Rank(uint64(row-1)))
}

// LiveRow gives the number of the live row that has this index.
func (s *RowSet) LiveRow(index int64) int64 {
	if built := s.index.Load(); built != nil {
		return built.liveRow(index)
	}
	if s.searches.Add(1) == searchesBeforeIndex+1 && s.Len() > 0 {
		s.index.Store(newRowIndex(s))
	}
	deletedBefore := sort.Search(int(s.Len()), func(n int) bool { return s.LiveBefore(index+int64(n)+1) > index })
	return index + int64(deletedBefore)
}

// LiveRuns yields the first row and the length of each run of live rows from start up to, but without, end.
func (s *RowSet) LiveRuns(start, end int64) iter.Seq2[int64, int64] {
	return func(yield func(first, rows int64) bool) {
		deleted := s.bitmap.Iterator()
		deleted.AdvanceIfNeeded(uint64(start))
		for first := start; first < end; {
			stop := end
			if deleted.HasNext() {
				stop = int64(min(deleted.Next(), uint64(end)))
			}
			if stop > first && !yield(first, stop-first) {
				return
			}
			first = stop + 1
		}
	}
}

// MarshalBinary encodes the set in Roaring's portable format.
func (s *RowSet) MarshalBinary() ([]byte, error) { return s.bitmap.ToPortableBytes() }

// UnmarshalBinary decodes what MarshalBinary gives.
func (s *RowSet) UnmarshalBinary(data []byte) (err error) {
	defer table.Recover(&err)
	if _, err := s.bitmap.ReadPortableFrom(bytes.NewReader(data)); err != nil {
		return err
	}
	return s.bitmap.Validate()
}

// DecodeVector decodes a deletion vector, of which the log says that it holds this many rows.
func DecodeVector(data []byte, rows int64) (*RowSet, error) {
	bitmap, found := bytes.CutPrefix(data, []byte(vectorMagic))
	if !found {
		return nil, errors.New("the deletion vector is damaged, or in an unknown format")
	}
	set := &RowSet{}
	if err := set.UnmarshalBinary(bitmap); err != nil {
		return nil, fmt.Errorf("the deletion vector is damaged: %w", err)
	}
	if set.Len() != rows {
		return nil, fmt.Errorf("the deletion vector has %d rows, but the table's log says %d", set.Len(), rows)
	}
	return set, nil
}

// decodeFramedVector decodes a deletion vector that lies in a file, between its length and its checksum.
func decodeFramedVector(file []byte, offset, rows int64) (*RowSet, error) {
	const word = 4
	errOutside := errors.New("the deletion vector lies outside the file")
	if offset < 0 || offset > int64(len(file))-2*word {
		return nil, errOutside
	}
	length, rest := int64(binary.BigEndian.Uint32(file[offset:])), file[offset+word:]
	if length > int64(len(rest))-word {
		return nil, errOutside
	}
	if crc32.ChecksumIEEE(rest[:length]) != binary.BigEndian.Uint32(rest[length:]) {
		return nil, errors.New("the deletion vector does not match its checksum")
	}
	return DecodeVector(rest[:length], rows)
}
