//go:build !linux

package store

import "os"

// startWriteback does nothing, since only Linux can begin a write to the disk without waiting for it.
func startWriteback(*os.File, int64, int64) {}
