package lake

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLiveRowIsTheSameWithAndWithoutTheIndex(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 0))
		var set RowSet
		var live []int64
		var row int64
		// Runs of every length alternate, and the last one is live.
		for run := seed % 2; run <= 200; run++ {
			for range 1 + random.IntN(1<<random.IntN(13)) {
				if run%2 == 1 {
					set.Add(row)
				} else {
					live = append(live, row)
				}
				row++
			}
		}
		for range searchesBeforeIndex {
			index := random.IntN(len(live))
			require.Equal(t, live[index], set.LiveRow(int64(index)), "seed %d", seed)
		}
		require.Nil(t, set.index.Load())
		for index, want := range live {
			if set.LiveRow(int64(index)) != want {
				t.Fatalf("seed %d: live row %d is not %d", seed, index, want)
			}
		}
		require.NotNil(t, set.index.Load())
	}
}
