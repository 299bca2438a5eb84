package store

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func (s *s3Store) Stat(ctx context.Context, location string) (Object, error) {
	var object Object
	err := s.retry(ctx, location, func(c *s3.Client, at address) error {
		if *at.key == "" || strings.HasSuffix(*at.key, "/") {
			return notFound(location)
		}
		head, err := headObject(ctx, c, at)
		switch {
		case err == nil:
			object = Object{Location: location, Size: aws.ToInt64(head.ContentLength), ETag: unquoted(head.ETag)}
		case statusOf(err) == http.StatusNotFound && lacksBucket(ctx, c, at):
			return noBucket(location)
		case isDenied(err) && listingShowsNoObject(ctx, c, at):
			return notFound(location)
		}
		return err
	})
	return object, err
}

// headObject sends a HEAD. The reply to that has no body, so it learns the reason for a refusal from a GET of one byte.
func headObject(ctx context.Context, c *s3.Client, at address) (*s3.HeadObjectOutput, error) {
	head, err := c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: at.bucket, Key: at.key})
	if statusOf(err) != http.StatusBadRequest && !isDenied(err) {
		return head, err
	}
	reply, err := c.GetObject(ctx, &s3.GetObjectInput{Bucket: at.bucket, Key: at.key, Range: new("bytes=0-0")})
	if err == nil {
		_ = reply.Body.Close()
	} else if statusOf(err) != http.StatusRequestedRangeNotSatisfiable { // which is the answer for an empty object
		return nil, err
	}
	return nil, retryableError{errors.New("a HEAD was refused although a GET was not")}
}

// lacksBucket tells a missing bucket from a missing object, which look alike in the reply to a HEAD.
func lacksBucket(ctx context.Context, c *s3.Client, at address) bool {
	if at.state.exists.Load() {
		return false
	}
	_, err := c.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: at.bucket})
	if err == nil {
		at.state.exists.Store(true)
	}
	return statusOf(err) == http.StatusNotFound
}

// listingShowsNoObject reports whether a key that may not be read is no object at all. A policy that grants data/*
// denies a HEAD of data, and may also deny a listing of any prefix but data/.
func listingShowsNoObject(ctx context.Context, c *s3.Client, at address) bool {
	page, err := c.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: at.bucket, Prefix: at.key, MaxKeys: new(int32(1))})
	if err == nil && (len(page.Contents) == 0 || aws.ToString(page.Contents[0].Key) != *at.key) {
		return true
	}
	page, err = c.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: at.bucket, Prefix: new(*at.key + "/"), MaxKeys: new(int32(1))})
	return err == nil && len(page.Contents) > 0
}
