package parquetfile

import (
	"math/bits"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kmeans/kmeans/shared/dataset/table"
)

// slack is the spare capacity behind every buffer, so that a word can be loaded at any of its bytes.
const slack = 8

// pools has eight sizes for each power of two. Sharing them between cursors saves the page faults of new memory.
var pools [8 * 64]sync.Pool

// buffer is pooled memory that is not zeroed. The zero buffer is empty.
type buffer struct {
	memory *[]byte
	class  int
}

// resize returns size bytes. What the buffer held before is lost.
func (b *buffer) resize(size int) []byte {
	if size+slack > b.size() {
		b.release()
		last := max(size+slack, 1024) - 1
		shift := bits.Len(uint(last)) - 4
		b.class = 8*shift + last>>shift&7
		if b.memory, _ = pools[b.class].Get().(*[]byte); b.memory == nil {
			b.memory = new(make([]byte, (last>>shift+1)<<shift))
		}
	}
	return (*b.memory)[:size]
}

func (b *buffer) size() int {
	if b.memory == nil {
		return 0
	}
	return len(*b.memory)
}

func (b *buffer) release() {
	if b.memory != nil {
		pools[b.class].Put(b.memory)
		b.memory = nil
	}
}

// floats resizes b to n values.
func floats[F table.Float](b *buffer, n int) []F {
	return arrow.GetData[F](b.resize(n * sizeOf[F]()))
}

func sizeOf[T table.Real]() int {
	var one [1]T
	return len(arrow.GetBytes(one[:]))
}
