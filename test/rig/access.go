package rig

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"
)

// File writes a file that goes with the test, and returns its path.
func File(t testing.TB, contents []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, contents, 0o600))
	return path
}

// Certificate writes a self-signed certificate for loopback, and its key.
func Certificate(t testing.TB) (certFile, keyFile string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	cert := &pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))}
	key := &pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}
	return File(t, pem.EncodeToMemory(cert)), File(t, pem.EncodeToMemory(key))
}

// NATSWithAccount starts a server that wants a credentials file. It returns one that is good for the default pool
// alone, and one of an unknown account.
func NATSWithAccount(t testing.TB) (url, known, unknown string) {
	t.Helper()
	operator, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	accountKey := must(account.PublicKey())
	config := fmt.Sprintf("operator: %q\nresolver: MEMORY\nresolver_preload: {%s: %q}",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		accountKey, must(jwt.NewAccountClaims(accountKey).Encode(operator)))
	signedBy := func(account nkeys.KeyPair) string {
		claims := jwt.NewUserClaims(must(user.PublicKey()))
		claims.Pub.Allow.Add("kmeans.default.>")
		claims.Sub.Allow.Add("kmeans.default.>")
		return File(t, must(jwt.FormatUserConfig(must(claims.Encode(account)), must(user.Seed()))))
	}
	return NATSWithConfig(t, config).URL, signedBy(account), signedBy(must(nkeys.CreateAccount()))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
