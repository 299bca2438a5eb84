package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kmeans/kmeans/shared/fault"
)

// local is the Store for the file system.
type local struct{ Options }

func objectFor(location string, info fs.FileInfo) Object {
	return Object{Location: location, Size: info.Size(), ETag: fmt.Sprintf("%x-%x", info.Size(), info.ModTime().UnixNano())}
}

// info follows links, and describes folders too.
func (l *local) info(ctx context.Context, location string) (fs.FileInfo, error) {
	t, name, err := l.confine(ctx, location)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	info, err := t.Stat(name)
	return info, readError(location, err)
}

func (l *local) open(ctx context.Context, location string) (*os.File, fs.FileInfo, error) {
	t, name, err := l.confine(ctx, location)
	if err != nil {
		return nil, nil, err
	}
	defer t.Close()
	// Without O_NONBLOCK, opening a pipe waits for a writer.
	file, err := t.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, readError(location, err)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(localError(location, err), file.Close())
	}
	return file, info, nil
}

func readError(location string, err error) error {
	switch {
	case err == nil:
		return nil
	case isAbsent(err):
		return notFound(location)
	default:
		return localError(location, err)
	}
}

func requireFile(location string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return notFound(location)
	case !info.Mode().IsRegular():
		return fault.Usage.Errorf("%s is a pipe or device, which cannot be read twice: save it to a file first", location)
	default:
		return nil
	}
}

func (l *local) Stat(ctx context.Context, location string) (Object, error) {
	info, err := l.info(ctx, location)
	if err != nil {
		return Object{}, err
	}
	if err := requireFile(location, info); err != nil {
		return Object{}, err
	}
	return objectFor(location, info), nil
}

func (l *local) Get(ctx context.Context, location string) ([]byte, Object, error) {
	return l.read(ctx, location, math.MaxInt64)
}

func (l *local) GetStart(ctx context.Context, location string, bytes int) ([]byte, error) {
	data, _, err := l.read(ctx, location, int64(bytes))
	return data, err
}

// read reads at most limit bytes from the start of a file.
func (l *local) read(ctx context.Context, location string, limit int64) ([]byte, Object, error) {
	file, info, err := l.open(ctx, location)
	if err != nil {
		return nil, Object{}, err
	}
	defer file.Close()
	if err := requireFile(location, info); err != nil {
		return nil, Object{}, err
	}
	data := make([]byte, min(info.Size(), limit))
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, Object{}, localError(location, err)
	}
	return data, objectFor(location, info), nil
}

func (l *local) List(ctx context.Context, folder string) ([]Object, error) {
	objects, err := l.walk(ctx, folder, nil, nil)
	sortByLocation(objects)
	return objects, err
}

func (l *local) Folders(ctx context.Context, folder string) (folders []string, err error) {
	_, entries, err := l.readFolder(ctx, folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		location, isFolder := filepath.Join(folder, entry.Name()), entry.IsDir()
		if entry.Type() == fs.ModeSymlink {
			info, err := l.info(ctx, location)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return nil, err
			}
			isFolder = err == nil && info.IsDir()
		}
		if isFolder {
			folders = append(folders, location)
		}
	}
	slices.Sort(folders)
	return folders, nil
}

// walk appends the files below folder to objects. It does not follow a link back to one of the folders above.
func (l *local) walk(ctx context.Context, folder string, above []fs.FileInfo, objects []Object) ([]Object, error) {
	self, entries, err := l.readFolder(ctx, folder)
	if err != nil {
		return nil, err
	}
	above = append(above, self)
	for _, entry := range entries {
		location := filepath.Join(folder, entry.Name())
		info, err := l.info(ctx, location)
		switch {
		case errors.Is(err, ErrNotFound):
			// A broken link may stand for data that is missing. Hidden ones are editors' locks.
			if entry.Type() == fs.ModeSymlink && !strings.HasPrefix(entry.Name(), ".") {
				return nil, fault.Usage.Errorf("%s is a link to a file that does not exist", location)
			}
		case err != nil:
			return nil, err
		case info.Mode().IsRegular():
			objects = append(objects, objectFor(location, info))
		case info.IsDir() && !slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
			if objects, err = l.walk(ctx, location, above, objects); err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
}

// readFolder returns no entries for anything that is not a folder.
func (l *local) readFolder(ctx context.Context, folder string) (fs.FileInfo, []fs.DirEntry, error) {
	file, info, err := l.open(ctx, folder)
	if errors.Is(err, ErrNotFound) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	entries, err := file.ReadDir(-1)
	if err != nil && !isAbsent(err) {
		return nil, nil, localError(folder, err)
	}
	return info, entries, nil
}

func (l *local) Open(ctx context.Context, object Object) (File, error) {
	file, info, err := l.open(ctx, object.Location)
	if err != nil {
		return nil, notFoundAsChanged(object.Location, err)
	}
	if !objectFor(object.Location, info).SameVersion(object) {
		return nil, errors.Join(changed(object.Location), file.Close())
	}
	return &localFile{ctx, l, file, info, object}, nil
}

// notFoundAsChanged is for errors about an object that was there when it was listed.
func notFoundAsChanged(location string, err error) error {
	if errors.Is(err, ErrNotFound) {
		return changed(location)
	}
	return err
}

type localFile struct {
	ctx    context.Context
	store  *local
	file   *os.File
	opened fs.FileInfo
	object Object
}

// ReadAt checks the version after reading, so that it also notices a write during the read.
func (f *localFile) ReadAt(p []byte, offset int64) (int, error) {
	location := f.object.Location
	if offset < 0 {
		return 0, negativeOffset(location)
	}
	n, readErr := f.file.ReadAt(p, offset)
	info, err := f.store.info(f.ctx, location)
	switch {
	case err != nil:
		return 0, notFoundAsChanged(location, err)
	case !os.SameFile(info, f.opened) || !objectFor(location, info).SameVersion(f.object):
		return 0, changed(location)
	case readErr != nil && !errors.Is(readErr, io.EOF):
		return n, localError(location, readErr)
	default:
		return n, readErr
	}
}

func (f *localFile) Close() error { return f.file.Close() }

// negativeOffset is bad data, because offsets come from the file's own footer.
func negativeOffset(location string) error {
	return fault.Data.Errorf("%s: read at a negative offset", location)
}
