package kernel

import "golang.org/x/sys/cpu"

// Every arm64 CPU has NEON. The kernels that are not named here stay with their twins.
func accelerated() []set {
	neon := generic
	neon.name = "neon"
	neon.levels = 63 // keeps the rows' bytes below 128, as SDOT takes them to be signed
	neon.widen32, neon.widen64, neon.centre32, neon.centre64 = widen32NEON, widen64NEON, centre32NEON, centre64NEON
	neon.distances, neon.extractLimbs, neon.maxMasked = distancesNEON, extractLimbsNEON, maxMaskedNEON
	neon.pack, neon.scanFloats, neon.contenders = packNEON, scanFloatsNEON, contendersNEON
	neon.filter, neon.measure = filterNEON, measureNEON
	neon.sweep = nil // its twin would be slower than the scans that it saves
	return []set{neon}
}

// box is Box in a form that the assembler can read.
const box int64 = Box //nolint:unused // The linter does not read assembly.

func scanFloatsNEON(found *Found, scores []float32, panel, tile []uint32, words int, epsilon float32) {
	var norms [PanelRows]float32
	addNormsNEON(&norms, panel, words)
	scoreNEON(scores, panel, tile, words)
	rankNEON(found, scores)
	for lane, norm := range norms {
		found.bound(lane, epsilon, norm, 0)
	}
}

func extractLimbsNEON(limbs [2][]int64, rows []float64, dims int, from, to []int32, magics [2]float64) (largest float64) {
	for i, limb := range limbs {
		if len(limb) > 0 {
			largest = extractLimbNEON(limb, rows, Stride(dims), from, to, magics[i])
		}
	}
	return largest
}

func filterNEON(call filterCall) int {
	return call.filterWith(func(call *filterCall, rows []int32) (least [FilterRows]float32) {
		for first := 0; first < FilterRows; first += 4 {
			var codes [4]*byte
			for r := range codes {
				codes[r] = &call.codes[int(rows[first+r])*call.codeBytes]
			}
			scoreFourNEON((*[4]float32)(least[first:]), call.scores[first*GroupSize:], call.groups, &codes, call.stride, cpu.ARM64.HasASIMDDP)
		}
		return least
	})
}

func measureNEON(lower, upper []float32, codes, book []byte, rows, centroids []int32, sizes *pairSizes) {
	measureWith(byteDotNEON, lower, upper, codes, book, rows, centroids, sizes)
}

func contendersNEON(found *Found, masks []uint32, scores []float32) {
	for lane := range PanelRows {
		found.Others[lane] = found.limit(lane)
	}
	strikeNEON(found, masks, scores)
	for lane := range PanelRows {
		found.Others[lane] = found.lowerBound(lane, found.Others[lane])
	}
}

// scoreNEON sets each score to the centroid's bias less twice its dot product with the lane.
func scoreNEON(scores []float32, panel, tile []uint32, words int)

// scoreFourNEON is scoreGo for four rows.
//
//go:noescape
func scoreFourNEON(least *[4]float32, scores []float32, groups []uint32, codes *[4]*byte, stride int, hasDots bool)

// byteDotNEON takes whole cache lines.
func byteDotNEON(x, c []byte) int32

// addNormsNEON adds each lane's squared length to norms.
//
//go:noescape
func addNormsNEON(norms *[PanelRows]float32, panel []uint32, words int)

// rankNEON sets Index, and leaves each lane's two least scores in Lower and Next.
func rankNEON(found *Found, scores []float32)

// strikeNEON strikes out of masks the scores above the limit in Others, and leaves the least of them there.
func strikeNEON(found *Found, masks []uint32, scores []float32)

func widen32NEON(dst []float64, src []float32, rows, ahead []int32, dims int, transform, factors []float64)
func widen64NEON(dst, src []float64, rows, ahead []int32, dims int, transform, factors []float64)
func centre32NEON(dst, src []float32, rows, ahead []int32, dims int, transform, factors, centre []float64, zoom float64)
func centre64NEON(dst []float32, src []float64, rows, ahead []int32, dims int, transform, factors, centre []float64, zoom float64)
func distancesNEON(dst, points []float64, from []int32, centroids []float64, to []int32, stride int)
func extractLimbNEON(limb []int64, rows []float64, stride int, from, to []int32, magic float64) float64
func maxMaskedNEON(words []uint32, mask uint64) uint32
func packNEON(panel []uint32, src []byte, rowBytes int, rows []int32, words int)
