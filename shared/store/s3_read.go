package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/kmeans/kmeans/shared/fault"
)

// ETags are quoted on the wire and bare in an Object.
func unquoted(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }
func quoted(etag string) *string   { return new(`"` + etag + `"`) }

func (s *s3Store) List(ctx context.Context, folder string) ([]Object, error) {
	var objects []Object
	err := s.eachPage(ctx, folder, nil, func(bucket string, page *s3.ListObjectsV2Output) {
		for _, entry := range page.Contents {
			// A key that ends in a slash marks a folder.
			key := aws.ToString(entry.Key)
			if !strings.HasSuffix(key, "/") {
				objects = append(objects, Object{Location: bucket + key, Size: aws.ToInt64(entry.Size), ETag: unquoted(entry.ETag)})
			}
		}
	})
	if err != nil {
		return nil, err
	}
	sortByLocation(objects)
	return objects, nil
}

func (s *s3Store) Folders(ctx context.Context, folder string) ([]string, error) {
	var folders []string
	err := s.eachPage(ctx, folder, new("/"), func(bucket string, page *s3.ListObjectsV2Output) {
		for _, entry := range page.CommonPrefixes {
			folders = append(folders, bucket+strings.TrimSuffix(aws.ToString(entry.Prefix), "/"))
		}
	})
	slices.Sort(folders)
	return slices.Compact(folders), err
}

// eachPage lists a folder. Visit also gets the location of the bucket, which ends in a slash.
func (s *s3Store) eachPage(ctx context.Context, folder string, delimiter *string, visit func(string, *s3.ListObjectsV2Output)) error {
	var token *string
	for more := true; more; {
		err := s.retry(ctx, strings.TrimSuffix(folder, "/")+"/", func(c *s3.Client, at address) error {
			page, err := c.ListObjectsV2(ctx, &s3.ListObjectsV2Input{
				Bucket: at.bucket, Prefix: at.key, Delimiter: delimiter, ContinuationToken: token,
			})
			if err != nil {
				return err
			}
			visit(s3Scheme+*at.bucket+"/", page)
			token, more = page.NextContinuationToken, aws.ToBool(page.IsTruncated)
			if more && aws.ToString(token) == "" {
				return fault.Usage.Errorf("%s: the server cut the listing short and gave no way to continue it", folder)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *s3Store) GetStart(ctx context.Context, location string, bytes int) (data []byte, err error) {
	err = s.retry(ctx, location, func(c *s3.Client, at address) (err error) {
		data, _, err = getOnce(ctx, c, location, at, new(fmt.Sprintf("bytes=0-%d", bytes-1)))
		if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
			return nil // The object is empty.
		}
		return err
	})
	return data[:min(len(data), bytes)], err // Some servers ignore the range.
}

func (s *s3Store) Get(ctx context.Context, location string) (data []byte, object Object, err error) {
	err = s.retry(ctx, location, func(c *s3.Client, at address) (err error) {
		data, object, err = getOnce(ctx, c, location, at, nil)
		return err
	})
	return data, object, err
}

// getOnce reads a range of an object, or with nil all of it.
func getOnce(ctx context.Context, c *s3.Client, location string, at address, byteRange *string) ([]byte, Object, error) {
	if *at.key == "" {
		return nil, Object{}, notFound(location)
	}
	reply, err := c.GetObject(ctx, &s3.GetObjectInput{Bucket: at.bucket, Key: at.key, Range: byteRange})
	if err != nil {
		return nil, Object{}, err
	}
	defer reply.Body.Close()
	var data bytes.Buffer
	size, err := data.ReadFrom(reply.Body)
	if err != nil {
		return nil, Object{}, retryableError{err}
	}
	return data.Bytes(), Object{Location: location, Size: size, ETag: unquoted(reply.ETag)}, nil
}

// Open sends no request: every read checks the version.
func (s *s3Store) Open(ctx context.Context, object Object) (File, error) {
	return &s3File{ctx, s, object}, nil
}

type s3File struct {
	ctx    context.Context
	store  *s3Store
	object Object
}

func (f *s3File) ReadAt(p []byte, offset int64) (int, error) {
	location := f.object.Location
	if offset < 0 {
		return 0, negativeOffset(location)
	}
	want := int(min(int64(len(p)), max(f.object.Size-offset, 0)))
	done := 0
	for done < want {
		err := f.store.retry(f.ctx, location, func(c *s3.Client, at address) error {
			n, err := f.readOnce(c, at, p[done:want], offset+int64(done))
			done += n
			if n > 0 {
				return nil // Progress renews the patience, and the next request asks for the rest.
			}
			return err
		})
		if err != nil {
			return done, notFoundAsChanged(location, err)
		}
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

// readOnce reads from the socket straight into p: net/http passes a large read by its own buffer.
func (f *s3File) readOnce(c *s3.Client, at address, p []byte, offset int64) (int, error) {
	reply, err := c.GetObject(f.ctx, &s3.GetObjectInput{
		Bucket: at.bucket, Key: at.key, IfMatch: quoted(f.object.ETag),
		Range: new(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(p))-1)),
	})
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	// Some servers ignore If-Match.
	if unquoted(reply.ETag) != f.object.ETag {
		return 0, changed(f.object.Location)
	}
	if offset > 0 && !strings.HasPrefix(aws.ToString(reply.ContentRange), fmt.Sprintf("bytes %d-", offset)) {
		return 0, errors.New("the server does not serve ranges of an object")
	}
	n, err := io.ReadFull(reply.Body, p)
	if err != nil {
		return n, retryableError{err}
	}
	return n, nil
}

func (f *s3File) Close() error { return nil }
