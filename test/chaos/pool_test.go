package chaos_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/test/rig"
)

const secret = "hunter2-hunter2"

// listen subscribes to the site's NATS server.
func (s *site) listen(subject string, options ...nats.Option) (*nats.Conn, *nats.Subscription) {
	conn, err := nats.Connect(s.nats, options...)
	require.NoError(s.t, err)
	s.t.Cleanup(conn.Close)
	heard, err := conn.SubscribeSync(subject)
	require.NoError(s.t, err)
	require.NoError(s.t, conn.Flush())
	return conn, heard
}

func TestJobsShareAPoolThroughJunk(t *testing.T) {
	t.Parallel()
	s := onDisk(t)
	s.withNATS()
	workers := []*rig.Process{s.worker(), s.worker()}
	conn, heard := s.listen("kmeans.default.workers")
	sites, jobs := []site{*s, *s, *s}, [][]string{usual, usual, {"-k", "3", "--scale", "standard"}}
	var coordinators []*rig.Process
	for i := range sites {
		sites[i].out += strings.Repeat("x", i)
		coordinators = append(coordinators, sites[i].fit(jobs[i], "--workers", "2"))
	}
	coordinators[0].AwaitStderr(entering("load"))
	notice, err := heard.NextMsgWithContext(t.Context())
	require.NoError(t, err)
	for length := range notice.Data {
		require.NoError(t, conn.Publish("kmeans.default.workers", notice.Data[:length]))
		require.NoError(t, conn.Publish("kmeans.default.coordinators", notice.Data[length+1:]))
	}
	for i, p := range coordinators {
		exits(t, p, 0)
		sites[i].requireResult(jobs[i])
	}
	for _, worker := range workers {
		worker.AwaitStderr("ignored a malformed message")
		worker.Signal(syscall.SIGTERM)
		exits(t, worker, 143)
	}
}

func TestAWorkerOfAnotherVersion(t *testing.T) {
	t.Parallel()
	s := onDisk(t)
	s.withNATS()
	conn, heard := s.listen("kmeans.default.workers")
	p := s.fit(usual, hasty...)
	_, err := heard.NextMsgWithContext(t.Context())
	require.NoError(t, err)
	greeting, err := cbor.Marshal(wire.Message{Version: 99, From: "newer"})
	require.NoError(t, err)
	require.NoError(t, conn.Publish("kmeans.default.coordinators", greeting))
	exits(t, p, 75, "workers of protocol version 99 were refused")
}

func TestOnce(t *testing.T) {
	t.Parallel()
	s := onDisk(t)
	s.withNATS()
	_, greetings := s.listen("kmeans.default.coordinators")
	waiting := func() *rig.Process {
		worker := s.worker("--once")
		_, err := greetings.NextMsgWithContext(t.Context())
		require.NoError(t, err)
		return worker
	}

	worker := waiting()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		p := s.fit(usual, "--workers", "2")
		p.AwaitStderr(entering("connect"))
		worker.AwaitStderr("joined a job")
		p.Signal(signal)
		require.Contains(t, retryable, p.Wait())
	}
	s.finish(usual)
	exits(t, worker, 0)
	s.requireResult(usual)

	worker = waiting()
	exits(t, s.fit(usual), 0, "already finished")
	exits(t, worker, 0)

	worker = waiting()
	exits(t, s.fit(other), 64, "--overwrite")
	exits(t, worker, 0)

	worker = waiting()
	exits(t, s.fit([]string{"-k", "50000", "--overwrite"}), 65, "distinct rows")
	exits(t, worker, 0)
}

func TestUnfitWorkersAreSetAside(t *testing.T) {
	t.Parallel()
	s := onDisk(t)
	s.withNATS()
	unfit := map[string]*rig.Process{
		"--memory":                 s.worker(tooLittleMemory...),
		s.input + " leads outside": s.start("worker", "--allow", filepath.Dir(s.out)),
		"claim.json leads outside": s.start("worker", "--allow", filepath.Dir(s.input)),
	}
	p := s.fit(usual, "--workers", "3")
	for reason, worker := range unfit {
		worker.AwaitStderr(reason)
		p.AwaitStderr(reason)
	}
	s.worker()
	exits(t, p, 0, "set aside a worker")
	s.requireResult(usual)
	for _, worker := range unfit {
		require.False(t, ended(worker))
	}
}

