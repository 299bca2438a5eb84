package store_test

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/rig"
)

func TestS3SurvivesCutsAndBusyReplies(t *testing.T) {
	proxy := rig.S3(t).Proxy(t, 1, rig.Faults{Busy: 0.15, Cut: 0.35})
	st, ctx, etag := proxy.Store(), t.Context(), ""
	for round, size := range []int{1, 1000, 9 << 20, 100_000, 9 << 20, 5} {
		data := noise(size)
		object := move(t, st, put(t, st, proxy.URL+"/staged", data), proxy.URL+"/file")
		got := make([]byte, size)
		_, err := open(t, st, object).ReadAt(got, 0)
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, got))

		claim, err := st.Swap(ctx, proxy.URL+"/claim", fmt.Append(nil, round), etag)
		require.NoError(t, err)
		require.Equal(t, []store.Object{claim, object}, list(t, st, proxy.URL))
		etag = claim.ETag
	}
	require.Positive(t, proxy.Counts().Busy)
	require.Positive(t, proxy.Counts().Cut)
}

func TestS3ReadSurvivesACutOrAStall(t *testing.T) {
	bucket, data := rig.S3(t), noise(1<<20)
	object := put(t, bucket.Store(), bucket.URL+"/file", data)
	for _, faults := range []rig.Faults{{Cut: 1}, {Stall: 1}} {
		proxy := bucket.Proxy(t, 2, faults)
		file, got := open(t, proxy.StoreWith(store.Options{Patience: 6 * time.Second}), object), make([]byte, len(data))
		var reading sync.WaitGroup
		reading.Go(func() {
			_, err := file.ReadAt(got, 0)
			assert.NoError(t, err)
		})
		require.Eventually(t, func() bool { return proxy.Counts() != rig.FaultCounts{} }, time.Minute, time.Millisecond)
		proxy.SetFaults(rig.Faults{})
		reading.Wait()
		require.True(t, bytes.Equal(data, got))
	}
}

func TestS3ReportsThePartThatFailed(t *testing.T) {
	bucket := rig.Imitation(t, func(_ http.Header, r *http.Request) (int, string) {
		if r.URL.Query().Get("partNumber") == "1" {
			return http.StatusForbidden, "QuotaExceeded"
		}
		return 0, ""
	})
	_, err := bucket.Store().Put(t.Context(), bucket.URL+"/part", writing(make([]byte, 17<<20)))
	requireFault(t, err, fault.Usage, "QuotaExceeded")
}

func TestS3WaitsForARestart(t *testing.T) {
	server := rig.OwnS3(t)
	st := server.Store()
	object := put(t, st, server.URL+"/file", []byte("kept"))
	server.Kill()
	var reading sync.WaitGroup
	reading.Go(func() {
		data, _, err := st.Get(t.Context(), object.Location)
		assert.NoError(t, err)
		assert.Equal(t, "kept", string(data))
	})
	server.Restart()
	reading.Wait()
}

func TestS3ListsEveryPage(t *testing.T) {
	pages := map[string]string{
		"":     "<IsTruncated>true</IsTruncated><NextContinuationToken>next</NextContinuationToken><Contents><Key>d/z</Key></Contents>",
		"next": "<Contents><Key>d/marker/</Key></Contents><Contents><Key>d/a</Key></Contents>",
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "<ListBucketResult>"+pages[r.URL.Query().Get("continuation-token")]+"</ListBucketResult>")
	}))
	defer server.Close()
	require.Equal(t, []store.Object{{Location: "s3://b/d/a"}, {Location: "s3://b/d/z"}},
		list(t, rig.Bucket{Endpoint: server.URL}.Store(), "s3://b/d"))
}

func TestS3MovesAnObjectTooLargeForOneCopy(t *testing.T) {
	bucket := rig.S3(t)
	if !bucket.MinIO || testing.Short() {
		t.Skip("needs MinIO and a few seconds")
	}
	st, block := bucket.Store(), noise(1<<20+1)
	staged, err := st.Put(t.Context(), bucket.URL+"/staged", func(w io.Writer) (err error) {
		for i := 0; i < 256 && err == nil; i++ {
			_, err = w.Write(block)
		}
		return err
	})
	require.NoError(t, err)
	moved := move(t, st, staged, bucket.URL+"/file")
	checksum, err := store.ReadChecksum(t.Context(), st, moved)
	require.NoError(t, err)
	require.Equal(t, staged.Checksum, checksum)
	moved.Checksum = ""
	require.Equal(t, []store.Object{moved}, list(t, st, bucket.URL))
}

func TestS3MissingBucket(t *testing.T) {
	st, ctx, location := rig.S3(t).Store(), t.Context(), "s3://absent/key"
	_, statErr := st.Stat(ctx, location)
	_, listErr := st.List(ctx, location)
	_, _, getErr := st.Get(ctx, location)
	_, putErr := st.Put(ctx, location, writing(nil))
	for _, err := range []error{statErr, listErr, getErr, putErr} {
		requireFault(t, err, fault.Usage, `bucket "absent" does not exist`)
		require.NotErrorIs(t, err, store.ErrNotFound)
	}
}

