package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// numberBits is the part of a score that holds its centroid's number.
	numberBits = 1<<7 - 1
	// paddingBias is that of the places in a tile that hold no centroid.
	paddingBias = 0x1p126

	stepShift     = 22
	leastStepBits = 128
)

func shorten() {
	TEXT("shortenAVX2", NOSPLIT, "func(dst []byte, src []float32, stride, codeBytes int, perLevel float32)")
	dst, src, stride, codeBytes := base("dst"), base("src"), integer("stride"), integer("codeBytes")
	unsigned, minPeak, one := avx2.splat32(constant(1<<31-1)), avx2.splat32(single(0x1p-40)), avx2.splat32(single(1))
	roundUp, left := avx2.splat32(constant(1<<stepShift-1)), length("src")
	Label("row")
	SUBQ(stride, left)
	JLT(LabelRef("finished"))
	peak, magnitude, bits := avx2.load(minPeak), YMM(), GP32()
	loop(stride, 8, func(j reg.GPVirtual) {
		VANDPS(at(src).Idx(j, 4), unsigned, magnitude)
		VPMAXUD(magnitude, peak, peak)
	})
	step := fold(peak, 4, VPMAXUD)
	VMULSS(argument("perLevel"), step, step)
	VPADDD(roundUp.AsX(), step, step)
	VPSRLD(U8(stepShift), step, step)
	VMOVD(step, bits)
	VPSLLD(U8(stepShift), step, step)
	VDIVSS(step, one.AsX(), step)
	inverse := avx2.splat32(step)
	loop(stride, 8, func(j reg.GPVirtual) {
		x, high := YMM(), XMM()
		VMULPS(at(src).Idx(j, 4), inverse, x)
		VCVTPS2DQ(x, x)
		VEXTRACTI128(U8(1), x, high)
		VPACKSSDW(high, x.AsX(), high)
		VMOVUPS(high, at(dst).Idx(j, 2))
	})
	ADDQ(codeBytes, dst)
	SUBL(U32(leastStepBits), bits)
	MOVB(bits.As8(), at(dst).Offset(-1))
	LEAQ(at(src).Idx(stride, 4), src)
	JMP(LabelRef("row"))
	Label("finished")
	finish()
}

// sweepKernel is a scan that keeps each row's best two scores in registers, and stores nothing but a margin.
type sweepKernel struct {
	scanKernel
	// steps is on the stack, and has those of the two vectors of rows.
	steps Mem
}

func (s isa) sweep() {
	TEXT("sweep"+s.name, NOSPLIT, `func(call struct {
		margins []int32; codes []byte; rows, ahead []int32; panel, tile []uint32
		words, codeBytes int; epsilon, inward, outward, slackSteps float32})`)
	k, saved := sweepKernel{scanKernel{isa: s, word: shortWords}, AllocLocal(2 * s.bytes)}, AllocLocal(8)
	loop(address(field("rows").Len()), panelRows, func(first reg.GPVirtual) {
		MOVQ(first, saved) // packing needs every register
		list := fieldBase("rows")
		LEAQ(at(list).Idx(first, 4), list)
		packPanel(address(field("panel").Base()), address(field("codes").Base()), address(field("codeBytes")), list, Load(field("words"), GP64()))
		k.panel, k.words, k.panelEnd = fieldBase("panel"), Load(field("words"), GP64()), GP64()
		SHLQ(U8(5), k.words)
		end, row := fieldBase("tile"), copyOf(saved)
		LEAQ(at(end).Idx(Load(field("tile").Len(), GP64()), 4), end)
		SHLQ(U8(2), row)
		loop(U32(panelLine), 2*s.bytes, func(reg.GPVirtual) {
			k.sweepVectors(row, end)
			ADDQ(U32(2*s.bytes), row)
			ADDQ(U32(2*s.bytes), k.panel)
		})
		MOVQ(saved, first)
	})
	finish()
}

// fetchAhead fetches the codes of a vector of the rows ahead, if there are any, from row + offset in their list. A few
// at a time leave the CPU free to go on with the products.
func (k sweepKernel) fetchAhead(row reg.Register, offset int) {
	branch(address(field("ahead").Len()), func() {
		ahead, codeBytes := at(fieldBase("ahead")).Idx(row, 1).Offset(offset), Load(field("codeBytes"), GP64())
		for lane := range k.bytes / 4 {
			code := at(rowAt(address(field("codes").Base()), ahead.Offset(4*lane), codeBytes))
			PREFETCHT0(code)
			PREFETCHT0(code.Idx(codeBytes, 1))
		}
	}, nil)
}

