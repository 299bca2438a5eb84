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
		b.take(size + slack)
	}
	return (*b.memory)[:size]
}

// take fills an empty buffer with at least size bytes. Memory that is a little too large serves, because the pages of
// a file differ in size, and a set of buffers for each size would otherwise stay in the pools.
func (b *buffer) take(size int) {
	const largerClasses = 3
	last := max(size, 1024) - 1
	shift := bits.Len(uint(last)) - 4
	least := 8*shift + last>>shift&7
	for class := least; class <= least+largerClasses; class++ {
		memory, ok := pools[class].Get().(*[]byte)
		if ok {
			*b = buffer{memory: memory, class: class}
			return
		}
	}
	*b = buffer{memory: new(make([]byte, (last>>shift+1)<<shift)), class: least}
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
