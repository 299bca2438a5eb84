package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	panelRows = 32
	panelLine = 4 * panelRows
	tileGroup = 8
	tileLine  = 4 * tileGroup
	tiny      = 0x1p-100
)

// The fields of Found. Until the end of a scan, Lower and Next hold the two best scores, and Upper the
// multiplier that turns a dot product into a score.
const (
	foundIndex = iota * panelLine
	foundLower
	foundNext
	foundUpper
	foundOthers
	foundBase
	foundSlack
)

// word is what four bytes of a row hold.
type word int

const (
	floatWords word = iota
	shortWords
)

// scanKernel keeps two vectors of rows against several centroids in registers.
type scanKernel struct {
	isa
	word word

	found, scores, panel, panelEnd, words reg.Register
}

func (k scanKernel) emit() {
	TEXT("scanFloats"+k.name, NOSPLIT, "func(found *byte, scores []float32, panel, tile []uint32, words int, epsilon float32)")
	k.found, k.panel, k.words, k.panelEnd = integer("found"), base("panel"), integer("words"), GP64()
	end := base("tile")
	LEAQ(at(end).Idx(length("tile"), 4), end)
	SHLQ(U8(5), k.words) // now the size of a group's values; a panel's is four times that
	loop(U32(panelLine), 2*k.bytes, func(rows reg.GPVirtual) {
		k.scores = base("scores")
		ADDQ(rows, k.scores)
		LEAQ(at(k.panel).Idx(k.words, 4), k.panelEnd)
		k.begin(0)
		k.begin(k.bytes)
		index := k.zero()
		k.eachGroup(base("tile"), end, func(dots [][2]reg.VecVirtual, head Mem) { k.keepBest(dots, head.Offset(tileLine), index) })
		k.bound(0)
		k.bound(k.bytes)
		ADDQ(U32(2*k.bytes), k.found)
		ADDQ(U32(2*k.bytes), k.panel)
	})
	finish()
}

func (k scanKernel) begin(rows int) {
	far, multiplier := k.splat32(single(float32(math.Inf(1)))), k.splat32(single(-2))
	VMOVUPS(k.zero(), at(k.found).Offset(foundIndex+rows))
	VMOVUPS(far, at(k.found).Offset(foundLower+rows))
	VMOVUPS(far, at(k.found).Offset(foundNext+rows))
	VMOVUPS(multiplier, at(k.found).Offset(foundUpper+rows))
}

// eachGroup moves group through a tile, up to end. Use is given a few centroids' products, and their place in the
// first line.
func (k scanKernel) eachGroup(group, end reg.Register, use func(dots [][2]reg.VecVirtual, head Mem)) {
	top := label("group")
	Label(top)
	width := k.bytes / 8 // as many centroids as there are registers for
	for first := 0; first < tileGroup; first += width {
		use(k.products(group, first, width), at(group).Offset(4*first))
	}
	LEAQ(at(group).Idx(k.words, 1).Offset(2*tileLine), group)
	CMPQ(group, end)
	JCS(LabelRef(top))
}

// products returns the dot products of both vectors of rows with width centroids of a group.
func (k scanKernel) products(group reg.Register, first, width int) [][2]reg.VecVirtual {
	dots := make([][2]reg.VecVirtual, width)
	for c := range dots {
		for r := range 2 {
			dots[c][r] = k.zero()
		}
	}
	x, values, top := copyOf(k.panel), copyOf(group), label("word")
	Label(top)
	rows := [2]reg.VecVirtual{k.load(at(x)), k.load(at(x).Offset(k.bytes))}
	for c := range dots {
		centroid := k.splat32(at(values).Offset(2*tileLine + 4*(first+c)))
		for r, dot := range dots[c] {
			switch {
			case k.word == floatWords:
				VFMADD231PS(centroid, rows[r], dot)
			case k.isa == avx512:
				VPDPWSSD(centroid, rows[r], dot)
			default:
				sums := YMM()
				VPMADDWD(centroid, rows[r], sums)
				VPADDD(sums, dot, dot)
			}
		}
	}
	ADDQ(U32(panelLine), x)
	ADDQ(U8(tileLine), values)
	CMPQ(x, k.panelEnd)
	JCS(LabelRef(top))
	return dots
}

