package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/cenkalti/backoff/v7"

	"github.com/kmeans/kmeans/shared/fault"
)

const (
	firstRetryDelay = 20 * time.Millisecond
	maxRetryDelay   = 2 * time.Second
	// Retries are routine, and become worth a warning when they have gone on for this long.
	warnAfter = time.Second
	// Credentials that have never worked are a wrong setting, so new ones are not awaited for long.
	expiredAtStartWait = time.Second
)

// address is a location as the SDK takes it.
type address struct {
	bucket, key *string
	state       *bucket
}

// retryableError is a failure that is worth another attempt although it is not the SDK's, such as a cut body.
type retryableError struct{ error }

// retry runs attempt until it succeeds, fails for good, or has failed for as long as the patience allows.
func (s *s3Store) retry(ctx context.Context, location string, attempt func(*s3.Client, address) error) error {
	b, err := s.bucket(location)
	if err != nil {
		return err
	}
	name, key := splitS3(location)
	at := address{&name, &key, b}
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = firstRetryDelay, min(maxRetryDelay, s.Patience/stallsPerPatience)
	started, warned := time.Now(), false
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		err := s.send(b, func(c *s3.Client) error { return attempt(c, at) })
		if isExpired(err) {
			s.credentials.reload()
		}
		expiredFromTheStart := isExpired(err) && !s.everAccepted.Load() && time.Since(started) > expiredAtStartWait
		if err != nil && !isTransient(err) || expiredFromTheStart {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(s.Patience), backoff.WithNotify(func(err error, _ time.Duration) {
		log := s.Log.Debug
		if !warned && time.Since(started) > warnAfter {
			log, warned = s.Log.Warn, true
		}
		log("retrying a request to S3", "location", location, "error", reason(err), "patience", s.Patience.String())
	}))
	err = backoff.LastError(err)
	switch {
	case err == nil:
		s.everAccepted.Store(true)
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isExpired(err) && !s.everAccepted.Load():
		return fault.Usage.Errorf("%s: the AWS credentials have expired (%s): renew them", location, reason(err))
	case isExpired(err):
		return fault.Unavailable.Errorf("%s: the AWS credentials have expired (%s), and no new ones came within %s",
			location, reason(err), s.Patience)
	case isTransient(err):
		return fault.Unavailable.Errorf("%s: S3 was out of reach for %s: %s", location, s.Patience, reason(err))
	default:
		return explainRefusal(location, err)
	}
}

// isTransient reports whether another attempt could succeed.
func isTransient(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) || fault.KindOf(err) != fault.Internal {
		return false
	}
	switch errorCode(err) {
	case "RequestTimeout", "IncompleteBody", "OperationAborted", "ConditionalRequestConflict", "Throttling", "BadDigest":
		return true
	}
	if isExpired(err) {
		return true
	}
	status := statusOf(err)
	switch {
	case status == 0:
		_, broken := errors.AsType[retryableError](err)
		_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
		return broken || unsent
	case status < http.StatusMultipleChoices: // The reply was cut, or a copy failed after it began.
		return true
	default:
		return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
			status >= http.StatusInternalServerError && status != http.StatusNotImplemented
	}
}

// explainRefusal explains an error that no retry will cure.
func explainRefusal(location string, err error) error {
	kind := fault.KindOf(err)
	if kind != fault.Internal {
		if _, ok := errors.AsType[*smithy.OperationError](err); ok {
			return kind.Errorf("%s: %s", location, reason(err))
		}
		return err
	}
	bucket, _ := splitS3(location)
	status := statusOf(err)
	switch {
	case errorCode(err) == "NoSuchBucket":
		return noBucket(location)
	case errorCode(err) == "NoSuchUpload":
		return fault.Unavailable.Errorf("%s: S3 lost the upload midway", location)
	case status == http.StatusNotFound:
		return notFound(location)
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
		return changed(location)
	case isDenied(err):
		return fault.Usage.Errorf("%s: access denied (%s): check the AWS credentials and their rights to bucket %q; "+
			"some buckets need --requester-pays or --no-sign-request", location, reason(err), bucket)
	case status == http.StatusMovedPermanently, errorCode(err) == "AuthorizationHeaderMalformed":
		return fault.Usage.Errorf("%s: bucket %q is in another region (%s): set AWS_REGION", location, bucket, reason(err))
	default:
		return fault.Usage.Errorf("%s: %s", location, reason(err))
	}
}

// reason is the cause of err without the SDK's wrapping, which is long and quotes URLs.
func reason(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		if slices.Contains([]string{"", "UnknownError", api.ErrorCode()}, api.ErrorMessage()) {
			return api.ErrorCode()
		}
		return fmt.Sprintf("%s: %s", api.ErrorCode(), api.ErrorMessage())
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err.Error()
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

// statusOf returns the HTTP status behind err, or 0 if no reply came.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && reply.Response != nil && reply.Response.Response != nil {
		return reply.HTTPStatusCode()
	}
	return 0
}

func errorCode(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}
