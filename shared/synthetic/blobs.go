package synthetic

import (
	"math/bits"

	"github.com/kmeans/kmeans/shared/hashrand"
)

// blobs gives any value of the data from its position. Centres are uniform in [-10, 10) and each row picks one
// at random; around it, every dimension has a standard deviation of 1.
type blobs struct {
	picks, centres, noise hashrand.Seed
	dims                  int64
	clusters              uint64
}

func newBlobs(opts Options) blobs {
	// A fit with the same seed must not make its choices from the same streams.
	seed := hashrand.Seed(opts.Seed).Fork(-1)
	return blobs{seed.Fork(0), seed.Fork(1), seed.Fork(2), int64(opts.Dims), uint64(opts.Clusters)}
}

func (b *blobs) cluster(row int64) int32 {
	cluster, _ := bits.Mul64(b.picks.Bits(row), b.clusters)
	return int32(cluster)
}

// The unit of both terms of a value is 1/noiseDeviation, so that they add as integers, alike on every CPU.
const (
	noiseDeviation = 13060 // 4096 * √(40/4 + 2/12)
	centreRange    = 20 * noiseDeviation
)

func (b *blobs) value(row int64, cluster int32, dim int64) float32 {
	centre := int64(b.centres.Bits(int64(cluster)*b.dims+dim)>>32*centreRange>>32) - centreRange/2
	return float32(centre+gaussian(b.noise.Bits(row*b.dims+dim))) * (1.0 / noiseDeviation)
}

// gaussian counts the heads of 40 coins, and smooths the steps with two uniform numbers. The distribution is
// within 0.002 of the normal one. An exact method would need a logarithm, whose bits depend on the CPU.
func gaussian(random uint64) int64 {
	heads := bits.OnesCount64(random >> 24)
	return int64(heads-20)<<12 + int64(random&0xfff) - int64(random>>12&0xfff)
}
