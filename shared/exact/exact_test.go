package exact

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/kernel"
)

// sumOf adds terms to group 0, each in a row of its own.
func sumOf(t *testing.T, terms []float64) *Sums {
	adder, sums := NewAdder(1, 1), new(Sums)
	for terms := range slices.Chunk(terms, 1000) {
		rows := make([]float64, len(terms)*kernel.Stride(1))
		for i, term := range terms {
			rows[i*kernel.Stride(1)] = term
		}
		require.NoError(t, adder.Move(rows, nil, make([]int32, len(terms))))
	}
	adder.DrainInto(sums)
	return sums
}

func TestSumsAreExactInAnyOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, exponents := range [][2]int{{-3, 3}, {-80, 120}, {-1090, -1000}, {-1090, 970}, {900, 975}} {
		terms, want := make([]float64, 3000), new(big.Float).SetPrec(2200)
		for i := range terms {
			terms[i] = math.Ldexp(rng.NormFloat64(), exponents[0]+rng.IntN(exponents[1]-exponents[0]))
			if i%5 == 0 { // powers of two meet every tie in rounding to a limb
				terms[i] = math.Ldexp(1, exponents[0]+i/5%(exponents[1]-exponents[0]))
			}
			want.Add(want, big.NewFloat(terms[i]))
		}
		rounded, _ := want.Float64()
		whole := sumOf(t, terms).Value(0, 0)
		require.Equal(t, rounded, whole.High, exponents)

		rng.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
		var merged Sums
		for part := range slices.Chunk(terms, 1+rng.IntN(500)) {
			encoded, err := cbor.Marshal(sumOf(t, part))
			require.NoError(t, err)
			var decoded Sums
			require.NoError(t, cbor.Unmarshal(encoded, &decoded))
			require.NoError(t, merged.Add(&decoded))
		}
		require.Equal(t, whole, merged.Value(0, 0), exponents)
	}
}

func TestSpreadingAddsEveryProductExactly(t *testing.T) {
	const rows, width, stride, groups, line = 37, 11, 16, 3, 40
	rng := rand.New(rand.NewPCG(5, 6))
	for _, exponents := range [][2]int{{-3, 3}, {-200, 100}, {-600, -500}} {
		draw := func(n int) (values []float64) {
			for range n {
				values = append(values, math.Ldexp(rng.NormFloat64(), exponents[0]+rng.IntN(exponents[1]-exponents[0])))
			}
			return values
		}
		values, factors, adder, sums := draw(rows*stride), draw(groups*line), NewAdder(groups, width), new(Sums)
		for row := range slices.Chunk(values, stride) {
			clear(row[width:])
		}
		require.NoError(t, adder.Spread(values, factors, line))
		adder.DrainInto(sums)
		for i := range groups * width {
			group, column, terms := i/width, i%width, make([]float64, rows)
			for row := range terms {
				terms[row] = values[row*stride+column] * factors[group*line+row]
			}
			require.Equal(t, sumOf(t, terms).Value(0, 0), sums.Value(int32(group), column), exponents)
		}

		sums = new(Sums)
		require.NoError(t, adder.AddLines(factors, line, 2))
		adder.DrainInto(sums)
		for group := range groups {
			require.Equal(t, sumOf(t, factors[group*line:][:line]).Value(0, 0), sums.Value(int32(group), 2), exponents)
		}
	}
}

func TestALargeTermCostsNoPrecision(t *testing.T) {
	require.Equal(t, Value{High: 0.1}, sumOf(t, []float64{1e30, 0.1, -1e30}).Value(0, 0))
}

func TestTheMeanOfEqualValuesIsThatValue(t *testing.T) {
	for _, x := range []float64{0.1, 1.0 / 3, -1.7e18, 131071.99} {
		sums := sumOf(t, slices.Repeat([]float64{x}, 600_001)) // past drainAfter
		rows := 600_001.0
		for range 12 { // and past the headroom of a limb
			require.NoError(t, sums.Add(sums.Copy([]int32{0})))
			rows *= 2
		}
		mean := []float64{0}
		sums.Mean(mean, 0, Value{High: rows})
		require.Equal(t, []float64{x}, mean)
	}
}

func TestMovingARowLeavesNoTrace(t *testing.T) {
	adder, sums := NewAdder(5, 2), new(Sums)
	row := func(a, b float64) []float64 { return []float64{a, b, 0, 0, 0, 0, 0, 0} }
	require.NoError(t, adder.Move(slices.Concat(row(0.1, 2), row(1e20, 1e-20)), nil, []int32{3, 3}))
	adder.DrainInto(sums)
	require.NoError(t, adder.Move(row(1e20, 1e-20), []int32{3}, []int32{1}))
	adder.DrainInto(sums)

	require.Equal(t, []int32{1, 3}, sums.Groups)
	require.Equal(t, []Value{{High: 0.1}, {High: 2}, {High: 1e-20}, {}},
		[]Value{sums.Value(3, 0), sums.Value(3, 1), sums.Value(1, 1), sums.Value(2, 0)})
	require.Equal(t, Value{2, 1e-20}, sums.Total(1))
}

func TestWhatCannotBeSummedIsRefused(t *testing.T) {
	for _, x := range []float64{math.NaN(), math.Inf(-1), 1e300} {
		require.ErrorIs(t, NewAdder(1, 8).Move([]float64{7: x}, nil, []int32{0}), ErrTooLarge)
	}
	short := Of(2, []float64{1, 2})
	short.Width = 3
	require.Error(t, new(Sums).Add(short))
	require.Error(t, Of(0, []float64{1}).Add(Of(0, []float64{1, 2})))
}
