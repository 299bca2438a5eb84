package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The words that follow a row's code.
const (
	trailerStep = iota
	trailerError
	trailerCodeNorm
	trailerRowNorm
)

func quantize() {
	TEXT("quantizeAVX2", NOSPLIT, "func(dst []byte, src []float32, stride int, levels, halfRun float32)")
	dst, src, stride := base("dst"), base("src"), integer("stride")
	codeBytes, end := GP64(), GP64()
	LEAQ(at(stride).Offset(16+15), codeBytes)
	ANDQ(I8(-16), codeBytes)
	LEAQ(at(src).Idx(length("src"), 4), end)
	levels, unsigned, offset := avx2.splat32(argument("levels")), avx2.splat32(constant(1<<31-1)), avx2.splat32(single(1))
	VADDPS(levels, offset, offset)
	VCVTPS2DQ(offset, offset)

	Label("row")
	CMPQ(src, end)
	JCC(LabelRef("finished"))
	peak, norm, longest := measureRow(src, stride, unsigned)
	VMOVSS(norm, at(dst).Idx(stride, 1).Offset(4*trailerRowNorm))
	VDIVSS(argument("levels"), peak, peak)
	VSQRTSS(longest, longest, longest)
	VDIVSS(argument("halfRun"), longest, longest)
	VMAXSS(longest, peak, peak)
	step, inverse, squares, residuals := avx2.splat32(peak), YMM(), avx2.zero(), avx2.zero()
	VDIVPS(step, avx2.splat32(single(1)), inverse)
	loop(stride, 8, func(j reg.GPVirtual) {
		x, number, t := avx2.load(at(src).Idx(j, 4)), YMM(), YMM()
		VMULPS(inverse, x, number)
		VCVTPS2DQ(number, number)
		VCVTDQ2PS(number, t)
		VFNMADD231PS(step, t, x)
		VMULPS(x, x, x)
		VADDPS(x, residuals, residuals)
		VPMULLD(number, number, t)
		VPADDD(t, squares, squares)
		VPADDD(offset, number, number)
		VEXTRACTI128(U8(1), number, t.AsX())
		VPACKUSDW(t.AsX(), number.AsX(), t.AsX())
		VPACKUSWB(t.AsX(), t.AsX(), t.AsX())
		VMOVQ(t.AsX(), at(dst).Idx(j, 1))
	})
	writeTrailer(at(dst).Idx(stride, 1), step.AsX(), fold(squares, 4, VPADDD), fold(residuals, 4, VADDPS))
	ADDQ(codeBytes, dst)
	LEAQ(at(src).Idx(stride, 4), src)
	JMP(LabelRef("row"))
	Label("finished")
	finish()
}

// measureRow returns a row's largest magnitude, its squared length, and that of the longest half of a run.
func measureRow(row, stride, unsigned reg.Register) (peak, norm, longest reg.VecVirtual) {
	peak, norm, longest = avx2.splat32(single(0x1p-40)), avx2.zero(), avx2.zero()
	loop(stride, runDims, func(first reg.GPVirtual) {
		j, end, squares, other, top := copyOf(first), GP64(), avx2.zero(), YMM(), label("eight")
		LEAQ(at(first).Offset(runDims), end)
		CMPQ(end, stride)
		CMOVQGT(stride, end)
		Label(top)
		VANDPS(at(row).Idx(j, 4), unsigned, other)
		VPMAXUD(other, peak, peak)
		VFMADD231PS(other, other, squares)
		ADDQ(U8(8), j)
		CMPQ(j, end)
		JLT(LabelRef(top))
		VADDPS(squares, norm, norm)
		VPERM2F128(U8(1), squares, squares, other)
		VADDPS(other, squares, squares)
		VPSHUFD(U8(0xb1), squares, other)
		VADDPS(other, squares, squares)
		VMAXPS(squares, longest, longest)
	})
	return fold(peak, 4, VPMAXUD), fold(norm, 4, VADDPS), fold(longest, 4, VMAXPS)
}

// writeTrailer follows codeError.
func writeTrailer(trailer Mem, step, norm, bound reg.Register) {
	VMOVSS(step, trailer.Offset(4*trailerStep))
	VCVTDQ2PS(norm, norm)
	VMULSS(step, norm, norm)
	VMULSS(step, norm, norm)
	VMOVSS(norm, trailer.Offset(4*trailerCodeNorm))
	VSQRTSS(bound, bound, bound)
	VSQRTSS(norm, norm, norm)
	VMULSS(single(1+0x1p-7), bound, bound)
	VFMADD231SS(single(0x1p-22), norm, bound)
	VADDSS(single(0x1p-60), bound, bound)
	VMOVSS(bound, trailer.Offset(4*trailerError))
}

func pack() {
	TEXT("packAVX2", NOSPLIT, "func(panel []uint32, src []byte, rowBytes int, rows []int32, words int)")
	packPanel(address(Param("panel").Base()), address(Param("src").Base()), argument("rowBytes"), base("rows"), integer("words"))
	finish()
}

// packPanel transposes eight rows at a time, in squares of four rows and four words. It uses up size, which is in words.
func packPanel(panel, src, rowBytes Mem, list, size reg.Register) {
	SHLQ(U8(2), size)
	loop(U8(panelRows), 8, func(lane reg.GPVirtual) {
		var rows [8]reg.Register
		for i := range rows {
			rows[i] = GP64()
			MOVLQSX(at(list).Idx(lane, 4).Offset(4*i), rows[i])
			IMULQ(rowBytes, rows[i])
		}
		out, word, end, top := copyOf(panel), copyOf(src), copyOf(src), label("word")
		ADDQ(size, end)
		LEAQ(at(out).Idx(lane, 4), out)
		Label(top)
		var in [4]reg.VecVirtual
		for i := range in {
			in[i] = YMM()
			VBROADCASTF128(at(word).Idx(rows[i], 1), in[i])
			VINSERTF128(U8(1), at(word).Idx(rows[i+4], 1), in[i], in[i])
		}
		for half, unpack := range []func(...Op){VPUNPCKLDQ, VPUNPCKHDQ} {
			a, b, word := YMM(), YMM(), YMM()
			unpack(in[1], in[0], a)
			unpack(in[3], in[2], b)
			VPUNPCKLQDQ(b, a, word)
			VMOVUPS(word, at(out).Offset(2*half*panelLine))
			VPUNPCKHQDQ(b, a, word)
			VMOVUPS(word, at(out).Offset((2*half+1)*panelLine))
		}
		ADDQ(U32(4*panelLine), out)
		ADDQ(U8(16), word)
		CMPQ(word, end)
		JCS(LabelRef(top))
	})
}
