// Package outdir guards a job's output folder, OUT: the claim on it, the job's checkpoints, and publishing.
// It may import dataset, result, store and fault.
//
// Whatever dies or pauses, OUT holds a whole result or no model.json, with one exception. No store can make a
// delete conditional, and a request to S3 may land late, so a coordinator that was taken for dead can damage its
// successor's result by the steps that it had under way. The next run notices, and repairs it.
//
//	OUT/_kmeans/claim.json         who may write here, and which files are ours
//	OUT/_kmeans/EPOCH/lock         held while that coordinator lives (local folders only)
//	OUT/_kmeans/EPOCH/checkpoint
//	OUT/_kmeans/EPOCH/staging/     the next result, under its final names
package outdir

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

const (
	workFolder     = "_kmeans"
	claimName      = "claim.json"
	lockName       = "lock"
	checkpointName = "checkpoint"
	stagingName    = "staging"
)

// reservedNames are the places, beside those among the assignments, that any result may need.
var reservedNames = []string{
	result.ModelName, result.ReportName, result.AssignmentsFolder, result.ClustersName,
	result.CentroidsName(result.Parquet), result.CentroidsName(result.CSV),
}

// folder is OUT.
type folder struct {
	st  store.Store
	out string // absolute
}

func newFolder(st store.Store, out string) (folder, error) {
	out, err := store.Absolute(out)
	return folder{st, out}, err
}

func (f folder) at(names ...string) string { return store.Join(f.out, names...) }

func (f folder) inEpoch(epoch uint64, name string) string {
	return f.at(workFolder, strconv.FormatUint(epoch, 10), name)
}

// readModel returns nil if there is no model.json. A damaged one is returned as an empty model, which is no job's.
func (f folder) readModel(ctx context.Context, claim record) (*result.Model, error) {
	model, err := result.ReadModel(ctx, f.st, f.out)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, nil
	case errors.Is(err, result.ErrDamaged):
		return &result.Model{}, nil
	case errors.Is(err, result.ErrForeign) && slices.Contains(claim.Files, result.ModelName) && f.modelIsGarbled(ctx):
		return &result.Model{}, nil
	case errors.Is(err, result.ErrForeign), errors.Is(err, result.ErrNewer):
		return nil, fault.Usage.Errorf("%w: move it, or choose another -o", err)
	default:
		return model, err
	}
}

// modelIsGarbled tells a model.json that was zeroed or cut short from one that another program has put in its place.
func (f folder) modelIsGarbled(ctx context.Context) bool {
	data, _, err := f.st.Get(ctx, f.at(result.ModelName))
	return err == nil && !json.Valid(data)
}

// namesIn returns the names of a result's files, model.json among them. A nil model has none.
func namesIn(model *result.Model) []string {
	if model == nil {
		return nil
	}
	names := []string{result.ModelName}
	for _, file := range model.Files {
		if isResultName(file.Location) {
			names = append(names, file.Location)
		}
	}
	return names
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// findResultFiles returns the assignments' files and those among names, by name and with relative locations.
// It does not list OUT, which may hold any amount of other data.
func (f folder) findResultFiles(ctx context.Context, names []string) (map[string]store.Object, error) {
	others := slices.DeleteFunc(slices.Clone(names), isPart)
	found := make([]store.Object, len(others))
	var objects []store.Object
	var group errgroup.Group
	group.Go(func() (err error) {
		objects, err = f.st.List(ctx, f.at(result.AssignmentsFolder))
		return err
	})
	group.Go(func() error {
		return store.InParallel(ctx, store.ParallelRequests, others, func(ctx context.Context, i int, name string) (err error) {
			found[i], err = f.st.Stat(ctx, f.at(name))
			if errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return err
		})
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	objects = append(objects, slices.DeleteFunc(found, func(o store.Object) bool { return o.Location == "" })...)
	present := make(map[string]store.Object, len(objects))
	for _, object := range objects {
		object.Location = store.Below(f.out, object.Location)
		present[object.Location] = object
	}
	return present, nil
}

// ownFiles returns those of the sorted names in ours that exist. It refuses any other file in a reserved or
// wanted place, except a hidden one such as .DS_Store, which readers of the parts pass over.
func (f folder) ownFiles(ctx context.Context, ours, wanted []string) ([]string, error) {
	present, err := f.findResultFiles(ctx, union(reservedNames, ours, wanted))
	if err != nil {
		return nil, err
	}
	var own []string
	for _, name := range slices.Sorted(maps.Keys(present)) {
		if _, ok := slices.BinarySearch(ours, name); ok {
			own = append(own, name)
		} else if !strings.HasPrefix(path.Base(name), ".") {
			return nil, fault.Usage.Errorf("%s is where the result goes, and kmeans did not write it: move it, or choose another -o", f.at(name))
		}
	}
	return own, nil
}

// workFile is a file in an epoch's folder.
type workFile struct {
	location string
	epoch    uint64
	name     string // within the epoch's folder
}

func (w workFile) isCheckpoint() bool { return w.name == checkpointName }

// workFiles lists the files of the epochs up to last. Later ones are a successor's, and are never touched.
func (f folder) workFiles(ctx context.Context, last uint64) ([]workFile, error) {
	objects, err := f.st.List(ctx, f.at(workFolder))
	if err != nil {
		return nil, err
	}
	var files []workFile
	for _, object := range objects {
		number, name, _ := strings.Cut(store.Below(f.at(workFolder), object.Location), "/")
		epoch, err := strconv.ParseUint(number, 10, 64)
		if err == nil && epoch <= last && name != "" {
			files = append(files, workFile{object.Location, epoch, name})
		}
	}
	return files, nil
}

// deleteWorkFiles deletes the files of the epochs up to last that keep does not want.
func (f folder) deleteWorkFiles(ctx context.Context, last uint64, keep func(workFile) bool) error {
	files, err := f.workFiles(ctx, last)
	if err != nil {
		return err
	}
	var unwanted []string
	for _, file := range slices.DeleteFunc(files, keep) {
		unwanted = append(unwanted, file.location)
	}
	if err := f.st.Delete(ctx, unwanted...); err != nil {
		return err
	}
	return f.st.Prune(ctx, f.at(workFolder))
}
