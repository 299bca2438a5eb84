package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	filterRows = 8
	groupSize  = 16
	groupLine  = 4 * groupSize
	// groupScores is the size of the scores of filterRows rows for one group.
	groupScores = filterRows * groupLine
)

// filterKernel takes filterRows rows at a time. It first scores them against all groups, and then goes through the
// scores of only those rows whose least score may be near enough.
type filterKernel struct {
	isa
	// All of these are on the stack. The first six have a value for each row: the address of its code, and the
	// float32 that filterWith calls by the same names.
	codes, steps, norms, margins, slacks, uppers Mem
	// least has a 32-byte vector for each row, whose least lane is the row's least score.
	least Mem
	// groupsEnd is an address, and count is the number of pairs listed.
	groupsEnd, count Mem
}

func field(name string) gotypes.Component { return Param("call").Field(name) }
func fieldBase(name string) reg.Register  { return Load(field(name).Base(), GP64()) }

func (s isa) filter() {
	TEXT("filter"+s.name, 0, `func(call struct {
		pairRows, pairCentroids []int32; bounds, scores []float32; groups []uint32; centroids []int32; codes []byte
		rows []int32; upper []float32; stride, codeBytes int; epsilon, slack, excess, reach float32}) int`)
	k := filterKernel{
		isa: s, codes: AllocLocal(8 * filterRows), steps: AllocLocal(32), norms: AllocLocal(32), slacks: AllocLocal(32),
		margins: AllocLocal(32), uppers: AllocLocal(32), least: AllocLocal(32 * filterRows), groupsEnd: AllocLocal(8), count: AllocLocal(8),
	}
	end := fieldBase("groups")
	LEAQ(at(end).Idx(Load(field("groups").Len(), GP64()), 4), end)
	MOVQ(end, k.groupsEnd)
	MOVQ(U32(0), k.count)
	first := AllocLocal(8)
	loop(address(field("rows").Len()), filterRows, func(i reg.GPVirtual) {
		k.beginRows(i)
		MOVQ(i, first) // scoring needs every register
		if s == avx512 {
			k.scoreByDots()
		} else {
			k.scoreByShortSums()
		}
		MOVQ(first, i)
		k.finishRows(i)
	})
	Store(copyOf(k.count), ReturnIndex(0))
	finish()
}

// beginRows gathers what is known of the rows from the i-th on.
func (k filterKernel) beginRows(i reg.Register) {
	list, uppers, halves := fieldBase("rows"), fieldBase("upper"), [2]reg.VecVirtual{YMM(), YMM()}
	LEAQ(at(list).Idx(i, 4), list)
	var codes [filterRows]reg.Register
	for r := range codes {
		row, half := GP64(), halves[r/4].AsX()
		MOVLQSX(at(list).Offset(4*r), row)
		if r%4 == 0 {
			VBROADCASTSS(at(uppers).Idx(row, 4), halves[r/4])
		} else {
			VINSERTPS(U8(r%4<<4), at(uppers).Idx(row, 4), half, half)
		}
		IMULQ(address(field("codeBytes")), row)
		ADDQ(address(field("codes").Base()), row)
		MOVQ(row, k.codes.Offset(8*r))
		codes[r] = row
	}
	VINSERTF128(U8(1), halves[1].AsX(), halves[0], halves[0])
	VMOVUPS(halves[0], k.uppers)

	stride := Load(field("stride"), GP64())
	trailers := transposeTrailers(func(r int) Mem { return at(codes[r]).Idx(stride, 1) })
	VMOVUPS(trailers[trailerStep], k.steps)
	reach, nearCentre, norm, margin, slack := avx2.splat32(address(field("reach"))), YMM(), YMM(), YMM(), YMM()
	VCMPPS(U8(lessThan), halves[0], reach, nearCentre)
	VBLENDVPS(nearCentre, trailers[trailerRowNorm], trailers[trailerCodeNorm], norm)
	VMOVUPS(norm, k.norms)
	VMULPS(avx2.splat32(single(2+0x1p-9)), reach, margin)
	VMULPS(trailers[trailerError], margin, margin)
	VANDPS(nearCentre, margin, margin)
	VMOVUPS(margin, k.margins)
	VANDNPS(trailers[trailerError], nearCentre, slack)
	VADDPS(avx2.splat32(address(field("slack"))), slack, slack)
	VMOVUPS(slack, k.slacks)
}

// finishRows lists the survivors of the rows from the i-th on, and stores their bounds.
func (k filterKernel) finishRows(i reg.Register) {
	slack, least, limits := avx2.load(k.slacks), k.leastScores(), AllocLocal(32)
	b := avx2.newBounder(avx2.load(k.norms), slack, address(field("epsilon")))
	VSUBPS(k.margins, b.base, b.base)
	VADDPS(k.margins, b.margin, b.margin)
	near, flags, done := avx2.scoreLimit(avx2.load(k.uppers), slack, b.base), GP64(), label("listed")
	VCMPPS(U8(lessThan), near, least, near)
	VMOVMSKPS(near, flags.As32())
	TESTQ(flags, flags)
	JEQ(LabelRef(done))

	avx2.square(least, b.base)
	upper := b.upperBound(least)
	VADDPS(avx2.splat32(address(field("excess"))), upper, upper)
	VMINPS(k.uppers, upper, upper)
	VMOVUPS(avx2.scoreLimit(upper, slack, b.base), limits)
	k.listRows(i, flags, limits)
	VMOVUPS(k.leastScores(), least)

	Label(done)
	bound := avx2.lowerBound(least, b.base, slack)
	VMAXPS(avx2.zero(), bound, bound)
	VMOVUPS(bound, at(fieldBase("bounds")).Idx(i, 4))
}

