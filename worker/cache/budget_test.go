package cache_test

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/worker/cache"
)

func TestCachedRowsCountAgainstReservations(t *testing.T) {
	c := cache.New(cache.Options{Memory: 1 << 30, Folder: t.TempDir()})
	free := c.Budget()
	rows := c.Take(int(free / 2))
	_, err := c.Reserve(free)
	require.Equal(t, fault.Usage, fault.KindOf(err))
	rows.Free()
	release, err := c.Reserve(free)
	require.NoError(t, err)
	require.Zero(t, c.Budget())
	release()
	require.Equal(t, free, c.Budget())
}

func TestTheRuntimeIsLeftAloneByDefault(t *testing.T) {
	limit := debug.SetMemoryLimit(-1)
	percent := debug.SetGCPercent(123)
	c := cache.New(cache.Options{Memory: 1 << 30, Folder: t.TempDir()})
	c.Take(1 << 20).Free()
	require.Equal(t, 123, debug.SetGCPercent(percent))
	require.Equal(t, limit, debug.SetMemoryLimit(-1))
}

func TestDiskSizeBoundsTheFiles(t *testing.T) {
	c := cache.New(cache.Options{Folder: t.TempDir(), DiskSize: 3 << 20})
	first := c.Take(2 << 20)
	require.NotNil(t, first)
	require.Nil(t, c.Take(2<<20))
	first.Free()
	second := c.Take(3 << 20)
	require.NotNil(t, second)
	second.Free()
}

func TestDirtyPagesAreBounded(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the count of dirty pages comes from /proc")
	}
	const size, block = 48 << 20, 1 << 20
	region := cache.New(cache.Options{Memory: 80 << 20, Folder: t.TempDir()}).Take(size)
	defer region.Free()
	memory := region.Bytes()
	for from := 0; from < size; from += block {
		part := memory[from : from+block]
		for i := range part {
			part[i] = 1
		}
		region.Release(part)
	}
	// Reading maps every page again, so that the kernel's account of the mapping covers them all.
	require.Equal(t, size, bytes.Count(memory, []byte{1}))
	mappings, err := os.ReadFile("/proc/self/smaps")
	require.NoError(t, err)
	account := regexp.MustCompile(fmt.Sprintf(`(?s)%x-.*?Private_Dirty: *(\d+) kB`, &memory[0])).FindSubmatch(mappings)
	require.NotNil(t, account)
	dirtyKiB, err := strconv.Atoi(string(account[1]))
	require.NoError(t, err)
	require.LessOrEqual(t, dirtyKiB, 8<<10)
}
