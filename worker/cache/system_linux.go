package cache

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// preferHugePages saves 511 of every 512 page faults, where the system allows it.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }

// namelessFile returns a file whose space is already its own, since a full disk under a mapping would be a crash.
func namelessFile(folder string, bytes int) (*os.File, error) {
	var info unix.Statfs_t
	if err := unix.Statfs(folder, &info); err != nil {
		return nil, err
	}
	if info.Type == unix.TMPFS_MAGIC {
		return nil, errors.New(folder + " is itself held in memory")
	}
	if !leavesRoom(info.Bavail*uint64(info.Bsize), bytes) {
		return nil, unix.ENOSPC
	}
	file, err := os.OpenFile(folder, os.O_RDWR|unix.O_TMPFILE, 0o600)
	if err != nil { // not every file system has O_TMPFILE
		file, err = createAndUnlink(folder)
		if err != nil {
			return nil, err
		}
	}
	if err := unix.Fallocate(int(file.Fd()), 0, 0, int64(bytes)); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
