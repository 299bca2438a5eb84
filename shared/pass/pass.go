// Package pass defines the unit of distributed work: a request that goes to every shard of the input, and a
// summary that can be merged in any order. It may import dataset, store, exact, kernel, bulk and chance, and knows no network.
package pass

import (
	"context"

	"github.com/kmeans/kmeans/shared/dataset"
)

// Runner runs a pass over all rows, wherever they are. The algorithms are written against it.
type Runner interface {
	Run(ctx context.Context, request *Request) (*Summary, error)
}

// Job is what stays the same through all the passes over one input.
type Job struct {
	Plan *dataset.Plan
	// K is the most centroids that a request will hold.
	K int
	// Cosine gives every row unit length, and treats a row of zeros as missing.
	Cosine  bool
	Missing Missing
	// OnePass says that no row will be needed twice, so that none is worth caching.
	OnePass bool
	// Sampled says that most passes will see only a sample, so that the other rows need no bounds.
	Sampled bool
}

// Missing says what becomes of a row with a null, NaN or Inf.
type Missing string

// The values of --missing.
const (
	Skip   Missing = "skip"
	Fill   Missing = "mean"
	Refuse Missing = "error"
)

// Host is the side of a worker that computes.
type Host interface {
	Open(job *Job) (Table, error)
}

// Table is one job's rows on one worker. What it keeps between passes is only a cache.
type Table interface {
	// Run answers a request for some shards on all threads, and in time forgets those that are not named.
	// Calls must not overlap.
	Run(ctx context.Context, request *Request, shards []int, watch Watcher) (*Summary, error)
	Close()
}

// Watcher follows a Run. Its methods are called from many goroutines.
type Watcher interface {
	// Loading and Loaded bracket the decoding of a shard.
	Loading(shard int)
	Loaded(shard int)
	// Advanced reports that the pass is done with so many more rows.
	Advanced(rows int64)
}
