package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/gofrs/flock"

	"github.com/kmeans/kmeans/shared/fault"
)

const lockPoll = 2 * time.Millisecond

func (l *local) Lock(ctx context.Context, location string) (func(), error) {
	t, name, err := l.confineEntry(ctx, location)
	if err != nil {
		return nil, err
	}
	missing := missingFolders(t, name)
	// NFS locks only a file that is open for writing.
	lock := flock.New(filepath.Join(t.Name(), name),
		flock.SetFlag(os.O_CREATE|os.O_RDWR|syscall.O_NOFOLLOW), flock.SetPermissions(fileMode))
	var locked bool
	err = inFolder(t, name, func() (err error) {
		locked, err = lock.TryLock()
		return err
	})
	if err != nil {
		return nil, errors.Join(localError(location, err), t.Close())
	}
	if !locked || !isStillAtPath(t, name, lock) {
		return nil, errors.Join(conflict(location), lock.Unlock(), t.Close())
	}
	return func() {
		_ = t.Remove(name)
		_ = lock.Unlock()
		for _, folder := range missing {
			removeIfEmpty(t, folder)
		}
		_ = t.Close()
	}, nil
}

// missingFolders returns the folders above name that do not exist, innermost first.
func missingFolders(t tree, name string) []string {
	var missing []string
	for folder := filepath.Dir(name); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		_, err := t.Stat(folder)
		if !isAbsent(err) {
			break
		}
		missing = append(missing, folder)
	}
	return missing
}

// isStillAtPath reports whether the locked file is the one at name. Its last holder may have removed it after
// this process opened it, and a lock on a removed file keeps nobody out.
func isStillAtPath(t tree, name string, lock *flock.Flock) bool {
	held, heldErr := lock.Stat()
	named, namedErr := t.Stat(name)
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

func (l *local) awaitLock(ctx context.Context, location string) (func(), error) {
	unlock, err := backoff.Retry(ctx, func() (func(), error) {
		unlock, err := l.Lock(ctx, location)
		if err != nil && !errors.Is(err, ErrConflict) {
			return nil, backoff.Permanent(err)
		}
		return unlock, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(lockPoll)), backoff.WithMaxElapsedTime(l.Patience))
	if errors.Is(err, ErrConflict) {
		return nil, fault.Unavailable.Errorf("%s: another process has held this lock for %s: is it paused?", location, l.Patience)
	}
	return unlock, backoff.LastError(err)
}
