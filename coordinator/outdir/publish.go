package outdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// Publish replaces what is in OUT with the staged files and the model, whose Fingerprint and Files it fills in.
// It then closes the claim and clears the staging folder and the checkpoints.
//
// Each step is on the disk before the next begins, so a power cut is no worse than a kill:
//
//  1. The claim lists the old and the new names, and the old model.json is deleted.
//  2. The other old files are deleted or replaced, and the new ones are put in place.
//  3. The new model.json is put in place.
func (d *Dir) Publish(ctx context.Context, model *result.Model, staged []store.Object) error {
	names, err := d.finalNames(staged)
	if err != nil {
		return err
	}
	d.probing.Wait()
	if err := context.Cause(d.ctx); err != nil {
		return err
	}
	fresh := union(names, []string{result.ModelName})
	if err := d.withdrawOldResult(ctx, fresh); err != nil {
		return err
	}

	model.Fingerprint = d.initial.Fingerprint
	model.Files = make([]store.Object, len(staged))
	err = store.InParallel(ctx, store.ParallelRequests, staged, func(ctx context.Context, i int, object store.Object) (err error) {
		model.Files[i], err = d.place(ctx, object, names[i])
		return err
	})
	if err != nil {
		return err
	}
	slices.SortFunc(model.Files, func(a, b store.Object) int { return strings.Compare(a.Location, b.Location) })
	if err := d.placeModel(ctx, model, staged, names); err != nil {
		return err
	}

	d.endOwnership(func(ctx context.Context) (bool, error) {
		return false, d.update(ctx, func(r *record) { r.State, r.Files, r.Pin = closed, fresh, nil })
	})
	return nil
}

// finalNames returns the name that each staged file will have in OUT.
func (d *Dir) finalNames(staged []store.Object) ([]string, error) {
	staging, names := d.Staging(), make([]string, len(staged))
	for i, object := range staged {
		names[i] = store.Below(staging, object.Location)
		if !store.Within(staging, object.Location) || !isResultName(names[i]) || names[i] == result.ModelName {
			return nil, fmt.Errorf("cannot publish %s: it is not a result's file in %s", object.Location, staging)
		}
	}
	if len(union(names)) != len(names) {
		return nil, errors.New("cannot publish a file twice")
	}
	return names, nil
}

// withdrawOldResult deletes the old result, model.json first. Before that it notes in the claim every name that may
// be found in OUT if publishing stops halfway. Files whose names are used again stay until they are replaced.
func (d *Dir) withdrawOldResult(ctx context.Context, fresh []string) error {
	d.mu.Lock()
	ours := d.claim.Files
	d.mu.Unlock()
	old, err := d.ownFiles(ctx, ours, fresh)
	if err != nil {
		// What looks foreign may be a successor's result.
		_, lost := d.confirmOwnership(ctx)
		return cmp.Or(lost, err)
	}
	err = d.update(ctx, func(r *record) { r.Files = union(old, fresh) })
	if err != nil {
		return err
	}
	if slices.Contains(old, result.ModelName) {
		if err := d.st.Delete(ctx, d.at(result.ModelName)); err != nil {
			return err
		}
	}
	if err := d.st.Sync(ctx, d.at(workFolder), d.out); err != nil {
		return err
	}
	var unused []string
	for _, name := range old {
		if _, reused := slices.BinarySearch(fresh, name); !reused {
			unused = append(unused, d.at(name))
		}
	}
	if len(unused) == 0 {
		return nil
	}
	for batch := range slices.Chunk(unused, deletesPerCheck) {
		if err := d.confirmIfOverdue(ctx); err != nil {
			return err
		}
		if err := d.st.Delete(ctx, batch...); err != nil {
			return err
		}
	}
	return d.st.Prune(ctx, d.at(result.AssignmentsFolder))
}

// deletesPerCheck is how many files are deleted between two looks at the lease.
const deletesPerCheck = 3000

// place puts a staged file into OUT, and describes it by its relative name and its checksum.
func (d *Dir) place(ctx context.Context, staged store.Object, name string) (store.Object, error) {
	for {
		if err := d.confirmIfOverdue(ctx); err != nil {
			return store.Object{}, err
		}
		placed, err := d.st.Place(ctx, staged, d.at(name))
		if err == nil && placed.Checksum == "" {
			placed.Checksum, err = store.ReadChecksum(ctx, d.st, placed)
		}
		if !errors.Is(err, store.ErrChanged) {
			placed.Location = name
			return placed, err
		}
		// A worker whose shard was given to another may have written the same part again.
		again, err := d.st.Stat(ctx, staged.Location)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return store.Object{}, err
		}
		if err != nil || again.SameVersion(staged) || again.Size != staged.Size {
			return store.Object{}, fault.Unavailable.Errorf("%s was removed or changed before it could be published", staged.Location)
		}
		staged = again
	}
}

// placeModel completes the result once its other files are on the disk.
// That file is staged like any other, so that a successor, which clears the staging folder, stops it too.
func (d *Dir) placeModel(ctx context.Context, model *result.Model, staged []store.Object, names []string) error {
	if d.warnings != nil {
		model.Warnings = d.warnings()
	}
	data, err := model.Encode()
	if err != nil {
		return err
	}
	checksum := store.Checksum(data)
	var stagedModel store.Object
	var group errgroup.Group
	group.Go(func() error { return d.st.Sync(ctx, d.withFolders(names)...) })
	group.Go(func() error { return d.update(ctx, func(r *record) { r.ModelChecksum = checksum }) })
	group.Go(func() error { return d.deleteStagedCopies(ctx, staged) })
	group.Go(func() (err error) {
		stagedModel, err = d.st.Swap(ctx, store.Join(d.Staging(), result.ModelName), data, "")
		return err
	})
	groupErr := group.Wait()
	if _, err := d.confirmOwnership(ctx); err != nil || groupErr != nil {
		return cmp.Or(err, groupErr)
	}
	stagedModel.Checksum = checksum
	if _, err := d.place(ctx, stagedModel, result.ModelName); err != nil {
		return err
	}
	// The folder above holds the name of OUT, which may be new. It need not be readable, so its error does not count.
	group.Go(func() error { return d.st.Sync(ctx, d.out) })
	if !store.IsS3(d.out) {
		_ = d.st.Sync(ctx, filepath.Dir(d.out))
	}
	return group.Wait()
}

// withFolders returns the locations of the named files, and of the folders that lead to them, OUT included.
func (f folder) withFolders(names []string) []string {
	locations := map[string]bool{f.out: true}
	for _, name := range names {
		for ; name != "."; name = path.Dir(name) {
			locations[f.at(name)] = true
		}
	}
	return slices.Collect(maps.Keys(locations))
}

// deleteStagedCopies deletes what placing files in S3 leaves behind. Local files were renamed.
func (d *Dir) deleteStagedCopies(ctx context.Context, staged []store.Object) error {
	if !store.IsS3(d.out) {
		return nil
	}
	locations := make([]string, len(staged))
	for i, object := range staged {
		locations[i] = object.Location
	}
	return d.st.Delete(ctx, locations...)
}
