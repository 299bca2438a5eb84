package chaos_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/rig"
)

func TestAnInputReplacedMidRun(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		s.withNATS()
		p := s.fit(usual, brisk...)
		p.AwaitStderr(entering("connect"))
		upload(t, s.store, noise(t, 2), s.input)
		s.worker()
		exits(t, p, 65, s.input, "changed since it was listed")
		require.False(t, s.published())
		s.finish(usual)
	})
}

func TestAJobWithNoFitWorkerResumesAndLeavesNoExchange(t *testing.T) {
	t.Parallel()
	s, folder := onDisk(t), t.TempDir()
	s.withNATS()
	// The worker reaches its folders through a link, so that it can lose them while the job runs.
	link := filepath.Join(folder, "link")
	require.NoError(t, os.Symlink(filepath.Dir(s.out), link))
	worker := s.start("worker", "--once", "--threads", "1", "--allow", link, "--allow", filepath.Dir(s.input))
	job := []string{"-k", "12", "--init", "random", "--tol", "0", "--max-iter", "100"}
	p := s.fit(job, slices.Concat(brisk, throughTheStore)...)
	p.AwaitStderr(entering("iterate"))
	wake := pause(p)
	time.Sleep(time.Second) // This makes a checkpoint due.
	iterated := p.WritesAgain("iteration:")
	wake()
	<-iterated
	require.NoError(t, os.Remove(link))
	exits(t, p, 64, "no worker can serve this job", "--allow")
	s.requireNoStagedFiles()

	require.NoError(t, os.Symlink(filepath.Dir(s.out), link))
	require.Contains(t, s.finish(job, throughTheStore...).Stderr(), "resuming")
	s.requireResult(job)
	s.requireNoStagedFiles()
	exits(t, worker, 0)
}

// smallDisk mounts a file system of the given size, or skips the test.
func smallDisk(t *testing.T, size string) string {
	folder := t.TempDir()
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", "size="+size, "tmpfs", folder).CombinedOutput(); err != nil {
		t.Skipf("cannot mount a tmpfs: %s", output)
	}
	t.Cleanup(func() { require.NoError(t, exec.Command("umount", folder).Run()) })
	return folder
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	s, disk := onDisk(t), smallDisk(t, "2m")
	s.out = filepath.Join(disk, "out")
	ballast := filepath.Join(disk, "ballast")
	for _, free := range []int{0, 4 << 10, 200 << 10} {
		require.NoError(t, os.WriteFile(ballast, make([]byte, 2<<20-free), 0o600))
		exits(t, s.fit(usual), 75, s.out, "no space left on device")
		require.False(t, s.published())
	}
	require.NoError(t, os.Remove(ballast))
	s.finish(usual)
	s.requireResult(usual)
}

func TestWrongCredentialsAndMissingBuckets(t *testing.T) {
	t.Parallel()
	bucket := rig.S3(t)
	good := inBucket(t, bucket)
	s := *good
	s.input = "s3://absent/rows.parquet"
	exits(t, s.fit(usual), 64, `bucket "absent" does not exist`)
	s.input, s.out = good.input, "s3://absent/out"
	exits(t, s.fit(usual), 64, `bucket "absent" does not exist`)

	if !bucket.MinIO {
		t.Skip("only MinIO checks credentials")
	}
	good.withNATS()
	s = *good
	s.env = append(slices.Clone(s.env), "AWS_SECRET_ACCESS_KEY="+secret)
	coordinator := s.fit(usual)
	exits(t, coordinator, 64, "access denied", "check the AWS credentials")
	worker, job := s.worker("--once"), good.fit(usual, brisk...)
	exits(t, job, 64, "no worker can serve this job: worker ", "access denied")
	good.worker()
	good.finish(usual)
	exits(t, worker, 0, "access denied")
	require.NotContains(t, coordinator.Stderr()+worker.Stderr()+job.Stderr(), secret)
}

func TestWhatStaysAwayEndsTheRun(t *testing.T) {
	t.Parallel()
	midRun := func(t *testing.T, s *site, remove func(worker *rig.Process), texts ...string) {
		s.flags = hasty
		worker, p := s.worker("--threads", "1"), s.fit(endless)
		p.AwaitStderr(entering("iterate"))
		remove(worker)
		exits(t, p, 75, texts...)
	}
	for name, test := range map[string]func(*testing.T){
		"NATS from the start": func(t *testing.T) {
			s := onDisk(t)
			s.withNATS().Kill()
			worker := s.worker(hasty...)
			exits(t, s.fit(usual, hasty...), 75, "NATS at 127.0.0.1", "out of reach for 2s")
			exits(t, worker, 75, "out of reach for 2s")
		},
		"workers from the start": func(t *testing.T) {
			s := onDisk(t)
			s.withNATS()
			s.worker("--pool", "another")
			exits(t, s.fit(usual, hasty...), 75, "0 of 1 workers came within 2s")
		},
		"NATS": func(t *testing.T) {
			s := onDisk(t)
			server := s.withNATS()
			midRun(t, s, func(*rig.Process) { server.Kill() }, "for 2s; NATS is out of reach")
		},
		"frozen NATS": func(t *testing.T) {
			s := onDisk(t)
			server := s.withNATS()
			midRun(t, s, func(*rig.Process) { pause(server.Process) }, "no worker was in reach for 2s")
		},
		"workers": func(t *testing.T) {
			s := onDisk(t)
			s.withNATS()
			midRun(t, s, (*rig.Process).Kill, "no worker was in reach for 2s")
		},
		"S3": func(t *testing.T) {
			proxy := rig.S3(t).Proxy(t, 1, rig.Faults{})
			s := inBucket(t, proxy.Bucket)
			s.withNATS()
			midRun(t, s, func(*rig.Process) { proxy.SetFaults(rig.Faults{Busy: 0.5, Stall: 0.5}) }, "S3 was out of reach for 2s")
		},
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
}
