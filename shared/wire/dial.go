package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"

	"github.com/kmeans/kmeans/shared/fault"
)

// Dial connects to a NATS server, and keeps trying for opts.Patience.
// No error or log line holds a token, a password or the contents of a file.
func Dial(ctx context.Context, opts Options) (*Conn, error) {
	c, err := newConn(opts)
	if err != nil {
		return nil, err
	}
	hosts, err := hostsOf(opts.URL)
	if err != nil {
		return nil, err
	}
	access, err := accessOptions(opts)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(c.timing.Patience)
	for attempt := 0; ; attempt++ {
		err := c.connect(opts.URL, access...)
		switch {
		case err == nil:
			return c, nil
		case isRefusal(err):
			return nil, fault.Usage.Errorf("NATS at %s: check the credentials and TLS settings: %w", hosts, err)
		case time.Now().After(deadline):
			return nil, fault.Unavailable.Errorf("NATS at %s was out of reach for %s: %w", hosts, c.timing.Patience, err)
		case attempt == 0:
			c.log.Warn("waiting for NATS", "server", hosts, "error", err)
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(c.timing.Heartbeat / 4):
		}
	}
}

// hostsOf checks a list of URLs and returns the part that is safe to show. It refuses a secret with an unescaped
// comma, slash or the like, part of which would pass for a host name and so reach logs and DNS.
func hostsOf(urls string) (string, error) {
	invalid := fault.Usage.Errorf("the NATS URL is not of the form nats://[USER:PASSWORD@]HOST[:PORT]; " +
		"percent-encode any punctuation in a password or token")
	var hosts []string
	for text := range strings.SplitSeq(urls, ",") {
		text = strings.TrimSpace(text)
		if !strings.Contains(text, "://") {
			if len(hosts) > 0 && strings.Contains(text, "@") {
				return "", invalid
			}
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) ||
			strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", invalid
		}
		hosts = append(hosts, u.Host)
	}
	return strings.Join(hosts, ", "), nil
}

// accessOptions checks the credentials and TLS files, which the client reads again at each reconnection.
func accessOptions(opts Options) ([]nats.Option, error) {
	var access []nats.Option
	if opts.Token != "" {
		access = append(access, nats.Token(opts.Token))
	}
	if opts.CredentialsFile != "" {
		if err := checkCredentials(opts.CredentialsFile); err != nil {
			return nil, fault.Usage.Errorf("the NATS credentials file: %w", withoutPath(err))
		}
		access = append(access, nats.UserCredentials(opts.CredentialsFile))
	}
	if opts.CAFile != "" {
		access = append(access, nats.RootCAs(opts.CAFile))
	}
	if (opts.CertFile == "") != (opts.KeyFile == "") {
		return nil, fault.Usage.Errorf("a NATS client certificate and its key must be given together")
	}
	if opts.CertFile != "" {
		if _, err := tls.LoadX509KeyPair(opts.CertFile, opts.KeyFile); err != nil {
			return nil, fault.Usage.Errorf("the NATS client certificate or its key: %w", withoutPath(err))
		}
		access = append(access, nats.ClientCert(opts.CertFile, opts.KeyFile))
	}
	var trial nats.Options
	for _, apply := range access {
		if err := apply(&trial); err != nil {
			return nil, fault.Usage.Errorf("%w", err)
		}
	}
	return access, nil
}

// checkCredentials keeps the client from sending some other file, such as a bare seed, to the server as a JWT.
func checkCredentials(path string) error {
	contents, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	token, err := jwt.ParseDecoratedJWT(contents)
	if err == nil {
		_, err = jwt.DecodeUserClaims(token)
	}
	if err == nil {
		_, err = jwt.ParseDecoratedUserNKey(contents)
	}
	if err != nil {
		return errors.New("it does not hold a user JWT and a seed")
	}
	return nil
}

// withoutPath drops the name of a file that could not be read: it is easy to give a secret in place of its path.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

// isRefusal tells a server that will never accept these settings from one that is away.
func isRefusal(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return true
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "remote error" { // a TLS alert
		return true
	}
	return slices.ContainsFunc([]error{
		nats.ErrAuthorization, nats.ErrAuthExpired, nats.ErrAuthRevoked, nats.ErrAccountAuthExpired,
		nats.ErrSecureConnWanted, nats.ErrTokenAlreadySet, nats.ErrMixingWebsocketSchemes,
	}, func(refusal error) bool { return errors.Is(err, refusal) })
}
