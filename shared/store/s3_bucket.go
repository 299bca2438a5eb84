package store

import (
	"cmp"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/kmeans/kmeans/shared/fault"
)

// bucket holds what the replies so far have shown about one bucket and its server.
type bucket struct {
	exists        atomic.Bool
	needsSigning  atomic.Bool  // It refused an unsigned request, and accepted a signed one.
	noBatchDelete atomic.Bool  // It refused to delete many objects in one request.
	conditions    atomic.Int32 // a conditionStyle

	mu               sync.Mutex
	signed, unsigned *s3.Client
}

// bucket returns the state of the bucket that holds location.
func (s *s3Store) bucket(location string) (*bucket, error) {
	if _, err := Absolute(location); err != nil {
		return nil, err
	}
	name, _ := splitS3(location)
	if known, ok := s.buckets.Load(name); ok {
		return known.(*bucket), nil
	}
	options, err := s.clientOptions()
	if err != nil {
		return nil, err
	}
	b := new(bucket)
	b.connect(options, options.Region)
	known, _ := s.buckets.LoadOrStore(name, b)
	return known.(*bucket), nil
}

func (b *bucket) connect(options s3.Options, region string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	options.Region = region
	b.signed = s3.New(options)
	options.Credentials = nil
	b.unsigned = s3.New(options)
}

func (b *bucket) client(signed bool) *s3.Client {
	b.mu.Lock()
	defer b.mu.Unlock()
	if signed {
		return b.signed
	}
	return b.unsigned
}

// send makes one attempt. With NoSignRequest, a request that is denied is repeated with credentials, so that the
// input may be public while the output is private. The way that worked is tried first from then on.
func (s *s3Store) send(b *bucket, attempt func(*s3.Client) error) error {
	if !s.NoSignRequest {
		return s.sendToRegion(b, true, attempt)
	}
	signed := b.needsSigning.Load()
	firstErr := s.sendToRegion(b, signed, attempt)
	if !isDenied(firstErr) {
		return firstErr
	}
	secondErr := s.sendToRegion(b, !signed, attempt)
	if errors.Is(secondErr, errNoCredentials) {
		return firstErr
	}
	if !isDenied(secondErr) {
		b.needsSigning.Store(!signed)
	}
	return secondErr
}

// sendToRegion makes one attempt, and another if the reply says that the bucket is in a different region.
func (s *s3Store) sendToRegion(b *bucket, signed bool, attempt func(*s3.Client) error) error {
	client := b.client(signed)
	err := attempt(client)
	if !isMisdirected(err) {
		return err
	}
	reply, _ := errors.AsType[*smithyhttp.ResponseError](err)
	tried := client.Options().Region
	region := cmp.Or(reply.Response.Header.Get("X-Amz-Bucket-Region"), tried)
	if region == tried || !smithyhttp.ValidHostLabel(region) {
		return err
	}
	options, err := s.clientOptions()
	if err != nil {
		return err
	}
	b.connect(options, region)
	return attempt(b.client(signed))
}

// isMisdirected reports whether err has a status with which S3 answers a request that was meant for another region.
func isMisdirected(err error) bool {
	status := statusOf(err)
	return status == http.StatusMovedPermanently || status == http.StatusTemporaryRedirect || status == http.StatusBadRequest
}

func isDenied(err error) bool {
	status := statusOf(err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func noBucket(location string) error {
	name, _ := splitS3(location)
	return fault.Usage.Errorf("%s: bucket %q does not exist", location, name)
}
