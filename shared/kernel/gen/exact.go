package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// distances takes four pairs at a time while it can, so that no addition waits for the one before it.
func (s isa) distances() {
	TEXT("distances"+s.name, NOSPLIT, "func(dst, points []float64, from []int32, centroids []float64, to []int32, stride int)")
	rowBytes := integer("stride")
	SHLQ(U8(3), rowBytes)
	unrolled(address(Param("dst").Len()), 1, 4, func(i reg.GPVirtual, count int) {
		rowsOf := func(matrix, list string) (rows []reg.Register) {
			numbers := base(list)
			for p := range count {
				rows = append(rows, rowAt(address(Param(matrix).Base()), at(numbers).Idx(i, 4).Offset(4*p), rowBytes))
			}
			return rows
		}
		sums, dst := s.fourSums(rowsOf("points", "from"), rowsOf("centroids", "to"), rowBytes), at(base("dst")).Idx(i, 8)
		if count == 1 {
			VMOVSD(fold(sums[0], 8, VADDPD), dst)
			return
		}
		for p := range 2 { // This folds by halves too, two pairs in a vector.
			high := YMM()
			VPERM2F128(U8(0x31), sums[p+2], sums[p], high)
			VINSERTF128(U8(1), sums[p+2].AsX(), sums[p], sums[p])
			VADDPD(high, sums[p], sums[p])
		}
		VHADDPD(sums[1], sums[0], sums[0])
		VMOVUPD(sums[0], dst)
	})
	finish()
}

// fourSums returns, for each pair of rows, the eight sums of the canonical distance once they have been folded to four.
func (s isa) fourSums(xs, cs []reg.Register, rowBytes reg.Register) (folded []reg.VecVirtual) {
	sums := make([][]reg.VecVirtual, len(xs))
	for p := range sums {
		for range s.parts() {
			sums[p] = append(sums[p], s.zero())
		}
	}
	loop(rowBytes, 64, func(j reg.GPVirtual) {
		for p := range sums {
			for part, sum := range sums[p] {
				difference := s.load(at(xs[p]).Idx(j, 1).Offset(part * s.bytes))
				VSUBPD(at(cs[p]).Idx(j, 1).Offset(part*s.bytes), difference, difference)
				VMULPD(difference, difference, difference)
				VADDPD(difference, sum, sum)
			}
		}
	})
	for _, parts := range sums {
		if s == avx512 {
			parts = append(parts, YMM())
			VEXTRACTF64X4(U8(1), parts[0], parts[1])
		}
		four := YMM()
		VADDPD(parts[1].AsY(), parts[0].AsY(), four)
		folded = append(folded, four)
	}
	return folded
}

func roots() {
	TEXT("rootsAVX2", NOSPLIT, "func(dst, src []float64)")
	dst, src := base("dst"), base("src")
	loop(length("src"), 4, func(i reg.GPVirtual) {
		x := YMM()
		VSQRTPD(at(src).Idx(i, 8), x)
		VMOVUPD(x, at(dst).Idx(i, 8))
	})
	finish()
}

// columnDistances has four rows across the lanes, and a register for each of the canonical distance's eight sums.
func columnDistances() {
	TEXT("columnDistancesAVX2", NOSPLIT, "func(dst, columns, points []float64, line, dims, stride int)")
	dst, point, end, lineBytes, dims := base("dst"), base("points"), GP64(), integer("line"), integer("dims")
	LEAQ(at(dst).Idx(length("dst"), 8), end)
	SHLQ(U8(3), lineBytes)
	Label("point")
	loop(lineBytes, 32, func(rows reg.GPVirtual) {
		var sums [8]reg.VecVirtual
		for lane := range sums {
			sums[lane] = avx2.zero()
		}
		column, values, left := base("columns"), copyOf(point), copyOf(dims)
		ADDQ(rows, column)
		Label("eight")
		for lane, sum := range sums {
			difference := avx2.splat64(at(values).Offset(8 * lane))
			VSUBPD(at(column), difference, difference)
			VMULPD(difference, difference, difference)
			VADDPD(difference, sum, sum)
			ADDQ(lineBytes, column)
			DECQ(left)
			JEQ(LabelRef("fold"))
		}
		ADDQ(U8(64), values)
		JMP(LabelRef("eight"))
		Label("fold")
		for half := 4; half > 0; half /= 2 {
			for lane := range half {
				VADDPD(sums[lane+half], sums[lane], sums[lane])
			}
		}
		VMOVUPD(sums[0], at(dst).Idx(rows, 1))
	})
	LEAQ(at(point).Idx(integer("stride"), 8), point)
	ADDQ(lineBytes, dst)
	CMPQ(dst, end)
	JCS(LabelRef("point"))
	finish()
}

