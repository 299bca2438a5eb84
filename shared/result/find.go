package result

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// parallelReads hides the store's latency when a series has years of results.
const parallelReads = 8

// Load reads a result's model and its centroids, which are row-major and in input units. The location is a
// result's folder, its model.json, or a folder of results, where the fit that finished last is taken.
// The folder returned is absolute.
func Load(ctx context.Context, st store.Reader, location string) (model *Model, centroids []float64, folder string, err error) {
	if folder, err = Newest(ctx, st, location, ""); err != nil {
		return nil, nil, "", err
	}
	if folder == "" {
		return nil, nil, "", fault.Usage.Errorf("%s: a finished result was %w: name the folder that `kmeans fit` wrote",
			location, store.ErrNotFound)
	}
	if model, err = ReadModel(ctx, st, folder); err != nil {
		return nil, nil, "", err
	}
	if centroids, err = readCentroids(ctx, st, folder, model); err != nil {
		return nil, nil, "", err
	}
	return model, centroids, folder, nil
}

// Newest returns the absolute folder of the result that location stands for, or "" if there is none.
// A result, or its model.json, stands for itself. Any other folder stands for the fit in it that finished
// last, leaving out the one in except.
func Newest(ctx context.Context, st store.Reader, location, except string) (string, error) {
	location, err := store.Absolute(location)
	if err != nil {
		return "", err
	}
	location = folderOf(location)
	if _, err := st.Stat(ctx, store.Join(location, ModelName)); err == nil {
		return location, nil
	} else if !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	folders, err := series(ctx, st, location, except)
	if err != nil {
		return "", err
	}
	return lastFit(ctx, st, folders)
}

func folderOf(location string) string { return strings.TrimSuffix(location, "/"+ModelName) }

// series lists the folders with a model.json that lie directly in location or, where except lies deeper
// (results/2027/01/04), as deep as it does. Results at other depths belong to other series.
func series(ctx context.Context, st store.Reader, location, except string) ([]string, error) {
	depth := strings.Count(store.Join(location, ModelName), "/") + 1
	if except != "" {
		var err error
		if except, err = store.Absolute(except); err != nil {
			return nil, err
		}
		if store.Within(location, except) {
			depth = strings.Count(store.Join(except, ModelName), "/")
		}
		except = store.Resolve(store.Join(except, ModelName))
	}
	objects, err := st.List(ctx, location)
	if err != nil {
		return nil, err
	}
	var folders []string
	for _, object := range objects {
		if at := object.Location; path.Base(at) == ModelName && strings.Count(at, "/") == depth && store.Resolve(at) != except {
			folders = append(folders, folderOf(at))
		}
	}
	return folders, nil
}

// lastFit goes by headings alone, so that a result that cannot be used is an error only if it is the newest.
func lastFit(ctx context.Context, st store.Reader, folders []string) (string, error) {
	headings := make([]heading, len(folders))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, folder := range folders {
		group.Go(func() error {
			data, _, err := st.Get(ctx, store.Join(folder, ModelName))
			if errors.Is(err, store.ErrNotFound) {
				return nil // It is being replaced.
			}
			if h, ours := decodeHeading(data); ours {
				headings[i] = h
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	var newest string
	var best heading
	for i, h := range slices.Backward(headings) {
		if h.Command == "fit" && (newest == "" || h.Finished.After(best.Finished)) {
			newest, best = folders[i], h
		}
	}
	return newest, nil
}
