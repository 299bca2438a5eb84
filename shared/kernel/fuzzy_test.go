package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPowerAgreesWithTheStandardLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 10_000 {
		x, p := math.Pow(rng.Float64(), 5), 0.01+6*rng.Float64()
		require.InEpsilon(t, math.Pow(x, p), power(x, p), 1e-12, "%g ^ %g", x, p)
	}
	require.Equal(t, []float64{1, 0, 0}, []float64{power(1, 3.3), power(0, 0.5), power(1e-300, 1e9)})
}

func TestARowOnCentroidsBelongsToThoseAlone(t *testing.T) {
	eachSet(t, func(t *testing.T, _ *rand.Rand) {
		shares, masses := make([]float64, 3*lanes), make([]float64, 3*lanes)
		column := func(lines []float64, row int) []float64 {
			return []float64{lines[row], lines[lanes+row], lines[2*lanes+row]}
		}
		copy(masses, []float64{0, 1})
		copy(masses[lanes:], []float64{4, 2})
		copy(masses[2*lanes:], []float64{0, 2})
		Memberships(shares, masses, slices.Repeat([]float64{4}, lanes), 2)
		require.Equal(t, []float64{0.5, 0, 0.5}, column(shares, 0))
		require.Equal(t, []float64{0.5, 0.25, 0.25}, column(shares, 1))
		require.Equal(t, []float64{1, 0.25, 0.25}, column(masses, 1))
	})
}

func TestMembershipsHaveTheSameBitsEverywhere(t *testing.T) {
	eachSet(t, func(t *testing.T, rng *rand.Rand) {
		const rows = 5 * lanes
		for _, fuzziness := range []float64{2, 1 + 0x1p-52, 1.01, 1.7, 3, 100} {
			for _, k := range []int{1, 2, 19} {
				wantShares, wantMasses, weights := make([]float64, k*rows), make([]float64, k*rows), fenced(t, normals(rng, rows))
				for i := range wantMasses {
					wantMasses[i] = float64(rng.IntN(50)) * math.Ldexp(rng.Float64(), rng.IntN(1<<(i%rows/4+2))-1074*(i%rows/36))
				}
				shares, masses := fenced(t, wantShares), fenced(t, wantMasses)
				membershipsGo(wantShares, wantMasses, weights, nil, 1/(fuzziness-1), fuzziness-1)
				Memberships(shares, masses, weights, fuzziness)
				sameBits(t, wantShares, shares)
				sameBits(t, wantMasses, masses)
			}
		}
	})
}
