package store_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/rig"
)

// onEachBackend runs a test of what every backend must do, in an empty folder.
func onEachBackend(t *testing.T, test func(t *testing.T, st store.Store, root string)) {
	t.Run("local", func(t *testing.T) { test(t, store.New(store.Options{}), t.TempDir()) })
	t.Run("restricted", func(t *testing.T) {
		root := t.TempDir()
		test(t, store.New(store.Options{Restricted: true, Allow: []string{t.TempDir(), root}}), root)
	})
	t.Run("s3", func(t *testing.T) {
		bucket := rig.S3(t)
		test(t, bucket.Store(), bucket.URL)
	})
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func put(t testing.TB, st store.Store, location string, data []byte) store.Object {
	t.Helper()
	object, err := st.Put(t.Context(), location, writing(data))
	require.NoError(t, err)
	require.Equal(t, store.Checksum(data), object.Checksum)
	object.Checksum = "" // as a listing has it
	return object
}

func move(t *testing.T, st store.Store, from store.Object, to string) store.Object {
	t.Helper()
	placed, err := st.Place(t.Context(), from, to)
	require.NoError(t, err)
	require.NoError(t, st.Delete(t.Context(), from.Location))
	return placed
}

func requireHolds(t *testing.T, st store.Store, object store.Object, want []byte) {
	t.Helper()
	data, got, err := st.Get(t.Context(), object.Location)
	require.NoError(t, err)
	require.Equal(t, object, got)
	require.True(t, string(want) == string(data), "%s holds other bytes", object.Location)
}

func open(t testing.TB, st store.Store, object store.Object) store.File {
	t.Helper()
	file, err := st.Open(t.Context(), object)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
	return file
}

func list(t *testing.T, st store.Store, folder string) []store.Object {
	t.Helper()
	objects, err := st.List(t.Context(), folder)
	require.NoError(t, err)
	return objects
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	return data
}

func requireFault(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.Equal(t, kind, fault.KindOf(err), "%v", err)
}

func TestPutStoresEverySize(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		for _, size := range []int{0, 1, 8 << 20, 16<<20 + 1} {
			data := noise(size)
			object := put(t, st, store.Join(root, "a", "b", "file"), data)
			require.EqualValues(t, size, object.Size)
			requireHolds(t, st, object, data)
			stat, err := st.Stat(t.Context(), object.Location)
			require.NoError(t, err)
			require.Equal(t, object, stat)
		}
	})
}

func TestFailedPutKeepsTheOldVersion(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		old := put(t, st, store.Join(root, "file"), []byte("old"))
		broken := errors.New("the encoder broke")
		_, err := st.Put(t.Context(), old.Location, func(w io.Writer) error {
			return errors.Join(writing(noise(9<<20))(w), broken)
		})
		require.ErrorIs(t, err, broken)
		require.Equal(t, []store.Object{old}, list(t, st, root))
	})
}

func TestFoldersAndTheStartsOfObjects(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		for name, text := range map[string]string{"a/deep/file": "abcdef", "a/short": "ab", "a b/empty": "", "file": "x"} {
			location := put(t, st, store.Join(root, "top", name), []byte(text)).Location
			start, err := st.GetStart(t.Context(), location, 4)
			require.NoError(t, err)
			require.Equal(t, text[:min(len(text), 4)], string(start))
		}
		_, err := st.GetStart(t.Context(), store.Join(root, "top", "a"), 4)
		require.ErrorIs(t, err, store.ErrNotFound)

		for folder, want := range map[string][]string{
			"top": {store.Join(root, "top", "a"), store.Join(root, "top", "a b")}, "top/a b": nil, "top/file": nil, "to": nil,
		} {
			folders, err := st.Folders(t.Context(), store.Join(root, folder))
			require.NoError(t, err)
			require.Equal(t, want, folders)
		}
	})
}

func TestAbsentObjects(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		put(t, st, store.Join(root, "folder", "file"), []byte("x"))
		for _, name := range []string{"", "none", "folder", "folder/file/below"} {
			_, err := st.Stat(t.Context(), store.Join(root, name))
			require.ErrorIs(t, err, store.ErrNotFound, name)
			requireFault(t, err, fault.Usage, store.Join(root, name))
			_, _, err = st.Get(t.Context(), store.Join(root, name))
			require.ErrorIs(t, err, store.ErrNotFound, name)
		}
		require.Empty(t, list(t, st, store.Join(root, "none")))
		require.Empty(t, list(t, st, store.Join(root, "folder", "file")))
		require.NoError(t, st.Delete(t.Context(), store.Join(root, "none", "file")))
	})
}

