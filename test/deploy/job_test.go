package deploy_test

import (
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/drive"
)

func TestJob(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "deploy/job")
	c.generate(100_000)
	c.runJob("first")
	result := drive.Read(t, c.bucket.Store(), c.bucket.URL+"/results/once")
	drive.Same(t, localFit(c).Answer, result.Answer)

	// A worker that comes after the end waits, until the success policy has it stopped.
	late := c.pod(c.job, "first", c.job.Completions-1)
	late.AwaitStderr("serving metrics")
	// Another Job's coordinator is not its own. That one finds the result, and needs no workers.
	exits(t, 0, c.pod(c.job, "second", 0))
	late.Signal(syscall.SIGTERM)
	exits(t, 143, late)
	require.NotContains(t, c.job.fatalCodes(), 143)
}

func localFit(c *cluster) *drive.Result {
	out := c.bucket.URL + "/local"
	drive.Run(c.t, 0, c.bucket.Env, "fit", c.bucket.URL+"/data", "-k", "12", "-o", out)
	return drive.Read(c.t, c.bucket.Store(), out)
}

func TestJobIsNotRetriedOnBadInput(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "deploy/job")
	require.Contains(t, c.job.fatalCodes(), c.pod(c.job, "no-data", 0).Wait())
	c.generate(5)
	require.Contains(t, c.job.fatalCodes(), c.startJob("fewer-rows-than-k")[0].Wait())
}

func TestCronJobCarriesIDsOn(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "deploy/cronjob")
	series := c.bucket.URL + "/results/nightly/"
	c.generate(20_000)
	c.runJob("kmeans-1")
	c.generate(30_000)
	c.runJob("kmeans-2")

	first, second := drive.Read(t, c.bucket.Store(), series+"kmeans-1"), drive.Read(t, c.bucket.Store(), series+"kmeans-2")
	require.Nil(t, first.Drift)
	require.Equal(t, series+"kmeans-1", second.Drift.Previous)
	require.Len(t, second.Drift.Changes, 12)
	for _, change := range second.Drift.Changes {
		require.Equal(t, "kept", change.Status)
	}
}

func TestNATSRequiresTheToken(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "deploy/job")
	_, err := nats.Connect(c.natsURL)
	require.ErrorIs(t, err, nats.ErrAuthorization)

	c.token = ""
	open := c.pod(c.nats, "", 0)
	require.NotZero(t, open.Wait())
	require.Contains(t, open.Stderr(), "NATS_TOKEN")
}
