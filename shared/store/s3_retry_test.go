package store_test

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/rig"
)

// outages are the ways in which a server fails for a while, each with what the error says if that lasts.
var outages = map[string]struct {
	quirk   rig.Quirk
	message string
}{
	"busy": {
		func(http.Header, *http.Request) (int, string) { return http.StatusServiceUnavailable, "SlowDown" },
		"out of reach for 2m0s: SlowDown",
	},
	"cut": {
		func(http.Header, *http.Request) (int, string) { panic(http.ErrAbortHandler) },
		"out of reach for 2m0s",
	},
	"silent": {
		func(_ http.Header, r *http.Request) (int, string) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			panic(http.ErrAbortHandler)
		},
		"out of reach for 2m0s",
	},
	"expired keys": {
		func(http.Header, *http.Request) (int, string) { return http.StatusBadRequest, "ExpiredToken" },
		"no new ones came within 2m0s",
	},
}

func TestAnOutageIsAwaitedForAsLongAsThePatience(t *testing.T) {
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var failing atomic.Bool
				st := rig.ImitationInMemory(t, func(reply http.Header, r *http.Request) (int, string) {
					if failing.Load() {
						return outage.quirk(reply, r)
					}
					return 0, ""
				})
				object := put(t, st, "s3://bucket/file", []byte("kept"))

				failing.Store(true)
				time.AfterFunc(store.DefaultPatience*3/4, func() { failing.Store(false) })
				requireHolds(t, st, object, []byte("kept"))

				failing.Store(true)
				began := time.Now()
				_, err := st.Put(t.Context(), "s3://bucket/part", writing(nil))
				requireFault(t, err, fault.Unavailable, outage.message)
				require.InEpsilon(t, store.DefaultPatience, time.Since(began), 0.2)
			})
		})
	}
}

func TestKeysThatNeverWorkedAreNotAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := rig.ImitationInMemory(t, outages["expired keys"].quirk).Stat(t.Context(), "s3://bucket/file")
		requireFault(t, err, fault.Usage, "have expired (ExpiredToken): renew them")
		require.Less(t, time.Since(began), 5*time.Second)
	})
}
