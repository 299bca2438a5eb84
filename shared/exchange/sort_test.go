package exchange_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/exchange"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// sendItems sends random items under key 1, and returns them in order.
func sendItems(t *testing.T, e exchange.Exchange, count int) (items []exchange.Item, sent []exchange.Object) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	senders := []exchange.Sender{{Exchange: e, Limit: 50_000}}
	for position := range int64(count) {
		item := exchange.Item{
			Order:   exchange.Order{Group: random.Uint64N(5), Rank: random.Uint64N(50), Position: position},
			Payload: slices.Repeat([]byte{byte(position)}, random.IntN(1000)),
		}
		items = append(items, item)
		require.NoError(t, senders[0].AddItem(t.Context(), 1, item))
		require.NoError(t, senders[0].AddItem(t.Context(), 0, exchange.Item{}))
	}
	sent, err := exchange.Finish(t.Context(), senders)
	require.NoError(t, err)
	slices.SortFunc(items, func(a, b exchange.Item) int { return a.Compare(b.Order) })
	return items, sent
}

func TestSortGivesTheSameOrderInAnyMemory(t *testing.T) {
	e := exchange.Exchange{Store: store.New(store.Options{}), Folder: t.TempDir()}
	want, sent := sendItems(t, e, 6000)
	for _, limit := range []int{0, 2 << 20, 200_000} {
		sorter := exchange.Sorter{Exchange: e, Progress: func() {}, Limit: limit}
		require.NoError(t, sorter.Sort(t.Context(), sent, 1, func(sorted *exchange.Stream) error {
			require.Equal(t, want, slices.Collect(sorted.Through(math.MaxUint64)))
			return nil
		}))
		left, err := e.Store.List(t.Context(), e.Folder)
		require.NoError(t, err)
		require.Len(t, left, len(sent), "the runs are deleted")
	}
}

func TestSortFailsIfARunIsLost(t *testing.T) {
	e := exchange.Exchange{Store: store.New(store.Options{}), Folder: t.TempDir()}
	_, sent := sendItems(t, e, 6000)
	sorter := exchange.Sorter{Exchange: e, Progress: func() {}, Limit: 2 << 20}
	err := sorter.Sort(t.Context(), sent, 1, func(sorted *exchange.Stream) error {
		objects, err := e.Store.List(t.Context(), e.Folder)
		require.NoError(t, err)
		for _, object := range objects {
			require.NoError(t, e.Store.Delete(t.Context(), object.Location))
		}
		require.Less(t, len(slices.Collect(sorted.Through(math.MaxUint64))), 6000)
		return nil
	})
	require.Equal(t, fault.Unavailable, fault.KindOf(err))
}
