package exact

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"
)

func TestAColumnOfAnyMagnitudeCostsOnlyItsOwnLimbs(t *testing.T) {
	const groups, width, used, batch, wild = 1024, 32, 5, 16, 7
	rng := rand.New(rand.NewPCG(7, 8))
	var terms [used][width][]float64
	var total Sums
	for part := range 3 {
		adder, sums := NewAdder(groups, width), new(Sums)
		for range 20 {
			rows, from, to := make([]float64, batch*width), make([]int32, batch), make([]int32, batch)
			for i := range rows {
				row, column := i/width, i%width
				if column == 0 {
					from[row], to[row] = rng.Int32N(used), rng.Int32N(used)
				}
				rows[i] = rng.NormFloat64()
				if column == wild && part > 0 {
					rows[i] = math.Ldexp(rows[i], rng.IntN(2050)-1080)
				}
				terms[to[row]][column] = append(terms[to[row]][column], rows[i])
				terms[from[row]][column] = append(terms[from[row]][column], -rows[i])
			}
			require.NoError(t, adder.Move(rows, from, to))
		}
		adder.DrainInto(sums)
		unpacked, rest, err := Unpack(sums.AppendPacked(nil, 0, groups), groups, width)
		require.NoError(t, err)
		require.Empty(t, rest)
		encoded, err := cbor.Marshal(unpacked)
		require.NoError(t, err)
		var decoded Sums
		require.NoError(t, cbor.Unmarshal(encoded, &decoded))
		require.NoError(t, total.Add(&decoded))
	}

	low, high := total.span()
	require.LessOrEqual(t, high-low, usualLimbs)
	require.Equal(t, Value{}, total.Total(wild), "every term was both added and subtracted")
	mean, one := make([]float64, width), Value{High: 1}
	for group := range int32(used) {
		total.Copy([]int32{group}).Mean(mean, group, one)
		for column := range width {
			want := sumOf(t, terms[group][column]).Value(0, 0)
			require.Equal(t, want, total.Value(group, column))
			require.Equal(t, want.Over(one), mean[column])
		}
	}
}
