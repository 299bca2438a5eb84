package store

import (
	"cmp"
	"context"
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
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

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
	clientOptions func() (s3.Options, error)
	credentials   credentialSource
	buckets       sync.Map    // holds a *bucket for each name
	everAccepted  atomic.Bool // Some request has succeeded.
}

func newS3(opts Options) *s3Store {
	s := &s3Store{Options: opts}
	s.clientOptions = sync.OnceValues(s.readSettings)
	s.credentials.loadConfig = s.loadConfig
	return s
}

// readSettings sends no request, so its errors are final.
func (s *s3Store) readSettings() (s3.Options, error) {
	cfg, err := s.loadConfig()
	if err != nil {
		return s3.Options{}, fault.Usage.Errorf("the AWS settings cannot be used: %w", err)
	}
	s.credentials.provider = cfg.Credentials
	var options s3.Options
	// Only this call knows how the configuration becomes a client's options. The clients are made for each bucket.
	s3.NewFromConfig(cfg, func(o *s3.Options) { options = o.Copy() })
	options.Region = cmp.Or(options.Region, defaultRegion)
	options.HTTPClient = s.newHTTPClient(cfg)
	options.Credentials = &s.credentials
	options.Logger = logging.Nop{}
	// The SDK's retries cover neither bodies nor a restart of the server, so s.retry does them all.
	options.Retryer = aws.NopRetryer{}
	// Many servers refuse the SDK's own checksums. Uploads carry Content-MD5, which all of them take.
	options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	options.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	options.APIOptions = append(options.APIOptions, omitAcceptEncoding)
	if s.RequesterPays {
		options.APIOptions = append(options.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
	}
	if options.BaseEndpoint != nil {
		options.UsePathStyle = true
		*options.BaseEndpoint, err = withoutSecrets(*options.BaseEndpoint)
	}
	return options, err
}

// omitAcceptEncoding keeps that header out of the signature, because Google's front end rewrites it.
// The SDK sends it only to stop net/http from asking for gzip, and newHTTPClient does that in another way.
func omitAcceptEncoding(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // It fails if the operation has no such step.
	return nil
}

func (s *s3Store) loadConfig() (aws.Config, error) {
	if s.S3 != nil {
		return aws.Config{
			BaseEndpoint: new(s.S3.URL),
			Credentials:  credentials.NewStaticCredentialsProvider(s.S3.AccessKey, s.S3.SecretKey, ""),
		}, nil
	}
	return config.LoadDefaultConfig(context.Background(), config.WithDefaultRegion(defaultRegion),
		config.WithCredentialsCacheOptions(renewEarly),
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
func (s *s3Store) newHTTPClient(cfg aws.Config) *http.Client {
	stall := s.Patience / stallsPerPatience
	base, ok := cfg.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		base = awshttp.NewBuildableClient()
	}
	transport := base.GetTransport()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	transport.DisableCompression = true
	transport.IdleConnTimeout = stall / 2
	// With one request to a connection, a silent connection is a stalled request.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	if transport.TLSClientConfig != nil {
		transport.TLSClientConfig.NextProtos = nil
	}
	dial := (&net.Dialer{Timeout: stall}).DialContext
	if s.S3 != nil && s.S3.Dial != nil {
		dial = s.S3.Dial
	}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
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
