package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The lengths of the two series in a powerSeries.
const logTerms, expTerms = 9, 12

func (s isa) memberships() {
	TEXT("memberships"+s.name, NOSPLIT, "func(shares, masses, weights []float64, series *byte, exponent, inverse float64)")
	shares, masses, weights, line, size := base("shares"), base("masses"), base("weights"), length("weights"), length("masses")
	loop(line, s.bytes/8, func(row reg.GPVirtual) {
		eachCluster := func(body func(share, mass Mem)) {
			i, top := copyOf(row), label("cluster")
			Label(top)
			body(at(shares).Idx(i, 8), at(masses).Idx(i, 8))
			ADDQ(line, i)
			CMPQ(i, size)
			JLT(LabelRef(top))
		}
		least, total := s.splat64(double(math.Inf(1))), s.zero()
		eachCluster(func(_, mass Mem) { VMINPD(mass, least, least) })
		eachCluster(func(share, mass Mem) {
			distance, ratio := s.load(mass), s.vector()
			VDIVPD(distance, least, ratio)
			s.replace(ratio, s.splat64(double(1)), distance, equal, least)
			VMOVUPD(ratio, mass)
			s.power(ratio, argument("exponent"))
			VMOVUPD(ratio, share)
			VADDPD(ratio, total, total)
		})
		VDIVPD(total, s.splat64(double(1)), total)
		common := s.load(total)
		s.power(common, argument("inverse"))
		VMULPD(at(weights).Idx(row, 8), common, common)
		eachCluster(func(share, mass Mem) {
			u := s.vector()
			VMULPD(share, total, u)
			VMOVUPD(u, share)
			VMULPD(common, u, u)
			VMULPD(mass, u, u)
			VMOVUPD(u, mass)
		})
	})
	finish()
}

// power raises x in place.
func (s isa) power(x reg.VecVirtual, p Mem) {
	splat := func(value float64) reg.VecVirtual { return s.splat64(double(value)) }
	notOne := copyOf(p)
	SUBQ(double(1), notOne)
	branch(notOne, func() {
		exponent, z, log, t := s.vector(), s.vector(), s.vector(), s.vector()
		VPADDQ(s.splat64(constant(math.Float64bits(1)-math.Float64bits(math.Sqrt2/2))), x, exponent)
		VPSRLQ(U8(52), exponent, exponent)
		VPSLLQ(U8(52), exponent, t)
		one := splat(1)
		VPADDQ(one, x, z)
		VPSUBQ(t, z, z)
		VADDPD(one, z, t)
		VSUBPD(one, z, z)
		VDIVPD(t, z, z)
		VORPD(splat(0x1p52), exponent, log)
		VSUBPD(splat(0x1p52+1023), log, log)
		VMULPD(z, z, t)
		VFMADD231PD(s.horner(0, logTerms, t), z, log)
		VMULPD(s.splat64(p), log, log)

		rounded, shifter := s.vector(), splat(0x1.8p52)
		VADDPD(shifter, log, rounded)
		VSUBPD(shifter, rounded, t)
		VSUBPD(t, log, t)
		VPSLLQ(U8(52), rounded, rounded)
		VPADDQ(s.horner(logTerms, expTerms, t), rounded, rounded)
		s.replace(rounded, s.zero(), x, lessThan, splat(0x1p-1000))
		s.replace(rounded, s.zero(), log, lessThan, splat(-1000))
		VMOVUPD(rounded, x)
	}, nil)
}

// horner evaluates the polynomial whose coefficients are some of the series'.
func (s isa) horner(first, count int, x reg.Register) reg.VecVirtual {
	series := at(integer("series"))
	sum := s.splat64(series.Offset(8 * first))
	for i := 1; i < count; i++ {
		VFMADD213PD(s.splat64(series.Offset(8*(first+i))), x, sum)
	}
	return sum
}
