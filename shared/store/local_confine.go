package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kmeans/kmeans/shared/fault"
)

// tree is the part of os.Root that the local store uses.
type tree interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
	MkdirAll(name string, perm fs.FileMode) error
	Chtimes(name string, accessed, modified time.Time) error
	Rename(from, to string) error
	Remove(name string) error
	Name() string
	Close() error
}

// unconfined is the tree of all paths.
type unconfined struct{}

func (unconfined) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}
func (unconfined) Stat(name string) (fs.FileInfo, error)        { return os.Stat(name) }
func (unconfined) MkdirAll(name string, perm fs.FileMode) error { return os.MkdirAll(name, perm) }
func (unconfined) Chtimes(name string, a, m time.Time) error    { return os.Chtimes(name, a, m) }
func (unconfined) Rename(from, to string) error                 { return os.Rename(from, to) }
func (unconfined) Remove(name string) error                     { return os.Remove(name) }
func (unconfined) Name() string                                 { return "" }
func (unconfined) Close() error                                 { return nil }

// confine returns a tree that holds location, which the caller closes, and location's name in it.
// Links are resolved first, because os.Root refuses an absolute link even if it stays inside.
// os.Root then stops any link that appears later.
func (l *local) confine(ctx context.Context, location string) (tree, string, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, "", err
	}
	if !l.Restricted {
		return unconfined{}, location, nil
	}
	path, err := Absolute(location)
	if err != nil {
		return nil, "", err
	}
	path = Resolve(path)
	for _, allowed := range l.Allow {
		folder, err := Absolute(allowed)
		if err != nil {
			return nil, "", err
		}
		folder = Resolve(folder)
		name, err := filepath.Rel(folder, path)
		if err != nil || !filepath.IsLocal(name) {
			continue
		}
		root, err := os.OpenRoot(folder)
		if err != nil {
			return nil, "", fault.Usage.Errorf("--allow: %w", err)
		}
		return root, name, nil
	}
	return nil, "", notAllowed(location)
}

// confineEntry is confine for a name that will be replaced or removed: if it is a link, the link is meant.
func (l *local) confineEntry(ctx context.Context, location string) (tree, string, error) {
	t, folder, err := l.confine(ctx, filepath.Dir(location))
	return t, filepath.Join(folder, filepath.Base(location)), err
}

func notAllowed(location string) error {
	return fault.Usage.Errorf("%s leads outside the folders that this worker may use: start it with --allow DIR", location)
}

// isAbsent reports whether err says that nothing is at a path.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// localError gives an error of the file system its location and kind.
func localError(location string, err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		// os.Root does not export the error for a path that escapes, which is its only one without a number.
		_, onePath := errors.AsType[*fs.PathError](err)
		_, twoPaths := errors.AsType[*os.LinkError](err)
		if (onePath || twoPaths) && !errors.Is(err, fs.ErrClosed) {
			return notAllowed(location)
		}
		return fault.Unavailable.Errorf("%s: %w", location, err)
	}
	switch errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG:
		return fault.Unavailable.Errorf("%s: the disk is full (%w): make room and run the command again", location, errno)
	case syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.ENOTDIR, syscall.EISDIR, syscall.EEXIST,
		syscall.ENOTEMPTY, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EXDEV, syscall.EINVAL:
		return fault.Usage.Errorf("%s: %w", location, errno)
	default:
		return fault.Unavailable.Errorf("%s: %w", location, errno)
	}
}
