package baseline

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kmeans/kmeans/shared/result"
)

func TestMeasure(t *testing.T) {
	assert.Equal(t, &result.Baseline{
		SampleRows: 8, Medians: []float64{4, 0.3}, QuarterWidths: []float64{2, 0},
		Deviations: [4][]float64{{2, 0}, {4, 0}, {996, 0}, {996, 0}},
	}, Measure([]float64{1, 0.3, 2, 0.3, 3, 0.3, 4, 0.3, 6, 0.3, 8, 0.3, 16, math.Nextafter(0.3, 1), 1000, 0.3}, 2))
	assert.Nil(t, Measure(nil, 2))
}

func compareDraws(random *rand.Rand, earlier, now func() float64) Comparison {
	measure := func(draw func() float64) *result.Baseline {
		values := make([]float64, 200+random.IntN(2000))
		for i := range values {
			values[i] = draw()
		}
		return Measure(values, 1)
	}
	return Compare(measure(earlier), measure(now), []Pair{{Name: "x"}}, 1000, 1000)
}

func TestWhatIsBeyondTheLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	normal := func(mean, deviation float64) func() float64 {
		return func() float64 { return mean + deviation*random.NormFloat64() }
	}
	// mixture draws from other in a share of the rows.
	mixture := func(usual func() float64, share float64, other func() float64) func() float64 {
		return func() float64 {
			if random.Float64() < share {
				return other()
			}
			return usual()
		}
	}
	unit, zero, one := normal(0, 1), normal(0, 0), normal(1, 0)
	twoGroups := mixture(unit, 0.4, normal(50, 1))
	for name, c := range map[string]struct {
		earlier, now  func() float64
		breach, doubt bool
	}{
		"a shift of 7":               {unit, normal(7, 1), false, false},
		"a shift of 14":              {unit, normal(-14, 1), true, false},
		"7 times the spread":         {unit, normal(0, 7), false, false},
		"20 times the spread":        {unit, normal(0, 20), true, false},
		"a 20th of the spread":       {unit, normal(0, 0.05), true, false},
		"a constant":                 {unit, zero, true, false},
		"a constant with wild rows":  {unit, mixture(zero, 0.02, normal(0, 1e9)), true, false},
		"wild rows":                  {unit, mixture(unit, 0.05, normal(1e9, 1e9)), false, false},
		"the other group is larger":  {twoGroups, mixture(unit, 0.6, normal(50, 1)), false, false},
		"a far, new group":           {twoGroups, mixture(twoGroups, 0.3, normal(1e4, 1)), false, false},
		"a flag near a tenth":        {mixture(zero, 0.1, one), mixture(zero, 0.1, one), false, false},
		"a common flag is lost":      {mixture(zero, 0.4, one), zero, true, false},
		"a constant changes":         {zero, one, false, true},
		"a constant begins to vary":  {zero, unit, false, true},
		"a constant stays as it was": {one, one, false, false},
	} {
		for range 20 {
			comparison := compareDraws(random, c.earlier, c.now)
			assert.Equal(t, c.breach, len(comparison.Breaches(10)) > 0, name)
			assert.Equal(t, c.doubt, len(comparison.Doubts(10)) > 0, name)
			assert.Empty(t, comparison.Breaches(math.Inf(1)), name)
		}
	}
}

func TestRowsMayFallToJustOverTheLimit(t *testing.T) {
	assert.Empty(t, Compare(nil, nil, nil, 1000, 101).Breaches(10))
	assert.Equal(t, []string{"the rows have fallen from 1,000 to 100"}, Compare(nil, nil, nil, 1000, 100).Breaches(10))
	assert.Empty(t, Compare(nil, nil, nil, 1000, 100).OfBatch().Breaches(10))
}