func TestAWorkerStaysWithinAllow(t *testing.T) {
	t.Parallel()
	s, allowed, outside := onDisk(t), t.TempDir(), t.TempDir()
	s.withNATS()
	s.start("worker", "--allow", allowed)
	secluded := s.input
	inside := upload(t, local, secluded, filepath.Join(allowed, "rows.parquet"))
	link := func(target, name string) string {
		require.NoError(t, os.Symlink(target, filepath.Join(allowed, name)))
		return filepath.Join(allowed, name)
	}
	out := filepath.Join(allowed, "out")
	for _, c := range [][2]string{
		{secluded, out}, {link(secluded, "file.parquet"), out}, {link(filepath.Dir(secluded), "folder"), out},
		{inside, filepath.Join(outside, "out")}, {inside, filepath.Join(link(outside, "exit"), "out")},
	} {
		s.input, s.out = c[0], c[1]
		exits(t, s.fit(usual, brisk...), 64, "--allow")
	}
	written, err := local.List(t.Context(), outside)
	require.NoError(t, err)
	require.Empty(t, written)

	s.input, s.out = link(inside, "near.parquet"), out
	s.finish(usual)
	s.requireResult(usual)
}

// succeedsQuietly runs a job at the most talkative level, and requires that no output holds a secret.
func (s *site) succeedsQuietly(secrets ...string) {
	s.flags = append(s.flags, "--log-level", "trace")
	worker, p := s.worker("--once"), s.finish(usual)
	exits(s.t, worker, 0)
	s.requireResult(usual)
	said := worker.Stderr() + p.Stderr() + p.Stdout()
	for _, name := range []string{result.ModelName, result.ReportName, "_kmeans/claim.json"} {
		data, _, err := s.store.Get(s.t.Context(), store.Join(s.out, name))
		require.NoError(s.t, err)
		said += string(data)
	}
	for _, secret := range secrets {
		require.NotContains(s.t, said, secret)
	}
}

func TestATokenAndS3KeysStaySecret(t *testing.T) {
	t.Parallel()
	bucket := rig.S3(t)
	s := inBucket(t, bucket)
	s.withNATS("--auth", secret)
	_, heard := s.listen(">", nats.Token(secret))
	refused := s.fit(usual, "--nats-token", secret+"x")
	exits(t, refused, 64, "check the credentials")
	require.NotContains(t, refused.Stderr(), secret)

	s.env = append(s.env, "KMEANS_NATS_TOKEN="+secret)
	secrets := []string{secret, rig.AccessKey, rig.SecretKey, bucket.Endpoint}
	s.succeedsQuietly(secrets...)
	count, _, err := heard.Pending()
	require.NoError(t, err)
	require.Greater(t, count, 20)
	for range count {
		msg, err := heard.NextMsgWithContext(t.Context())
		require.NoError(t, err)
		for _, secret := range secrets {
			require.NotContains(t, msg.Subject+string(msg.Data), secret)
		}
	}
}

// longestLine is the body of a key or a JWT.
func longestLine(t *testing.T, path string) (longest string) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for line := range strings.FieldsSeq(string(data)) {
		if len(line) > len(longest) {
			longest = line
		}
	}
	return longest
}

func TestACredentialsFile(t *testing.T) {
	t.Parallel()
	s := onDisk(t)
	url, known, unknown := rig.NATSWithAccount(t)
	s.nats = url
	exits(t, s.fit(usual, "--nats-creds", unknown), 64, "check the credentials")
	s.flags = []string{"--nats-creds", known}
	s.succeedsQuietly(longestLine(t, known))
}

func TestMutualTLS(t *testing.T) {
	t.Parallel()
	s := onDisk(t)
	cert, key := rig.Certificate(t)
	s.withNATS("--tlsverify", "--tlscert", cert, "--tlskey", key, "--tlscacert", cert)
	s.flags = []string{"--nats-cert", cert, "--nats-key", key}
	exits(t, s.fit(usual), 64, "TLS settings")
	s.flags = append(s.flags, "--nats-ca", cert)
	s.succeedsQuietly(longestLine(t, key))
}
