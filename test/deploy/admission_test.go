package deploy_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/rig"
)

func TestKubernetesAcceptsEveryManifest(t *testing.T) {
	t.Parallel()
	needs(t, "kustomize", "kubectl", "kube-apiserver", "etcd")
	kubectl := startAPIServer(t)
	apply := func(namespace, manifests string) *rig.Process {
		exits(t, 0, kubectl("create", "namespace", namespace))
		exits(t, 0, kubectl("label", "namespace", namespace,
			"pod-security.kubernetes.io/enforce=restricted", "pod-security.kubernetes.io/warn=restricted"))
		// The level is enforced on pods. About the objects that make pods, it only warns.
		return kubectl("apply", "--warnings-as-errors", "--validate=strict", "-n", namespace, "-f", write(t, manifests))
	}

	bases, err := filepath.Glob(root + "/deploy/*/kustomization.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, bases)
	for _, base := range bases {
		folder := filepath.Dir(base)
		exits(t, 0, apply(filepath.Base(folder), run(t, folder, "kustomize", "build")))
	}

	lax := apply("lax", strings.ReplaceAll(run(t, root, "kustomize", "build", "deploy/job"), "runAsNonRoot: true", "runAsNonRoot: false"))
	exits(t, 1, lax)
	require.Contains(t, lax.Stderr(), `would violate PodSecurity "restricted`)
}

// startAPIServer starts etcd and kube-apiserver, and returns a kubectl that knows no other cluster.
func startAPIServer(t *testing.T) (kubectl func(args ...string) *rig.Process) {
	folder, token := t.TempDir(), rand.Text()
	etcd, peer, address := "http://"+rig.FreeAddress(t), "http://"+rig.FreeAddress(t), rig.FreeAddress(t)
	rig.Start(t, nil, "etcd", "--data-dir", folder+"/etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyFile := write(t, string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	server := rig.Start(t, nil, "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", folder,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port(address),
		"--token-auth-file", write(t, token+",admin,admin,system:masters\n"), "--endpoint-reconciler-type", "none",
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile,
		"--service-account-issuer", "https://"+address, "--service-cluster-ip-range", "10.0.0.0/24")
	server.AwaitStderr("Serving securely")

	access := []string{
		"--kubeconfig", os.DevNull, "--cache-dir", folder + "/cache", "--server", "https://" + address,
		"--certificate-authority", folder + "/apiserver.crt", "--token", token,
	}
	kubectl = func(args ...string) *rig.Process { return rig.Start(t, nil, "kubectl", slices.Concat(access, args)...) }
	for deadline := time.Now().Add(2 * time.Minute); kubectl("get", "--raw", "/readyz").Wait() != 0; time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), server.Stderr())
	}
	return kubectl
}

func write(t *testing.T, text string) (path string) {
	path = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
