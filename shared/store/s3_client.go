package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/kmeans/kmeans/shared/fault"
)

const (
	defaultRegion   = "us-east-1"
	idleConnections = 256
	// stallsPerPatience is the number of silent attempts that fit in Options.Patience.
	stallsPerPatience = 6
)

// s3Store is the Store for S3.
type s3Store struct {
	Options
	client func() (*s3.Client, error)
	// buckets holds the names of the buckets that are known to exist.
	buckets sync.Map
}

func newS3(opts Options) *s3Store {
	s := &s3Store{Options: opts}
	s.client = sync.OnceValues(s.newClient)
	return s
}

// newClient reads the settings. It sends no request, so its errors are final.
func (s *s3Store) newClient() (*s3.Client, error) {
	cfg, err := s.loadConfig()
	if err != nil {
		return nil, fault.Usage.Errorf("the AWS settings cannot be used: %w", err)
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, defaultRegion)
		o.HTTPClient = newHTTPClient(cfg, s.Patience/stallsPerPatience)
		o.Credentials = &explainedCredentials{source: cfg.Credentials}
		o.Logger = logging.Nop{}
		// The SDK's retries cover neither bodies nor a restart of the server, so s.retry does them all.
		o.Retryer = aws.NopRetryer{}
		// MinIO over HTTPS refuses large bodies with the default checksums, and they cost a pass over each byte.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if o.BaseEndpoint != nil {
			o.UsePathStyle = true
			*o.BaseEndpoint, err = withoutSecrets(*o.BaseEndpoint)
		}
	})
	return client, err
}

func (s *s3Store) loadConfig() (aws.Config, error) {
	if s.S3 != nil {
		return aws.Config{
			BaseEndpoint: new(s.S3.URL),
			Credentials:  credentials.NewStaticCredentialsProvider(s.S3.AccessKey, s.S3.SecretKey, ""),
		}, nil
	}
	return config.LoadDefaultConfig(context.Background(), config.WithDefaultRegion(defaultRegion),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(s.Patience/stallsPerPatience)))
}

// withoutSecrets drops the parts of an endpoint that S3 has no use for, so that no error can quote them.
func withoutSecrets(endpoint string) (string, error) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return "", fault.Usage.Errorf("AWS_ENDPOINT_URL must look like http://host:9000 or https://host")
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String(), nil
}

// newHTTPClient keeps the proxy and certificate settings of cfg's client.
func newHTTPClient(cfg aws.Config, stall time.Duration) *http.Client {
	base, ok := cfg.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		base = awshttp.NewBuildableClient()
	}
	transport := base.GetTransport()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	transport.IdleConnTimeout = stall / 2
	// With one request to a connection, a silent connection is a stalled request.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	if transport.TLSClientConfig != nil {
		transport.TLSClientConfig.NextProtos = nil
	}
	dialer := net.Dialer{Timeout: stall}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, stall}, nil
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// watchedConn fails once no byte has moved in either direction for the stall time.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.stall)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(c.stall)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// explainedCredentials tells missing credentials from a token service that is out of reach.
type explainedCredentials struct {
	source aws.CredentialsProvider
	worked atomic.Bool
}

func (c *explainedCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := c.source.Retrieve(ctx)
	if err == nil {
		c.worked.Store(true)
		return keys, nil
	}
	// The instance's role is where the SDK looks when nothing is configured.
	if aws.IsCredentialsProvider(c.source, (*ec2rolecreds.Provider)(nil)) && !c.worked.Load() {
		return keys, fault.Usage.Errorf("no AWS credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	}
	// This error quotes the program's output, which may hold the keys.
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return keys, fault.Usage.Errorf("the AWS profile's credential_process failed, or printed no valid credentials")
	}
	if transient(err) || c.worked.Load() {
		return keys, brokenError{fmt.Errorf("cannot get AWS credentials: %s", reason(err))}
	}
	return keys, fault.Usage.Errorf("cannot get AWS credentials: %s", reason(err))
}
