package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

// copyBytes is the most that one request copies. S3 allows 5 GiB, but a server is silent while it copies.
const copyBytes = 256 << 20

func (s *s3Store) Place(ctx context.Context, from Object, to string) (Object, error) {
	etag, err := s.copy(ctx, from, to)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrChanged) {
		return Object{}, changed(from.Location)
	} else if err != nil {
		return Object{}, err
	}
	return Object{Location: to, Size: from.Size, ETag: etag, Checksum: from.Checksum}, nil
}

func (s *s3Store) copy(ctx context.Context, from Object, to string) (etag string, err error) {
	bucket, key := splitS3(from.Location)
	source := new(httpbinding.EscapePath(bucket+"/"+key, false))
	if from.Size > copyBytes {
		return s.copyInParts(ctx, from, source, to)
	}
	err = s.retry(ctx, to, func(c *s3.Client, at address) error {
		reply, err := c.CopyObject(ctx, &s3.CopyObjectInput{
			Bucket: at.bucket, Key: at.key, CopySource: source, CopySourceIfMatch: quoted(from.ETag),
		})
		if err != nil {
			return err
		}
		if reply.CopyObjectResult == nil || reply.CopyObjectResult.ETag == nil {
			return errNoETag
		}
		etag = unquoted(reply.CopyObjectResult.ETag)
		return nil
	})
	return etag, err
}

var errNoETag = retryableError{errors.New("the reply has no ETag")}

// copyInParts checks the source's version before and after, because R2 takes no condition on the copy of a part.
func (s *s3Store) copyInParts(ctx context.Context, from Object, source *string, to string) (string, error) {
	if err := s.requireVersion(ctx, from); err != nil {
		return "", err
	}
	m := &multipart{store: s, location: to}
	defer m.abandon(ctx)
	for offset := int64(0); offset < from.Size; offset += copyBytes {
		err := m.add(ctx, func(c *s3.Client, at address, number *int32) (*string, error) {
			reply, err := c.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
				Bucket: at.bucket, Key: at.key, UploadId: m.id, PartNumber: number, CopySource: source,
				CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", offset, min(offset+copyBytes, from.Size)-1)),
			})
			if err != nil {
				return nil, err
			}
			if reply.CopyPartResult == nil {
				return nil, errNoETag
			}
			return reply.CopyPartResult.ETag, nil
		})
		if err != nil {
			return "", err
		}
	}
	if err := s.requireVersion(ctx, from); err != nil {
		return "", err
	}
	return m.complete(ctx)
}

func (s *s3Store) requireVersion(ctx context.Context, object Object) error {
	current, err := s.Stat(ctx, object.Location)
	if err == nil && !current.SameVersion(object) {
		return changed(object.Location)
	}
	return err
}

func (s *s3Store) Sync(context.Context, ...string) error { return nil }

func (s *s3Store) Prune(context.Context, string) error { return nil }

func (s *s3Store) Lock(context.Context, string) (func(), error) { return nil, errors.ErrUnsupported }
