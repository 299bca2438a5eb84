package rig

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// LoopOnCPU runs a benchmark's loop, and reports its CPU time for each of so many items. Unlike the time on the
// clock, that includes the garbage collector's threads, and leaves out other processes.
func LoopOnCPU(b *testing.B, items int64, unit string, body func()) {
	used := func() int64 {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	b.ReportAllocs()
	before := used()
	for b.Loop() {
		body()
	}
	b.ReportMetric(float64(used()-before)/float64(int64(b.N)*items), "cpu-ns/"+unit)
}
