package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/kmeans/kmeans/coordinator"
)

// display shows a job's progress.
type display interface {
	coordinator.Watcher
	close()
}

// newDisplay draws a bar if a person is watching, and otherwise logs. Under a bar, only warnings are logged.
func (a *app) newDisplay() display {
	file, isFile := a.stderr.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || a.logFormat != "text" || a.log.GetLevel() != hclog.Info {
		return logLines{a.log}
	}
	b := &bar{bar: progressbar.NewOptions(barSteps+1, // never reached, as a full bar draws no more
		progressbar.OptionSetWriter(file), progressbar.OptionSetWidth(12), progressbar.OptionThrottle(80*time.Millisecond),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionUseANSICodes(true))}
	a.log = hclog.New(&hclog.LoggerOptions{Name: a.log.Name(), Level: hclog.Warn, Output: aboveBar{b, file}})
	return b
}

type logLines struct{ log hclog.Logger }

func (l logLines) Phase(name string)     { l.log.Info("phase", "name", name) }
func (l logLines) Advanced(int64, int64) {}
func (l logLines) Workers(int)           {}
func (l logLines) close()                {}

func (l logLines) Iterated(k, iteration int, moved int64, shift float64) {
	fields := []any{"k", k, "number", iteration, "shift", shift}
	if counted(iteration, moved, shift) {
		fields = append(fields, "rows_moved", moved)
	}
	l.log.Info("iteration", fields...)
}

// counted reports whether moved means anything. A start's first iteration has no labels to compare with, and
// centroids that shift while no row moves mean that none were kept, as in a fuzzy fit or after a resumption.
func counted(iteration int, moved int64, shift float64) bool {
	return iteration > 1 && (moved > 0 || shift == 0)
}

const barSteps = 1000

// bar shows the phase, the last iteration, and how far the current pass has come.
type bar struct {
	mu     sync.Mutex
	bar    *progressbar.ProgressBar
	closed bool
}

func (b *bar) draw(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		change()
	}
}

func (b *bar) Phase(name string) { b.draw(func() { b.bar.Describe(name) }) }
func (b *bar) Workers(int)       {}

func (b *bar) Advanced(done, total int64) {
	b.draw(func() { _ = b.bar.Set64(min(done, total) * barSteps / max(total, 1)) })
}

func (b *bar) Iterated(k, iteration int, moved int64, shift float64) {
	text := fmt.Sprintf("k=%d iteration %d: shift %.3g", k, iteration, shift)
	if counted(iteration, moved, shift) {
		text += ", " + rows(moved) + " moved"
	}
	b.Phase(text)
}

func (b *bar) close() {
	b.draw(func() { _, b.closed = b.bar.Clear(), true })
}

// aboveBar wipes the bar before a log line is written. It is drawn again at its next change.
type aboveBar struct {
	*bar
	file *os.File
}

func (a aboveBar) Write(line []byte) (int, error) {
	a.draw(func() { _ = a.bar.bar.Clear() })
	return a.file.Write(line)
}

// watchers tells several about a job.
type watchers []coordinator.Watcher

func (ws watchers) each(tell func(coordinator.Watcher)) {
	for _, w := range ws {
		tell(w)
	}
}

func (ws watchers) Phase(name string) { ws.each(func(w coordinator.Watcher) { w.Phase(name) }) }
func (ws watchers) Workers(count int) { ws.each(func(w coordinator.Watcher) { w.Workers(count) }) }

func (ws watchers) Advanced(done, total int64) {
	ws.each(func(w coordinator.Watcher) { w.Advanced(done, total) })
}

func (ws watchers) Iterated(k, iteration int, moved int64, shift float64) {
	ws.each(func(w coordinator.Watcher) { w.Iterated(k, iteration, moved, shift) })
}
