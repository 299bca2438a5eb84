package store

import (
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/kmeans/kmeans/shared/fault"
)

// deleteBatch is the most keys that S3 takes in one request.
const deleteBatch = 1000

func (s *s3Store) Delete(ctx context.Context, locations ...string) error {
	byBucket := map[string][]string{}
	for _, location := range locations {
		name, _ := splitS3(location)
		byBucket[name] = append(byBucket[name], location)
	}
	var batches [][]string
	for _, locations := range byBucket {
		batches = slices.AppendSeq(batches, slices.Chunk(locations, deleteBatch))
	}
	// S3 counts each key against its limit of 3,500 writes a second, so more batches at once would be throttled.
	return InParallel(ctx, 3, batches, func(ctx context.Context, _ int, batch []string) error {
		deleted, err := s.deleteTogether(ctx, batch)
		if deleted || err != nil {
			return err
		}
		return InParallel(ctx, ParallelRequests, batch, func(ctx context.Context, _ int, location string) error {
			return s.deleteOne(ctx, location)
		})
	})
}

// deleteTogether reports whether one request deleted all the objects. If not, they are to be deleted one by one,
// which every server can do, and which gives a precise error.
func (s *s3Store) deleteTogether(ctx context.Context, locations []string) (deleted bool, err error) {
	b, err := s.bucket(locations[0])
	if err != nil || len(locations) == 1 || b.noBatchDelete.Load() {
		return false, err
	}
	request := &types.Delete{Quiet: new(true)}
	for _, location := range locations {
		_, key := splitS3(location)
		request.Objects = append(request.Objects, types.ObjectIdentifier{Key: &key})
	}
	err = s.retry(ctx, locations[0], func(c *s3.Client, at address) error {
		reply, err := c.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: at.bucket, Delete: request}, s3.WithAPIOptions(useContentMD5))
		deleted = err == nil && len(reply.Errors) == 0
		return err
	})
	if fault.KindOf(err) == fault.Usage {
		b.noBatchDelete.Store(true)
		return false, nil
	}
	return deleted, err
}

// useContentMD5 replaces the SDK's CRC, which older servers do not take in place of an MD5.
func useContentMD5(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("AWSChecksum:ComputeInputPayloadChecksum") // If the SDK renames it, both are sent.
	return smithyhttp.AddContentChecksumMiddleware(stack)
}

func (s *s3Store) deleteOne(ctx context.Context, location string) error {
	err := s.retry(ctx, location, func(c *s3.Client, at address) error {
		_, err := c.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: at.bucket, Key: at.key})
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}
