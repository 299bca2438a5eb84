package iceberg

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/kmeans/kmeans/shared/dataset/lake"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// DefaultScope is the OAuth scope that the REST specification defines.
const DefaultScope = "catalog"

// Catalog says how to reach an Iceberg REST catalog. At most one of Token, Credential and SigV4 is set.
type Catalog struct {
	URL, Warehouse string
	// Token is a bearer token.
	Token string
	// Credential is an OAuth client's id and secret, joined by a colon. It is exchanged for a token with this Scope at
	// TokenURL, which by default is the catalog's own.
	Credential, TokenURL, Scope string
	// SigV4 is the AWS service for which to sign requests, such as glue or s3tables.
	SigV4 string
}

// session is one conversation with a catalog.
type session struct {
	Catalog
	client *http.Client
	// patience is how long the catalog may be out of reach.
	patience time.Duration
	// secrets are removed from whatever a server says, in case it quotes a request.
	secrets []string
}

// Load fetches the current metadata of the table called NAMESPACE.TABLE. It waits for the catalog as long as
// patience allows.
func (c Catalog) Load(ctx context.Context, name string, patience time.Duration) (*Table, error) {
	levels := strings.Split(name, ".")
	if len(levels) < 2 || slices.Contains(levels, "") {
		return nil, fault.Usage.Errorf("a table in a catalog is named iceberg:NAMESPACE.TABLE")
	}
	s, err := c.connect(ctx, cmp.Or(patience, store.DefaultPatience))
	if err != nil {
		return nil, err
	}
	defer s.client.CloseIdleConnections()

	type properties struct {
		Prefix    string `json:"prefix"`
		Separator string `json:"namespace-separator"`
	}
	var config struct{ Defaults, Overrides properties }
	configPath := "config"
	if c.Warehouse != "" {
		configPath += "?warehouse=" + escape(c.Warehouse)
	}
	if err := s.get(ctx, configPath, &config); err != nil {
		return nil, err
	}
	for i, level := range levels {
		levels[i] = escape(level)
	}
	last := len(levels) - 1
	namespace := strings.Join(levels[:last], cmp.Or(config.Overrides.Separator, config.Defaults.Separator, "%1F"))
	prefix := cmp.Or(config.Overrides.Prefix, config.Defaults.Prefix)
	var reply struct{ Metadata json.RawMessage }
	if err := s.get(ctx, strings.TrimLeft(prefix+"/namespaces/"+namespace+"/tables/"+levels[last], "/"), &reply); err != nil {
		return nil, err
	}
	t, err := parseMetadata(reply.Metadata)
	if err != nil {
		return nil, err
	}
	t.root, err = lake.Locate("", t.Location)
	return t, err
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// connect checks the settings, and gets a token if that takes a request.
func (c Catalog) connect(ctx context.Context, patience time.Duration) (*session, error) {
	if c.URL == "" {
		return nil, fault.Usage.Errorf("a table in a catalog needs --catalog URL")
	}
	c.URL = strings.TrimSuffix(c.URL, "/")
	c.TokenURL = cmp.Or(c.TokenURL, c.URL+"/v1/oauth/tokens")
	id, secret, hasID := strings.Cut(c.Credential, ":")
	switch {
	case !isPlainURL(c.URL) || !isPlainURL(c.TokenURL):
		return nil, fault.Usage.Errorf("--catalog and --catalog-token-url must look like https://host/path, with no password or query")
	case len(slices.DeleteFunc([]string{c.Token, c.Credential, c.SigV4}, func(way string) bool { return way == "" })) > 1:
		return nil, fault.Usage.Errorf("give only one of --catalog-token, --catalog-credential and --catalog-sigv4")
	case c.Credential != "" && !hasID:
		return nil, fault.Usage.Errorf("--catalog-credential must have the form CLIENT_ID:SECRET")
	}
	c.Token = strings.TrimSpace(c.Token)
	s := &session{Catalog: c, patience: patience, secrets: []string{c.Token, secret, url.QueryEscape(secret)}, client: &http.Client{
		Timeout: patience / 2,
		// A redirect could lead the secrets to another server.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if c.Credential == "" {
		return s, nil
	}
	return s, s.logIn(ctx, id, secret)
}

// isPlainURL reports whether text is a URL with no part that could hold a secret, so that messages may quote it.
func isPlainURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !strings.ContainsAny(text, "@?#")
}

// logIn exchanges OAuth client credentials for a token.
func (s *session) logIn(ctx context.Context, id, secret string) error {
	config := clientcredentials.Config{
		ClientID: id, ClientSecret: secret, TokenURL: s.TokenURL, Scopes: []string{cmp.Or(s.Scope, DefaultScope)},
		AuthStyle: oauth2.AuthStyleInParams,
	}
	return s.retry(ctx, s.TokenURL, func() error {
		token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, s.client))
		if refusal, isRefusal := errors.AsType[*oauth2.RetrieveError](err); isRefusal {
			return statusError{refusal.Response.StatusCode, strings.TrimSpace(refusal.ErrorCode + " " + refusal.ErrorDescription)}
		}
		if err != nil {
			return err
		}
		s.Token, s.secrets = token.AccessToken, append(s.secrets, token.AccessToken)
		return nil
	})
}

