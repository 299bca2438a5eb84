package store

import (
	"context"
	"errors"
	"os"
	"syscall"
)

// writebackBytes is how much of a file is written before the disk is asked to take it.
const writebackBytes = 8 << 20

// writebackFile sends a file to the disk while it is being written, so that a later Sync has little to wait for.
type writebackFile struct {
	file             *os.File
	written, started int64
}

func (w *writebackFile) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.written += int64(n)
	// Whole steps only: a page that is on its way to the disk can hold up the next write to it.
	whole := w.written / writebackBytes * writebackBytes
	if whole > w.started {
		startWriteback(w.file, w.started, whole-w.started)
		w.started = whole
	}
	return n, err
}

func (w *writebackFile) finish() { startWriteback(w.file, w.started, w.written-w.started) }

// Sync has many syncs under way at once, so that the file system can serve them with one flush of its journal.
func (l *local) Sync(ctx context.Context, locations ...string) error {
	return InParallel(ctx, ParallelRequests, locations, func(ctx context.Context, _ int, location string) error {
		file, _, err := l.open(ctx, location)
		if err != nil {
			return err
		}
		defer file.Close()
		err = file.Sync()
		// Some network and FUSE file systems cannot sync a folder.
		if err == nil || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		return localError(location, err)
	})
}
