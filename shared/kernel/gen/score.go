package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The lines at the head of a group.
const (
	groupFactor = iota * groupLine
	groupBias
	groupStart
	groupHead
)

const runDims = 64

// Both ways to score keep centroids across the lanes, and broadcast the words of a few rows.

// scoreByDots scores with AVX-512. It takes two groups at a time while it can, because that halves the loads.
func (k filterKernel) scoreByDots() {
	var least [filterRows]reg.VecVirtual
	for r := range least {
		least[r] = k.splat32(single(float32(math.Inf(1))))
	}
	codes, group, scores := k.loadCodes(0, filterRows), fieldBase("groups"), fieldBase("scores")
	score := func(groups ...reg.Register) {
		for g, dots := range k.dots(codes, groups) {
			factor, bias := k.load(at(groups[g]).Offset(groupFactor)), k.load(at(groups[g]).Offset(groupBias))
			for r, dot := range dots {
				VCVTDQ2PS(dot, dot)
				VMULPS(factor, dot, dot)
				VFMADD132PS_BCST(k.steps.Offset(4*r), bias, dot)
				VMOVUPS(dot, at(scores).Offset(g*groupScores+r*groupLine))
				VMINPS(dot, least[r], least[r])
			}
		}
	}
	after := func(group reg.Register) reg.Register {
		next := Load(field("stride"), GP64())
		SHLQ(U8(4), next)
		LEAQ(at(group).Idx(next, 1).Offset(groupHead), next)
		return next
	}
	top, last, done := label("groups"), label("last"), label("done")
	Label(top)
	second := after(group)
	CMPQ(second, k.groupsEnd)
	JCC(LabelRef(last))
	score(group, second)
	ADDQ(U32(2*groupScores), scores)
	MOVQ(after(second), group)
	CMPQ(group, k.groupsEnd)
	JCS(LabelRef(top))
	JMP(LabelRef(done))
	Label(last)
	score(group)
	Label(done)
	for r := range least {
		VMOVUPS(k.halve(least[r], VMINPS), k.least.Offset(32*r))
	}
}

func (k filterKernel) loadCodes(first, count int) (codes []reg.Register) {
	for r := range count {
		codes = append(codes, copyOf(k.codes.Offset(8*(first+r))))
	}
	return codes
}

// dots returns, for each group, its dot products with each row.
func (k filterKernel) dots(codes, groups []reg.Register) [][]reg.VecVirtual {
	dots := make([][]reg.VecVirtual, len(groups))
	for g, group := range groups {
		for range codes {
			dots[g] = append(dots[g], k.load(at(group).Offset(groupStart)))
		}
	}
	// A line of a group is 16 times as long as a word of a row, but an index scales by 8 at most. So the group's
	// address makes up the other half during the loop.
	j, top := GP64(), label("word")
	XORL(j.As32(), j.As32())
	Label(top)
	for word := range 2 {
		var centroids []reg.VecVirtual
		for _, group := range groups {
			centroids = append(centroids, k.load(at(group).Idx(j, 8).Offset(groupHead+word*groupLine)))
		}
		for r, code := range codes {
			x := k.splat32(at(code).Idx(j, 1).Offset(4 * word))
			for g := range groups {
				VPDPBUSD(centroids[g], x, dots[g][r])
			}
		}
	}
	for _, group := range groups {
		ADDQ(U8(groupLine), group)
	}
	ADDQ(U8(8), j)
	CMPQ(j, address(field("stride")))
	JLT(LabelRef(top))
	SHLQ(U8(3), j)
	for _, group := range groups {
		SUBQ(j, group)
	}
	return dots
}

// shortSumRows is the number of rows for which AVX2 has registers. Each takes two, one for each half of a group.
const shortSumRows = 4