func (k filterKernel) leastScores() reg.VecVirtual {
	var vectors []reg.VecVirtual
	for r := range filterRows {
		vectors = append(vectors, avx2.load(k.least.Offset(32*r)))
	}
	return avx2.foldEight(vectors, VMINPS)
}

// listRows follows listBelow for each row that has its bit set in flags.
func (k filterKernel) listRows(i, flags reg.Register, limits Mem) {
	count, table, pairRows, pairCentroids := copyOf(k.count), GP64(), fieldBase("pairRows"), fieldBase("pairCentroids")
	LEAQ(setBits(), table)
	top, done, r, place := label("row"), label("done"), GP64(), GP64()
	Label(top)
	BSFQ(flags, r)
	LEAQ(at(i).Idx(r, 1), place)
	CMPQ(place, address(field("bounds").Len()))
	JGE(LabelRef(done))
	row, limit := avx2.splat32(at(fieldBase("rows")).Idx(place, 4)), avx2.splat32(limits.Idx(r, 4))
	least, scores, centroids := avx2.splat32(single(float32(math.Inf(1)))), fieldBase("scores"), fieldBase("centroids")
	SHLQ(U8(5), r)
	LEAQ(at(scores).Idx(r, 2), scores)
	loop(address(field("centroids").Len()), groupSize, func(first reg.GPVirtual) {
		for half := range 2 {
			score, below, lanes, mask := avx2.load(at(scores).Offset(32*half)), YMM(), YMM(), GP64()
			VCMPPS(U8(lessThan), limit, score, below)
			VMOVMSKPS(below, mask.As32())
			VPMOVZXBD(at(table).Idx(mask, 8), lanes)
			VPERMD(at(centroids).Idx(first, 4).Offset(32*half), lanes, lanes)
			VMOVUPS(lanes, at(pairCentroids).Idx(count, 4))
			VMOVUPS(row, at(pairRows).Idx(count, 4))
			POPCNTQ(mask, mask)
			ADDQ(mask, count)
			// This makes NaN of the listed scores, and then VMINPS keeps what it had.
			VORPS(below, score, score)
			VMINPS(least, score, least)
		}
		ADDQ(U32(groupScores), scores)
	})
	VMOVUPS(least, k.least.Idx(r, 1))
	LEAQ(at(flags).Offset(-1), r)
	ANDQ(r, flags)
	JNE(LabelRef(top))
	Label(done)
	MOVQ(count, k.count)
}

// transposeTrailers loads eight trailers, and returns a vector for each of their four words.
func transposeTrailers(trailer func(r int) Mem) (words [4]reg.VecVirtual) {
	var in [4]reg.VecVirtual
	for r := range in {
		in[r] = YMM()
		VBROADCASTF128(trailer(r), in[r])
		VINSERTF128(U8(1), trailer(r+4), in[r], in[r])
	}
	for half, unpack := range []func(...Op){VPUNPCKLDQ, VPUNPCKHDQ} {
		a, b := YMM(), YMM()
		unpack(in[1], in[0], a)
		unpack(in[3], in[2], b)
		words[2*half], words[2*half+1] = YMM(), YMM()
		VPUNPCKLQDQ(b, a, words[2*half])
		VPUNPCKHQDQ(b, a, words[2*half+1])
	}
	return words
}

// foldEight reduces each of eight vectors to one lane of the 32-byte vector that it returns.
func (s isa) foldEight(vectors []reg.VecVirtual, op func(...Op)) reg.VecVirtual {
	for _, unpack := range [][2]func(...Op){{VUNPCKLPS, VUNPCKHPS}, {VUNPCKLPD, VUNPCKHPD}} {
		var merged []reg.VecVirtual
		for v := 0; v < len(vectors); v += 2 {
			low, high := s.vector(), s.vector()
			unpack[0](vectors[v+1], vectors[v], low)
			unpack[1](vectors[v+1], vectors[v], high)
			op(high, low, low)
			merged = append(merged, low)
		}
		vectors = merged
	}
	for v, vector := range vectors {
		vectors[v] = s.halve(vector, op)
	}
	low, high := YMM(), YMM()
	VPERM2F128(U8(0x20), vectors[1], vectors[0], low)
	VPERM2F128(U8(0x31), vectors[1], vectors[0], high)
	op(high, low, low)
	return low
}

// halve reduces a vector to 32 bytes.
func (s isa) halve(vector reg.VecVirtual, op func(...Op)) reg.VecVirtual {
	if s == avx2 {
		return vector
	}
	half := YMM()
	VEXTRACTF64X4(U8(1), vector, half)
	op(vector.AsY(), half, half)
	return half
}