// sweepVectors takes two vectors of rows through the tile, up to end.
func (k sweepKernel) sweepVectors(row, end reg.Register) {
	LEAQ(at(k.panel).Idx(k.words, 4).Offset(-panelLine), k.panelEnd) // the line of steps
	var best, second [2]reg.VecVirtual
	for r := range 2 {
		step := k.load(at(k.panelEnd).Offset(r * k.bytes))
		VPSLLD(U8(24), step, step)
		VPSRLD(U8(24-stepShift), step, step)
		VPADDD(k.splat32(constant(leastStepBits<<stepShift)), step, step)
		VMOVUPS(step, k.steps.Offset(r*k.bytes))
		best[r], second[r] = k.splat32(single(float32(math.Inf(1)))), k.splat32(single(float32(math.Inf(1))))
	}
	k.fetchAhead(row, 0)
	done := label("ranked")
	k.eachGroup(fieldBase("tile"), end, func(dots [][2]reg.VecVirtual, head Mem) {
		k.rank(dots, head, best, second)
		if head.Disp == 0 && len(dots) < tileGroup { // the second half of a group may be all padding
			CMPL(head.Offset(tileLine+4*len(dots)), U32(math.Float32bits(paddingBias)))
			JEQ(LabelRef(done))
		}
	})
	Label(done)
	k.fetchAhead(row, k.bytes)
	for r, norm := range k.norms() {
		k.store(row, r*k.bytes, norm, best[r], second[r])
	}
}

// rank turns products into numbered scores, and keeps the best two.
func (k sweepKernel) rank(dots [][2]reg.VecVirtual, head Mem, best, second [2]reg.VecVirtual) {
	for c, scores := range dots {
		factor, bias := k.splat32(head.Idx(k.words, 1).Offset(tileLine+4*c)), k.splat32(head.Offset(tileLine+4*c))
		for r, score := range scores {
			VCVTDQ2PS(score, score)
			VMULPS(factor, score, score)
			VFMADD132PS(k.steps.Offset(r*k.bytes), bias, score)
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

// norms returns the squared lengths of both vectors of rows, in steps.
func (k sweepKernel) norms() [2]reg.VecVirtual {
	norms, line, top := [2]reg.VecVirtual{k.zero(), k.zero()}, copyOf(k.panel), label("word")
	Label(top)
	for r, norm := range norms {
		x := k.load(at(line).Offset(r * k.bytes))
		VPMADDWD(x, x, x)
		VPADDD(x, norm, norm)
	}
	ADDQ(U32(panelLine), line)
	CMPQ(line, k.panelEnd)
	JCS(LabelRef(top))
	return norms
}

// store writes the margins of one vector of rows, which lies at row + offset.
func (k sweepKernel) store(row reg.Register, offset int, norm, best, second reg.VecVirtual) {
	scalar := func(name string) reg.VecVirtual { return k.splat32(address(field(name))) }
	step, slack, label := k.steps.Offset(offset), scalar("slackSteps"), k.splat32(constant(numberBits))
	VCVTDQ2PS(norm, norm)
	VMULPS(step, norm, norm)
	VMULPS(step, norm, norm)
	VMULPS(step, slack, slack)
	VANDPS(best, label, label)
	b := k.newBounder(norm, slack, address(field("epsilon")))
	lower := k.lowerBound(second, b.base, slack)
	VMULPS(scalar("inward"), lower, lower)
	k.square(best, b.base)
	VFNMADD231PS(scalar("outward"), b.upperBound(best), lower)
	VFMSUB132PS(k.splat32(single(1-0x1p-14)), k.splat32(single(0x1p-120)), lower)
	VMAXPS(k.splat32(single(-1)), lower, lower)
	VANDPS(k.splat32(constant(1<<32-1-numberBits)), lower, lower)
	VORPS(label, lower, lower)
	VMOVUPS(lower, at(fieldBase("margins")).Idx(row, 1).Offset(offset))
}