func TestS3SettingsFromTheEnvironment(t *testing.T) {
	bucket := rig.S3(t)
	object := put(t, bucket.Store(), bucket.URL+"/file", []byte("x"))
	profile := t.TempDir() + "/config"
	require.NoError(t, os.WriteFile(profile, []byte("[default]\ncredential_process = echo hidden\n"), 0o600))
	for name, c := range map[string]struct {
		env  []string
		kind fault.Kind
		text string
	}{
		"endpoint alone": {},
		"no keys":        {[]string{"AWS_ACCESS_KEY_ID="}, fault.Usage, "no AWS credentials"},
		"wrong secret":   {[]string{"AWS_SECRET_ACCESS_KEY=hidden"}, fault.Usage, "access denied"},
		"bad process":    {[]string{"AWS_ACCESS_KEY_ID=", "AWS_CONFIG_FILE=" + profile}, fault.Usage, "credential_process"},
		"absent profile": {[]string{"AWS_PROFILE=absent"}, fault.Usage, "AWS settings"},
		"bad endpoint":   {[]string{"AWS_ENDPOINT_URL=me:hidden@127.0.0.1"}, fault.Usage, "AWS_ENDPOINT_URL"},
		"not TLS":        {[]string{"AWS_ENDPOINT_URL=https" + bucket.Endpoint[4:]}, fault.Usage, "HTTPS"},
		"no server":      {[]string{"AWS_ENDPOINT_URL=http://hidden:hidden@" + rig.FreeAddress(t)}, fault.Unavailable, "refused"},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "wrong secret" && !bucket.MinIO {
				t.Skip("needs MinIO")
			}
			bucket.Setenv(t)
			for _, setting := range c.env {
				variable, value, _ := strings.Cut(setting, "=")
				t.Setenv(variable, value)
			}
			var log bytes.Buffer
			opts := store.Options{Log: hclog.New(&hclog.LoggerOptions{Output: &log, Level: hclog.Trace})}
			if c.kind == fault.Unavailable {
				opts.Patience = 500 * time.Millisecond
			}
			got, err := store.New(opts).Stat(t.Context(), object.Location)
			if c.text == "" {
				require.NoError(t, err)
				require.Equal(t, object, got)
				return
			}
			requireFault(t, err, c.kind, c.text)
			require.NotContains(t, err.Error()+log.String(), "hidden")
		})
	}
}

func BenchmarkS3(b *testing.B) {
	bucket, data := rig.S3(b), noise(64<<20)
	st := bucket.Store()
	b.Run("Put", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			put(b, st, bucket.URL+"/part", data)
		}
	})
	b.Run("ReadAt", func(b *testing.B) {
		file, p := open(b, st, put(b, st, bucket.URL+"/file", data)), make([]byte, 8<<20)
		b.SetBytes(int64(len(p)))
		for b.Loop() {
			_, err := file.ReadAt(p, 8<<20)
			require.NoError(b, err)
		}
	})
}

func TestS3ReadResumesFromTheLastByte(t *testing.T) {
	const text = "0123456789"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var from, to int
		_, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to)
		assert.NoError(t, err)
		assert.Equal(t, `"v1"`, r.Header.Get("If-Match"))
		w.Header().Set("ETag", `"v1"`)
		w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, to, len(text)))
		w.Header().Set("Content-Length", fmt.Sprint(to-from+1))
		w.WriteHeader(http.StatusPartialContent)
		_, _ = io.WriteString(w, text[from:from+1]) // Every reply breaks off after one byte.
	}))
	defer server.Close()
	file := open(t, rig.Bucket{Endpoint: server.URL}.Store(), store.Object{Location: "s3://b/k", Size: int64(len(text)), ETag: "v1"})
	got := make([]byte, 5)
	_, err := file.ReadAt(got, 2)
	require.NoError(t, err)
	require.Equal(t, "23456", string(got))
}

func TestS3OverTLS(t *testing.T) {
	bucket := rig.S3(t)
	backend, err := url.Parse(bucket.Endpoint)
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(backend))
	server.Config.ErrorLog = hclog.NewNullLogger().StandardLogger(nil)
	server.StartTLS()
	defer server.Close()
	bucket.Setenv(t)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_CA_BUNDLE", "")
	_, err = store.New(store.Options{}).List(t.Context(), bucket.URL)
	requireFault(t, err, fault.Usage, "certificate")

	bundle := t.TempDir() + "/ca.pem"
	require.NoError(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("AWS_CA_BUNDLE", bundle)
	st := store.New(store.Options{})
	for _, data := range [][]byte{noise(100), noise(17 << 20)} {
		requireHolds(t, st, put(t, st, bucket.URL+"/file", data), data)
	}
}
