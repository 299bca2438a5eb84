package chaos_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/test/rig"
)

const (
	faultsPerSchedule = 5
	// A pause is drawn up to this long, which is past the silence limit and the lease of a patience of 3s.
	longestPause = 1500 * time.Millisecond
)

// variant is a job for schedules. Seeds take the variants in turn.
type variant struct {
	job []string
	// flags do not affect the result.
	flags []string
	// passes, if any, are those in which workers send to each other or receive. One more worker is killed in one of them.
	passes []string
}

var (
	throughTheStore = []string{"--exchange-above", "0"}
	variants        = []variant{
		{job: usual},
		{[]string{"-k", "6", "--init", "random", "--tol", "0", "--max-iter", "6"}, throughTheStore, []string{"assign", "reduce"}},
		{[]string{"-k", "9", "--init", "tree", "--tol", "0", "--max-iter", "2"}, throughTheStore, []string{"route", "branches"}},
	}
)

// TestSchedules runs KMEANS_TEST_SCHEDULES seeded schedules of faults. A seed fixes the faults, their order and the
// phases that they are aimed at, and -run 'TestSchedules/^seed=17$' repeats one.
func TestSchedules(t *testing.T) {
	t.Parallel()
	count, err := strconv.Atoi(cmp.Or(os.Getenv("KMEANS_TEST_SCHEDULES"), "6"))
	require.NoError(t, err)
	var (
		next   atomic.Int64
		lanes  sync.WaitGroup
		landed = tally{byPhase: map[string]int{}, byFault: map[string]int{}, killedIn: map[string]int{}}
	)
	for range min(count/20+2, 8) {
		s3 := rig.OwnS3(t)
		base := inBucket(t, s3.Bucket)
		nats := base.withNATS()
		lanes.Go(func() {
			for seed := next.Add(1); seed <= int64(count); seed = next.Add(1) {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
					s := &schedule{site: *base, s3: s3, server: nats, tally: &landed}
					s.t = t
					s.run(uint64(seed))
				})
			}
		})
	}
	lanes.Wait()
	t.Logf("%d schedules, %d faults while the job ran, %d reruns\nby phase: %v\nby fault: %v\nkilled in a pass: %v\nrequests: %+v",
		landed.schedules, landed.faults, landed.reruns, landed.byPhase, landed.byFault, landed.killedIn, landed.requests)
	require.GreaterOrEqual(t, landed.faults, landed.schedules*faultsPerSchedule/2, "too few faults met a running job")
	if landed.schedules >= 100 {
		require.Len(t, landed.byPhase, len(phases))
		for _, v := range variants {
			for _, name := range v.passes {
				require.Positive(t, landed.killedIn[name], name)
			}
		}
	}
}

// tally counts the faults that met a running job.
type tally struct {
	sync.Mutex
	schedules, faults, reruns  int
	byPhase, byFault, killedIn map[string]int
	requests                   rig.FaultCounts
}

func (c *tally) note(change func()) {
	c.Lock()
	defer c.Unlock()
	change()
}

// schedule is one job, the faults that it meets, and a scheduler that starts again whatever dies.
type schedule struct {
	site
	s3     *rig.S3Server
	server *rig.NATSServer
	proxy  *rig.Proxy
	tally  *tally

	job            []string
	coordinator    *rig.Process
	twins          []*rig.Process
	workers, unfit []*rig.Process
	jobDone        chan struct{}
	killers        sync.WaitGroup
	recoveries     []recovery // the soonest first
	broken         map[string]bool
	attempts       int
}

type recovery struct {
	at time.Time
	do func()
}

func (s *schedule) addWorker() {
	s.workers = append(s.workers, s.worker("--threads", "1", "--log-level", "trace"))
}

func (s *schedule) anyWorker(pick int) *rig.Process {
	if s.workers = slices.DeleteFunc(s.workers, s.gone); len(s.workers) == 0 {
		s.addWorker()
	}
	return s.workers[pick%len(s.workers)]
}

// gone reports whether a worker has ended, which it may do only for a signal or for want of NATS.
func (s *schedule) gone(worker *rig.Process) bool {
	if !ended(worker) {
		return false
	}
	require.Contains(s.t, retryable, worker.Wait(), worker.Stderr())
	return true
}

// mayRerun reports whether a coordinator that has failed may be run again. Exit 64 is right if the credentials had
// expired before it started, or if it met only unfit workers, and both of those are mended in time.
func (s *schedule) mayRerun(coordinator *rig.Process) bool {
	code, log := coordinator.Wait(), coordinator.Stderr()
	hadExpired := strings.Contains(log, "credentials have expired (ExpiredToken): renew them")
	metUnfit := len(s.unfit) > 0 && strings.Contains(log, "no worker can serve this job")
	return slices.Contains(retryable, code) || code == 64 && (hadExpired || metUnfit)
}

