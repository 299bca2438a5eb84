package store_test

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/rig"
)

// The tests in this file imitate what real stores are reported to do. docs/stores.md has the sources.

const denied = "AccessDenied"

// useFully sends every kind of request that a job does, and checks the answers.
func useFully(t *testing.T, st store.Store, folder string) {
	t.Helper()
	ctx, data := t.Context(), noise(1000)
	object := move(t, st, put(t, st, folder+"/staged", data), folder+"/file")
	described, err := st.Stat(ctx, object.Location)
	require.NoError(t, err)
	require.Equal(t, object, described)
	checksum, err := store.ReadChecksum(ctx, st, object)
	require.NoError(t, err)
	require.Equal(t, store.Checksum(data), checksum)

	first, err := st.Swap(ctx, folder+"/claim", []byte("first"), "")
	require.NoError(t, err)
	second, err := st.Swap(ctx, folder+"/claim", []byte("second"), first.ETag)
	require.NoError(t, err)
	_, err = st.Swap(ctx, folder+"/claim", []byte("late"), first.ETag)
	require.ErrorIs(t, err, store.ErrConflict)
	requireHolds(t, st, second, []byte("second"))

	require.NoError(t, st.Delete(ctx, object.Location, second.Location))
	require.Empty(t, list(t, st, folder))
}

func isConditionalPut(r *http.Request) bool {
	return r.Method == http.MethodPut && r.Header.Get("If-Match")+r.Header.Get("If-None-Match") != ""
}

func TestConditionalWritesOfOtherStores(t *testing.T) {
	for name, c := range map[string]struct {
		atomic bool
		quirk  rig.Quirk
	}{
		"a quoted ETag never matches": {true, func(_ http.Header, r *http.Request) (int, string) {
			etag := r.Header.Get("If-Match")
			if isConditionalPut(r) && strings.HasPrefix(etag, `"`) {
				return http.StatusPreconditionFailed, "PreconditionFailed"
			}
			if isConditionalPut(r) && etag != "" {
				r.Header.Set("If-Match", `"`+etag+`"`)
			}
			return 0, ""
		}},
		"conditions are ignored": {false, func(_ http.Header, r *http.Request) (int, string) {
			r.Header.Del("If-Match")
			r.Header.Del("If-None-Match")
			return 0, ""
		}},
		"conditions are not implemented": {false, func(_ http.Header, r *http.Request) (int, string) {
			if isConditionalPut(r) {
				return http.StatusNotImplemented, "NotImplemented"
			}
			return 0, ""
		}},
	} {
		t.Run(name, func(t *testing.T) {
			bucket := rig.Imitation(t, c.quirk)
			st := bucket.Store()
			useFully(t, st, bucket.URL)
			scratch := put(t, st, bucket.URL+"/scratch", []byte("taken"))
			atomic, err := st.SwapIsAtomic(t.Context(), scratch.Location)
			require.NoError(t, err)
			require.Equal(t, c.atomic, atomic)
		})
	}
}

func TestAcceptEncodingIsNotSigned(t *testing.T) {
	bucket := rig.Imitation(t, func(_ http.Header, r *http.Request) (int, string) {
		if strings.Contains(r.Header.Get("Authorization"), "accept-encoding") {
			return http.StatusForbidden, "SignatureDoesNotMatch"
		}
		return 0, ""
	})
	useFully(t, bucket.Store(), bucket.URL)
}

func TestEveryUploadHasItsMD5(t *testing.T) {
	var checked atomic.Int32
	bucket := rig.Imitation(t, func(_ http.Header, r *http.Request) (int, string) {
		isUpload := r.Method == http.MethodPut && r.Header.Get("X-Amz-Copy-Source") == ""
		if !isUpload && !r.URL.Query().Has("delete") {
			return 0, ""
		}
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		r.Body = io.NopCloser(bytes.NewReader(body))
		sum := md5.Sum(body)
		assert.Equal(t, base64.StdEncoding.EncodeToString(sum[:]), r.Header.Get("Content-MD5"), r.URL)
		if checked.Add(1) == 1 {
			return http.StatusBadRequest, "BadDigest" // The first body is damaged on the way.
		}
		return 0, ""
	})
	useFully(t, bucket.Store(), bucket.URL)
	before := checked.Load()
	put(t, bucket.Store(), bucket.URL+"/two-parts", make([]byte, 9<<20))
	require.Equal(t, before+2, checked.Load())
}

