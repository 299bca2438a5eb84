package outdir

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// parallelChecksums bounds the memory that verifying takes, at store.ChecksumBytes each.
const parallelChecksums = 8

// errDamaged marks the reasons for which a published result is not whole.
var errDamaged = errors.New("is damaged or missing")

func damaged(name string) error { return fault.Data.Errorf("%s %w", name, errDamaged) }

// verify returns nil if the result in OUT is whole, and otherwise an error that wraps errDamaged and names a file.
// It always reads the files outside the assignments. It reads the parts if everyPart is set, or if their ETags
// raise a doubt.
func (f folder) verify(ctx context.Context, model *result.Model, claim record, everyPart bool) error {
	present, err := f.findResultFiles(ctx, namesIn(model))
	if err != nil {
		return err
	}
	retagged := 0
	for _, file := range model.Files {
		found, ok := present[file.Location]
		if !ok || found.Size != file.Size {
			return damaged(file.Location)
		}
		if found.ETag != file.ETag {
			retagged++
		}
	}
	// A new ETag on every file, with every size as it was, is the mark of a copy and not of damage.
	isCopy := retagged == len(model.Files)
	err = store.InParallel(ctx, parallelChecksums, model.Files, func(ctx context.Context, _ int, file store.Object) error {
		found := present[file.Location]
		inDoubt := found.ETag != file.ETag && !isCopy
		switch {
		case file.Checksum == "" && inDoubt:
			return damaged(file.Location)
		case file.Checksum != "" && (everyPart || inDoubt || !isPart(file.Location)):
			return f.verifyFile(ctx, found, file.Checksum)
		default:
			return nil
		}
	})
	if err != nil {
		return err
	}
	return f.verifyModel(ctx, model, claim, present[result.ModelName])
}

func isPart(name string) bool { return strings.HasPrefix(name, result.AssignmentsFolder+"/") }

// verifyFile takes a file whose location is relative to OUT.
func (f folder) verifyFile(ctx context.Context, file store.Object, want string) error {
	name := file.Location
	file.Location = f.at(name)
	got, err := store.ReadChecksum(ctx, f.st, file)
	if errors.Is(err, store.ErrChanged) || err == nil && got != want {
		return damaged(name)
	}
	return err
}

// verifyModel checks model.json against the checksum in the claim. Where a checksum is lacking, as after a copy
// without the claim, it loads the model and its centroids as predict does.
func (f folder) verifyModel(ctx context.Context, model *result.Model, claim record, file store.Object) error {
	if file.Location == "" {
		return damaged(result.ModelName) // It has gone since it was read.
	}
	unchecked := func(file store.Object) bool { return file.Checksum == "" }
	if claim.ModelChecksum != "" && !slices.ContainsFunc(model.Files, unchecked) {
		return f.verifyFile(ctx, file, claim.ModelChecksum)
	}
	_, _, _, err := result.Load(ctx, f.st, f.out) //nolint:dogsled // only whether it loads matters
	if errors.Is(err, result.ErrDamaged) || errors.Is(err, store.ErrNotFound) {
		return damaged(result.CentroidsName(model.Settings.Format))
	}
	return err
}

// IsWhole reports whether a rerun would find the result in out finished. With everyPart, it reads all the
// assignments too. It claims and changes nothing.
func IsWhole(ctx context.Context, st store.Store, out string, model *result.Model, everyPart bool) (bool, error) {
	f, err := newFolder(st, out)
	if err != nil {
		return false, err
	}
	claim, err := f.readClaim(ctx)
	if err != nil {
		return false, err
	}
	err = f.verify(ctx, model, claim.record, everyPart)
	if errors.Is(err, errDamaged) {
		return false, nil
	}
	return err == nil, err
}
