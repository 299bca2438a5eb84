package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/kmeans/kmeans/shared/fault"
)

const (
	// Credentials are renewed between half of this and all of it before they expire. The spread keeps the pods of
	// a Job, which started together, from asking the token service together.
	renewalWindow = 5 * time.Minute
	// minReloadInterval lets the many requests that meet one expiry share one reload.
	minReloadInterval = 250 * time.Millisecond
)

var errNoCredentials = fault.Usage.Errorf("no AWS credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
	"or AWS_PROFILE; a public bucket needs --no-sign-request")

func renewEarly(o *aws.CredentialsCacheOptions) {
	o.ExpiryWindow, o.ExpiryWindowJitterFrac = renewalWindow, 0.5
}

// credentialSource provides the keys that sign requests. It explains why there are none, and it can look for new ones.
type credentialSource struct {
	loadConfig func() (aws.Config, error)
	worked     atomic.Bool

	mu       sync.Mutex
	provider aws.CredentialsProvider
	reloaded time.Time
}

// reload is for credentials that S3 has called expired. It reads the settings again, and does not just empty the
// SDK's cache, because the SDK reads a credentials file only once although other programs rewrite it.
func (c *credentialSource) reload() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.reloaded) < minReloadInterval {
		return
	}
	c.reloaded = time.Now()
	cfg, err := c.loadConfig()
	if err == nil { // The file may be half written. The next attempt reads it again.
		c.provider = cfg.Credentials
	}
}

// Retrieve implements aws.CredentialsProvider.
func (c *credentialSource) Retrieve(ctx context.Context) (aws.Credentials, error) {
	c.mu.Lock()
	provider := c.provider
	c.mu.Unlock()
	keys, err := provider.Retrieve(ctx)
	if err == nil {
		c.worked.Store(true)
		return keys, nil
	}
	// The instance's role is where the SDK looks when nothing is configured.
	if aws.IsCredentialsProvider(provider, (*ec2rolecreds.Provider)(nil)) && !c.worked.Load() {
		return keys, errNoCredentials
	}
	// This error quotes the program's output, which may hold the keys.
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return keys, fault.Usage.Errorf("the AWS profile's credential_process failed, or printed no valid credentials")
	}
	if isTransient(err) || c.worked.Load() {
		return keys, retryableError{fmt.Errorf("cannot get AWS credentials: %s", reason(err))}
	}
	return keys, fault.Usage.Errorf("cannot get AWS credentials: %s", reason(err))
}

// isExpired reports whether S3 refused a request because its credentials had expired.
func isExpired(err error) bool {
	switch errorCode(err) {
	case "ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired", "RequestExpired":
		return true
	default:
		return false
	}
}