// retryable holds the ends after which a scheduler runs a command again.
var retryable = []int{75, 130, 143, -int(syscall.SIGKILL), -int(syscall.SIGINT), -int(syscall.SIGTERM)}

func (s *schedule) run(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	v := variants[seed%uint64(len(variants))]
	s.out, s.job, s.broken = fmt.Sprint(s.out, seed), slices.Concat(v.job, v.flags), map[string]bool{}
	s.flags = []string{"--pool", fmt.Sprint(seed)}
	defer s.mendAll() // the next schedule needs the servers
	if random.IntN(4) == 0 {
		alone := s.site
		alone.nats = ""
		alone.finish(other)
		s.job = append(s.job, "--overwrite")
	}
	s.proxy = s.s3.Proxy(s.t, seed, background)
	s.env, s.flags = s.proxy.TemporaryEnv(), append(s.flags, "--patience", "3s")
	s.addWorker()
	s.addWorker()
	s.jobDone = make(chan struct{})
	defer s.killers.Wait()
	defer close(s.jobDone)
	if len(v.passes) > 0 {
		s.addWorker()
		s.killDuring(v.passes[random.IntN(len(v.passes))], 1+random.IntN(2), time.Duration(random.Int64N(int64(5*time.Millisecond))))
	}
	s.coordinator = s.fit(s.job, "--workers", strconv.Itoa(len(s.workers)))

	aims := make([]int, faultsPerSchedule)
	for i := range aims {
		aims[i] = random.IntN(len(phases))
	}
	slices.Sort(aims)
	for _, aim := range aims {
		f, pick := faults[random.IntN(len(faults))], random.IntN(60)
		delay, length := time.Duration(random.Int64N(int64(3*time.Millisecond))), time.Duration(random.Int64N(int64(longestPause)))
		if s.await(entering(phases[aim])) {
			time.Sleep(delay)
			s.inflict(f, pick, length)
		}
	}
	s.await("a line that never comes")
	s.mendAll()
	for _, twin := range s.twins {
		require.True(s.t, twin.Wait() == 0 || s.mayRerun(twin), twin.Stderr())
	}
	s.requireResult(v.job)
	s.workers = slices.DeleteFunc(s.workers, s.gone)
	s.unfit = slices.DeleteFunc(s.unfit, s.gone)
	s.tally.note(func() {
		met, all := s.proxy.Counts(), &s.tally.requests
		all.Busy, all.Cut, all.Stall = all.Busy+met.Busy, all.Cut+met.Cut, all.Stall+met.Stall
		all.Expired += met.Expired
		s.tally.schedules++
		s.tally.reruns += s.attempts
	})
}

func (s *schedule) inflict(f fault, pick int, length time.Duration) {
	phase := phaseOf(s.coordinator)
	if phase == "" || s.broken[f.target] || f.name == "pause MinIO" && !s.s3.MinIO {
		return
	}
	if mend := f.strike(s, pick); mend != nil {
		s.broken[f.target] = f.target != ""
		s.recoveries = append(s.recoveries, recovery{time.Now().Add(length), func() { mend(); delete(s.broken, f.target) }})
		slices.SortFunc(s.recoveries, func(a, b recovery) int { return a.at.Compare(b.at) })
	}
	s.t.Logf("%s: %s (%v)", phase, f.name, length.Round(time.Millisecond))
	s.tally.note(func() {
		s.tally.faults++
		s.tally.byPhase[phase]++
		s.tally.byFault[f.name]++
	})
}

// await keeps the job going until its coordinator writes text, or else reports false once it has succeeded.
func (s *schedule) await(text string) bool {
	const mostAttempts, longest = 30, 3 * time.Minute
	for {
		wait := longest
		if len(s.recoveries) > 0 {
			wait = time.Until(s.recoveries[0].at)
		}
		select {
		case <-s.coordinator.Writes(text):
			if !ended(s.coordinator) {
				return true
			}
		case <-s.coordinator.Done():
		case <-time.After(wait):
			require.NotEmpty(s.t, s.recoveries, "the coordinator hangs:\n%s", s.coordinator.Stderr())
			s.mendNext()
			continue
		}
		if s.coordinator.Wait() == 0 {
			return false
		}
		require.True(s.t, s.mayRerun(s.coordinator), s.coordinator.Stderr())
		require.Less(s.t, s.attempts, mostAttempts, s.coordinator.Stderr())
		s.anyWorker(0)
		s.attempts, s.coordinator = s.attempts+1, s.fit(s.job)
	}
}

func (s *schedule) mendNext() {
	next := s.recoveries[0]
	s.recoveries = s.recoveries[1:]
	next.do()
}

func (s *schedule) mendAll() {
	for len(s.recoveries) > 0 {
		s.mendNext()
	}
}