// scoreByShortSums scores with AVX2.
func (k filterKernel) scoreByShortSums() {
	totals := AllocLocal(shortSumRows * groupLine)
	for first := 0; first < filterRows; first += shortSumRows {
		far := k.splat32(single(float32(math.Inf(1))))
		for r := range shortSumRows {
			VMOVUPS(far, k.least.Offset(32*(first+r)))
		}
		codes, line, scores, top := k.loadCodes(first, shortSumRows), fieldBase("groups"), fieldBase("scores"), label("group")
		Label(top)
		group := at(copyOf(line))
		dots := k.shortSums(codes, line, totals)
		factors := [2]reg.VecVirtual{k.load(group.Offset(groupFactor)), k.load(group.Offset(groupFactor + 32))}
		biases := [2]reg.VecVirtual{k.load(group.Offset(groupBias)), k.load(group.Offset(groupBias + 32))}
		for r, halves := range dots {
			step, least := k.splat32(k.steps.Offset(4*(first+r))), k.least.Offset(32*(first+r))
			for half, dot := range halves {
				VCVTDQ2PS(dot, dot)
				VMULPS(factors[half], dot, dot)
				VFMADD132PS(step, biases[half], dot)
				VMOVUPS(dot, at(scores).Offset((first+r)*groupLine+32*half))
			}
			VMINPS(halves[1], halves[0], halves[0])
			VMINPS(least, halves[0], halves[0])
			VMOVUPS(halves[0], least)
		}
		ADDQ(U32(groupScores), scores)
		CMPQ(line, k.groupsEnd)
		JCS(LabelRef(top))
	}
}

// shortSums returns each row's dot products with the group at line, and moves line past the group. It adds products in
// 16 bits, and widens the sums only at the end of each run. The totals of the earlier runs wait on the stack.
func (k filterKernel) shortSums(codes []reg.Register, line reg.Register, totals Mem) (sums [shortSumRows][2]reg.VecVirtual) {
	each := func(do func(sum reg.VecVirtual, total Mem)) {
		for r := range sums {
			for half, sum := range sums[r] {
				do(sum, totals.Offset(r*groupLine+32*half))
			}
		}
	}
	j, runEnd, stride := GP64(), GP64(), address(field("stride"))
	run, words, firstRun, done := label("run"), label("word"), label("first"), label("done")
	XORL(j.As32(), j.As32())
	ADDQ(U32(groupStart), line)
	Label(run)
	for r := range sums {
		sums[r] = [2]reg.VecVirtual{k.load(at(line)), k.load(at(line).Offset(32))}
	}
	ADDQ(U8(groupLine), line)
	LEAQ(at(j).Offset(runDims), runEnd)
	CMPQ(runEnd, stride)
	CMOVQGT(stride, runEnd)
	Label(words)
	for word := range 2 {
		centroids := [2]reg.VecVirtual{k.load(at(line).Offset(word * groupLine)), k.load(at(line).Offset(word*groupLine + 32))}
		for r, code := range codes {
			x := k.splat32(at(code).Idx(j, 1).Offset(4 * word))
			for half, sum := range sums[r] {
				products := YMM()
				VPMADDUBSW(centroids[half], x, products)
				VPADDW(products, sum, sum)
			}
		}
	}
	SUBQ(I8(-2*groupLine), line)
	ADDQ(U8(8), j)
	CMPQ(j, runEnd)
	JLT(LabelRef(words))

	ones := k.splat32(constant(0x00010001))
	each(func(sum reg.VecVirtual, _ Mem) { VPMADDWD(ones, sum, sum) })
	CMPQ(j, U8(runDims))
	JLE(LabelRef(firstRun))
	each(func(sum reg.VecVirtual, total Mem) { VPADDD(total, sum, sum) })
	Label(firstRun)
	CMPQ(j, stride)
	JGE(LabelRef(done))
	each(func(sum reg.VecVirtual, total Mem) { VMOVUPS(sum, total) })
	JMP(LabelRef(run))
	Label(done)
	return sums
}
