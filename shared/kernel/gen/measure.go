package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The fields of pairSizes.
const (
	sizeStride = 8 * iota
	sizeCode
	sizeWidth
	sizeEpsilon
)

// The words that follow a centroid's code in a codebook.
const (
	entryStep = iota
	entryError
	entryNorm
	entryStart
	entryBytes = 64
)

// measure takes eight pairs at a time. It leaves the addresses of their trailers on the stack.
func (s isa) measure() {
	TEXT("measure"+s.name, NOSPLIT, "func(lower, upper []float32, codes, book []byte, rows, centroids []int32, sizes *byte)")
	sizes, addresses := at(integer("sizes")), AllocLocal(16*filterRows)
	width, entry := copyOf(sizes.Offset(sizeWidth)), GP64()
	LEAQ(at(width).Offset(entryBytes), entry)
	loop(address(Param("rows").Len()), filterRows, func(i reg.GPVirtual) {
		var dots []reg.VecVirtual
		multiply := s.byteMultiplier()
		// Four pairs share a loop, so that no product waits for the one before it.
		for first := 0; first < filterRows; first += 4 {
			var xs, cs [4]reg.Register
			for p := range 4 {
				pair := 4 * (first + p)
				xs[p] = rowAt(address(Param("codes").Base()), at(base("rows")).Idx(i, 4).Offset(pair), sizes.Offset(sizeCode))
				cs[p] = rowAt(address(Param("book").Base()), at(base("centroids")).Idx(i, 4).Offset(pair), entry)
				MOVQ(xs[p], addresses.Offset(16*(first+p)))
				MOVQ(cs[p], addresses.Offset(16*(first+p)+8))
				dots = append(dots, s.zero())
			}
			loop(width, s.bytes, func(j reg.GPVirtual) {
				for p := range 4 {
					multiply(s.load(at(xs[p]).Idx(j, 1)), at(cs[p]).Idx(j, 1), dots[first+p])
				}
			})
		}
		dot, stride := s.foldEight(dots, VPADDD), copyOf(sizes.Offset(sizeStride))
		x := transposeTrailers(func(p int) Mem { return at(copyOf(addresses.Offset(16*p))).Idx(stride, 1) })
		c := transposeTrailers(func(p int) Mem { return at(copyOf(addresses.Offset(16*p+8))).Idx(width, 1) })
		lower, upper := boundPairs(dot, x, c, sizes.Offset(sizeEpsilon))
		VMOVUPS(lower, at(base("lower")).Idx(i, 4))
		VMOVUPS(upper, at(base("upper")).Idx(i, 4))
	})
	finish()
}

// byteMultiplier returns a function that adds to each lane of sum the products of four unsigned and four signed bytes.
func (s isa) byteMultiplier() func(unsigned reg.Register, signed Op, sum reg.Register) {
	if s == avx512 {
		return func(unsigned reg.Register, signed Op, sum reg.Register) { VPDPBUSD(signed, unsigned, sum) }
	}
	ones := s.splat32(constant(0x00010001))
	return func(unsigned reg.Register, signed Op, sum reg.Register) {
		products := YMM()
		VPMADDUBSW(signed, unsigned, products)
		VPMADDWD(ones, products, products)
		VPADDD(products, sum, sum)
	}
}

// boundPairs follows boundPair.
func boundPairs(dot reg.VecVirtual, x, c [4]reg.VecVirtual, epsilon Mem) (lower, upper reg.VecVirtual) {
	splat := func(value float32) reg.VecVirtual { return avx2.splat32(single(value)) }
	VPADDD(c[entryStart], dot, dot)
	VCVTDQ2PS(dot, dot)
	VMULPS(c[entryStep], dot, dot)
	VMULPS(x[trailerStep], dot, dot)
	VFMADD132PS(splat(-2), c[entryNorm], dot) // now the score

	nearCentre, square, norm, margin, slack := YMM(), YMM(), YMM(), YMM(), YMM()
	VADDPS(x[trailerCodeNorm], dot, square)
	VCMPPS(U8(lessThan), square, c[entryNorm], nearCentre)
	VBLENDVPS(nearCentre, x[trailerRowNorm], x[trailerCodeNorm], norm)
	VADDPS(norm, dot, square)
	VSQRTPS(c[entryNorm], margin)
	VMULPS(x[trailerError], margin, margin)
	VMULPS(splat(2+0x1p-9), margin, margin)
	VANDPS(nearCentre, margin, margin)
	VADDPS(c[entryNorm], norm, norm)
	VFMADD231PS(avx2.splat32(epsilon), norm, margin)
	VADDPS(splat(tiny), margin, margin)
	VANDNPS(x[trailerError], nearCentre, slack)
	VADDPS(c[entryError], slack, slack)

	lower, upper = YMM(), YMM()
	zero := avx2.zero()
	VSUBPS(margin, square, lower)
	VMAXPS(zero, lower, lower)
	VSQRTPS(lower, lower)
	VSUBPS(slack, lower, lower)
	VMAXPS(zero, lower, lower)
	VADDPS(margin, square, upper)
	VSQRTPS(upper, upper)
	VADDPS(slack, upper, upper)
	// From 2^76 on this overflows to +Inf, and below that it adds next to nothing.
	VMULPS(splat(0x1p52), norm, norm)
	VFMADD231PS(splat(0x1p-126), norm, upper)
	return lower, upper
}
