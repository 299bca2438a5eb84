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

func TestAssigningMovesOnlyWhatItMust(t *testing.T) {
	a, b, c := &member{name: "a", threads: 1, efficiency: 1}, &member{name: "b", threads: 3, efficiency: 1}, &member{name: "c", threads: 2, efficiency: 1}
	shards := slices.Repeat([]shard{{cost: 100}}, 12)
	for _, step := range []struct {
		workers []*member
		balance bool
		want    string
	}{
		{[]*member{a, b}, true, "aaabbbbbbbbb"},
		{[]*member{a, b, c}, false, "aaabbbbbbbbb"},
		{[]*member{a, b, c}, true, "aacbbbbbbccc"},
		{[]*member{a, c}, false, "aacaaccccccc"},
	} {
		(&shardTable{shards: shards}).assignShards(step.workers, step.balance)
		require.Equal(t, step.want, owners(shards))
	}
}

func TestAssigningIsEvenWithinAShard(t *testing.T) {
	const maxRows = 1000
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		shards := make([]shard, random.IntN(200))
		var total float64
		for i := range shards {
			shards[i].cost = random.Int64N(maxRows)
			total += shards[i].weight()
		}
		var workers []*member
		for range 6 {
			workers = slices.DeleteFunc(workers, func(*member) bool { return random.IntN(4) == 0 })
			workers = append(workers, &member{threads: 1 + random.IntN(8), efficiency: 1}, &member{threads: 1, efficiency: 1})
			(&shardTable{shards: shards}).assignShards(workers, true)

			load := map[*member]float64{}
			for _, s := range shards {
				require.True(t, slices.Contains(workers, s.owner))
				load[s.owner] += s.weight()
			}
			var threads float64
			for _, m := range workers {
				threads += float64(m.threads)
			}
			for _, m := range workers {
				require.LessOrEqual(t, load[m]/float64(m.threads), total/threads+maxRows)
			}
		}
	}
}

func TestTheLargestTasksAreAssignedFirst(t *testing.T) {
	a, b := &member{name: "a", threads: 1, efficiency: 1}, &member{name: "b", threads: 1, efficiency: 1}
	slow := &member{name: "s", threads: 16, efficiency: 0.1} // Its threads cannot share a task.
	table := shardTable{shards: []shard{{cost: 300}, {cost: 300}, {cost: 10}, {cost: 300}, {cost: 900}}, ofTasks: true}
	table.assignShards([]*member{a, b, slow}, true)
	require.Equal(t, "bbsba", owners(table.shards))
}
