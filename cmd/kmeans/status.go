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
	terminal io.Writer
	start    time.Time

	// drawing guards the terminal, progress and bar. The last two are nil while the line is not shown.
	drawing  sync.Mutex
	progress *mpb.Progress
	bar      *mpb.Bar

	// mu guards what the line says.
	mu        sync.Mutex
	text      string
	workers   int
	done      int64
	passStart time.Time
}

func startStatus(terminal io.Writer) *status {
	s := &status{terminal: terminal, start: time.Now(), passStart: time.Now()}
	s.draw()
	return s
}

func (s *status) draw() {
	s.progress = mpb.New(mpb.WithOutput(s.terminal))
	// With no total to start with, a bar does not end when a pass does.
	s.bar = s.progress.AddBar(0, mpb.BarWidth(22), mpb.BarFillerMiddleware(s.whenSlow),
		mpb.PrependDecorators(decor.NewElapsed(decor.ET_STYLE_MMSS, s.start), decor.Any(s.describe)))
}

func (s *status) erase() {
	if s.bar != nil {
		s.bar.Abort(true)
		s.progress.Wait()
		s.progress, s.bar = nil, nil
	}
}

// Write takes the line away while it writes. mpb's own Write waits for the next refresh, and there may be none.
func (s *status) Write(text []byte) (int, error) {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	if s.bar != nil {
		s.erase()
		defer s.draw()
	}
	return s.terminal.Write(text)
}

func (s *status) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *status) describe(decor.Statistics) (text string) {
	s.locked(func() {
		text = "  " + s.text
		if s.workers > 1 {
			text += fmt.Sprintf("  %d workers", s.workers)
		}
	})
	return text
}

func (s *status) whenSlow(bar mpb.BarFiller) mpb.BarFiller {
	return mpb.BarFillerFunc(func(w io.Writer, pass decor.Statistics) error {
		var slow bool
		s.locked(func() { slow = time.Since(s.passStart) >= slowPass })
		if slow && pass.Current < pass.Total {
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
	s.drawing.Lock()
	defer s.drawing.Unlock()
	if s.bar != nil {
		s.bar.SetTotal(total, false)
		s.bar.SetCurrent(done)
	}
}

func (s *status) Iterated(k, iteration int, moved int64, shift float64) {
	text := fmt.Sprintf("k=%d  iteration %-3d  shift %.2e", k, iteration, shift)
	if moved >= 0 {
		text += "  " + rows(moved) + " moved"
	}
	s.Phase(text)
}

func (s *status) close() {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	s.erase()
}
