package main

import (
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func grow() {
	TEXT("growAVX2", NOSPLIT, "func(upper []float32, labels []int32, drift []float32)")
	upper, labels, drift := base("upper"), base("labels"), base("drift")
	outward := avx2.splat32(single(1 + 0x1p-22))
	rows := func(lookUp func(label, moved reg.VecVirtual)) func() {
		return func() {
			loop(length("upper"), 8, func(i reg.GPVirtual) {
				moved := avx2.zero()
				lookUp(avx2.load(at(labels).Idx(i, 4)), moved)
				VADDPS(at(upper).Idx(i, 4), moved, moved)
				VMULPS(outward, moved, moved)
				VMOVUPS(moved, at(upper).Idx(i, 4))
			})
		}
	}
	beyondOneVector := length("drift")
	SUBQ(U8(8), beyondOneVector)
	branch(beyondOneVector, rows(func(label, moved reg.VecVirtual) {
		all := avx2.splat32(constant(1<<32 - 1))
		VGATHERDPS(all, at(drift).Idx(label, 4), moved)
		VPOR(label, moved, all) // keeps the allocator from giving label and moved one register
	}), rows(func(label, moved reg.VecVirtual) { VPERMPS(at(drift), label, moved) }))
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

// list writes to dst the numbers of the rows whose lanes test sets, and returns how many they are.
func list(rows reg.Register, test func(i reg.GPVirtual) reg.VecVirtual) {
	dst, table, count, first, eight := base("dst"), GP64(), GP64(), avx2.zero(), avx2.splat32(constant(8))
	LEAQ(setBits(), table)
	XORL(count.As32(), count.As32())
	loop(rows, 8, func(i reg.GPVirtual) {
		mask, numbers := GP64(), YMM()
		VMOVMSKPS(test(i), mask.As32())
		VPMOVZXBD(at(table).Idx(mask, 8), numbers)
		VPADDD(first, numbers, numbers)
		VMOVUPS(numbers, at(dst).Idx(count, 4))
		POPCNTQ(mask, mask)
		ADDQ(mask, count)
		VPADDD(eight, first, first)
	})
	Store(count, ReturnIndex(0))
	finish()
}

func contested() {
	TEXT("contestedAVX2", NOSPLIT, "func(dst []int32, lower, upper []float32) int")
	lower, upper, rows, size := base("lower"), base("upper"), length("upper"), length("lower")
	list(rows, func(i reg.GPVirtual) reg.VecVirtual {
		least, plane := avx2.load(at(lower).Idx(i, 4)), copyOf(i)
		Label("plane")
		VMINPS(at(lower).Idx(plane, 4), least, least)
		ADDQ(rows, plane)
		CMPQ(plane, size)
		JLT(LabelRef("plane"))
		VCMPPS(U8(atMost), at(upper).Idx(i, 4), least, least)
		return least
	})
}

func changed() {
	TEXT("changedAVX2", NOSPLIT, "func(dst, before, after []int32) int")
	before, after, all := base("before"), base("after"), avx2.splat32(constant(1<<32-1))
	list(length("after"), func(i reg.GPVirtual) reg.VecVirtual {
		differs := avx2.load(at(before).Idx(i, 4))
		VPCMPEQD(at(after).Idx(i, 4), differs, differs)
		VPXOR(all, differs, differs)
		return differs
	})
}
