package rig

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/cenkalti/backoff/v7"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
)

// The keys of every S3 server that tests start.
const (
	AccessKey = "rig-access-key"
	SecretKey = "rig-secret-key"
)

// Bucket is a bucket that one test has to itself.
type Bucket struct {
	URL      string   // s3://bucket
	Endpoint string   // http://127.0.0.1:port
	Env      []string // what a child process needs to reach it
	MinIO    bool     // false for gofakes3, which checks no credentials and cannot copy parts
}

// Store returns a store that reaches the bucket, and local paths too.
func (b Bucket) Store() *store.Mux { return b.StoreWith(store.Options{}) }

// StoreWith is Store with options.
func (b Bucket) StoreWith(opts store.Options) *store.Mux {
	opts.S3 = &store.Endpoint{URL: b.Endpoint, AccessKey: AccessKey, SecretKey: SecretKey}
	return store.New(opts)
}

// Setenv points this process at the bucket until the test ends.
func (b Bucket) Setenv(t testing.TB) {
	for _, setting := range Environment(b.Env) {
		if name, value, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, value)
		}
	}
}

func (b Bucket) at(endpoint string) Bucket {
	b.Endpoint = endpoint
	b.Env = []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"AWS_EC2_METADATA_DISABLED=true",
	}
	return b
}

var shared struct {
	sync.Mutex
	address string
}

// S3 returns an empty bucket on a server that the tests of a package share: MinIO if minio is on PATH,
// and otherwise gofakes3. With KMEANS_TEST_MINIO=1 it must be MinIO.
func S3(t testing.TB) Bucket {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.address == "" {
		address := FreeAddress(t)
		if hasMinIO(t) {
			folder, err := os.MkdirTemp("", "kmeans-minio-") //nolint:usetesting // the server outlives this test
			require.NoError(t, err)
			const script = `minio "$@" & cat; kill -9 $!; wait; rm -rf "$0"`
			require.NoError(t, outliveTests(script, minioEnv, append([]string{folder}, minioArgs(address, folder)...)...))
		} else {
			serve(t, address, newFake())
		}
		shared.address = address
	}
	return newBucket(t, shared.address)
}

// S3Server is a server with one bucket, which a test may kill.
type S3Server struct {
	Bucket
	// Process is MinIO's, and nil for gofakes3.
	Process *Process

	t     testing.TB
	start func() (kill func())
	kill  func()
}

// OwnS3 is S3 on a server that no other test uses.
func OwnS3(t testing.TB) *S3Server {
	t.Helper()
	address, s := FreeAddress(t), &S3Server{t: t}
	if hasMinIO(t) {
		args := minioArgs(address, t.TempDir())
		s.start = func() func() {
			s.Process = Start(t, minioEnv, "minio", args...)
			return s.Process.Kill
		}
	} else {
		fake := newFake()
		s.start = func() func() { return serve(t, address, fake) }
	}
	s.kill = s.start()
	t.Cleanup(s.Kill)
	s.Bucket = newBucket(t, address)
	return s
}

// Kill ends the server without warning.
func (s *S3Server) Kill() { s.kill() }

// Restart kills the server if it still runs, and starts it again with the same port and data.
func (s *S3Server) Restart() {
	s.t.Helper()
	s.kill()
	s.kill = s.start()
	_, err := s.Store().List(s.t.Context(), s.URL)
	require.NoError(s.t, err)
}

func hasMinIO(t testing.TB) bool {
	_, err := exec.LookPath("minio")
	if os.Getenv("KMEANS_TEST_MINIO") == "1" {
		require.NoError(t, err, "KMEANS_TEST_MINIO=1 requires minio")
	}
	return err == nil
}

var minioEnv = []string{"MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey, "MINIO_BROWSER=off", "MINIO_UPDATE=off"}

func minioArgs(address, folder string) []string {
	return []string{"server", "--quiet", "--address", address, "--certs-dir", filepath.Join(folder, "certs"), filepath.Join(folder, "data")}
}

func newFake() http.Handler { return gofakes3.New(s3mem.New()).Server() }

func serve(t testing.TB, address string, handler http.Handler) (kill func()) {
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: patience}
	go func() { _ = server.Serve(listener) }()
	return func() {
		_ = server.Close()
		_ = listener.Close() // Serve may not have begun.
	}
}

var bucketCount atomic.Int64

// newBucket waits for the server to start.
func newBucket(t testing.TB, address string) Bucket {
	t.Helper()
	server := Bucket{MinIO: hasMinIO(t)}.at("http://" + address)
	return server.Sibling(t, fmt.Sprintf("bucket-%d", bucketCount.Add(1)))
}

// Sibling makes another bucket on the same server, for data that must lie under a certain name.
func (b Bucket) Sibling(t testing.TB, name string) Bucket {
	t.Helper()
	bucket := b
	bucket.URL = "s3://" + name
	client := s3.New(s3.Options{
		BaseEndpoint: &bucket.Endpoint, Region: "us-east-1", UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	_, err := backoff.Retry(t.Context(), func() (*s3.CreateBucketOutput, error) {
		return client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
	}, backoff.WithBackOff(backoff.NewConstantBackOff(poll)), backoff.WithMaxElapsedTime(time.Minute))
	require.NoError(t, err)
	return bucket
}
