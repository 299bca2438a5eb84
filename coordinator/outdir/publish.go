package outdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// Publish replaces what is in OUT with the staged files and the model, whose Fingerprint and Files it fills in.
// It then closes the claim and clears the staging folder and the checkpoints.
func (d *Dir) Publish(ctx context.Context, model *result.Model, staged []store.Object) error {
	names := make([]string, len(staged))
	for i, object := range staged {
		names[i] = store.Below(d.Staging(), object.Location)
		if !store.Within(d.Staging(), object.Location) || !isResultName(names[i]) || names[i] == result.ModelName {
			return fmt.Errorf("cannot publish %s: it is not a result's file in %s", object.Location, d.Staging())
		}
	}
	fresh := union(names, []string{result.ModelName})
	if len(fresh) != len(staged)+1 {
		return errors.New("cannot publish a file twice")
	}
	if err := d.makeRoom(ctx, fresh); err != nil {
		return err
	}

	model.Fingerprint, model.Files = d.mine.Fingerprint, make([]store.Object, len(staged))
	err := inParallel(ctx, staged, func(ctx context.Context, i int, object store.Object) (err error) {
		model.Files[i], err = d.place(ctx, object, names[i])
		return err
	})
	if err != nil {
		return err
	}
	slices.SortFunc(model.Files, func(a, b store.Object) int { return strings.Compare(a.Location, b.Location) })
	if err := d.placeModel(ctx, model); err != nil {
		return err
	}

	d.leave(func(ctx context.Context) (bool, error) {
		return false, d.update(ctx, func(r *record) { r.State, r.Files = closed, fresh })
	})
	return nil
}

// makeRoom withdraws the old result, model.json first, having noted in the claim every name that may be found in
// OUT if publishing stops halfway. Files whose names are used again stay until a move replaces them.
func (d *Dir) makeRoom(ctx context.Context, fresh []string) error {
	current, err := d.confirm(ctx)
	if err != nil {
		return err
	}
	old, err := d.ownFiles(ctx, union(current.Files), fresh)
	if err != nil {
		// What looks foreign may be a successor's result.
		_, lost := d.confirm(ctx)
		return cmp.Or(lost, err)
	}
	if err := d.update(ctx, func(r *record) { r.Files = union(old, fresh) }); err != nil {
		return err
	}
	if slices.Contains(old, result.ModelName) {
		if err := d.st.Delete(ctx, d.at(result.ModelName)); err != nil {
			return err
		}
	}
	return inParallel(ctx, old, func(ctx context.Context, _ int, name string) error {
		if _, reused := slices.BinarySearch(fresh, name); reused {
			return nil
		}
		if _, err := d.confirm(ctx); err != nil {
			return err
		}
		return d.st.Delete(ctx, d.at(name))
	})
}

// place moves a staged file into OUT, and describes it by its relative name.
func (d *Dir) place(ctx context.Context, staged store.Object, name string) (store.Object, error) {
	for {
		if _, err := d.confirm(ctx); err != nil {
			return store.Object{}, err
		}
		placed, err := d.st.Move(ctx, staged, d.at(name))
		if !errors.Is(err, store.ErrChanged) {
			placed.Location = name
			return placed, err
		}
		// A worker that was given up for lost may have written the same part again.
		again, err := d.st.Stat(ctx, staged.Location)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return store.Object{}, err
		}
		if err != nil || again == staged || again.Size != staged.Size {
			return store.Object{}, fault.Unavailable.Errorf("%s was removed or changed before it could be published", staged.Location)
		}
		staged = again
	}
}

// placeModel stages model.json like any other file, so that a successor's sweep fences it off too.
func (d *Dir) placeModel(ctx context.Context, model *result.Model) error {
	data, err := model.Encode()
	if err != nil {
		return err
	}
	staged, err := d.st.Swap(ctx, store.Join(d.Staging(), result.ModelName), data, "")
	if err != nil {
		return err
	}
	_, err = d.place(ctx, staged, result.ModelName)
	return err
}
