package lake

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kmeans/kmeans/shared/store"
)

// StoredVector says where the deletion vector of a data file lies.
type StoredVector struct {
	Target   *File
	Location string
	Offset   int64
	// Rows is the number of rows that the vector holds, according to the log.
	Rows int64
}

// ReadVectors sets the deleted rows of the vectors' targets, which must all differ.
// One file may hold many vectors, and is fetched once.
func ReadVectors(ctx context.Context, st store.Reader, vectors []StoredVector) error {
	byFile := map[string][]StoredVector{}
	for _, vector := range vectors {
		byFile[vector.Location] = append(byFile[vector.Location], vector)
	}
	return ForEach(ctx, slices.Sorted(maps.Keys(byFile)), func(ctx context.Context, location string) error {
		data, err := Get(ctx, st, location)
		if err != nil {
			return err
		}
		for _, vector := range byFile[location] {
			vector.Target.Deleted, err = decodeFramedVector(data, vector.Offset, vector.Rows)
			if err != nil {
				return fmt.Errorf("%s: %w", location, err)
			}
		}
		return nil
	})
}