// keepBest turns the products into scores, and keeps each row's best two. It advances index past the centroids.
func (k scanKernel) keepBest(dots [][2]reg.VecVirtual, biases Mem, index reg.VecVirtual) {
	for r := range 2 {
		found := at(k.found).Offset(r * k.bytes)
		which, best, second := k.load(found.Offset(foundIndex)), k.load(found.Offset(foundLower)), k.load(found.Offset(foundNext))
		for c := range dots {
			score, spare := dots[c][r], k.splat32(biases.Offset(4*c))
			VFMADD132PS(found.Offset(foundUpper), spare, score)
			VMOVUPS(score, at(k.scores).Offset(c*panelLine+r*k.bytes))
			if k.isa == avx512 {
				better := K()
				VCMPPS(U8(lessThan), best, score, better)
				VPADDD_BCST(constant(uint64(c)), index, better, which)
			} else {
				number := k.splat32(constant(uint64(c)))
				VPADDD(index, number, number)
				VCMPPS(U8(lessThan), best, score, spare)
				VBLENDVPS(spare, number, which, which)
			}
			VMAXPS(best, score, spare)
			VMINPS(score, best, best)
			VMINPS(spare, second, second)
		}
		VMOVUPS(which, found.Offset(foundIndex))
		VMOVUPS(best, found.Offset(foundLower))
		VMOVUPS(second, found.Offset(foundNext))
	}
	VPADDD(k.splat32(constant(uint64(len(dots)))), index, index)
	ADDQ(U32(len(dots)*panelLine), k.scores)
}

// bound turns one vector of rows' scores into bounds, as Found.bound does.
func (k scanKernel) bound(rows int) {
	found, norm, slack := at(k.found).Offset(rows), k.zero(), k.zero()
	loop(k.words, tileLine, func(word reg.GPVirtual) {
		x := k.load(at(k.panel).Idx(word, 4).Offset(rows))
		VFMADD231PS(x, x, norm)
	})
	b := k.newBounder(norm, slack, argument("epsilon"))
	VMOVUPS(b.base, found.Offset(foundBase))
	VMOVUPS(slack, found.Offset(foundSlack))
	best := k.load(found.Offset(foundLower))
	VMOVUPS(k.lowerBound(k.load(found.Offset(foundNext)), b.base, slack), found.Offset(foundNext))
	VMOVUPS(k.lowerBound(best, b.base, slack), found.Offset(foundLower))
	VMOVUPS(b.upperBound(best), found.Offset(foundUpper))
}

// bounder follows Found.bound for one vector of rows. Share is ε times their norms.
type bounder struct {
	isa
	norm, margin, slack, epsilon, share, base reg.VecVirtual
}

func (s isa) newBounder(norm, slack reg.VecVirtual, epsilon Mem) bounder {
	b := bounder{s, norm, s.splat32(single(tiny)), slack, s.splat32(epsilon), s.vector(), s.vector()}
	VMULPS(b.epsilon, norm, b.share)
	VSUBPS(b.share, norm, b.base)
	VSUBPS(b.margin, b.base, b.base)
	return b
}

// square turns a score into the square of its lower bound, without the slack.
func (s isa) square(score reg.Register, base Op) {
	VADDPS(base, score, score)
	VMAXPS(s.zero(), score, score)
}

// lowerBound returns the bound that a score gives, and leaves its square in score.
func (s isa) lowerBound(score reg.Register, base, slack Op) reg.VecVirtual {
	root := s.vector()
	s.square(score, base)
	VSQRTPS(score, root)
	VSUBPS(slack, root, root)
	return root
}

