package chaos_test

import (
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/kmeans/kmeans/test/rig"
)

// fault breaks its target, and returns what mends it, if anything must. Pick chooses among workers.
type fault struct {
	name, target string
	strike       func(s *schedule, pick int) (mend func())
}

var faults = []fault{
	{"kill a worker", "", func(s *schedule, pick int) func() { s.anyWorker(pick).Kill(); return s.addWorker }},
	{"end a worker", "", func(s *schedule, pick int) func() { s.anyWorker(pick).Signal(syscall.SIGTERM); return s.addWorker }},
	{"pause a worker", "", func(s *schedule, pick int) func() { return pause(s.anyWorker(pick)) }},
	{"add a worker", "", func(s *schedule, _ int) func() { s.addWorker(); return nil }},
	{"add an unfit worker", "", func(s *schedule, pick int) func() { s.addUnfitWorker(pick); return nil }},
	{"add a slow worker", "", func(s *schedule, _ int) func() { s.addWorker(); s.slowDown(s.workers[len(s.workers)-1]); return nil }},
	{"slow a worker down", "", func(s *schedule, pick int) func() { s.slowDown(s.anyWorker(pick)); return nil }},
	{"expire the credentials", "keys", func(s *schedule, _ int) func() {
		s.proxy.ExpireKeys()
		return func() { s.proxy.RenewKeys(s.t) }
	}},
	{"kill the coordinator", "", func(s *schedule, _ int) func() { s.coordinator.Kill(); return nil }},
	{"interrupt the coordinator", "", func(s *schedule, pick int) func() {
		s.coordinator.Signal([]syscall.Signal{syscall.SIGINT, syscall.SIGTERM}[pick%2])
		return nil
	}},
	{"pause the coordinator", "", func(s *schedule, _ int) func() { return pause(s.coordinator) }},
	{"add a coordinator", "", func(s *schedule, _ int) func() { s.twins = append(s.twins, s.fit(s.job)); return nil }},
	{"replace a paused coordinator", "", func(s *schedule, _ int) func() {
		wake := pause(s.coordinator)
		s.twins, s.coordinator = append(s.twins, s.coordinator), s.fit(s.job)
		return wake
	}},
	{"kill NATS", "nats", func(s *schedule, _ int) func() { s.server.Kill(); return s.server.Restart }},
	{"pause NATS", "nats", func(s *schedule, _ int) func() { return pause(s.server.Process) }},
	{"kill S3", "s3", func(s *schedule, _ int) func() { s.s3.Kill(); return s.s3.Restart }},
	{"pause MinIO", "s3", func(s *schedule, _ int) func() { return pause(s.s3.Process) }},
	{"spoil requests", "proxy", func(s *schedule, _ int) func() {
		s.proxy.SetFaults(rig.Faults{Busy: 0.2, Cut: 0.2, Stall: 0.1})
		return func() { s.proxy.SetFaults(background) }
	}},
}

// background is what requests to S3 meet all the time.
var background = rig.Faults{Busy: 0.03, Cut: 0.03, Stall: 0.005}

func pause(p *rig.Process) (wake func()) {
	p.Signal(syscall.SIGSTOP)
	return func() { p.Signal(syscall.SIGCONT) }
}

// addUnfitWorker starts a worker that has too little memory, or no credentials.
func (s *schedule) addUnfitWorker(pick int) {
	if pick%2 == 0 {
		s.unfit = append(s.unfit, s.worker(tooLittleMemory...))
		return
	}
	keyless := s.site
	keyless.env = append(slices.Clone(s.env), "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull)
	s.unfit = append(s.unfit, keyless.worker())
}

// slowDown lets a process run for a tenth of the time, until it ends.
func (s *schedule) slowDown(p *rig.Process) {
	const period = 50 * time.Millisecond
	go func() {
		for !ended(p) {
			wake := pause(p)
			time.Sleep(period * 9 / 10)
			wake()
			time.Sleep(period / 10)
		}
	}()
}

// killDuring kills one of the present workers: the first to begin a pass with a given name for the nth time.
func (s *schedule) killDuring(name string, nth int, delay time.Duration) {
	var once sync.Once
	for _, p := range s.workers {
		s.killers.Go(func() {
			for range nth {
				select {
				case <-p.WritesAgain("starting a pass: pass=" + name + " "):
				case <-s.jobDone:
					return
				}
			}
			once.Do(func() {
				time.Sleep(delay)
				p.Kill()
				s.tally.note(func() { s.tally.killedIn[name]++ })
			})
		})
	}
}
