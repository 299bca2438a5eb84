package cache

import (
	"os"

	"golang.org/x/sys/unix"
)

func preferHugePages([]byte) {}

// namelessFile returns a file whose space is already its own, since a full disk under a mapping would be a crash.
func namelessFile(folder string, bytes int) (*os.File, error) {
	var info unix.Statfs_t
	if err := unix.Statfs(folder, &info); err != nil {
		return nil, err
	}
	if !leavesRoom(info.Bavail*uint64(info.Bsize), bytes) {
		return nil, unix.ENOSPC
	}
	file, err := createAndUnlink(folder)
	if err != nil {
		return nil, err
	}
	space := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: int64(bytes)}
	err = unix.FcntlFstore(file.Fd(), unix.F_PREALLOCATE, &space)
	if err == nil {
		err = file.Truncate(int64(bytes))
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
