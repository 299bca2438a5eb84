package rig

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/require"
)

// temporaryKey finds the number of a temporary access key in an Authorization header.
var temporaryKey = regexp.MustCompile(`Credential=temporary-(\d+)/`)

// TemporaryEnv is the proxy's Env with temporary keys, which lie in a credentials file.
func (p *Proxy) TemporaryEnv() []string {
	return append(slices.Clone(p.Env), "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_SHARED_CREDENTIALS_FILE="+p.keyFile)
}

// ExpireKeys makes the proxy refuse the temporary keys that have been issued so far.
func (p *Proxy) ExpireKeys() { p.validKey.Add(1) }

// RenewKeys writes valid temporary keys to the credentials file, as an agent that keeps them fresh does.
func (p *Proxy) RenewKeys(t testing.TB) {
	t.Helper()
	profile := fmt.Appendf(nil, "[default]\naws_access_key_id = temporary-%d\naws_secret_access_key = unchecked\n", p.validKey.Load())
	require.NoError(t, os.Rename(File(t, profile), p.keyFile))
}

// acceptKey reports whether a request's key is valid. The server knows no temporary keys, so a request that has one
// is signed again with the server's own.
func (p *Proxy) acceptKey(r *http.Request) bool {
	match := temporaryKey.FindStringSubmatch(r.Header.Get("Authorization"))
	if match == nil {
		return true
	}
	if match[1] != strconv.FormatInt(p.validKey.Load(), 10) {
		return false
	}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	keys := aws.Credentials{AccessKeyID: AccessKey, SecretAccessKey: SecretKey}
	r.Header.Del("Content-Length") // The signer takes the length from the request itself.
	return signer.SignHTTP(r.Context(), keys, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", "us-east-1", time.Now()) == nil
}
