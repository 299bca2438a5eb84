package store_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/rig"
)

// useWebIdentity gives this process keys from a token service on loopback, as IRSA does. The keys are numbered
// from 1, and the first has the given life.
func useWebIdentity(t *testing.T, bucket rig.Bucket, firstLife time.Duration) (issued *atomic.Int32) {
	issued = new(atomic.Int32)
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		number, life := issued.Add(1), time.Hour
		if number == 1 {
			life = firstLife
		}
		_, _ = fmt.Fprintf(w, "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>"+
			"<AccessKeyId>key-%d</AccessKeyId><SecretAccessKey>secret</SecretAccessKey><SessionToken>token</SessionToken>"+
			"<Expiration>%s</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>",
			number, time.Now().Add(life).UTC().Format(time.RFC3339))
	}))
	t.Cleanup(service.Close)
	bucket.Setenv(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_ENDPOINT_URL_STS", service.URL)
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/kmeans")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", rig.File(t, []byte("identity")))
	return issued
}

func TestKeysAreRenewedBeforeTheyExpire(t *testing.T) {
	bucket := rig.Imitation(t, func(http.Header, *http.Request) (int, string) { return 0, "" })
	issued := useWebIdentity(t, bucket, 2*time.Minute)
	useFully(t, store.New(store.Options{}), bucket.URL)
	require.EqualValues(t, 2, issued.Load())
}

func TestKeysThatS3CallsExpiredAreReplaced(t *testing.T) {
	bucket := rig.Imitation(t, func(_ http.Header, r *http.Request) (int, string) {
		if strings.Contains(r.Header.Get("Authorization"), "key-1/") {
			return http.StatusBadRequest, "ExpiredToken"
		}
		return 0, ""
	})
	issued := useWebIdentity(t, bucket, time.Hour)
	_, err := store.New(store.Options{}).Stat(t.Context(), bucket.URL+"/absent")
	require.ErrorIs(t, err, store.ErrNotFound)
	require.EqualValues(t, 2, issued.Load())
}

func TestARewrittenCredentialsFileIsReadAgain(t *testing.T) {
	proxy := rig.S3(t).Proxy(t, 1, rig.Faults{})
	rig.Bucket{Env: proxy.TemporaryEnv()}.Setenv(t)
	st := store.New(store.Options{})
	useFully(t, st, proxy.URL)
	proxy.ExpireKeys()
	proxy.RenewKeys(t)
	useFully(t, st, proxy.URL)
	require.Equal(t, 1, proxy.Counts().Expired)
}
