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
		return nil, errNoSuchStart(location)
	case err != nil:
		return nil, fmt.Errorf("--init: %w", err)
	case len(start) != f.k.high*layout.Dims:
		return nil, fault.Usage.Errorf("--init %s has %d rows, but k is %d", location, len(start)/layout.Dims, f.k.high)
	}
	return start, checkCentroids(start, layout, "--init "+location)
}

// identifyStart reads any table given to --init, and gives the number that stands for it in the job's fingerprint,
// which must never change. With --categorical the features are not known yet, so the file's bytes stand for it,
// and readStart must follow.
func (f *fitting) identifyStart(ctx context.Context, layout dataset.Layout) (start []float64, identity uint64, err error) {
	var contents []byte
	if len(f.Settings.Categorical) > 0 && !slices.Contains(cluster.Starts, f.Settings.Init) {
		contents, err = f.startFile(ctx)
	} else {
		start, err = f.startTable(ctx, layout)
		contents = arrow.GetBytes(start)
	}
	return start, xxh3.HashSeed(nil, xxh3.Hash(contents)) | 1, err
}

func (f *fitting) startFile(ctx context.Context) ([]byte, error) {
	location, err := store.Absolute(f.Settings.Init)
	if err != nil {
		return nil, err
	}
	contents, _, err := f.Store.Get(ctx, location)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errNoSuchStart(f.Settings.Init)
	}
	return contents, err
}

func errNoSuchStart(location string) error {
	return fault.Usage.Errorf("--init %q is neither a file nor one of %s", location, strings.Join(cluster.Starts, ", "))
}

func checkCentroids(values []float64, layout dataset.Layout, source string) error {
	i := slices.IndexFunc(values, func(x float64) bool { return !(math.Abs(x) <= rows.MaxValue) })
	if i < 0 {
		return nil
	}
	return fault.Data.Errorf("%s, row %d, column %q: a centroid's value is missing or too large",
		source, i/layout.Dims, layout.Columns[min(i%layout.Dims, len(layout.Columns)-1)])
}
