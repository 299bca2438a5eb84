package rig

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/kmeans/kmeans/shared/store"
)

// Quirk imitates one way in which a real store differs from a plain one. It may refuse a request by returning a
// status and an error code, and it may change the request or the reply's header. A status of 0 lets the request pass.
type Quirk func(reply http.Header, request *http.Request) (status int, code string)

func (q Quirk) inFrontOf(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, code := q(w.Header(), r)
		if status == 0 {
			server.ServeHTTP(w, r)
			return
		}
		refuse(w, status, code)
	})
}

func refuse(w http.ResponseWriter, status int, code string) {
	http.Error(w, fmt.Sprintf("<Error><Code>%s</Code></Error>", code), status)
}

// newImitation returns a server on which every bucket exists.
func newImitation(quirk Quirk) http.Handler {
	return quirk.inFrontOf(gofakes3.New(s3mem.New(), gofakes3.WithAutoBucket(true)).Server())
}

// Imitation returns a bucket on a loopback server that has a quirk.
func Imitation(t testing.TB, quirk Quirk) Bucket {
	t.Helper()
	server := httptest.NewServer(newImitation(quirk))
	t.Cleanup(server.Close)
	return Bucket{URL: "s3://bucket"}.at(server.URL)
}

// ImitationInMemory is Imitation without a socket, for a test that runs on the clock of testing/synctest.
// It returns a store with the default patience.
func ImitationInMemory(t testing.TB, quirk Quirk) *store.Mux {
	t.Helper()
	transport := httptest.NewTestServer(t, newImitation(quirk)).Client().Transport.(*http.Transport)
	return store.New(store.Options{S3: &store.Endpoint{
		URL: "http://127.0.0.1", AccessKey: AccessKey, SecretKey: SecretKey, Dial: transport.DialContext,
	}})
}
