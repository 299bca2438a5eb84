package outdir

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// published returns the job whose model.json is in out, if any.
func published(t *testing.T, st store.Store, out string) (job, bool) {
	t.Helper()
	model, err := result.ReadModel(t.Context(), st, out)
	if errors.Is(err, store.ErrNotFound) {
		return job{}, false
	}
	require.NoError(t, err)
	return map[string]job{first.name: first, second.name: second, third.name: third}[model.Fingerprint], true
}

// expire spares the next job the wait for the lease, which lease_test.go covers. These tests give their jobs long
// leases, so that no renewal disturbs the count of steps.
func expire(t *testing.T, st store.Store, out string) {
	t.Helper()
	d := &Dir{folder: folder{st, out}}
	var err error
	d.claim, err = d.readClaim(t.Context())
	require.NoError(t, err)
	if r := d.claim.record; r.State == running {
		r.State = stopped
		require.NoError(t, d.write(t.Context(), r))
	}
}

func TestAKillAtAnyStepLeavesAWholeResultOrNone(t *testing.T) {
	onQuickBackends(t, func(t *testing.T, st store.Store, root string) {
		for scenario, c := range []struct{ before, next *job }{{nil, &second}, {&first, &second}, {&first, &third}} {
			outcomes := map[string]bool{}
			for last := 0; ; last++ {
				out := store.Join(root, strconv.Itoa(scenario), strconv.Itoa(last))
				if c.before != nil {
					require.NoError(t, c.before.run(t.Context(), st, out))
				}
				var killed atomic.Bool
				err := second.withLease(maxLease).run(t.Context(), &gated{Store: st, gate: func(step int) error {
					if step < last {
						return nil
					}
					killed.Store(true)
					return errors.New("killed")
				}}, out)
				owner, ok := published(t, st, out)
				if ok {
					requireResult(t, st, out, owner)
				}
				require.Equal(t, err == nil, owner.name == second.name, "step %d: %v", last, err)
				outcomes[owner.name] = true
				if !killed.Load() {
					break
				}
				expire(t, st, out)
				require.NoError(t, c.next.run(t.Context(), st, out), "step %d", last)
				requireResult(t, st, out, *c.next)
			}
			require.True(t, outcomes[""] && outcomes[second.name] && outcomes[first.name] == (c.before != nil), "%v", outcomes)
		}
	})
}

// lateDeletes notes deletes of a result's files, the one step that nothing can fence off.
type lateDeletes struct {
	store.Store
	out  string
	seen atomic.Bool
}

func (l *lateDeletes) Delete(ctx context.Context, locations ...string) error {
	for _, location := range locations {
		if isResultName(store.Below(l.out, location)) {
			l.seen.Store(true)
		}
	}
	return l.Store.Delete(ctx, locations...)
}

func TestACoordinatorThatWakesAtAnyStepMixesNoResults(t *testing.T) {
	onQuickBackends(t, func(t *testing.T, st store.Store, root string) {
		for pause := 0; ; pause++ {
			out := store.Join(root, strconv.Itoa(pause))
			require.NoError(t, first.run(t.Context(), st, out))
			paused, wake, ended := make(chan struct{}), make(chan struct{}), make(chan error)
			deletes := &lateDeletes{Store: st, out: out}
			go func() {
				ended <- second.withLease(maxLease).run(t.Context(), &gated{Store: deletes, gate: func(step int) error {
					if step == pause {
						close(paused)
						<-wake
					}
					return nil
				}}, out)
			}()
			select {
			case err := <-ended:
				require.NoError(t, err)
				require.Greater(t, pause, 10)
				return
			case <-paused:
			}
			expire(t, st, out)
			require.NoError(t, third.run(t.Context(), st, out), "step %d", pause)
			deletes.seen.Store(false)
			close(wake)
			err := <-ended
			require.True(t, err == nil || fault.KindOf(err) == fault.Unavailable, "step %d: %v", pause, err)

			owner, _ := published(t, st, out)
			if owner.name == second.name { // It had not claimed yet, and so came last.
				require.NoError(t, err)
				requireResult(t, st, out, second)
				continue
			}
			if deletes.seen.Load() {
				require.NoError(t, third.run(t.Context(), st, out), "step %d", pause)
			}
			requireResult(t, st, out, third)
		}
	})
}

func TestPublishChecksWhatWasStaged(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, out string) {
		d := first.mustClaim(t, st, out)
		staged, err := first.stage(t.Context(), d)
		require.NoError(t, err)
		stray := store.Object{Location: store.Join(out, "input.csv")}
		require.ErrorContains(t, d.Publish(t.Context(), newModel(), []store.Object{stray}), "input.csv")

		require.NoError(t, st.Delete(t.Context(), staged[0].Location))
		requireFault(t, d.Publish(t.Context(), newModel(), staged), fault.Unavailable, "removed or changed")
		_, ok := published(t, st, out)
		require.False(t, ok)

		staged, err = first.stage(t.Context(), d)
		require.NoError(t, err)
		put(t, st, staged[0].Location, first.name) // A slow worker writes its part again.
		require.NoError(t, d.Publish(t.Context(), newModel(), staged))
		requireResult(t, st, out, first)
	})
}

func TestWarningsAreTakenOnceTheFilesAreInPlace(t *testing.T) {
	st, out := store.New(store.Options{}), t.TempDir()
	d, err := Claim(t.Context(), st, out, Options{Fingerprint: second.name, Warnings: func() []string {
		require.FileExists(t, store.Join(out, second.files[0]))
		return []string{"late"}
	}})
	require.NoError(t, err)
	defer d.Release(nil)
	staged, err := second.stage(t.Context(), d)
	require.NoError(t, err)
	require.NoError(t, d.Publish(t.Context(), newModel(), staged))
	model, err := result.ReadModel(t.Context(), st, out)
	require.NoError(t, err)
	require.Equal(t, []string{"late"}, model.Warnings)
}
