package exact

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/kernel"
)

const packedGroups, packedWidth = 12, 21

// randomSums adds and subtracts rows whose values spread over so many powers of two.
func randomSums(t testing.TB, random *rand.Rand, spread int, narrow bool) *Sums {
	adder, sums := NewAdder(packedGroups, packedWidth), new(Sums)
	for range 1 + random.IntN(40) {
		row := make([]float64, kernel.Stride(packedWidth))
		for j := range packedWidth {
			row[j] = math.Ldexp(random.NormFloat64(), random.IntN(spread)-spread/2)
			if narrow {
				row[j] = float64(float32(row[j]))
			}
		}
		require.NoError(t, adder.Move(row, []int32{random.Int32N(packedGroups)}, []int32{random.Int32N(packedGroups)}))
	}
	adder.DrainInto(sums)
	return sums
}

func TestPackedRangesAddUpToTheWhole(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		sums, cut := randomSums(t, random, 1+random.IntN(200), seed%2 == 0), random.Int32N(packedGroups)
		data := sums.AppendPacked(sums.AppendPacked(nil, 0, cut), cut, packedGroups)
		total := new(Sums)
		for len(data) > 0 {
			part, remainder, err := Unpack(data, packedGroups, packedWidth)
			require.NoError(t, err)
			require.NoError(t, total.Add(part))
			data = remainder
		}
		require.Equal(t, sums.Groups, total.Groups)
		for _, group := range sums.Groups {
			for j := range packedWidth {
				require.Equal(t, sums.Value(group, j), total.Value(group, j), "seed %d", seed)
			}
		}
	}
}

func TestPackedFloat32SumsAreSmallerThanFloat64(t *testing.T) {
	sums := randomSums(t, rand.New(rand.NewPCG(1, 1)), 1, true)
	require.Less(t, len(sums.AppendPacked(nil, 0, packedGroups)), 8*len(sums.Groups)*packedWidth)
}

func FuzzUnpack(f *testing.F) {
	f.Add(randomSums(f, rand.New(rand.NewPCG(1, 1)), 90, false).AppendPacked(nil, 0, packedGroups))
	f.Fuzz(func(t *testing.T, data []byte) {
		if sums, _, err := Unpack(data, packedGroups, packedWidth); err == nil {
			require.LessOrEqual(t, len(sums.Groups), packedGroups)
			require.NoError(t, new(Sums).Add(sums))
		}
	})
}
