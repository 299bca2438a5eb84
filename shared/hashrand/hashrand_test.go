package hashrand

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBitsAreSplitMix64(t *testing.T) {
	require.Equal(t, uint64(0xe220a8397b1dcdaf), Seed(0).Bits(0))
	require.NotEqual(t, Seed(0).Fork(1), Seed(1).Fork(0))
}

func TestStrataChooseTheSameHoweverTheyAreAsked(t *testing.T) {
	for _, s := range []Strata{{1, 1, 1}, {2, 7, 7}, {3, 10, 15}, {4, 37, 1000}, {5, 3, 1 << 62}} {
		all := slices.Collect(s.Between(0, s.Total))
		require.Len(t, slices.Compact(all), int(s.Count))
		require.True(t, slices.IsSorted(all))
		for _, step := range []int64{s.Total/5 + 1, s.Total/997 + 1} {
			var pieces []int64
			for first := int64(0); first < s.Total; first += step {
				pieces = slices.AppendSeq(pieces, s.Between(first, first+step))
			}
			require.Equal(t, all, pieces)
		}
	}
}
