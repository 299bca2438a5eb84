package dataset

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/shared/store"
)

// Unchanged reports whether the inputs still lead to the files and snapshots that a result records, in that order,
// and to no other rows.
// It reads none of those files, so the answer does not depend on how they would be read today.
func Unchanged(ctx context.Context, st store.Reader, inputs []string, opts Options, recorded []store.Object, tables []Table) (bool, error) {
	settled, err := opts.Tables.coveredBy(inputs, tables)
	if settled || err != nil {
		return settled, err
	}
	found, err := expand(ctx, st, inputs, opts)
	if err != nil || !slices.EqualFunc(found.pin.Tables, tables, sameSnapshot) {
		return false, err
	}
	isRecorded := map[string]bool{}
	for _, file := range found.files {
		if len(recorded) > 0 && recorded[0] == (store.Object{Location: file.Name, Size: file.Size, ETag: file.ETag}) {
			isRecorded[file.Name] = true
			recorded = recorded[1:]
		}
	}
	if len(recorded) > 0 {
		return false, nil
	}
	// A result does not record the files that it found uncommitted or without rows.
	err = found.dropUncommitted(ctx)
	if err != nil {
		return false, err
	}
	others := slices.DeleteFunc(found.files, func(file File) bool { return isRecorded[file.Name] })
	_, err = inspectAll(ctx, st, others, opts.CSV)
	if err != nil {
		return false, err
	}
	return !slices.ContainsFunc(others, func(file File) bool { return file.Rows > 0 }), nil
}
