package outdir

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// lockless is a local store that, like S3, has no locks, so that only the lease can show an owner to be gone.
type lockless struct {
	store.Store
	// frozen holds up every Swap until it is closed, unless it is nil.
	frozen chan struct{}
}

func (*lockless) Lock(context.Context, string) (func(), error) { return nil, errors.ErrUnsupported }

func (l *lockless) Swap(ctx context.Context, location string, data []byte, etag string) (store.Object, error) {
	if l.frozen != nil && etag != "" {
		<-l.frozen
	}
	return l.Store.Swap(ctx, location, data, etag)
}

func TestATwinWaitsForALiveOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, out := &lockless{Store: store.New(store.Options{})}, t.TempDir()
		owner, twin := first.mustClaim(t, st, out), make(chan error, 1)
		go func() {
			_, err := first.claim(t.Context(), st, out)
			twin <- err
		}()
		time.Sleep(3 * DefaultLease)
		require.Empty(t, twin)
		staged, err := first.stage(t.Context(), owner)
		require.NoError(t, err)
		require.NoError(t, owner.Publish(t.Context(), newModel(), staged))
		require.ErrorIs(t, <-twin, ErrFinished)
	})
}

func TestASilentOwnerLosesTheClaimAfterOneLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, out, frozen := store.New(store.Options{}), t.TempDir(), make(chan struct{})
		paused := first.mustClaim(t, &lockless{st, frozen}, out)
		began := time.Now()
		successor := first.mustClaim(t, &lockless{Store: st}, out)
		waited := time.Since(began)
		close(frozen)
		require.GreaterOrEqual(t, waited, DefaultLease)
		require.LessOrEqual(t, waited, DefaultLease+DefaultLease/pollsPerLease)

		<-paused.Context().Done()
		requireFault(t, context.Cause(paused.Context()), fault.Unavailable, "was lost")
		paused.Release(nil)
		_, err := successor.confirmOwnership(t.Context())
		require.NoError(t, err)
	})
}
