// Package kernel holds the inner loops. Each has a plain-Go twin in the file that describes it, and assembly
// for the CPUs on which it pays. The amd64 assembly is written by the program in gen, and that for arm64 by hand.
// The package may import nothing of this project's.
//
// Widen, the distances, Memberships and the limbs have the same bits on every CPU. The filters and the sweep only
// bound distances, and each CPU may bound them in its own way.
package kernel

import (
	"fmt"
	"slices"
)

//go:generate go run -C gen . -out ../kernel_amd64.s -pkg kernel

// lanes is the number of float64 values that the canonical distance handles side by side.
const lanes = 8

// Stride is the length to which a row of dims values is padded with zeros.
func Stride(dims int) int { return (dims + lanes - 1) &^ (lanes - 1) }

// set is one implementation of every kernel.
type set struct {
	name string
	// levels is the largest magnitude in a row's 8-bit code.
	levels int32
	// shortSums says that the filter adds products in 16 bits.
	shortSums bool

	widen32         func(dst []float64, src []float32, rows, ahead []int32, dims int, transform, factors []float64)
	widen64         func(dst, src []float64, rows, ahead []int32, dims int, transform, factors []float64)
	centre32        func(dst, src []float32, rows, ahead []int32, dims int, transform, factors, centre []float64, zoom float64)
	centre64        func(dst []float32, src []float64, rows, ahead []int32, dims int, transform, factors, centre []float64, zoom float64)
	roots           func(dst, src []float64)
	narrow          func(dst []float32, src []float64) bool
	distances       func(dst, points []float64, from []int32, centroids []float64, to []int32, stride int)
	extractLimbs    func(limbs [2][]int64, rows []float64, dims int, from, to []int32, magics [2]float64) float64
	extractProducts func(limbs [3][]int64, remainders, rows, factors []float64, stride int, magics [3]float64) float64
	columnDistances func(dst, columns, points []float64, line, dims, stride int) // may be nil
	memberships     func(shares, masses, weights []float64, series *powerSeries, exponent, inverse float64)
	maxMasked       func(words []uint32, mask uint64) uint32
	quantize        func(dst []byte, src []float32, stride int, levels, halfRun float32)
	pack            func(panel []uint32, src []byte, rowBytes int, rows []int32, words int)
	filter          func(call filterCall) int
	measure         func(lower, upper []float32, codes, book []byte, rows, centroids []int32, sizes *pairSizes)
	scanFloats      func(found *Found, scores []float32, panel, tile []uint32, words int, epsilon float32)
	contenders      func(found *Found, masks []uint32, scores []float32)
	shorten         func(dst []byte, src []float32, stride, codeBytes int, perLevel float32)
	sweep           func(call sweepCall)
	grow            func(upper []float32, labels []int32, drift []float32)
	shrink          func(lower, least []float32, drift float32)
	changed         func(dst, before, after []int32, mask int32) int
	exhausted       func(dst, margins []int32, losses []float32) int
	contested       func(dst []int32, lower, upper []float32) int
}

var generic = set{
	name: "generic", levels: 127,
	widen32: widenGo[float32], widen64: widenGo[float64], centre32: centreGo[float32], centre64: centreGo[float64],
	roots: rootsGo, narrow: narrowGo, distances: distancesGo, extractLimbs: extractLimbsGo, extractProducts: extractProductsGo, memberships: membershipsGo, maxMasked: maxMaskedGo,
	quantize: quantizeGo, pack: packGo, filter: filterGo, measure: measureGo, scanFloats: scanFloatsGo, contenders: contendersGo,
	shorten: shortenGo, sweep: sweepGo, grow: growGo, shrink: shrinkGo, contested: contestedGo, changed: changedGo, exhausted: exhaustedGo,
}

var (
	sets   = append(accelerated(), generic)
	active set
)

func init() { active = sets[0] }

// Names lists the kernel sets that this CPU can run, the fastest first.
func Names() []string {
	names := make([]string, len(sets))
	for i, s := range sets {
		names[i] = s.name
	}
	return names
}

// Name returns the set in use.
func Name() string { return active.name }

// Use chooses a set for the whole process. No job may be open, since codes and tiles belong to a set.
func Use(name string) error {
	i := slices.Index(Names(), name)
	if i < 0 {
		return fmt.Errorf("this CPU has the kernels %v, not %q", Names(), name)
	}
	active = sets[i]
	return nil
}
