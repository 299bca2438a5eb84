package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// numberBits is the part of a score that holds its centroid's number.
const numberBits = 1<<7 - 1

func shorten() {
	TEXT("shortenAVX2", NOSPLIT, "func(values []float32, factor float32)")
	values, factor := base("values"), avx2.splat32(argument("factor"))
	loop(length("values"), 8, func(i reg.GPVirtual) {
		x, high := YMM(), XMM()
		VMULPS(at(values).Idx(i, 4), factor, x)
		VCVTPS2DQ(x, x)
		VEXTRACTI128(U8(1), x, high)
		VPACKSSDW(high, x.AsX(), high)
		VMOVUPS(high, at(values).Idx(i, 2))
	})
	finish()
}

// sweepKernel is a scan that keeps each row's best two scores in registers, and stores nothing but its bounds.
type sweepKernel struct {
	scanKernel
	step Mem // the panel's
}

func (s isa) sweep() {
	TEXT("sweep"+s.name, NOSPLIT, "func(labels []int32, upper, lower, steps []float32, panels, tile []uint32, words int, "+
		"epsilon, step, slack, rowError float32)")
	k := sweepKernel{scanKernel{isa: s, word: shortWords, panel: base("panels"), words: integer("words"), panelEnd: GP64()}, at(base("steps"))}
	end, row, multiplier := base("tile"), GP64(), AllocLocal(8)
	LEAQ(at(end).Idx(length("tile"), 4), end)
	SHLQ(U8(5), k.words)
	XORL(row.As32(), row.As32())
	loop(length("steps"), 1, func(reg.GPVirtual) {
		product := XMM()
		VMOVSS(argument("step"), product)
		VMULSS(single(-2), product, product)
		VMULSS(k.step, product, product)
		VMOVSS(product, multiplier)
		loop(U32(panelLine), 2*s.bytes, func(reg.GPVirtual) {
			LEAQ(at(k.panel).Idx(k.words, 4), k.panelEnd)
			var best, second [2]reg.VecVirtual
			for r := range 2 {
				best[r], second[r] = s.splat32(single(float32(math.Inf(1)))), s.splat32(single(float32(math.Inf(1))))
			}
			k.eachGroup(end, func(dots [][2]reg.VecVirtual, head Mem) { k.rank(dots, head, multiplier, best, second) })
			for r, norm := range k.norms() {
				k.store(row, r*s.bytes, norm, best[r], second[r])
			}
			ADDQ(U32(2*s.bytes), row)
			ADDQ(U32(2*s.bytes), k.panel)
		})
		LEAQ(at(k.panel).Idx(k.words, 4).Offset(-panelLine), k.panel)
		ADDQ(U8(4), k.step.Base)
	})
	finish()
}

// rank turns products into numbered scores, and keeps the best two.
func (k sweepKernel) rank(dots [][2]reg.VecVirtual, head, multiplier Mem, best, second [2]reg.VecVirtual) {
	factor := k.splat32(multiplier)
	for c, scores := range dots {
		bias := k.splat32(head.Offset(tileLine + 4*c))
		for _, score := range scores {
			VCVTDQ2PS(score, score)
			VFMADD132PS(factor, bias, score)
		}
		number, others := k.splat32(head.Offset(4*c)), k.splat32(constant(1<<32-1-numberBits))
		for _, score := range scores {
			if k.isa == avx512 {
				VPTERNLOGD(U8(0xea), number, others, score) // score & others | number
			} else {
				VANDPS(others, score, score)
				VORPS(number, score, score)
			}
		}
		for r, score := range scores {
			loser := k.vector()
			VMAXPS(best[r], score, loser)
			VMINPS(score, best[r], best[r])
			VMINPS(loser, second[r], second[r])
		}
	}
}

// norms returns the squared lengths of both vectors of rows, in steps. It also fetches panels further on.
func (k sweepKernel) norms() [2]reg.VecVirtual {
	norms := [2]reg.VecVirtual{k.zero(), k.zero()}
	loop(k.words, tileLine, func(word reg.GPVirtual) {
		for r, norm := range norms {
			if r*k.bytes%64 == 0 {
				PREFETCHT0(at(k.panel).Idx(word, 4).Offset(r*k.bytes + 4096))
			}
			x := k.load(at(k.panel).Idx(word, 4).Offset(r * k.bytes))
			VPMADDWD(x, x, x)
			VPADDD(x, norm, norm)
		}
	})
	return norms
}

// store writes the labels and bounds of one vector of rows, which lies at row + offset in each plane.
func (k sweepKernel) store(row reg.Register, offset int, norm, best, second reg.VecVirtual) {
	plane := func(name string) Mem { return at(base(name)).Idx(row, 1).Offset(offset) }
	step, slack, label := k.splat32(k.step), k.splat32(argument("slack")), k.splat32(constant(numberBits))
	VCVTDQ2PS(norm, norm)
	VMULPS(step, norm, norm)
	VMULPS(step, norm, norm)
	VFMADD231PS(k.splat32(argument("rowError")), step, slack)
	VANDPS(best, label, label)
	b := k.newBounder(norm, slack, argument("epsilon"))
	lowers := plane("lower")
	VMOVUPS(k.lowerBound(second, b.base, slack), lowers)
	PREFETCHT0(lowers.Offset(1024))
	k.square(best, b.base)
	upper, labels, uppers := b.upperBound(best), plane("labels"), plane("upper")
	before := k.load(uppers)
	PREFETCHT0(uppers.Offset(1024))
	if k.isa == avx512 {
		hidden := K()
		VPMOVD2M(before, hidden)
		VMOVUPS(labels, hidden, label)
		VMOVUPS(before, hidden, upper)
	} else {
		VBLENDVPS(before, labels, label, label)
		VBLENDVPS(before, before, upper, upper)
	}
	VMOVUPS(label, labels)
	VMOVUPS(upper, uppers)
}
