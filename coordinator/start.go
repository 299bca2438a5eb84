package coordinator

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/coordinator/cluster"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/shard"
	"github.com/kmeans/kmeans/shared/store"
)

// readStart reads the table given to --init, if that is not the name of a start.
func (f *fitting) readStart(ctx context.Context) (err error) {
	location := f.Settings.Init
	if slices.Contains(cluster.Starts, location) {
		return nil
	}
	f.start, err = dataset.ReadTable(ctx, f.Store, location, f.plan.Layout)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return fault.Usage.Errorf("--init %q is neither a file nor one of %s", location, strings.Join(cluster.Starts, ", "))
	case err != nil:
		return fmt.Errorf("--init: %w", err)
	case len(f.start) != f.k.high*f.plan.Dims:
		return fault.Usage.Errorf("--init %s has %d rows, but k is %d", location, len(f.start)/f.plan.Dims, f.k.high)
	}
	return checkCentroids(f.start, f.plan.Layout, "--init "+location)
}

func checkCentroids(values []float64, layout dataset.Layout, source string) error {
	i := slices.IndexFunc(values, func(x float64) bool { return !(math.Abs(x) <= shard.MaxValue) })
	if i < 0 {
		return nil
	}
	return fault.Data.Errorf("%s, row %d, column %q: a centroid's value is missing or too large",
		source, i/layout.Dims, layout.Columns[min(i%layout.Dims, len(layout.Columns)-1)])
}
