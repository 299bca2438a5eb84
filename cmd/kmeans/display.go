package main

import (
	"os"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/term"

	"github.com/kmeans/kmeans"
)

// display shows a job's progress.
type display interface {
	kmeans.Progress
	close()
}

// newDisplay draws a status line if a person is watching, and otherwise logs. Above that line, only warnings are logged.
func (a *app) newDisplay() display {
	file, isFile := a.stderr.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || a.logFormat != "text" || a.log.GetLevel() != hclog.Info {
		return logLines{a.log}
	}
	status := startStatus(file)
	a.log = hclog.New(&hclog.LoggerOptions{Name: a.log.Name(), Level: hclog.Warn, Output: status})
	return status
}

type logLines struct{ log hclog.Logger }

func (l logLines) Phase(name string)     { l.log.Info("phase", "name", name) }
func (l logLines) Advanced(int64, int64) {}
func (l logLines) Workers(int)           {}
func (l logLines) close()                {}

func (l logLines) Iterated(k, iteration int, moved int64, shift float64) {
	fields := []any{"k", k, "number", iteration, "shift", shift}
	if moved >= 0 {
		fields = append(fields, "rows_moved", moved)
	}
	l.log.Info("iteration", fields...)
}
