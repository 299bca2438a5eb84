package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// slowPass is when a pass starts to show how far it has come. For quicker ones that would only flicker.
const slowPass = 500 * time.Millisecond

// status is one line of a terminal: the time so far, the phase or the last iteration, and the current pass.
// What is written to it appears above that line.
type status struct {
	*mpb.Progress
	bar *mpb.Bar

	mu        sync.Mutex
	text      string
	workers   int
	done      int64
	passStart time.Time
}

func startStatus(terminal io.Writer) *status {
	s := &status{Progress: mpb.New(mpb.WithOutput(terminal)), passStart: time.Now()}
	// With no total to start with, a bar does not end when a pass does.
	s.bar = s.AddBar(0, mpb.BarWidth(22), mpb.BarFillerMiddleware(s.whenSlow),
		mpb.PrependDecorators(decor.Elapsed(decor.ET_STYLE_MMSS), decor.Any(s.describe)))
	return s
}

func (s *status) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *status) describe(decor.Statistics) (text string) {
	s.locked(func() {
		if text = "  " + s.text; s.workers > 1 {
			text += fmt.Sprintf("  %d workers", s.workers)
		}
	})
	return text
}

func (s *status) whenSlow(bar mpb.BarFiller) mpb.BarFiller {
	return mpb.BarFillerFunc(func(w io.Writer, pass decor.Statistics) error {
		var slow bool
		if s.locked(func() { slow = time.Since(s.passStart) >= slowPass }); slow && pass.Current < pass.Total {
			return bar.Fill(w, pass)
		}
		return nil
	})
}

func (s *status) Phase(name string) { s.locked(func() { s.text = name }) }
func (s *status) Workers(count int) { s.locked(func() { s.workers = count }) }

func (s *status) Advanced(done, total int64) {
	s.locked(func() {
		if done < s.done || done == total {
			s.passStart = time.Now()
		}
		s.done = done
	})
	s.bar.SetTotal(total, false)
	s.bar.SetCurrent(done)
}

func (s *status) Iterated(k, iteration int, moved int64, shift float64) {
	text := fmt.Sprintf("k=%d  iteration %-3d  shift %.2e", k, iteration, shift)
	if counted(iteration, moved, shift) {
		text += "  " + rows(moved) + " moved"
	}
	s.Phase(text)
}

func (s *status) close() {
	s.bar.Abort(true)
	s.Wait()
}
