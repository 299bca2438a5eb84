package outdir

import (
	"context"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

var other = job{name: "other", files: first.files}

func TestAnotherJobNeedsOverwrite(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, out string) {
		ctx := t.Context()
		d := first.mustClaim(t, st, out)
		requireFault(t, other.run(ctx, st, out), fault.Usage, "running or unfinished job")
		require.NoError(t, d.SaveCheckpoint(ctx, []byte("state")))
		d.Release(context.Canceled)
		requireFault(t, other.run(ctx, st, out), fault.Usage, "running or unfinished job")

		require.NoError(t, first.run(ctx, st, out))
		requireFault(t, other.run(ctx, st, out), fault.Usage, "--overwrite")
		_, err := first.claim(ctx, st, out)
		require.ErrorIs(t, err, ErrFinished)

		d = second.mustClaim(t, st, out)
		_, err = second.stage(ctx, d)
		require.NoError(t, err)
		requireResult(t, st, out, first)
		d.Release(fault.Data.Errorf("bad row"))
		requireResult(t, st, out, first)

		require.NoError(t, second.run(ctx, st, out))
		requireResult(t, st, out, second)
		require.Len(t, contents(t, st, out, true), len(second.files)+2, "only model.json and the claim come on top")
	})
}

func TestAFailedJobLeavesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, out string) {
		for _, cause := range []error{fault.Data.Errorf("bad row"), fault.Usage.Errorf("bad flag"), context.Canceled} {
			d := first.mustClaim(t, st, out)
			_, err := first.stage(t.Context(), d)
			require.NoError(t, err)
			d.Release(cause)
			require.Error(t, d.Context().Err())
			require.Empty(t, contents(t, st, out, true))
			require.NoDirExists(t, out)
		}
		require.NoError(t, other.run(t.Context(), st, out))
	})
}

func TestEveryFailureKeepsTheCheckpoint(t *testing.T) {
	st, out := store.New(store.Options{}), t.TempDir()
	for _, cause := range []error{fault.Usage.Errorf("too little memory"), fault.Data.Errorf("a shard ends its readers")} {
		d := first.mustClaim(t, st, out)
		require.NoError(t, d.SaveCheckpoint(t.Context(), []byte(cause.Error())))
		d.Release(cause)
		d = first.mustClaim(t, st, out)
		state, err := d.LoadCheckpoint(t.Context())
		require.NoError(t, err)
		require.Equal(t, cause.Error(), string(state))
		d.Release(cause)
	}
	require.NoError(t, other.run(t.Context(), st, out), "a corrected command needs no --overwrite")
}

func TestForeignFilesAreSafe(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		for i, name := range []string{"model.json", "centroids.csv", "centroids.parquet", "report.html", "assignments", "assignments/a/b"} {
			out := store.Join(root, string(rune('a'+i)))
			put(t, st, store.Join(out, name), "{}")
			_, err := second.claim(t.Context(), st, out)
			requireFault(t, err, fault.Usage, store.Join(out, name))
			require.Equal(t, map[string]string{name: "{}"}, contents(t, st, out, true))
		}

		out, bystanders := store.Join(root, "out"), []string{"notes.txt", "data/input.csv", "assignments/.DS_Store"}
		for _, name := range bystanders {
			put(t, st, store.Join(out, name), "mine")
		}
		require.NoError(t, first.run(t.Context(), st, out))
		require.NoError(t, second.run(t.Context(), st, out))

		d := third.mustClaim(t, st, out)
		staged, err := third.stage(t.Context(), d)
		require.NoError(t, err)
		put(t, st, store.Join(out, "centroids.csv"), "mine")
		requireFault(t, d.Publish(t.Context(), newModel(), staged), fault.Usage, "centroids.csv")
		for _, name := range append(bystanders, "centroids.csv") {
			require.Equal(t, "mine", contents(t, st, out, false)[name])
			require.NoError(t, st.Delete(t.Context(), store.Join(out, name)))
		}
		requireResult(t, st, out, second)
	})
}

func TestADamagedResultIsRepaired(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, out string) {
		require.NoError(t, first.run(t.Context(), st, out))
		for _, damage := range []func(){
			func() { put(t, st, store.Join(out, first.files[0]), "FIRST") },
			func() { require.NoError(t, st.Delete(t.Context(), store.Join(out, "model.json"))) },
			func() {
				require.NoError(t, st.Delete(t.Context(), store.Join(out, "centroids.csv")))
				put(t, st, store.Join(out, workFolder, claimName), "{")
			},
		} {
			damage()
			model, err := finished(t.Context(), st, out, first.name)
			require.NoError(t, err)
			require.Nil(t, model)
			require.NoError(t, first.run(t.Context(), st, out))
			requireResult(t, st, out, first)
		}
	})
}

