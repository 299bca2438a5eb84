package store

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// The umask narrows these.
	fileMode   = 0o666
	folderMode = 0o777

	writeBuffer = 64 << 10
)

// tempFile is a hidden file that will replace its neighbour, the target.
type tempFile struct {
	tree                   tree
	file                   *os.File
	name, target, location string
}

// newTempFile starts a temporary file for location. The caller discards it, committed or not.
func (l *local) newTempFile(ctx context.Context, location string) (*tempFile, error) {
	t, target, err := l.confineEntry(ctx, location)
	if err != nil {
		return nil, err
	}
	d := &tempFile{tree: t, name: filepath.Join(filepath.Dir(target), ".kmeans-"+rand.Text()), target: target, location: location}
	err = inFolder(t, target, func() (err error) {
		d.file, err = t.OpenFile(d.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
		return err
	})
	if err != nil {
		return nil, errors.Join(localError(location, err), t.Close())
	}
	return d, nil
}

// inFolder runs create, and makes name's folder if that is missing.
// It tries again a few times, since another process may prune the folder while it is still empty.
func inFolder(t tree, name string, create func() error) error {
	err := create()
	for try := 0; try < 3 && errors.Is(err, fs.ErrNotExist); try++ {
		err = t.MkdirAll(filepath.Dir(name), folderMode)
		if err == nil {
			err = create()
		}
	}
	return err
}

// commit puts the temporary file in place with a modification time later than after, so that it has a new ETag.
// The kernel's own stamps are milliseconds apart, and some file systems round to seconds.
func (d *tempFile) commit(after time.Time) (Object, error) {
	if err := d.file.Close(); err != nil {
		return Object{}, localError(d.location, err)
	}
	stamp := time.Now()
	for step := time.Microsecond; ; step *= 10 {
		// A file system that cannot set times keeps its own stamp, which is checked all the same.
		_ = d.tree.Chtimes(d.name, stamp, stamp)
		info, err := d.tree.Stat(d.name)
		if err != nil {
			return Object{}, localError(d.location, err)
		}
		if info.ModTime().After(after) {
			if err := d.tree.Rename(d.name, d.target); err != nil {
				return Object{}, localError(d.location, err)
			}
			return objectFor(d.location, info), nil
		}
		if step > time.Minute {
			return Object{}, localError(d.location, errors.New("the file system does not keep modification times"))
		}
		stamp = after.Add(step)
	}
}

// discard has nothing to report: after a commit the file is closed and its name is gone.
func (d *tempFile) discard() {
	_ = d.file.Close()
	_ = d.tree.Remove(d.name)
	_ = d.tree.Close()
}

func (l *local) Put(ctx context.Context, location string, write func(io.Writer) error) (Object, error) {
	return l.put(ctx, location, write, true)
}

func (l *local) PutTemporary(ctx context.Context, location string, write func(io.Writer) error) (Object, error) {
	return l.put(ctx, location, write, false)
}

// put does not wait for the disk, which is what Sync is for.
func (l *local) put(ctx context.Context, location string, write func(io.Writer) error, willSync bool) (Object, error) {
	d, err := l.newTempFile(ctx, location)
	if err != nil {
		return Object{}, err
	}
	defer d.discard()
	buffer := bufio.NewWriterSize(d.file, writeBuffer)
	writeback := &writebackFile{file: d.file}
	if willSync {
		buffer.Reset(writeback)
	}
	writeErr := write(buffer)
	// The buffer remembers a failed write, whose cause an encoder may have hidden.
	if err := buffer.Flush(); err != nil {
		return Object{}, localError(location, err)
	}
	if writeErr != nil {
		return Object{}, writeErr
	}
	if err := context.Cause(ctx); err != nil {
		return Object{}, err
	}
	if willSync {
		writeback.finish()
	}
	return d.commit(time.Time{})
}

// Swap does its slow work before it takes the lock, so that a process is rarely paused while it holds it.
func (l *local) Swap(ctx context.Context, location string, data []byte, etag string) (Object, error) {
	d, err := l.newTempFile(ctx, location)
	if err != nil {
		return Object{}, err
	}
	defer d.discard()
	if _, err := d.file.Write(data); err != nil {
		return Object{}, localError(location, err)
	}
	if err := d.file.Sync(); err != nil {
		return Object{}, localError(location, err)
	}
	unlock, err := l.awaitLock(ctx, filepath.Join(filepath.Dir(location), "."+filepath.Base(location)+".lock"))
	if err != nil {
		return Object{}, err
	}
	defer unlock()
	info, err := d.tree.Stat(d.target)
	switch {
	case err != nil && !isAbsent(err):
		return Object{}, localError(location, err)
	case err != nil && etag == "":
		return d.commit(time.Time{})
	case err == nil && etag == objectFor(location, info).ETag:
		return d.commit(info.ModTime())
	default:
		return Object{}, conflict(location)
	}
}

func (l *local) SwapIsAtomic(context.Context, string) (bool, error) { return true, nil }

func (l *local) Place(ctx context.Context, from Object, to string) (Object, error) {
	if current, err := l.Stat(ctx, from.Location); err != nil {
		return Object{}, notFoundAsChanged(from.Location, err)
	} else if !current.SameVersion(from) {
		return Object{}, changed(from.Location)
	}
	t, source, err := l.confineEntry(ctx, from.Location)
	if err != nil {
		return Object{}, err
	}
	defer t.Close()
	other, target, err := l.confineEntry(ctx, to)
	if err != nil {
		return Object{}, err
	}
	defer other.Close()
	if other.Name() != t.Name() {
		return Object{}, fmt.Errorf("cannot move %s to %s: they are under different --allow folders", from.Location, to)
	}
	err = inFolder(t, target, func() error { return t.Rename(source, target) })
	if errors.Is(err, fs.ErrNotExist) {
		return Object{}, changed(from.Location)
	} else if err != nil {
		return Object{}, localError(to, err)
	}
	placed, err := l.Stat(ctx, to)
	if placed.ETag == from.ETag { // Otherwise the file was replaced between the check and the rename.
		placed.Checksum = from.Checksum
	}
	return placed, err
}

func (l *local) Delete(ctx context.Context, locations ...string) error {
	return InParallel(ctx, ParallelRequests, locations, func(ctx context.Context, _ int, location string) error {
		return l.deleteOne(ctx, location)
	})
}

func (l *local) deleteOne(ctx context.Context, location string) error {
	t, name, err := l.confineEntry(ctx, location)
	if err != nil {
		return err
	}
	defer t.Close()
	if err := t.Remove(name); err != nil && !isAbsent(err) {
		return localError(location, err)
	}
	return nil
}

func (l *local) Prune(ctx context.Context, folder string) error {
	info, entries, err := l.readFolder(ctx, folder)
	if err != nil || info == nil || !info.IsDir() {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := l.Prune(ctx, filepath.Join(folder, entry.Name())); err != nil {
				return err
			}
		}
	}
	t, name, err := l.confineEntry(ctx, folder)
	if err != nil {
		return err
	}
	defer t.Close()
	removeIfEmpty(t, name)
	return nil
}

// removeIfEmpty removes a folder. Unlike Remove, it leaves a link to one alone.
func removeIfEmpty(t tree, name string) {
	_ = syscall.Rmdir(filepath.Join(t.Name(), name))
}
