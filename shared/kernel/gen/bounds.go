package main

import (
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// withLookUp emits body once for each way to look up a vector of labels in a table. Permuting is much quicker than
// gathering, where the table is short enough for that.
func withLookUp(name string, body func(lookUp func(labels reg.VecVirtual) reg.VecVirtual)) {
	table := at(base(name))
	way := func(emit func(label, found reg.VecVirtual)) func() {
		return func() {
			body(func(labels reg.VecVirtual) reg.VecVirtual {
				found := avx2.zero()
				emit(labels, found)
				return found
			})
		}
	}
	oneVector := way(func(label, found reg.VecVirtual) { VPERMPS(table, label, found) })
	twoVectors := way(func(label, found reg.VecVirtual) {
		second := YMM()
		VPERMPS(table, label, found)
		VPERMPS(table.Offset(32), label, second)
		VPSLLD(U8(28), label, label) // the sign now says which vector
		VBLENDVPS(label, second, found, found)
	})
	longer := way(func(label, found reg.VecVirtual) {
		all := avx2.splat32(constant(1<<32 - 1))
		VGATHERDPS(all, table.Idx(label, 4), found)
		VPOR(label, found, all) // keeps the allocator from giving label and found one register
	})
	left := length(name)
	SUBQ(U8(8), left)
	branch(left, func() {
		SUBQ(U8(8), left)
		branch(left, longer, twoVectors)
	}, oneVector)
}

func grow() {
	TEXT("growAVX2", NOSPLIT, "func(upper []float32, labels []int32, drift []float32)")
	upper, labels, outward := base("upper"), base("labels"), avx2.splat32(single(1+0x1p-22))
	withLookUp("drift", func(lookUp func(reg.VecVirtual) reg.VecVirtual) {
		loop(length("upper"), 8, func(i reg.GPVirtual) {
			moved := lookUp(avx2.load(at(labels).Idx(i, 4)))
			VADDPS(at(upper).Idx(i, 4), moved, moved)
			VMULPS(outward, moved, moved)
			VMOVUPS(moved, at(upper).Idx(i, 4))
		})
	})
	finish()
}

func shrink() {
	TEXT("shrinkAVX2", NOSPLIT, "func(lower, least []float32, drift float32)")
	lower, least := base("lower"), base("least")
	drift, zero, inward := avx2.splat32(argument("drift")), avx2.zero(), avx2.splat32(single(1-0x1p-22))
	loop(length("lower"), 8, func(i reg.GPVirtual) {
		bound := YMM()
		PREFETCHT0(at(lower).Idx(i, 4).Offset(2048))
		VMAXPS(at(lower).Idx(i, 4), zero, bound)
		VFMSUB213PS(drift, inward, bound)
		VMOVUPS(bound, at(lower).Idx(i, 4))
		VMINPS(at(least).Idx(i, 4), bound, bound)
		VMOVUPS(bound, at(least).Idx(i, 4))
	})
	finish()
}

// setBits returns a table that has, for each mask of eight lanes, the numbers of its set bits, one to a byte.
var setBits = sync.OnceValue(func() Mem {
	table := GLOBL("setBits", RODATA|NOPTR)
	for mask := range 256 {
		var numbers uint64
		for bit := 7; bit >= 0; bit-- {
			if mask>>bit&1 != 0 {
				numbers = numbers<<8 | uint64(bit)
			}
		}
		DATA(8*mask, U64(numbers))
	}
	return table
})

// list writes to dst the numbers of the rows whose lanes test sets, and returns how many they are. Test is given the
// place of eight rows in a plane. Several are tested before any is listed, so that no load waits for a store.
func list(rows reg.Register, test func(in func(plane reg.Register) Mem) reg.VecVirtual) {
	dst, table, count, first, eight := base("dst"), GP64(), GP64(), avx2.zero(), avx2.splat32(constant(8))
	LEAQ(setBits(), table)
	XORL(count.As32(), count.As32())
	unrolled(rows, 8, 4, func(i reg.GPVirtual, vectors int) {
		masks, numbers := make([]reg.GPVirtual, vectors), make([]reg.VecVirtual, vectors)
		for v := range vectors {
			masks[v], numbers[v] = GP64(), YMM()
			VMOVMSKPS(test(func(plane reg.Register) Mem { return at(plane).Idx(i, 4).Offset(32 * v) }), masks[v].As32())
			VPMOVZXBD(at(table).Idx(masks[v], 8), numbers[v])
		}
		for v, mask := range masks {
			VPADDD(first, numbers[v], numbers[v])
			VMOVUPS(numbers[v], at(dst).Idx(count, 4))
			POPCNTQ(mask, mask)
			ADDQ(mask, count)
			VPADDD(eight, first, first)
		}
	})
	Store(count, ReturnIndex(0))
}

func contested() {
	TEXT("contestedAVX2", NOSPLIT, "func(dst []int32, lower, upper []float32) int")
	lower, upper, rows, end := base("lower"), base("upper"), length("upper"), GP64()
	LEAQ(at(lower).Idx(length("lower"), 4), end)
	list(rows, func(in func(reg.Register) Mem) reg.VecVirtual {
		least, plane, top := avx2.load(in(lower)), copyOf(lower), label("plane")
		Label(top)
		VMINPS(in(plane), least, least)
		LEAQ(at(plane).Idx(rows, 4), plane)
		CMPQ(plane, end)
		JCS(LabelRef(top))
		VCMPPS(U8(atMost), in(upper), least, least)
		return least
	})
	finish()
}

func exhausted() {
	TEXT("exhaustedAVX2", NOSPLIT, "func(dst, margins []int32, losses []float32) int")
	margins, labelBits := base("margins"), avx2.splat32(constant(numberBits))
	withLookUp("losses", func(lookUp func(reg.VecVirtual) reg.VecVirtual) {
		list(length("margins"), func(in func(reg.Register) Mem) reg.VecVirtual {
			PREFETCHT0(in(margins).Offset(2048))
			margin, label := avx2.load(in(margins)), YMM()
			VPAND(labelBits, margin, label)
			VCMPPS(U8(atMost), lookUp(label), margin, margin)
			return margin
		})
	})
	finish()
}

func changed() {
	TEXT("changedAVX2", NOSPLIT, "func(dst, before, after []int32, mask int32) int")
	before, after, mask, zero := base("before"), base("after"), avx2.splat32(argument("mask")), avx2.zero()
	all := avx2.splat32(constant(1<<32 - 1))
	list(length("after"), func(in func(reg.Register) Mem) reg.VecVirtual {
		differs := avx2.load(in(before))
		VPXOR(in(after), differs, differs)
		VPAND(mask, differs, differs)
		VPCMPEQD(zero, differs, differs)
		VPXOR(all, differs, differs)
		return differs
	})
	finish()
}