// get decodes the reply to a request for a path below the catalog's /v1/.
func (s *session) get(ctx context.Context, path string, reply any) error {
	address := s.URL + "/v1/" + path
	return s.retry(ctx, address, func() error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		if s.Token != "" {
			request.Header.Set("Authorization", "Bearer "+s.Token)
		}
		if s.SigV4 != "" {
			if err := store.SignRequest(request, s.SigV4); err != nil {
				return err
			}
			s.secrets = append(s.secrets, request.Header.Get("X-Amz-Security-Token"))
		}
		response, err := s.client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, maxMetadataBytes))
		if err != nil {
			return &url.Error{Op: "Get", URL: address, Err: err}
		}
		if response.StatusCode != http.StatusOK {
			var failure struct{ Error struct{ Message string } }
			_ = json.Unmarshal(body, &failure) // The status is enough if the body is not the specification's.
			return statusError{response.StatusCode, failure.Error.Message}
		}
		if json.Unmarshal(body, reply) != nil {
			return errors.New("the reply is not that of an Iceberg REST catalog")
		}
		return nil
	})
}

// statusError is a server's refusal.
type statusError struct {
	status  int
	message string
}

func (e statusError) Error() string {
	text := strings.TrimSuffix(fmt.Sprintf("%d %s: %s", e.status, http.StatusText(e.status), e.message), ": ")
	if e.status == http.StatusUnauthorized || e.status == http.StatusForbidden {
		text += "; check --catalog-token, --catalog-credential or --catalog-sigv4"
	}
	return text
}

// retry repeats a request for as long as the patience allows. Its errors hold no secret.
func (s *session) retry(ctx context.Context, address string, attempt func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 100*time.Millisecond, 5*time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := attempt()
		if err != nil && !isTransient(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(s.patience))
	err = backoff.LastError(err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isTransient(err):
		return fault.Unavailable.Errorf("%s was out of reach for %s: %s", address, s.patience, s.redact(err))
	}
	return fault.Usage.Errorf("%s: %s", address, s.redact(err))
}

func isTransient(err error) bool {
	if refusal, isRefusal := errors.AsType[statusError](err); isRefusal {
		return refusal.status >= http.StatusInternalServerError || refusal.status == http.StatusTooManyRequests
	}
	_, isNetwork := errors.AsType[*url.Error](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return isNetwork && !isUntrusted && !errors.Is(err, http.ErrSchemeMismatch) || fault.KindOf(err) == fault.Unavailable
}

func (s *session) redact(err error) string {
	text := err.Error()
	for _, secret := range s.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}