// extractLimbs leaves out vectors that are all padding.
func (s isa) extractLimbs() {
	TEXT("extractLimbs"+s.name, NOSPLIT, "func(limbs [2][]int64, rows []float64, dims int, from, to []int32, magics [2]float64) float64")
	limb := func(i int) gotypes.Component { return Param("limbs").Index(i) }
	row, valueBytes, rowBytes := base("rows"), integer("dims"), GP64()
	SHLQ(U8(3), valueBytes)
	LEAQ(at(valueBytes).Offset(63), rowBytes)
	ANDQ(I8(-64), rowBytes)
	magics := []reg.VecVirtual{s.splat64(address(Param("magics").Index(0))), s.splat64(address(Param("magics").Index(1)))}
	unsigned, largest := s.splat64(constant(1<<63-1)), s.zero()
	// placesIn returns the address in each limb of the row whose number is at index.
	placesIn := func(limbs int, index Mem) (places []reg.Register) {
		for i := range limbs {
			places = append(places, rowAt(address(limb(i).Base()), index, rowBytes))
		}
		return places
	}
	rows := func(limbs int, subtract bool) {
		from, to := base("from"), base("to")
		loop(length("to"), 1, func(i reg.GPVirtual) {
			gainers := placesIn(limbs, at(to).Idx(i, 4))
			var losers []reg.Register
			if subtract {
				losers = placesIn(limbs, at(from).Idx(i, 4))
			}
			loop(valueBytes, s.bytes, func(j reg.GPVirtual) {
				x, sum := s.load(at(row).Idx(j, 1)), s.vector()
				for l, gainer := range gainers {
					units := s.takeUnits(x, magics[l])
					VPADDQ(at(gainer).Idx(j, 1), units, sum)
					VMOVUPS(sum, at(gainer).Idx(j, 1))
					if subtract {
						VMOVUPS(at(losers[l]).Idx(j, 1), sum)
						VPSUBQ(units, sum, sum)
						VMOVUPS(sum, at(losers[l]).Idx(j, 1))
					}
				}
				VMOVUPD(x, at(row).Idx(j, 1))
				VANDPD(unsigned, x, x)
				VMAXPD(x, largest, largest)
			})
			ADDQ(rowBytes, row)
		})
	}
	withLimbs := func(limbs int) func() {
		return func() { branch(length("from"), func() { rows(limbs, true) }, func() { rows(limbs, false) }) }
	}
	branch(address(limb(1).Len()), withLimbs(2), withLimbs(1))
	s.returnLargest(largest)
}

const extractProductsSignature = "func(limbs [3][]int64, remainders, rows, factors []float64, stride int, magics [3]float64) float64"

func (s isa) extractProducts() {
	TEXT("extractProducts"+s.name, NOSPLIT, extractProductsSignature)
	if s == avx2 {
		extractInterleaved()
		return
	}
	remainders, rows, factors, count, rowBytes := base("remainders"), base("rows"), base("factors"), length("factors"), integer("stride")
	SHLQ(U8(3), rowBytes)
	var magics, sums [3]reg.VecVirtual
	for i := range magics {
		magics[i] = s.splat64(Load(Param("magics").Index(i), XMM()))
	}
	unsigned, largest := s.splat64(constant(1<<63-1)), s.zero()
	loop(rowBytes, s.bytes, func(j reg.GPVirtual) {
		for i := range sums {
			sums[i] = s.zero()
		}
		place := copyOf(j)
		loop(count, 1, func(i reg.GPVirtual) {
			x := s.splat64(at(factors).Idx(i, 8))
			VMULPD(at(rows).Idx(place, 1), x, x)
			for limb, magic := range magics {
				VPADDQ(s.takeUnits(x, magic), sums[limb], sums[limb])
			}
			VMOVUPD(x, at(remainders).Idx(place, 1))
			VANDPD(unsigned, x, x)
			VMAXPD(x, largest, largest)
			ADDQ(rowBytes, place)
		})
		for i, sum := range sums {
			limb := at(Load(Param("limbs").Index(i).Base(), GP64())).Idx(j, 1)
			VPADDQ(limb, sum, sum)
			VMOVUPS(sum, limb)
		}
	})
	s.returnLargest(largest)
}

// takeUnits returns the whole units in x, and leaves the remainder there.
func (s isa) takeUnits(x, magic reg.Register) reg.VecVirtual {
	rounded, units := s.vector(), s.vector()
	VADDPD(magic, x, rounded)
	VPSUBQ(magic, rounded, units)
	VSUBPD(magic, rounded, rounded)
	VSUBPD(rounded, x, x)
	return units
}

func (s isa) returnLargest(largest reg.VecVirtual) {
	if s == avx512 {
		half := YMM()
		VEXTRACTF64X4(U8(1), largest, half)
		VMAXPD(half, largest.AsY(), largest.AsY())
	}
	Store(fold(largest.AsY(), 8, VMAXPD), ReturnIndex(0))
	finish()
}

func maxMasked() {
	TEXT("maxMaskedAVX2", NOSPLIT, "func(words []uint32, mask uint64) uint32")
	words, count := base("words"), length("words")
	mask, whole := avx2.splat64(argument("mask")), copyOf(count)
	ANDQ(I8(-16), whole)
	largest := []reg.VecVirtual{avx2.zero(), avx2.zero()}
	loop(whole, 16, func(i reg.GPVirtual) {
		for part, v := range largest {
			x := YMM()
			VPAND(at(words).Idx(i, 4).Offset(32*part), mask, x)
			VPMAXUD(x, v, v)
		}
	})
	LEAQ(at(words).Idx(whole, 4), words)
	SUBQ(whole, count)
	loop(count, 1, func(i reg.GPVirtual) {
		x := YMM()
		VMOVD(at(words).Idx(i, 4), x.AsX())
		VPAND(x, mask, x)
		VPMAXUD(x, largest[0], largest[0])
		VPSHUFD(U8(0xb1), mask, mask) // the next word is under the other half
	})
	VPMAXUD(largest[1], largest[0], largest[0])
	result := GP32()
	VMOVD(fold(largest[0], 4, VPMAXUD), result)
	Store(result, ReturnIndex(0))
	finish()
}