func TestNamesAreLiteral(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		var want []store.Object
		for _, name := range []string{"a b+c", "a#b?c=d", "a%2Fb%", "a.b", "a/b", "é&<"} {
			source := put(t, st, store.Join(root, "data2", name), []byte(name))
			moved := move(t, st, source, store.Join(root, "data", name))
			requireHolds(t, st, moved, []byte(name))
			want = append(want, moved)
		}
		require.Empty(t, list(t, st, store.Join(root, "data2")))
		put(t, st, store.Join(root, "data2", "neighbour"), nil)
		require.Equal(t, want, list(t, st, store.Join(root, "data")))
		require.Equal(t, want, list(t, st, store.Join(root, "data")+"/"))
	})
}

func TestReadAt(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		file := open(t, st, put(t, st, store.Join(root, "file"), []byte("0123456789")))
		for _, c := range []struct {
			offset, size int64
			want         string
			err          error
		}{{0, 10, "0123456789", nil}, {3, 4, "3456", nil}, {8, 5, "89", io.EOF}, {10, 1, "", io.EOF}, {99, 1, "", io.EOF}, {2, 0, "", nil}} {
			p := make([]byte, c.size)
			n, err := file.ReadAt(p, c.offset)
			require.Equal(t, c.err, err)
			require.Equal(t, c.want, string(p[:n]))
		}
		_, err := file.ReadAt(make([]byte, 1), -1)
		requireFault(t, err, fault.Data, "negative")
	})
}

func TestAVersionThatIsGone(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		object := put(t, st, store.Join(root, "file"), []byte("first"))
		file := open(t, st, object)
		put(t, st, object.Location, []byte("later"))
		_, err := file.ReadAt(make([]byte, 2), 1)
		require.ErrorIs(t, err, store.ErrChanged)
		requireFault(t, err, fault.Data, object.Location)

		require.NoError(t, st.Delete(t.Context(), object.Location))
		_, err = file.ReadAt(make([]byte, 2), 1)
		require.ErrorIs(t, err, store.ErrChanged)
		_, err = st.Place(t.Context(), object, store.Join(root, "other"))
		require.ErrorIs(t, err, store.ErrChanged)
		require.Empty(t, list(t, st, root))
	})
}

func TestSwap(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		ctx, location := t.Context(), store.Join(root, "work", "claim")
		first, err := st.Swap(ctx, location, []byte("1"), "")
		require.NoError(t, err)
		_, err = st.Swap(ctx, location, []byte("1"), "")
		require.ErrorIs(t, err, store.ErrConflict)
		second, err := st.Swap(ctx, location, []byte("2"), first.ETag)
		require.NoError(t, err)
		_, err = st.Swap(ctx, location, []byte("3"), first.ETag)
		require.ErrorIs(t, err, store.ErrConflict)
		requireHolds(t, st, second, []byte("2"))

		require.NoError(t, st.Delete(ctx, location))
		_, err = st.Swap(ctx, location, []byte("4"), second.ETag)
		require.ErrorIs(t, err, store.ErrConflict)
		require.Empty(t, list(t, st, root))
	})
}

func TestSwapHasOneWinner(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		location, etag := store.Join(root, "claim"), ""
		for round := range 3 {
			var winners atomic.Int32
			var racers sync.WaitGroup
			for racer := range 8 {
				racers.Go(func() {
					if _, err := st.Swap(t.Context(), location, fmt.Append(nil, round, racer), etag); err == nil {
						winners.Add(1)
					} else {
						assert.ErrorIs(t, err, store.ErrConflict)
					}
				})
			}
			racers.Wait()
			require.EqualValues(t, 1, winners.Load())
			etag = list(t, st, root)[0].ETag
		}
	})
}

func TestCancellationKeepsItsCause(t *testing.T) {
	onEachBackend(t, func(t *testing.T, st store.Store, root string) {
		ctx, cancel := context.WithCancelCause(t.Context())
		cause := errors.New("interrupted")
		_, err := st.Put(ctx, store.Join(root, "file"), func(io.Writer) error {
			cancel(cause)
			return nil
		})
		require.ErrorIs(t, err, cause)
		_, err = st.List(ctx, root)
		require.ErrorIs(t, err, cause)
		require.Empty(t, list(t, st, root))
	})
}

func TestLocations(t *testing.T) {
	assert.Equal(t, "s3://b/a%/../c", store.Join("s3://b/", "a%", "", "../c"))
	assert.Equal(t, "/a/b", store.Join("/a/", "b"))
	assert.True(t, store.Within("s3://b/data", "s3://b/data/x"))
	assert.True(t, store.Within("/data", "/data"))
	assert.True(t, store.Within("/", "/data"))
	assert.False(t, store.Within("/data", "/data2/x"))

	root := t.TempDir()
	t.Chdir(root)
	for location, want := range map[string]string{"s3://b/x/": "s3://b/x", "a/../b/": root + "/b"} {
		got, err := store.Absolute(location)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for location, text := range map[string]string{"": "empty", "s3://": "no bucket", "gs://b": "gs://", "s3://me:hidden@b": "AWS_"} {
		_, err := store.Absolute(location)
		requireFault(t, err, fault.Usage, text)
		assert.NotContains(t, err.Error(), "hidden")
	}
}
