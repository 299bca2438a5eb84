package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	redrawEvery = 100 * time.Millisecond
	// slowPass is when a pass starts to show how far it has come. For quicker ones that would only flicker.
	slowPass = 500 * time.Millisecond
	wipeLine = "\r\x1b[K"
)

// status is one line of a terminal: the time so far, the phase or the last iteration, and the current pass.
type status struct {
	terminal *os.File
	start    time.Time

	mu        sync.Mutex
	text      string
	workers   int
	share     float64
	passStart time.Time
	closed    bool
}

func startStatus(terminal *os.File) *status {
	s := &status{terminal: terminal, start: time.Now(), share: 1}
	time.AfterFunc(redrawEvery, s.redraw)
	return s
}

func (s *status) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		do()
	}
}

func (s *status) redraw() {
	s.locked(func() {
		line := s.line(time.Now())
		if width, _, err := term.GetSize(int(s.terminal.Fd())); err == nil && width > 0 {
			line = line[:min(len(line), width-1)] // a line that wraps cannot be wiped
		}
		_, _ = s.terminal.WriteString(wipeLine + line)
		time.AfterFunc(redrawEvery, s.redraw)
	})
}

func (s *status) line(now time.Time) string {
	seconds := int(now.Sub(s.start).Seconds())
	line := fmt.Sprintf("%d:%02d  %s", seconds/60, seconds%60, s.text)
	if s.share < 1 && now.Sub(s.passStart) >= slowPass {
		line += fmt.Sprintf("  [%2d%%]", int(100*s.share))
	}
	if s.workers > 1 {
		line += fmt.Sprintf("  %d workers", s.workers)
	}
	return line
}

func (s *status) Phase(name string) { s.locked(func() { s.text = name }) }
func (s *status) Workers(count int) { s.locked(func() { s.workers = count }) }

func (s *status) Advanced(done, total int64) {
	s.locked(func() {
		share := float64(done) / float64(max(total, 1))
		if share < s.share {
			s.passStart = time.Now()
		}
		s.share = share
	})
}

func (s *status) Iterated(k, iteration int, moved int64, shift float64) {
	text := fmt.Sprintf("k=%d  iteration %-3d  shift %.2e", k, iteration, shift)
	if counted(iteration, moved, shift) {
		text += "  " + rows(moved) + " moved"
	}
	s.Phase(text)
}

// Write puts a log line in the place of the status, which is then drawn again below it.
func (s *status) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.terminal.WriteString(wipeLine)
	return s.terminal.Write(line)
}

func (s *status) close() {
	s.locked(func() {
		_, _ = s.terminal.WriteString(wipeLine)
		s.closed = true
	})
}
