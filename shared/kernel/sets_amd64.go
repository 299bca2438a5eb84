package kernel

import "golang.org/x/sys/cpu"

func accelerated() []set {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	avx2 := set{
		name:      "avx2",
		levels:    63, // VPMADDUBSW saturates unless one operand has 7 bits
		shortSums: true,
		widen32:   widen32AVX2, widen64: widen64AVX2, centre32: centre32AVX2, centre64: centre64AVX2,
		narrow: narrowAVX2, distances: distancesAVX2, extractLimbs: extractLimbsAVX2, extractProducts: extractProductsAVX2, memberships: membershipsAVX2,
		maxMasked: maxMaskedAVX2, columnDistances: columnDistancesAVX2,
		quantize: quantizeAVX2, pack: packAVX2, filter: filterAVX2, measure: measureAVX2, scanFloats: scanFloatsAVX2, contenders: contendersAVX2,
		shorten: shortenAVX2, sweep: sweepAVX2, grow: growAVX2, shrink: shrinkAVX2, contested: contestedAVX2, changed: changedAVX2,
		exhausted: exhaustedAVX2, roots: rootsAVX2,
	}
	if !cpu.X86.HasAVX512VNNI || !cpu.X86.HasAVX512VL || !cpu.X86.HasAVX512DQ || !cpu.X86.HasAVX512BW {
		return []set{avx2}
	}
	// The kernels that are limited by loads gain nothing from wider vectors.
	avx512 := avx2
	avx512.name, avx512.levels, avx512.shortSums = "avx512", 127, false
	avx512.widen32, avx512.widen64 = widen32AVX512, widen64AVX512
	avx512.centre32, avx512.centre64 = centre32AVX512, centre64AVX512
	avx512.distances, avx512.extractLimbs, avx512.sweep = distancesAVX512, extractLimbsAVX512, sweepAVX512
	avx512.extractProducts, avx512.memberships = extractProductsAVX512, membershipsAVX512
	avx512.filter, avx512.measure = filterAVX512, measureAVX512
	avx512.scanFloats, avx512.contenders = scanFloatsAVX512, contendersAVX512
	return []set{avx512, avx2}
}

func widen32AVX2(dst []float64, src []float32, rows, ahead []int32, dims int, transform, factors []float64)
func widen32AVX512(dst []float64, src []float32, rows, ahead []int32, dims int, transform, factors []float64)
func widen64AVX2(dst, src []float64, rows, ahead []int32, dims int, transform, factors []float64)
func widen64AVX512(dst, src []float64, rows, ahead []int32, dims int, transform, factors []float64)
func centre32AVX2(dst, src []float32, rows, ahead []int32, dims int, transform, factors, centre []float64, zoom float64)
func centre32AVX512(dst, src []float32, rows, ahead []int32, dims int, transform, factors, centre []float64, zoom float64)
func centre64AVX2(dst []float32, src []float64, rows, ahead []int32, dims int, transform, factors, centre []float64, zoom float64)
func centre64AVX512(dst []float32, src []float64, rows, ahead []int32, dims int, transform, factors, centre []float64, zoom float64)
func rootsAVX2(dst, src []float64)
func narrowAVX2(dst []float32, src []float64) bool
func distancesAVX2(dst, points []float64, from []int32, centroids []float64, to []int32, stride int)
func distancesAVX512(dst, points []float64, from []int32, centroids []float64, to []int32, stride int)
func columnDistancesAVX2(dst, columns, points []float64, line, dims, stride int)
func extractLimbsAVX2(limbs [2][]int64, rows []float64, dims int, from, to []int32, magics [2]float64) float64
func extractLimbsAVX512(limbs [2][]int64, rows []float64, dims int, from, to []int32, magics [2]float64) float64
func extractProductsAVX2(limbs [3][]int64, remainders, rows, factors []float64, stride int, magics [3]float64) float64
func extractProductsAVX512(limbs [3][]int64, remainders, rows, factors []float64, stride int, magics [3]float64) float64
func membershipsAVX2(shares, masses, weights []float64, series *powerSeries, exponent, inverse float64)
func membershipsAVX512(shares, masses, weights []float64, series *powerSeries, exponent, inverse float64)
func maxMaskedAVX2(words []uint32, mask uint64) uint32
func quantizeAVX2(dst []byte, src []float32, stride int, levels, halfRun float32)
func packAVX2(panel []uint32, src []byte, rowBytes int, rows []int32, words int)
func filterAVX2(call filterCall) int
func measureAVX2(lower, upper []float32, codes, book []byte, rows, centroids []int32, sizes *pairSizes)
func filterAVX512(call filterCall) int
func measureAVX512(lower, upper []float32, codes, book []byte, rows, centroids []int32, sizes *pairSizes)
func scanFloatsAVX2(found *Found, scores []float32, panel, tile []uint32, words int, epsilon float32)
func scanFloatsAVX512(found *Found, scores []float32, panel, tile []uint32, words int, epsilon float32)
func contendersAVX2(found *Found, masks []uint32, scores []float32)
func contendersAVX512(found *Found, masks []uint32, scores []float32)
func shortenAVX2(dst []byte, src []float32, stride, codeBytes int, perLevel float32)
func sweepAVX2(call sweepCall)
func sweepAVX512(call sweepCall)
func growAVX2(upper []float32, labels []int32, drift []float32)
func shrinkAVX2(lower, least []float32, drift float32)
func contestedAVX2(dst []int32, lower, upper []float32) int
func exhaustedAVX2(dst, margins []int32, losses []float32) int
func changedAVX2(dst, before, after []int32, mask int32) int
