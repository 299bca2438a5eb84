package tables

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// Every secret, right or wrong, holds secretMark.
const (
	secretMark   = "hush"
	token        = secretMark + "-token"
	clientSecret = secretMark + "+client/secret"
)

// catalog serves the Iceberg tables as the REST specification describes, in the namespace lake.gold.
type catalog struct {
	*httptest.Server
	// version chooses among a table's metadata files. The last that matches this glob is current.
	version atomic.Value
	// busy is the number of requests that are still to be turned away.
	busy atomic.Int64
}

func startCatalog(t *testing.T) *catalog {
	c, mux := &catalog{}, http.NewServeMux()
	c.version.Store("*")
	mux.HandleFunc("POST /api/v1/oauth/tokens", grantToken)
	mux.HandleFunc("GET /api/v1/config", c.guard(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"defaults":{},"overrides":{"prefix":%q}}`, r.FormValue("warehouse"))
	}))
	mux.HandleFunc("GET /api/v1/main/namespaces/lake%1Fgold/tables/{table}", c.guard(c.loadTable))
	c.Server = httptest.NewServer(mux)
	t.Cleanup(c.Close)
	return c
}

// The refusals of this server quote the secret that they were sent, as a careless server's might.

func grantToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	sent := []string{r.FormValue("grant_type"), r.FormValue("client_id"), r.FormValue("client_secret"), r.FormValue("scope")}
	if !slices.Equal(sent, []string{"client_credentials", "nightly", clientSecret, "catalog"}) {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, strings.Join(sent, " "))
		return
	}
	_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"bearer"}`, token)
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"error":{"message":%q,"code":%d}}`, message, status)
}

func (c *catalog) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		authorization := r.Header.Get("Authorization")
		switch {
		case c.busy.Add(-1) >= 0:
			refuse(w, http.StatusServiceUnavailable, "too busy for "+authorization)
		case authorization == "Bearer "+token, authorization != "" && authorization == signature(r):
			next(w, r)
		default:
			refuse(w, http.StatusUnauthorized, "not accepted: "+authorization)
		}
	}
}

// signature is the Authorization header that a request has if it was signed for Glue with the keys of the S3 server.
func signature(r *http.Request) string {
	const hashHeader = "X-Amz-Content-Sha256"
	signed, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	again := httptest.NewRequest(r.Method, "http://"+r.Host+r.RequestURI, nil)
	again.Header.Set(hashHeader, r.Header.Get(hashHeader))
	keys := aws.Credentials{AccessKeyID: rig.AccessKey, SecretAccessKey: rig.SecretKey}
	_ = v4.NewSigner().SignHTTP(r.Context(), keys, again, r.Header.Get(hashHeader), "glue", "us-east-1", signed)
	return again.Header.Get("Authorization")
}

func (c *catalog) loadTable(w http.ResponseWriter, r *http.Request) {
	names, _ := filepath.Glob(filepath.Join(warehouse, "iceberg", r.PathValue("table"), "metadata", c.version.Load().(string)+".json"))
	if len(names) == 0 {
		refuse(w, http.StatusNotFound, "Table does not exist")
		return
	}
	metadata, _ := os.ReadFile(names[len(names)-1])
	_ = json.NewEncoder(w).Encode(map[string]json.RawMessage{"metadata": metadata})
}

func (c *catalog) flags(more ...string) []string {
	return append([]string{"--catalog", c.URL + "/api", "--catalog-warehouse", "main", "--log-level", "trace"}, more...)
}

// runKeepingSecrets runs kmeans, and requires that no secret reaches its output or the folder out.
func runKeepingSecrets(t *testing.T, code int, env []string, out string, args []string) (stderr string) {
	t.Helper()
	p := drive.Run(t, code, env, args...)
	written := p.Stdout() + p.Stderr()
	objects, err := local.List(t.Context(), out)
	require.NoError(t, err)
	for _, object := range objects {
		contents, err := os.ReadFile(object.Location)
		require.NoError(t, err)
		written += string(contents)
	}
	require.NotContains(t, written, secretMark)
	return p.Stderr()
}

func TestTablesAreReadThroughACatalog(t *testing.T) {
	// The tables' metadata says that they lie in this bucket.
	bucket := rig.S3(t).Sibling(t, "warehouse")
	upload(t, filepath.Join(warehouse, "iceberg"), bucket.Store(), bucket.URL+"/iceberg")
	c, withToken := startCatalog(t), append(slices.Clone(bucket.Env), "KMEANS_CATALOG_TOKEN="+token)

	for _, login := range [][]string{{"--catalog-token", token}, {"--catalog-credential", "nightly:" + clientSecret}, {"--catalog-sigv4", "glue"}} {
		t.Run(login[0], func(t *testing.T) {
			want, out := newest(t, "iceberg/visits"), t.TempDir()
			c.busy.Store(1)
			runKeepingSecrets(t, 0, bucket.Env, out, want.fitArgs("iceberg:lake.gold.visits", out, c.flags(login...)...))
			require.Equal(t, c.URL+"/api", want.requireFitIn(t, out).Tables[0].Catalog)
		})
	}
	t.Run("format version 1", func(t *testing.T) {
		newest(t, "iceberg/typed").fit(t, withToken, "iceberg:lake.gold.typed", c.flags()...)
	})

	t.Run("the catalog says which metadata is current", func(t *testing.T) {
		want, out := history(t, "iceberg/visits")[1], t.TempDir()
		for _, version := range []string{"00004-*", "*"} {
			c.version.Store(version)
			drive.Run(t, 0, withToken, want.fitArgs("iceberg:lake.gold.visits", out, c.flags()...)...)
			want.requireFitIn(t, out)
		}
	})
}

func TestACatalogsRefusalsNameTheCauseAndNoSecret(t *testing.T) {
	c := startCatalog(t)
	fit := func(code int, table string, flags ...string) string {
		out := t.TempDir()
		return runKeepingSecrets(t, code, nil, out, append([]string{"fit", table, "-k", "1", "-o", out}, c.flags(flags...)...))
	}
	for cause, flags := range map[string][]string{
		"check --catalog-token":     nil,
		"not accepted: Bearer":      {"--catalog-token", secretMark + "-wrong"},
		"invalid_client":            {"--catalog-credential", "nightly:" + secretMark + "-wrong"},
		"CLIENT_ID:SECRET":          {"--catalog-credential", secretMark},
		"give only one":             {"--catalog-token", token, "--catalog-sigv4", "glue"},
		"needs --catalog URL":       {"--catalog", ""},
		"with no password or query": {"--catalog", strings.Replace(c.URL, "//", "//me:"+secretMark+"@", 1)},
	} {
		require.Contains(t, fit(64, "iceberg:lake.gold.visits", flags...), cause)
	}
	require.Contains(t, fit(64, "iceberg:lake.gold.absent", "--catalog-token", token), "Table does not exist")
	require.Contains(t, fit(64, "iceberg:visits", "--catalog-token", token), "NAMESPACE.TABLE")
	c.busy.Store(1 << 30)
	require.Contains(t, fit(75, "iceberg:lake.gold.visits", "--catalog-token", token, "--patience", "1s"), "out of reach")
}
