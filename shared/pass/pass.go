// Package pass defines the unit of distributed work. In a pass, one operation runs on every shard of the input, and
// the results are merged in any order. The package knows no particular operation, and no network.
// It may import dataset, kernel, rawslice and hashrand.
package pass

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/kernel"
	"github.com/kmeans/kmeans/shared/rawslice"
)

// Floats is a slice that is quick to encode.
type Floats = rawslice.Slice[float64]

// ErrMalformed refuses a job or a request that no coordinator would send.
var ErrMalformed = errors.New("malformed request")

// Request asks for one pass.
type Request struct {
	Space Space
	// Sample, if set, hides all other rows from the operation.
	Sample    *hashrand.Strata
	Operation Operation
}

// Space takes rows from input units to where distances are measured: a missing value becomes Fill, and then
// x becomes (x - Offset) × Scale. An empty slice stands for zeros, or for Scale ones.
type Space struct {
	Fill, Offset, Scale Floats
	// Centre and Radius say roughly where the rows lie. They affect speed, and never a result.
	Centre Floats
	Radius float64
}

// Validate checks that the request fits the job, since the kernels take that on trust.
func (r *Request) Validate(job *Job) error {
	valid := r.Operation != nil && r.Operation.Valid(job) &&
		(r.Sample == nil || 0 < r.Sample.Count && r.Sample.Count <= r.Sample.Total && r.Sample.Total == job.Plan.Rows)
	for _, values := range []Floats{r.Space.Fill, r.Space.Offset, r.Space.Scale, r.Space.Centre} {
		valid = valid && Finite(values) && AbsentOr(job.Plan.Dims, len(values))
	}
	if !valid {
		return ErrMalformed
	}
	return nil
}

// Finite reports whether values is free of NaN and Inf.
func Finite(values []float64) bool { return kernel.Magnitude(values) <= math.MaxFloat64 }

// AbsentOr reports whether each of lengths is 0 or the wanted one.
func AbsentOr(want int, lengths ...int) bool {
	return !slices.ContainsFunc(lengths, func(n int) bool { return n != 0 && n != want })
}

// Runner runs a pass over all rows, wherever they are. The algorithms are written against it.
type Runner interface {
	Run(ctx context.Context, request *Request) (Result, error)
}

// Host is the side of a worker that computes.
type Host interface {
	Open(job *Job) (Table, error)
}

// Table is one job's rows on one worker. What it keeps between passes is only a cache.
type Table interface {
	// Run runs a request on all threads, for some shards or, if its operation is Divided, for some tasks.
	// In time it forgets the shards that are not named. Calls must not overlap.
	Run(ctx context.Context, request *Request, shards []int, watch Watcher) (Result, error)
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
