package exchange

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

func TestEveryRecordReachesItsKeyOnce(t *testing.T) {
	const keys = 9
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		e := Exchange{Store: store.New(store.Options{}), Folder: t.TempDir()}
		var (
			mu       sync.Mutex
			room     = int64(seed) * 200
			reserved int64
		)
		if seed > 0 {
			e.Reserve = func(bytes int64) (func(), error) {
				mu.Lock()
				defer mu.Unlock()
				if reserved+bytes > room {
					return nil, errors.New("no room")
				}
				reserved += bytes
				return func() { reserved -= bytes }, nil
			}
		}
		senders, want := slices.Repeat([]Sender{{Exchange: e, Limit: 1 + random.IntN(300)}}, 3), make([][]byte, keys+1)
		for range 600 {
			key, record := random.IntN(keys), byte(random.Uint32())
			want[key] = append(want[key], record)
			require.NoError(t, senders[random.IntN(3)].Add(t.Context(), key, []byte{record}))
		}
		objects, err := Finish(t.Context(), senders)
		require.NoError(t, err)
		require.True(t, Valid(objects))
		for key := range want {
			var got []byte
			require.NoError(t, e.Receive(t.Context(), objects, key, 50, func(_ int, records []byte) error {
				mu.Lock()
				defer mu.Unlock()
				got = append(got, records...)
				return nil
			}))
			require.ElementsMatch(t, want[key], got)
		}
		e.Delete(t.Context(), objects)
		left, err := e.Store.List(t.Context(), e.Folder)
		require.NoError(t, err)
		require.Empty(t, left)
		require.Zero(t, reserved)
	}
}

func TestALostObjectIsNoFaultOfTheInput(t *testing.T) {
	e := Exchange{Store: store.New(store.Options{}), Folder: t.TempDir()}
	object, err := e.Send(t.Context(), [][]byte{{1}})
	require.NoError(t, err)
	e.Delete(t.Context(), []Object{object})
	err = e.Receive(t.Context(), []Object{object}, 0, 1, func(int, []byte) error { return nil })
	require.Equal(t, fault.Unavailable, fault.KindOf(err))
}
