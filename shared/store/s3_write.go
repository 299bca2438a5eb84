package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

// copyBytes is the most that one request copies. S3 allows 5 GiB, but a server is silent while it copies.
const copyBytes = 256 << 20

// Swap reads the object before it writes, for two reasons. MinIO lets If-Match create a missing key.
// And an attempt whose reply was lost may have succeeded, so that the next is refused because of it.
func (s *s3Store) Swap(ctx context.Context, location string, data []byte, etag string) (Object, error) {
	var object Object
	sent := false
	err := s.retry(ctx, location, func(c *s3.Client, at address) error {
		if sent || etag != "" {
			stored, current, err := getOnce(ctx, c, location, at)
			switch {
			case err != nil && code(err) != "NoSuchKey":
				return err
			case err == nil && sent && bytes.Equal(stored, data):
				object = current
				return nil
			case current.ETag != etag:
				return conflict(location)
			}
		}
		input := &s3.PutObjectInput{Bucket: at.bucket, Key: at.key, Body: bytes.NewReader(data)}
		if etag == "" {
			input.IfNoneMatch = new("*")
		} else {
			input.IfMatch = quoted(etag)
		}
		reply, err := c.PutObject(ctx, input)
		if statusOf(err) == http.StatusPreconditionFailed || code(err) == "NoSuchKey" {
			if sent {
				return brokenError{err}
			}
			return conflict(location)
		}
		sent = true
		if err == nil {
			object = Object{location, int64(len(data)), bare(reply.ETag)}
		}
		return err
	})
	return object, err
}

func (s *s3Store) Move(ctx context.Context, from Object, to string) (Object, error) {
	etag, err := s.copy(ctx, from, to)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrChanged) {
		return Object{}, changed(from.Location)
	} else if err != nil {
		return Object{}, err
	}
	return Object{to, from.Size, etag}, s.Delete(ctx, from.Location)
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
		etag = bare(reply.CopyObjectResult.ETag)
		return nil
	})
	return etag, err
}

var errNoETag = brokenError{errors.New("the reply has no ETag")}

func (s *s3Store) copyInParts(ctx context.Context, from Object, source *string, to string) (string, error) {
	m := &multipart{store: s, location: to}
	defer m.abandon(ctx)
	for offset := int64(0); offset < from.Size; offset += copyBytes {
		err := m.add(ctx, func(c *s3.Client, at address, number *int32) (*string, error) {
			reply, err := c.UploadPartCopy(ctx, &s3.UploadPartCopyInput{
				Bucket: at.bucket, Key: at.key, UploadId: m.id, PartNumber: number,
				CopySource: source, CopySourceIfMatch: quoted(from.ETag),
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
	return m.complete(ctx)
}

func (s *s3Store) Delete(ctx context.Context, location string) error {
	err := s.retry(ctx, location, func(c *s3.Client, at address) error {
		_, err := c.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: at.bucket, Key: at.key})
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (s *s3Store) Prune(context.Context, string) error { return nil }

func (s *s3Store) Lock(context.Context, string) (func(), error) { return nil, errors.ErrUnsupported }
