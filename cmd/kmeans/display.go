package main

import (
	"os"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/term"

	"github.com/kmeans/kmeans/coordinator"
)

// display shows a job's progress.
type display interface {
	coordinator.Watcher
	close()
}

// newDisplay draws a status line if a person is watching, and otherwise logs. Above that line, only warnings are logged.
func (a *app) newDisplay() display {
	file, isFile := a.stderr.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || a.logFormat != "text" || a.log.GetLevel() != hclog.Info {
		return logLines{a.log}
	}
	status := startStatus(file)
	a.log = hclog.NewInterceptLogger(&hclog.LoggerOptions{Name: a.log.Name(), Level: hclog.Warn, Output: status})
	return status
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
