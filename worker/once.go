package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
)

// onceJob is what a worker with Once knows of its job.
type onceJob struct {
	jobID         string
	epoch         uint64 // the highest heard of
	announcedOver bool
	watching      bool // watchForResult has been started.
	published     atomic.Bool
}

func (j *onceJob) isOver() bool { return j.announcedOver || j.published.Load() }

// followOnceJob reports whether a notice is of the one job that this worker serves, which is the first that it hears of.
func (w *server) followOnceJob(ctx context.Context, notice *wire.Notice) bool {
	if w.once == nil && notice.Stage != wire.Closed {
		w.once = &onceJob{jobID: notice.JobID}
	}
	if w.once == nil || notice.JobID != w.once.jobID {
		return false
	}
	w.once.update(notice)
	if notice.Stage == wire.Open && w.opts.Store != nil && !w.once.watching {
		w.once.watching = true
		go w.once.watchForResult(ctx, w.opts.Store, notice.Output.Model, w.timing.Silence)
	}
	return true
}

// update believes the latest word on the job, but not that of an attempt that has been taken over.
// A coordinator that made no attempt has epoch 0. Should it be wrong, the next heartbeat of the live one corrects it.
func (j *onceJob) update(notice *wire.Notice) {
	if notice.Epoch == 0 || notice.Epoch >= j.epoch {
		j.epoch, j.announcedOver = max(j.epoch, notice.Epoch), notice.Stage == wire.Over
	}
}

// watchForResult notices the end of the job even if the coordinator's last notice is lost. A model.json that was there
// from the start proves nothing, since the job may be about to replace it, so only a new one counts.
func (j *onceJob) watchForResult(ctx context.Context, st store.Reader, model string, interval time.Duration) {
	var atStart *store.Object
	for {
		current, err := st.Stat(ctx, model)
		switch {
		case atStart == nil && (err == nil || errors.Is(err, store.ErrNotFound)):
			atStart = &current
		case err == nil && !current.SameVersion(*atStart):
			j.published.Store(true)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
}
