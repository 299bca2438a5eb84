package result

import (
	"context"
	"errors"
	"strings"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// Load reads a result's model and its centroids, which are row-major and in input units. The location is as for
// Find. The folder returned is absolute.
func Load(ctx context.Context, st store.Reader, location string) (model *Model, centroids []float64, folder string, err error) {
	folder, err = Find(ctx, st, location)
	if err != nil {
		return nil, nil, "", err
	}
	snapshot, err := ReadSnapshot(ctx, st, folder)
	if err != nil {
		return nil, nil, "", err
	}
	return snapshot.Model, snapshot.Centroids, folder, nil
}

// Find returns the absolute folder of the result that location stands for. A result's folder, or its model.json,
// stands for that result. Any other folder stands for the latest fit in it.
func Find(ctx context.Context, st store.Reader, location string) (string, error) {
	series, err := ReadSeries(ctx, st, location, "")
	if err != nil {
		return "", err
	}
	if len(series.entries) == 0 {
		return "", fault.Usage.Errorf("%s: a finished result was %w: name the folder that `kmeans fit` wrote", location, store.ErrNotFound)
	}
	latest := series.entries[len(series.entries)-1]
	return latest.folder, latest.damage
}

// ReadSnapshot reads the result in an absolute folder.
func ReadSnapshot(ctx context.Context, st store.Reader, folder string) (*Snapshot, error) {
	model, err := ReadModel(ctx, st, folder)
	if err != nil {
		return nil, err
	}
	centroids, err := readCentroids(ctx, st, folder, model)
	if err != nil {
		return nil, err
	}
	return &Snapshot{folder, model, centroids}, nil
}

// absoluteFolder returns the absolute folder for a location that names a folder or the model.json in it.
func absoluteFolder(location string) (string, error) {
	location, err := store.Absolute(location)
	return strings.TrimSuffix(location, "/"+ModelName), err
}

// hasCentroids reports whether a folder looks like a result, whatever its model.json holds.
func hasCentroids(ctx context.Context, st store.Reader, folder string) (bool, error) {
	for _, format := range []string{Parquet, CSV} {
		_, err := st.Stat(ctx, store.Join(folder, CentroidsName(format)))
		if !errors.Is(err, store.ErrNotFound) {
			return err == nil, err
		}
	}
	return false, nil
}
