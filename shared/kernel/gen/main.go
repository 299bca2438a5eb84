// Command gen writes the amd64 kernels. What each computes is told by its plain-Go twin in the package above.
package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa is an instruction set, known by the size of its vectors.
type isa struct {
	name  string
	bytes int
}

var (
	avx2   = isa{"AVX2", 32}
	avx512 = isa{"AVX512", 64}
)

func main() {
	for _, set := range []isa{avx2, avx512} {
		for _, size := range []int{4, 8} {
			rowsKernel{isa: set, size: size}.emit()
			rowsKernel{isa: set, size: size, centred: true}.emit()
		}
		set.distances()
		set.extractLimbs()
		set.extractProducts()
		set.memberships()
		set.contenders()
		set.filter()
		set.measure()
		scanKernel{isa: set, word: floatWords}.emit()
		set.sweep()
	}
	columnDistances()
	maxMasked()
	quantize()
	shorten()
	pack()
	roots()
	narrow()
	grow()
	shrink()
	contested()
	exhausted()
	changed()
	Generate()
}

func (s isa) vector() reg.VecVirtual {
	if s == avx512 {
		return ZMM()
	}
	return YMM()
}

// parts is the number of vectors that hold eight float64.
func (s isa) parts() int { return 64 / s.bytes }

func (s isa) zero() reg.VecVirtual {
	v := s.vector()
	VXORPS(v, v, v)
	return v
}

func (s isa) load(from Op) reg.VecVirtual {
	v := s.vector()
	VMOVUPS(from, v)
	return v
}

// splat32 and splat64 fill a vector with the value at from.
func (s isa) splat32(from Op) reg.VecVirtual {
	v := s.vector()
	VBROADCASTSS(from, v)
	return v
}

func (s isa) splat64(from Op) reg.VecVirtual {
	v := s.vector()
	VBROADCASTSD(from, v)
	return v
}

var constants = map[uint64]Mem{}

// constant returns read-only memory that starts with bits.
func constant(bits uint64) Mem {
	if _, ok := constants[bits]; !ok {
		constants[bits] = ConstData(fmt.Sprintf("bits%x", bits), U64(bits))
	}
	return constants[bits]
}

func single(x float32) Mem { return constant(uint64(math.Float32bits(x))) }
func double(x float64) Mem { return constant(math.Float64bits(x)) }

func base(slice string) reg.Register   { return Load(Param(slice).Base(), GP64()) }
func length(slice string) reg.Register { return Load(Param(slice).Len(), GP64()) }
func integer(name string) reg.Register { return Load(Param(name), GP64()) }

// argument returns the address of a scalar parameter.
func argument(name string) Mem { return address(Param(name)) }

func address(component gotypes.Component) Mem {
	resolved, err := component.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

func at(pointer reg.Register) Mem { return Mem{Base: pointer} }

func copyOf(from Op) reg.GPVirtual {
	r := GP64()
	MOVQ(from, r)
	return r
}

// rowAt returns the address of the row of matrix whose number is the int32 at index.
func rowAt(matrix Op, index Mem, rowBytes Op) reg.GPVirtual {
	row := GP64()
	MOVLQSX(index, row)
	IMULQ(rowBytes, row)
	ADDQ(matrix, row)
	return row
}

var labels int

func label(name string) string {
	labels++
	return fmt.Sprintf("%s%d", name, labels)
}

// loop emits: for i := 0; i < end; i += step { body(i) }.
func loop(end Op, step int, body func(i reg.GPVirtual)) {
	top, done, i := label("loop"), label("done"), GP64()
	XORL(i.As32(), i.As32())
	CMPQ(i, end)
	JGE(LabelRef(done))
	Label(top)
	body(i)
	ADDQ(U32(step), i)
	CMPQ(i, end)
	JLT(LabelRef(top))
	Label(done)
}

// unrolled is loop for a body that takes count steps at once. That is times while so many are left, and then 1.
func unrolled(end Op, step, times int, body func(i reg.GPVirtual, count int)) {
	i, next := GP64(), GP64()
	XORL(i.As32(), i.As32())
	for _, count := range []int{times, 1} {
		top, done := label("loop"), label("done")
		Label(top)
		LEAQ(at(i).Offset(count*step), next)
		CMPQ(next, end)
		JGT(LabelRef(done))
		body(i, count)
		ADDQ(U32(count*step), i)
		JMP(LabelRef(top))
		Label(done)
	}
}

// branch emits: if value != 0 { nonzero() } else { zero() }. Zero may be nil.
func branch(value Op, nonzero, zero func()) {
	otherwise, done := label("else"), label("done")
	CMPQ(value, U8(0))
	JEQ(LabelRef(otherwise))
	nonzero()
	if zero == nil {
		Label(otherwise)
		return
	}
	JMP(LabelRef(done))
	Label(otherwise)
	zero()
	Label(done)
}

// replace puts with into the lanes of x in which a stands to b as the predicate says.
func (s isa) replace(x reg.Register, with Op, a reg.Register, predicate uint8, b reg.Register) {
	if s == avx512 {
		mask := K()
		VCMPPD(U8(predicate), b, a, mask)
		VBLENDMPD(with, x, mask, x)
	} else {
		mask := YMM()
		VCMPPD(U8(predicate), b, a, mask)
		VBLENDVPD(mask, with, x, x)
	}
}

// fold reduces a 32-byte vector of lanes of size bytes by halves, and returns a register with the result in each lane.
func fold(v reg.Register, size int, op func(...Op)) reg.VecVirtual {
	sum, half := XMM(), XMM()
	VEXTRACTF128(U8(1), v, half)
	op(half, v.(reg.Vec).AsX(), sum)
	VPSHUFD(U8(0x4e), sum, half)
	op(half, sum, sum)
	if size == 4 {
		VPSHUFD(U8(0xb1), sum, half)
		op(half, sum, sum)
	}
	return sum
}

func finish() {
	VZEROUPPER()
	RET()
}
