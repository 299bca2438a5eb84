// Package op holds the operations that passes run, one in each file: its request, its result, its check, its
// memory, what it does to a block, and how results merge. It may import any package of shared but wire and cluster.
package op

import (
	"sync"

	"github.com/kmeans/kmeans/shared/exec"
	"github.com/kmeans/kmeans/shared/pass"
)

func init() {
	exec.Register(new(Describe))
	exec.Register(new(FindNoData))
	exec.Register(new(CountValues))
	exec.Register(new(Pick))
	exec.Register(new(Fetch))
	exec.Register(new(Count))
	exec.Register(new(Sum))
	exec.Register(new(Reduce))
	exec.Register(new(Route))
	exec.Register(new(FuzzySum))
	exec.Register(new(Weigh))
	exec.Register(new(CountLoads))
	exec.Register(new(Measure))
	exec.Register(new(Locate))
	exec.Register(new(Contest))
	exec.Register(new(Label))
	exec.Register(new(Arrange))
	exec.Register(new(Scatter))
	exec.Register(new(CompareGroups))
	exec.Register(new(FullSearch))
}

// combine merges two slices element by element. An empty one is the identity.
func combine[S ~[]E, E any](into *S, from S, merge func(a, b E) E) error {
	switch {
	case len(*into) == 0:
		*into = from
	case len(from) == len(*into):
		for i, b := range from {
			(*into)[i] = merge((*into)[i], b)
		}
	case len(from) != 0:
		return pass.ErrShape
	}
	return nil
}

func add(a, b int64) int64 { return a + b }

// Parallel calls do for parts of the numbers below n, on several threads if the work, in values, is worth it.
func Parallel(threads, n, valuesEach int, do func(from, to int)) {
	const worthAThread = 1 << 13
	parts := min(threads, n, n*valuesEach/worthAThread)
	if parts <= 1 {
		do(0, n)
		return
	}
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() { do(part*n/parts, (part+1)*n/parts) })
	}
	group.Wait()
}