// upperBound takes the square of the best score, and uses up the bounder.
func (b bounder) upperBound(high reg.Register) reg.VecVirtual {
	root := b.vector()
	VFMADD231PS(b.splat32(single(6)), b.share, high)
	VFMADD231PS(b.splat32(single(2)), b.margin, high)
	VMULPS(b.splat32(single(5)), b.epsilon, b.epsilon)
	VFMADD231PS(b.epsilon, high, high)
	VSQRTPS(high, root)
	VADDPS(b.slack, root, root)
	// From 2^76 on this overflows to +Inf, and below that it adds next to nothing.
	VADDPS(b.norm, high, high)
	VMULPS(b.splat32(single(0x1p52)), high, high)
	VFMADD231PS(b.splat32(single(0x1p-126)), high, root)
	return root
}

// scoreLimit follows its namesake, for a reach of upper plus slack. It overwrites upper with the result.
func (s isa) scoreLimit(upper reg.VecVirtual, slack, base Op) reg.VecVirtual {
	VADDPS(slack, upper, upper)
	VMULPS(upper, upper, upper)
	VMULPS(s.splat32(single(1+0x1p-18)), upper, upper)
	VFNMADD231PS(base, s.splat32(single(1-0x1p-18)), upper)
	return upper
}

func (s isa) contenders() {
	TEXT("contenders"+s.name, NOSPLIT, "func(found *byte, masks []uint32, scores []float32)")
	found, size := integer("found"), length("scores")
	SHLQ(U8(2), size)
	type lanes struct{ limit, least, mask reg.VecVirtual }
	loop(U32(panelLine), 2*s.bytes, func(rows reg.GPVirtual) {
		var both [2]lanes
		for r := range both {
			fields := at(found).Idx(rows, 1).Offset(r * s.bytes)
			limit := s.scoreLimit(s.load(fields.Offset(foundUpper)), fields.Offset(foundSlack), fields.Offset(foundBase))
			both[r] = lanes{limit, s.splat32(single(float32(math.Inf(1)))), s.vector()}
		}
		masks, scores := base("masks"), base("scores")
		ADDQ(rows, masks)
		ADDQ(rows, scores)
		loop(size, 32*panelLine, func(done reg.GPVirtual) {
			count, full, bit := copyOf(size), copyOf(U32(32*panelLine)), s.splat32(constant(1))
			SUBQ(done, count)
			CMPQ(count, full)
			CMOVQGT(full, count)
			for _, l := range both {
				VBROADCASTSS(constant(1<<32-1), l.mask)
			}
			loop(count, panelLine, func(centroid reg.GPVirtual) {
				for r, l := range both {
					s.strike(s.load(at(scores).Idx(centroid, 1).Offset(r*s.bytes)), l.limit, l.least, l.mask, bit)
				}
				VPADDD(bit, bit, bit)
			})
			for r, l := range both {
				VMOVUPS(l.mask, at(masks).Offset(r*s.bytes))
			}
			ADDQ(count, scores)
			ADDQ(U32(panelLine), masks)
		})
		for r, l := range both {
			fields := at(found).Idx(rows, 1).Offset(r * s.bytes)
			VMOVUPS(s.lowerBound(l.least, fields.Offset(foundBase), fields.Offset(foundSlack)), fields.Offset(foundOthers))
		}
	})
	finish()
}

// strike clears bit in the masks of the lanes whose score is over the limit, and keeps the least such score in least.
func (s isa) strike(score, limit, least, mask, bit reg.VecVirtual) {
	if s == avx512 {
		over := K()
		VCMPPS(U8(lessThan), score, limit, over)
		VPXORD(bit, mask, over, mask)
		VMINPS(score, least, over, least)
		return
	}
	over, spare := YMM(), YMM()
	VCMPPS(U8(lessThan), score, limit, over)
	VPAND(bit, over, spare)
	VPXOR(spare, mask, mask)
	VMINPS(score, least, spare)
	VBLENDVPS(over, spare, least, least)
}
