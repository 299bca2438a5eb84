package store

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// ParallelRequests is the number of small requests to have under way at once. At 40 ms each, that is 1,600 a second,
// which is within the 3,500 writes a second that S3 serves under one prefix.
const ParallelRequests = 64

// InParallel calls do for each item, at most limit at a time, and stops at the first error.
func InParallel[T any](ctx context.Context, limit int, items []T, do func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			return do(ctx, i, item)
		})
	}
	return group.Wait()
}