func TestACopyIsStillFinished(t *testing.T) {
	st, out, copied := store.New(store.Options{}), t.TempDir(), t.TempDir()
	require.NoError(t, first.run(t.Context(), st, out))
	require.NoError(t, os.CopyFS(copied, os.DirFS(out)))
	_, err := Claim(t.Context(), st, copied, Options{Fingerprint: first.name})
	require.ErrorIs(t, err, ErrFinished)
}

func TestADeadLocalOwnerIsNoticedWithoutTheLease(t *testing.T) {
	st, out, j := store.New(store.Options{}), t.TempDir(), first.withLease(maxLease)
	dead := j.mustClaim(t, st, out)
	dead.unlock() // as the kernel does for a killed process
	dead.unlock = func() {}
	require.Greater(t, j.mustClaim(t, st, out).Epoch(), dead.Epoch())
}

func TestCheckpointsOutliveTheirEpoch(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, out string) {
		ctx := t.Context()
		resume := func(fingerprint, previous, want string) *Dir {
			d, err := Claim(ctx, st, out, Options{Fingerprint: fingerprint, Previous: previous, Overwrite: true})
			require.NoError(t, err)
			state, err := d.LoadCheckpoint(ctx)
			require.NoError(t, err)
			require.Equal(t, want, string(state))
			return d
		}
		d := resume("a", "monday", "")
		require.NoError(t, d.SaveCheckpoint(ctx, []byte("one\n")))
		d.Release(nil)
		resume("a", "tuesday", "one\n").Release(fault.Usage.Errorf("too little memory"))

		d = resume("a", "tuesday", "one\n")
		require.Equal(t, "monday", d.Previous())
		require.NoError(t, d.SaveCheckpoint(ctx, []byte("two")))
		d.Release(nil)
		require.Len(t, contents(t, st, out, true), 2, "the claim and one checkpoint")
		resume("a", "", "two").Release(nil)

		location := d.inEpoch(d.Epoch(), checkpointName)
		data, _, err := st.Get(ctx, location)
		require.NoError(t, err)
		put(t, st, location, string(data[:len(data)-1])+"x")
		d = resume("a", "", "")
		require.NoError(t, d.SaveCheckpoint(ctx, []byte("three")))
		d.Release(nil)

		d = resume("b", "tuesday", "")
		require.Equal(t, "tuesday", d.Previous())
		d.Release(nil)
	})
}

func TestOutIsAFile(t *testing.T) {
	out := t.TempDir() + "/file"
	require.NoError(t, os.WriteFile(out, nil, 0o600))
	_, err := first.claim(t.Context(), store.New(store.Options{}), out)
	requireFault(t, err, fault.Usage, "not a directory")
}

func FuzzDecodeRecord(f *testing.F) {
	f.Add([]byte(`{"state":"running","epoch":7,"lease_ns":1000,"files":["model.json","assignments/a"]}`))
	f.Add([]byte(`{"state":"closed","files":["../input.csv"]}`))
	f.Add([]byte(`{"state":"stopped","epoch":18446744073709551615}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decodeRecord(data)
		if err != nil {
			return
		}
		require.Greater(t, r.Epoch+1, r.Epoch)
		for _, name := range r.Files {
			require.True(t, store.Within("/out", store.Join("/out", name)), name)
		}
		encoded, err := json.Marshal(r)
		require.NoError(t, err)
		again, err := decodeRecord(encoded)
		require.NoError(t, err)
		require.Equal(t, r, again)
	})
}

func FuzzDecodeCheckpoint(f *testing.F) {
	f.Add("job\n", []byte("state\nmore"), uint(3))
	f.Add("", []byte{}, uint(40))
	f.Fuzz(func(t *testing.T, fingerprint string, state []byte, flip uint) {
		r := record{Fingerprint: fingerprint}
		data := append(checkpointHeader(r, state), state...)
		decoded, ok := decodeCheckpoint(r, data)
		require.True(t, ok)
		require.Equal(t, string(state), string(decoded))

		_, ok = decodeCheckpoint(record{Fingerprint: fingerprint + "x"}, data)
		require.False(t, ok)
		_, ok = decodeCheckpoint(r, data[:flip%uint(len(data))])
		require.False(t, ok)
		data[flip%uint(len(data))] ^= 1
		_, ok = decodeCheckpoint(r, data)
		require.False(t, ok)
	})
}
