package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	box       = 0x1p40
	unordered = 3 // predicates of VCMPPS and VCMPPD
	equal     = 0
	lessThan  = 1
	atMost    = 2
	differs   = 12 // and neither is NaN
)

// rowsKernel is widen or centre, for source values of size bytes.
type rowsKernel struct {
	isa
	size    int
	centred bool

	dst, centre             reg.Register
	masks                   []reg.Register // of the last, partial eight values of a row
	zoom, low, high, factor reg.Register
}

func (k rowsKernel) emit() {
	const shared = "rows, ahead []int32, dims int, transform, factors []float64"
	bits := 8 * k.size
	if k.centred {
		TEXT(fmt.Sprint("centre", bits, k.name), NOSPLIT,
			fmt.Sprintf("func(dst []float32, src []float%d, %s, centre []float64, zoom float64)", bits, shared))
		k.centre = base("centre")
		k.zoom, k.low, k.high = k.splat64(argument("zoom")), k.splat64(double(-box)), k.splat64(double(box))
	} else {
		TEXT(fmt.Sprint("widen", bits, k.name), NOSPLIT, fmt.Sprintf("func(dst []float64, src []float%d, %s)", bits, shared))
	}
	k.dst = base("dst")
	k.factor = k.splat64(double(1))
	whole := integer("dims") // becomes the number of values before the last one to eight
	rowBytes, tail := copyOf(whole), copyOf(whole)
	IMUL3Q(U8(k.size), rowBytes, rowBytes)
	DECQ(whole)
	ANDQ(I8(-8), whole)
	SUBQ(whole, tail)
	k.makeMasks(tail)
	branch(length("transform"), func() { k.rows(whole, rowBytes, true) }, func() { k.rows(whole, rowBytes, false) })
	finish()
}

var window Mem

// makeMasks selects the first count of eight values.
func (k *rowsKernel) makeMasks(count reg.GPVirtual) {
	if window == (Mem{}) {
		window = GLOBL("window", RODATA|NOPTR)
		for i := range 16 {
			DATA(4*i, I32(i/8-1))
		}
	}
	table := GP64()
	LEAQ(window, table)
	NEGQ(count)
	ones := at(table).Idx(count, 4).Offset(32)
	if k.isa == avx512 {
		mask := K()
		VPMOVD2M(avx2.load(ones), mask)
		k.masks = []reg.Register{mask}
		return
	}
	for part := range k.parts() {
		mask := YMM()
		if k.size == 4 {
			VMOVUPS(ones.Offset(16*part), mask.AsX())
		} else {
			VPMOVSXDQ(ones.Offset(16*part), mask)
		}
		k.masks = append(k.masks, mask)
	}
}

func (k rowsKernel) rows(whole, rowBytes reg.Register, transformed bool) {
	list, ahead, src := base("rows"), base("ahead"), base("src")
	loop(length("rows"), 1, func(i reg.GPVirtual) {
		row, next := rowAt(src, at(list).Idx(i, 4), rowBytes), rowAt(src, at(ahead).Idx(i, 4), rowBytes)
		var steps reg.Register
		if transformed {
			steps = base("transform")
			branch(length("factors"), func() {
				number := GP64()
				MOVLQSX(at(list).Idx(i, 4), number)
				VBROADCASTSD(at(base("factors")).Idx(number, 8), k.factor)
			}, nil)
		}
		loop(whole, 8, func(j reg.GPVirtual) {
			PREFETCHT0(at(next).Idx(j, uint8(k.size)))
			k.eight(row, steps, j, false)
		})
		PREFETCHT0(at(next).Idx(rowBytes, 1).Offset(-1))
		k.eight(row, steps, whole, true)
	})
}

// eight converts the values of row from the j-th on. Steps is nil without a transform.
func (k rowsKernel) eight(row, steps, j reg.Register, partial bool) {
	lanes := 8 / k.parts()
	for part := range k.parts() {
		x := k.read(at(row).Idx(j, uint8(k.size)).Offset(part*lanes*k.size), part, partial)
		if steps != nil {
			k.transform(x, at(steps).Offset(part*k.bytes))
		}
		if !k.centred {
			VMOVUPD(x, at(k.dst).Offset(part*k.bytes))
			continue
		}
		VSUBPD(at(k.centre).Idx(j, 8).Offset(part*k.bytes), x, x)
		VMULPD(k.zoom, x, x)
		VMAXPD(k.low, x, x)
		VMINPD(k.high, x, x)
		if k.isa == avx512 {
			VCVTPD2PS(x, x.AsY())
			VMOVUPS(x.AsY(), at(k.dst))
		} else {
			VCVTPD2PSY(x, x.AsX())
			VMOVUPS(x.AsX(), at(k.dst).Offset(16*part))
		}
	}
	if k.centred {
		ADDQ(U8(32), k.dst)
	} else {
		ADDQ(U8(64), k.dst)
	}
	if steps != nil {
		ADDQ(U32(3*64), steps)
	}
}

func (k rowsKernel) read(from Mem, part int, partial bool) reg.VecVirtual {
	x := k.vector()
	switch {
	case !partial && k.size == 4:
		VCVTPS2PD(from, x)
	case !partial:
		VMOVUPD(from, x)
	case k.isa == avx512 && k.size == 4:
		VCVTPS2PD_Z(from, k.masks[part], x)
	case k.isa == avx512:
		VMOVUPD_Z(from, k.masks[part], x)
	case k.size == 4:
		VMASKMOVPS(from, k.masks[part].(reg.Vec).AsX(), x.AsX())
		VCVTPS2PD(x.AsX(), x)
	default:
		VMASKMOVPD(from, k.masks[part], x)
	}
	return x
}

func (k rowsKernel) transform(x reg.VecVirtual, steps Mem) {
	probe := k.vector()
	VSUBPD(x, x, probe) // NaN if x is NaN or Inf
	k.replace(x, steps, probe, unordered, probe)
	VSUBPD(steps.Offset(64), x, x)
	VMULPD(steps.Offset(128), x, x)
	VMULPD(k.factor, x, x)
}

func narrow() {
	TEXT("narrowAVX2", NOSPLIT, "func(dst []float32, src []float64) bool")
	dst, src, changed := base("dst"), base("src"), avx2.zero()
	loop(length("src"), 4, func(i reg.GPVirtual) {
		x, back := avx2.load(at(src).Idx(i, 8)), YMM()
		VCVTPD2PSY(x, back.AsX())
		VMOVUPS(back.AsX(), at(dst).Idx(i, 4))
		VCVTPS2PD(back.AsX(), back)
		VCMPPD(U8(differs), x, back, back)
		VORPD(back, changed, changed)
	})
	exact := GP8()
	VPTEST(changed, changed)
	SETEQ(exact)
	Store(exact, ReturnIndex(0))
	finish()
}
