// Package synthetic writes seeded sample data: blobs of points around random centres, as Parquet files.
// It may import hashrand, dataset, store and fault.
package synthetic

import (
	"context"
	"fmt"
	"io"
	"math"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

const (
	groupBytes    = 16 << 20
	groupsPerFile = 4
	maxFiles      = 1_000_000
)

// Options describes the data. The files' bytes do not depend on Threads or Overwrite.
type Options struct {
	Rows           int64
	Dims, Clusters int
	Seed           int64
	// Vector puts the features in one list column, and not in one column each. The values are the same.
	Vector bool
	// Threads is the number of files written at once, or 0 for one a CPU.
	Threads int
	// Overwrite replaces data that Write made with other options.
	Overwrite bool
}

func (o Options) check() error {
	switch {
	case o.Dims < 1 || o.Dims > dataset.MaxDims:
		return fault.Usage.Errorf("--dims is %d, but must be between 1 and %d", o.Dims, dataset.MaxDims)
	case o.Rows < 1 || o.Rows > maxFiles*o.fileRows():
		return fault.Usage.Errorf("--rows is %d, but must be between 1 and %d", o.Rows, maxFiles*o.fileRows())
	case o.Clusters < 1 || int64(o.Clusters) > min(o.Rows, math.MaxInt32):
		return fault.Usage.Errorf("--clusters is %d, but must be between 1 and %d", o.Clusters, min(o.Rows, math.MaxInt32))
	case o.Threads < 0:
		return fault.Usage.Errorf("--threads is %d, but cannot be negative", o.Threads)
	}
	return nil
}

func (o Options) groupRows() int64 {
	const idBytes = 8 + 4
	return groupBytes / int64(4*o.Dims+idBytes)
}

func (o Options) fileRows() int64 { return groupsPerFile * o.groupRows() }

// Write makes sure that folder holds the data that opts describes and no other, and returns its files in the
// order of their rows. Files that an earlier call with the same options finished are kept.
func Write(ctx context.Context, st store.Store, folder string, opts Options) ([]store.Object, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	folder, err := store.Absolute(folder)
	if err != nil {
		return nil, err
	}
	finished, err := prepare(ctx, st, folder, opts)
	if err != nil {
		return nil, err
	}
	files := make([]store.Object, (opts.Rows-1)/opts.fileRows()+1)
	digits := max(5, len(strconv.Itoa(len(files)-1)))
	writers, writing := errgroup.WithContext(ctx)
	if opts.Threads == 0 {
		opts.Threads = runtime.GOMAXPROCS(0)
	}
	writers.SetLimit(opts.Threads)
	for i := 0; i < len(files) && writing.Err() == nil; i++ {
		location := store.Join(folder, fmt.Sprintf("part-%0*d.parquet", digits, i))
		if object, ok := finished[location]; ok {
			files[i] = object
			continue
		}
		first := int64(i) * opts.fileRows()
		writers.Go(func() (err error) {
			files[i], err = st.Put(writing, location, func(w io.Writer) error {
				return writeFile(writing, w, opts, first, min(opts.Rows, first+opts.fileRows()))
			})
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		return nil, err
	}
	return files, ctx.Err()
}
