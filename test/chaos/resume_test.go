package chaos_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/test/drive"
	"github.com/kmeans/kmeans/test/rig"
)

// hasty has a lease of half a second, and a checkpoint every sixth of a second.
var hasty = []string{"--patience", "2s"}

// brisk waits two seconds for another worker when all are unfit.
var brisk = []string{"--patience", "8s"}

func TestAKillAtAnyPhaseLeavesAWholeResultOrNone(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		s.flags = hasty
		for i, phase := range phases {
			for _, overwriting := range []bool{false, true} {
				s.out += "x"
				if overwriting {
					s.finish(other)
				}
				flag := fmt.Sprint("--overwrite=", overwriting)
				p := s.fit(usual, flag)
				p.AwaitStderr(entering(phase))
				if p.Kill(); s.published() && i < slices.Index(phases, "label") {
					require.True(t, overwriting, phase)
				}
				s.finish(usual, flag)
				s.requireResult(usual)
			}
		}
	})
}

func TestAKillWhilePublishingOverAnotherResult(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		s.flags = hasty
		// The old model.json goes first, so its absence shows that the files are being replaced.
		s.finish(other)
		p := s.fit(usual, "--overwrite")
		p.AwaitStderr(entering("publish"))
		for !ended(p) {
			if _, err := s.store.Stat(t.Context(), store.Join(s.out, result.ModelName)); err != nil {
				p.Kill()
			}
		}
		s.published()
		s.finish(usual, "--overwrite")
		s.requireResult(usual)
	})
}

var iterationLine = regexp.MustCompile(`iteration: k=\d+ number=\d+`)

func iterations(p *rig.Process) []string { return iterationLine.FindAllString(p.Stderr(), -1) }

// Holding the coordinator still makes a checkpoint due, as a long iteration would.
func TestARerunResumesFromTheLastCheckpoint(t *testing.T) {
	for name, job := range map[string][]string{
		"one start": {"-k", "12", "--init", "random", "--tol", "0", "--max-iter", "100"},
		"restarts":  {"-k", "6", "--restarts", "4", "--tol", "0", "--max-iter", "25"},
		"range":     {"-k", "4..7", "--init", "kmeans++", "--tol", "0", "--max-iter", "25"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := onDisk(t)
			s.flags = []string{"--patience", "6s", "--threads", "1"}
			all := len(iterations(drive.Run(t, 0, nil, append([]string{"fit", s.input, "-o", t.TempDir()}, job...)...)))
			p := s.fit(job)
			reach := func(count int) {
				for len(iterations(p)) < count && !ended(p) {
					time.Sleep(time.Millisecond)
				}
			}
			reach(all / 3)
			wake := pause(p)
			time.Sleep(600 * time.Millisecond)
			before := len(iterations(p))
			wake()
			reach(before + 2)
			p.Kill()
			require.False(t, s.published())

			rerun := s.finish(job)
			require.Contains(t, rerun.Stderr(), "resuming")
			require.LessOrEqual(t, len(iterations(rerun)), all-before)
			s.requireResult(job)
		})
	}
}

func TestSignalsEndARunWithTheirCodes(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			p := s.fit(endless)
			p.AwaitStderr(entering("iterate"))
			require.NotContains(t, p.Stderr(), "waiting until", "the claim was not given up")
			p.Signal(signal)
			exits(t, p, 128+int(signal), "the same command resumes")
			require.False(t, s.published())
		}
	})
}

func TestTwinsPublishOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		a, b := s.fit(usual), s.fit(usual)
		exits(t, a, 0)
		exits(t, b, 0)
		require.Equal(t, 1, strings.Count(a.Stderr()+b.Stderr(), entering("publish")))
		require.Contains(t, a.Stderr()+b.Stderr(), "already finished")
		s.requireResult(usual)
	})
}

func TestAnotherJobIsRefusedOrWaits(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		owner := s.fit(endless, "--threads", "1")
		owner.AwaitStderr(entering("iterate"))
		pause(owner)
		exits(t, s.fit(usual), 64, "in use by a running or unfinished job", "--overwrite")
		next := s.fit(usual, "--overwrite")
		next.AwaitStderr("waiting until the coordinator")
		owner.Signal(syscall.SIGTERM)
		owner.Signal(syscall.SIGCONT)
		exits(t, next, 0)
		s.requireResult(usual)
	})
}

func TestACoordinatorThatWakesLateChangesNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *site) {
		s.flags = hasty
		for i, phase := range []string{"iterate", "label", "report"} {
			s.out += strconv.Itoa(i)
			sleeper := s.fit(other)
			sleeper.AwaitStderr(entering(phase))
			wake := pause(sleeper)
			successor := s.fit(usual, "--overwrite")
			if successor.Wait() == 75 { // the sleeper was caught holding the claim's file lock
				wake()
				s.finish(usual, "--overwrite")
			}
			wake()
			require.Contains(t, []int{0, 75}, sleeper.Wait(), sleeper.Stderr())
			s.requireResult(usual)
		}
	})
}
