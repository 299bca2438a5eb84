package store

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"
)

// conditionStyle is the form in which a server takes the condition of a PUT. They are tried in this order.
type conditionStyle = int32

const (
	quotedETags  conditionStyle = iota // as HTTP has it
	bareETags                          // Some versions of Ceph refuse a quoted ETag even if it matches.
	noConditions                       // The server refuses every condition.
)

// NoConditionsWarning is the log message for a store whose Swap is not atomic.
const NoConditionsWarning = "this store does not check conditional writes, so do not start two jobs with the same output folder at the same moment"

// putIf stores data if the object has this ETag or, if etag is empty, does not exist.
func putIf(ctx context.Context, c *s3.Client, at address, data []byte, etag string, style conditionStyle) (*s3.PutObjectOutput, error) {
	input := &s3.PutObjectInput{Bucket: at.bucket, Key: at.key, Body: bytes.NewReader(data), ContentMD5: contentMD5(data)}
	switch {
	case style == noConditions:
	case etag == "":
		input.IfNoneMatch = new("*")
	case style == bareETags:
		input.IfMatch = &etag
	default:
		input.IfMatch = quoted(etag)
	}
	return c.PutObject(ctx, input)
}

func (s *s3Store) Swap(ctx context.Context, location string, data []byte, etag string) (Object, error) {
	w := &conditionalWrite{location: location, data: data, etag: etag, log: s.Log}
	err := s.retry(ctx, location, func(c *s3.Client, at address) error { return w.attempt(ctx, c, at) })
	return w.stored, err
}

// conditionalWrite is the state of one Swap across its attempts.
type conditionalWrite struct {
	location, etag string
	data           []byte
	log            hclog.Logger

	mayHaveSucceeded bool // An attempt got no clear answer.
	stored           Object
}

// attempt reads the object before it writes, for three reasons. MinIO lets If-Match create a missing key. Some
// servers ignore conditions. And an attempt whose reply was lost may have succeeded, so that the next is refused.
func (w *conditionalWrite) attempt(ctx context.Context, c *s3.Client, at address) error {
	style := at.state.conditions.Load()
	if w.mayHaveSucceeded || w.etag != "" || style == noConditions {
		succeeded, err := w.compare(ctx, c, at)
		if succeeded || err != nil {
			return err
		}
	}
	reply, err := putIf(ctx, c, at, w.data, w.etag, style)
	switch {
	case err == nil:
		w.stored = Object{Location: w.location, Size: int64(len(w.data)), ETag: unquoted(reply.ETag)}
		return nil
	case statusOf(err) == http.StatusNotImplemented && style != noConditions:
		at.state.conditions.Store(noConditions)
		return retryableError{err}
	case statusOf(err) != http.StatusPreconditionFailed && errorCode(err) != "NoSuchKey":
		w.mayHaveSucceeded = w.mayHaveSucceeded || isTransient(err)
		return err
	case w.etag == "" && !w.mayHaveSucceeded:
		return conflict(w.location)
	}
	succeeded, compareErr := w.compare(ctx, c, at)
	if succeeded || compareErr != nil {
		return compareErr
	}
	// The condition holds and was refused all the same, so the server wants it in another form.
	if w.etag != "" && style != noConditions {
		switched := at.state.conditions.CompareAndSwap(style, style+1)
		if switched && style+1 == noConditions {
			w.log.Warn(NoConditionsWarning, "location", w.location)
		}
	}
	return retryableError{err}
}

// compare reports whether an earlier attempt stored the data, and fails with ErrConflict if another writer came first.
func (w *conditionalWrite) compare(ctx context.Context, c *s3.Client, at address) (succeeded bool, err error) {
	data, current, err := getOnce(ctx, c, w.location, at, nil)
	switch {
	case err != nil && errorCode(err) != "NoSuchKey":
		return false, err
	case err == nil && w.mayHaveSucceeded && bytes.Equal(data, w.data):
		w.stored = current
		return true, nil
	case current.ETag != w.etag:
		return false, conflict(w.location)
	default:
		return false, nil
	}
}

// SwapIsAtomic sends two writes whose conditions are false, and sees whether the server refuses both.
func (s *s3Store) SwapIsAtomic(ctx context.Context, scratch string) (bool, error) {
	errAccepted := errors.New("the write was accepted")
	var group errgroup.Group
	for _, etag := range []string{"", "0123456789abcdef0123456789abcdef"} {
		group.Go(func() error {
			accepted := false
			err := s.retry(ctx, scratch, func(c *s3.Client, at address) error {
				_, err := putIf(ctx, c, at, nil, etag, at.state.conditions.Load())
				status := statusOf(err)
				accepted = err == nil || status == http.StatusNotImplemented
				if accepted || status == http.StatusPreconditionFailed {
					return nil
				}
				return err
			})
			if accepted {
				return errAccepted
			}
			return err
		})
	}
	err := group.Wait()
	if errors.Is(err, errAccepted) {
		return false, nil
	}
	return err == nil, err
}
