package shard

import (
	"math"
	"math/rand/v2"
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
	shares := make([]float64, 3)
	memberships(shares, []float64{0, 4, 0}, 1.7)
	require.Equal(t, []float64{0.5, 0, 0.5}, shares)
	masses := []float64{1, 2, 2}
	memberships(shares, masses, 2)
	require.Equal(t, []float64{0.25, 0.0625, 0.0625}, masses)
	require.Equal(t, []float64{0.5, 0.25, 0.25}, shares)
}
