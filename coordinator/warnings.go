package coordinator

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"
)

// mostWarnings keeps a long job with a failing service from filling model.json.
const mostWarnings = 100

// warningLog collects what any part of the process logs as a warning. It is an hclog.SinkAdapter.
type warningLog struct {
	stop func()

	mu    sync.Mutex
	texts []string
}

// collectWarnings collects from log until stop is called. Only an hclog.InterceptLogger allows that.
func collectWarnings(log hclog.Logger) *warningLog {
	w := &warningLog{stop: func() {}}
	if source, ok := log.(hclog.InterceptLogger); ok {
		source.RegisterSink(w)
		w.stop = func() { source.DeregisterSink(w) }
	}
	return w
}

func (w *warningLog) Accept(_ string, level hclog.Level, message string, args ...any) {
	if level < hclog.Warn {
		return
	}
	var details []string
	for i := 0; i+1 < len(args); i += 2 {
		details = append(details, fmt.Sprintf("%v: %v", args[i], args[i+1]))
	}
	if len(details) > 0 {
		message += " (" + strings.Join(details, ", ") + ")"
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.texts) < mostWarnings && !slices.Contains(w.texts, message) {
		w.texts = append(w.texts, message)
	}
}

// all returns the distinct warnings so far.
func (w *warningLog) all() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.texts)
}

// warn adds a note about the data that is also logged at once.
func (r *run) warn(format string, args ...any) {
	r.note(format, args...)
	r.Log.Warn(fmt.Sprintf(format, args...))
}
