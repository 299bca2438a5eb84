package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// interleaved is the number of rows whose steps alternate. Each row's steps depend on each other, and CPUs that have
// only AVX2 do not look far enough ahead to overlap many rows by themselves.
const interleaved = 3

// productsKernel is extractProducts for AVX2. It sums the bits of rounded values, and takes off those of the magic
// numbers once. It leaves out vectors that are all padding.
type productsKernel struct {
	remainders, rows, factors, rowBytes reg.Register
	// The magic numbers are those of the first limb, of the first two added together, and of the last.
	first, both, last, largest reg.VecVirtual
	sums                       [3]reg.VecVirtual
	// unsigned is on the stack, and masks off the signs of a vector.
	unsigned Mem
}

func extractInterleaved() {
	magic := func(limb int) Mem { return address(Param("magics").Index(limb)) }
	k := productsKernel{
		remainders: base("remainders"), rows: base("rows"), factors: base("factors"), rowBytes: integer("stride"),
		first: avx2.splat64(magic(0)), both: avx2.splat64(magic(1)), last: avx2.splat64(magic(2)), largest: avx2.zero(),
		unsigned: AllocLocal(32),
	}
	VMOVUPS(avx2.splat64(constant(1<<63-1)), k.unsigned)
	VADDPD(k.first, k.both, k.both)
	SHLQ(U8(3), k.rowBytes)
	count, columnBytes := length("factors"), Load(Param("limbs").Index(0).Len(), GP64())
	SHLQ(U8(3), columnBytes)
	loop(columnBytes, 32, func(j reg.GPVirtual) {
		for limb := range k.sums {
			bits, lane := copyOf(magic(limb)), XMM()
			IMULQ(count, bits)
			NEGQ(bits)
			VMOVQ(bits, lane)
			k.sums[limb] = avx2.splat64(lane)
		}
		place, factor, left := copyOf(j), copyOf(k.factors), copyOf(count)
		for _, rows := range []int{interleaved, 1} {
			top, done := label("rows"), label("done")
			Label(top)
			CMPQ(left, U8(rows))
			JLT(LabelRef(done))
			k.extract(rows, place, factor)
			ADDQ(U8(8*rows), factor)
			SUBQ(U8(rows), left)
			JMP(LabelRef(top))
			Label(done)
		}
		for i, sum := range k.sums {
			limb := at(Load(Param("limbs").Index(i).Base(), GP64())).Idx(j, 1)
			VPADDQ(limb, sum, sum)
			VMOVUPS(sum, limb)
		}
	})
	avx2.returnLargest(k.largest)
}

// extract takes a vector from each of count rows, and moves place past them.
//
// It needs one step fewer than takeUnits would. Let d be what the first limb takes of x. The second magic number less d
// is a whole number of the first limb's units, and so is exact. Adding x to that rounds as adding x - d to the magic
// number does, and subtracting it again leaves x rounded to the second limb's units, which is exact too.
func (k productsKernel) extract(count int, place, factor reg.Register) {
	type row struct {
		place             reg.Register
		x, rounded, shift reg.VecVirtual
	}
	rows := make([]row, count)
	for i := range rows {
		rows[i] = row{place: copyOf(place), x: avx2.splat64(at(factor).Offset(8 * i)), rounded: YMM(), shift: YMM()}
		ADDQ(k.rowBytes, place)
	}
	for _, step := range []func(r row){
		func(r row) { VMULPD(at(k.rows).Idx(r.place, 1), r.x, r.x) },
		func(r row) { VADDPD(k.first, r.x, r.rounded) },
		func(r row) { VSUBPD(r.rounded, k.both, r.shift) },
		func(r row) { VPADDQ(r.rounded, k.sums[0], k.sums[0]) },
		func(r row) { VADDPD(r.shift, r.x, r.rounded) },
		func(r row) { VSUBPD(r.shift, r.rounded, r.shift) },
		func(r row) { VPADDQ(r.rounded, k.sums[1], k.sums[1]) },
		func(r row) { VSUBPD(r.shift, r.x, r.x) },
		func(r row) { VADDPD(k.last, r.x, r.rounded) },
		func(r row) { VSUBPD(k.last, r.rounded, r.shift) },
		func(r row) { VPADDQ(r.rounded, k.sums[2], k.sums[2]) },
		func(r row) { VSUBPD(r.shift, r.x, r.x) },
		func(r row) { VMOVUPD(r.x, at(k.remainders).Idx(r.place, 1)) },
		func(r row) { VANDPD(k.unsigned, r.x, r.x) },
		func(r row) { VMAXPD(r.x, k.largest, k.largest) },
	} {
		for _, r := range rows {
			step(r)
		}
	}
}
