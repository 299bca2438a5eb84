package coordinator

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/rows"
	"github.com/kmeans/kmeans/shared/store"
)

// readStart reads the table given to --init, if that is not the name of a start.
func (f *fitting) readStart(ctx context.Context) (err error) {
	f.start, err = f.startTable(ctx, f.plan.Layout)
	return err
}

// startTable gives the values of the table given to --init, or nil.
func (f *fitting) startTable(ctx context.Context, layout dataset.Layout) ([]float64, error) {
	location := f.Settings.Init
	if slices.Contains(cluster.Starts, location) {
		return nil, nil
	}
	start, err := dataset.ReadTable(ctx, f.Store, location, layout, csvOptions(&f.Settings))
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, fault.Usage.Errorf("--init %q is neither a file nor one of %s", location, strings.Join(cluster.Starts, ", "))
	case err != nil:
		return nil, fmt.Errorf("--init: %w", err)
	case len(start) != f.k.high*layout.Dims:
		return nil, fault.Usage.Errorf("--init %s has %d rows, but k is %d", location, len(start)/layout.Dims, f.k.high)
	}
	return start, checkCentroids(start, layout, "--init "+location)
}

// startIdentity stands for the starting centroids in a job's fingerprint, so it must never change.
func startIdentity(start []float64) uint64 {
	return xxh3.HashSeed(nil, xxh3.Hash(arrow.GetBytes(start))) | 1
}

func checkCentroids(values []float64, layout dataset.Layout, source string) error {
	i := slices.IndexFunc(values, func(x float64) bool { return !(math.Abs(x) <= rows.MaxValue) })
	if i < 0 {
		return nil
	}
	return fault.Data.Errorf("%s, row %d, column %q: a centroid's value is missing or too large",
		source, i/layout.Dims, layout.Columns[min(i%layout.Dims, len(layout.Columns)-1)])
}
