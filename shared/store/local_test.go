package store_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

func TestLocalListFollowsLinksWithoutLooping(t *testing.T) {
	st, root, elsewhere := store.New(store.Options{}), t.TempDir(), t.TempDir()
	put(t, st, root+"/sub/a", nil)
	put(t, st, elsewhere+"/b", nil)
	require.NoError(t, os.Symlink(root, root+"/sub/loop"))
	require.NoError(t, os.Symlink(elsewhere, root+"/linked"))
	require.NoError(t, os.Symlink("nowhere", root+"/.#lock"))
	require.NoError(t, syscall.Mkfifo(root+"/pipe", 0o600))
	objects := list(t, st, root)
	require.Len(t, objects, 2)
	require.Equal(t, root+"/linked/b", objects[0].Location)
	require.Equal(t, root+"/sub/a", objects[1].Location)

	_, _, err := st.Get(t.Context(), root+"/pipe")
	requireFault(t, err, fault.Usage, "pipe or device")
	require.NoError(t, os.Symlink("nowhere", root+"/broken"))
	_, err = st.List(t.Context(), root)
	requireFault(t, err, fault.Usage, "broken is a link")
}

func TestLocalReadNoticesAWriteInPlace(t *testing.T) {
	st := store.New(store.Options{})
	object := put(t, st, t.TempDir()+"/file", []byte("first"))
	file := open(t, st, object)
	require.NoError(t, os.WriteFile(object.Location, []byte("later"), 0o600))
	_, err := file.ReadAt(make([]byte, 5), 0)
	require.ErrorIs(t, err, store.ErrChanged)
	_, err = st.Open(t.Context(), object)
	require.ErrorIs(t, err, store.ErrChanged)
}

func TestLocalSwapNeverRepeatsAnETag(t *testing.T) {
	st, location := store.New(store.Options{}), t.TempDir()+"/claim"
	put(t, st, location, []byte("x"))
	// With the last stamp ahead of the clock, no tick comes to help.
	future := time.Now().Add(time.Hour)
	require.NoError(t, os.Chtimes(location, future, future))
	object, err := st.Stat(t.Context(), location)
	seen := map[string]bool{}
	for range 20 {
		require.NoError(t, err)
		require.False(t, seen[object.ETag])
		seen[object.ETag] = true
		object, err = st.Swap(t.Context(), location, []byte("x"), object.ETag)
	}
}

func TestLocalLock(t *testing.T) {
	st, root := store.New(store.Options{Patience: 20 * time.Millisecond}), t.TempDir()
	unlock, err := st.Lock(t.Context(), root+"/a/b/.claim.lock")
	require.NoError(t, err)
	_, err = st.Lock(t.Context(), root+"/a/b/.claim.lock")
	require.ErrorIs(t, err, store.ErrConflict)
	_, err = st.Swap(t.Context(), root+"/a/b/claim", nil, "")
	requireFault(t, err, fault.Unavailable, "is it paused?")
	unlock()
	require.NoDirExists(t, root+"/a")
	require.DirExists(t, root)
}

func TestLocalPruneRemovesOnlyEmptyFolders(t *testing.T) {
	st, root, elsewhere := store.New(store.Options{}), t.TempDir(), t.TempDir()
	put(t, st, root+"/full/file", nil)
	require.NoError(t, os.MkdirAll(root+"/empty/inner", 0o700))
	require.NoError(t, os.Symlink(elsewhere, root+"/link"))
	require.NoError(t, st.Prune(t.Context(), root))
	require.NoDirExists(t, root+"/empty")
	require.FileExists(t, root+"/full/file")
	require.DirExists(t, root+"/link/")
}

func TestLocalFullDisk(t *testing.T) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 16 << 20, Max: limit.Max}))
	defer func() { require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()

	st, root := store.New(store.Options{}), t.TempDir()
	_, err := st.Put(t.Context(), root+"/part", func(w io.Writer) error {
		_, err := w.Write(make([]byte, 17<<20))
		return errors.New(err.Error()) // as an encoder that drops the chain would
	})
	requireFault(t, err, fault.Unavailable, "part: the disk is full")
	require.Empty(t, list(t, st, root))
}

func TestLocalUnwritablePlaces(t *testing.T) {
	st, root := store.New(store.Options{}), t.TempDir()
	put(t, st, root+"/file", nil)
	_, err := st.Put(t.Context(), root+"/file/below", writing(nil))
	requireFault(t, err, fault.Usage, "not a directory")

	if os.Getuid() != 0 { // Root may write anywhere.
		require.NoError(t, os.Mkdir(root+"/closed", 0o500))
		_, err = st.Put(t.Context(), root+"/closed/file", writing(nil))
		requireFault(t, err, fault.Usage, "permission denied")
	}
}

func TestRestrictedStaysInside(t *testing.T) {
	ctx, root, free := t.Context(), t.TempDir(), store.New(store.Options{})
	allowed, outside := root+"/data", root+"/data2"
	inner := put(t, free, allowed+"/real/file", []byte("open"))
	outer := put(t, free, outside+"/file", []byte("private"))
	require.NoError(t, os.Symlink(outside, allowed+"/escape"))
	require.NoError(t, os.Symlink(outside+"/new", allowed+"/dangling"))
	require.NoError(t, os.Symlink(allowed+"/real", allowed+"/alias"))
	st := store.New(store.Options{Restricted: true, Allow: []string{allowed}})

	for _, folder := range []string{outside, allowed + "/../data2", allowed + "/escape", allowed + "/dangling"} {
		location := folder + "/file"
		_, statErr := st.Stat(ctx, location)
		_, listErr := st.List(ctx, folder)
		_, _, getErr := st.Get(ctx, location)
		_, openErr := st.Open(ctx, store.Object{Location: location, Size: outer.Size, ETag: outer.ETag})
		_, putErr := st.Put(ctx, location, writing(nil))
		_, swapErr := st.Swap(ctx, location, nil, outer.ETag)
		_, moveErr := st.Place(ctx, inner, location)
		_, lockErr := st.Lock(ctx, location)
		for _, err := range []error{statErr, listErr, getErr, openErr, putErr, swapErr, moveErr, lockErr, st.Delete(ctx, location), st.Prune(ctx, folder)} {
			requireFault(t, err, fault.Usage, "--allow")
		}
	}
	require.Equal(t, []store.Object{outer}, list(t, free, outside))

	data, _, err := st.Get(ctx, filepath.Join(allowed, "alias", "file"))
	require.NoError(t, err)
	require.Equal(t, "open", string(data))
	_, err = store.New(store.Options{Restricted: true}).Stat(ctx, inner.Location)
	requireFault(t, err, fault.Usage, "--allow")
}
