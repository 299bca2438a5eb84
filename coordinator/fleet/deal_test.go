package fleet

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func owners(shards []shard) (names string) {
	for _, s := range shards {
		names += s.owner.name
	}
	return names
}

func TestDealMovesOnlyWhatItMust(t *testing.T) {
	a, b, c := &member{name: "a", threads: 1}, &member{name: "b", threads: 3}, &member{name: "c", threads: 2}
	shards := slices.Repeat([]shard{{rows: 100}}, 12)
	for _, step := range []struct {
		takers []*member
		level  bool
		want   string
	}{
		{[]*member{a, b}, true, "aaabbbbbbbbb"},
		{[]*member{a, b, c}, false, "aaabbbbbbbbb"},
		{[]*member{a, b, c}, true, "aacbbbbbbccc"},
		{[]*member{a, c}, false, "aacaaccccccc"},
	} {
		deal(shards, step.takers, step.level)
		require.Equal(t, step.want, owners(shards))
	}
}

func TestDealIsEvenWithinAShard(t *testing.T) {
	const maxRows = 1000
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		shards := make([]shard, random.IntN(200))
		var total float64
		for i := range shards {
			shards[i].rows = random.Int64N(maxRows)
			total += shards[i].weight()
		}
		var takers []*member
		for range 6 {
			takers = slices.DeleteFunc(takers, func(*member) bool { return random.IntN(4) == 0 })
			takers = append(takers, &member{threads: 1 + random.IntN(8)}, &member{threads: 1})
			deal(shards, takers, true)

			load := map[*member]float64{}
			for _, s := range shards {
				require.True(t, slices.Contains(takers, s.owner))
				load[s.owner] += s.weight()
			}
			var threads float64
			for _, m := range takers {
				threads += float64(m.threads)
			}
			for _, m := range takers {
				require.LessOrEqual(t, load[m]/float64(m.threads), total/threads+maxRows)
			}
		}
	}
}