func TestAPolicyOnAPrefix(t *testing.T) {
	bucket := rig.Imitation(t, func(_ http.Header, r *http.Request) (int, string) {
		if strings.HasPrefix(r.URL.Path, "/bucket/data/") || strings.HasPrefix(r.URL.Query().Get("prefix"), "data/") {
			return 0, ""
		}
		return http.StatusForbidden, denied
	})
	st := bucket.Store()
	put(t, st, bucket.URL+"/data/rows.csv", nil)
	_, err := st.Stat(t.Context(), bucket.URL+"/data")
	require.ErrorIs(t, err, store.ErrNotFound, "it is a folder, which may be listed")
	_, err = st.Stat(t.Context(), bucket.URL+"/private")
	requireFault(t, err, fault.Usage, denied) // The reply to a HEAD does not have this reason.
}

func TestBucketsInDifferentRegions(t *testing.T) {
	var redirects atomic.Int32
	st := rig.Imitation(t, func(reply http.Header, r *http.Request) (int, string) {
		region := strings.Split(r.URL.Path, "/")[1] // Each bucket is named after its region.
		if strings.Contains(r.Header.Get("Authorization"), "/"+region+"/s3/") {
			return 0, ""
		}
		redirects.Add(1)
		reply.Set("X-Amz-Bucket-Region", region)
		return http.StatusMovedPermanently, "PermanentRedirect"
	}).Store()
	for _, bucket := range []string{"s3://eu-west-1", "s3://ap-south-1", "s3://eu-west-1"} {
		useFully(t, st, bucket)
	}
	require.EqualValues(t, 2, redirects.Load())
}

func TestAPublicBucketBesideAPrivateOne(t *testing.T) {
	var refusals atomic.Int32
	server := rig.Imitation(t, func(_ http.Header, r *http.Request) (int, string) {
		signed, public := r.Header.Get("Authorization") != "", strings.HasPrefix(r.URL.Path, "/public")
		if signed == public {
			refusals.Add(1)
			return http.StatusForbidden, denied
		}
		return 0, ""
	})
	st := server.StoreWith(store.Options{NoSignRequest: true})
	useFully(t, st, "s3://private")
	useFully(t, st, "s3://public")
	require.EqualValues(t, 1, refusals.Load())

	server.Setenv(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	_, err := store.New(store.Options{}).List(t.Context(), "s3://public")
	requireFault(t, err, fault.Usage, "--no-sign-request")
	keyless := store.New(store.Options{NoSignRequest: true})
	require.Empty(t, list(t, keyless, "s3://public"))
	_, err = keyless.List(t.Context(), "s3://private")
	requireFault(t, err, fault.Usage, "access denied")
}

func TestRequesterPays(t *testing.T) {
	bucket := rig.Imitation(t, func(_ http.Header, r *http.Request) (int, string) {
		if r.Header.Get("X-Amz-Request-Payer") == "requester" && strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer") {
			return 0, ""
		}
		return http.StatusForbidden, denied
	})
	useFully(t, bucket.StoreWith(store.Options{RequesterPays: true}), bucket.URL)
	_, err := bucket.Store().List(t.Context(), bucket.URL)
	requireFault(t, err, fault.Usage, "--requester-pays")
}

func TestAStoreThatDeletesOneObjectAtATime(t *testing.T) {
	bucket := rig.Imitation(t, func(_ http.Header, r *http.Request) (int, string) {
		if r.URL.Query().Has("delete") {
			return http.StatusNotImplemented, "NotImplemented"
		}
		return 0, ""
	})
	useFully(t, bucket.Store(), bucket.URL)
}
