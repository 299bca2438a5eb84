package pool_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kmeans/kmeans/coordinator/fleet"
	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/store"
	"github.com/kmeans/kmeans/shared/wire"
	"github.com/kmeans/kmeans/worker"
)

var errTooLittleMemory = fault.Usage.Errorf("too little memory")

func failing(err error) *host {
	return &host{before: func(context.Context, []int, pass.Watcher) error { return err }}
}

func TestUnfitWorkersDoNotEndAJob(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		unfit := []*host{
			{openErr: errTooLittleMemory},
			failing(fault.Usage.Errorf("access denied")),
			failing(fault.Unavailable.Errorf("the credentials have expired")),
			failing(fault.Data.Errorf("rows.parquet: %w", store.ErrChanged)),
			failing(errors.New("a bug")),
		}
		for _, h := range unfit {
			p.serve(h, worker.Options{})
		}
		f := p.start(12, fleet.Options{Workers: len(unfit)})
		wait := begin(t, f, 12, nil)
		time.Sleep(wire.MaxSilence / 2)
		p.hosts(1)
		wait()
		tried := len(unfit[1].history())
		run(t, f, 12)
		require.Len(t, unfit[1].history(), tried, "it is set aside")
	})
}

func TestAnUnfitWorkerIsTriedAgain(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		var mended atomic.Bool
		h := &host{before: func(context.Context, []int, pass.Watcher) error {
			if mended.Load() {
				return nil
			}
			return fault.Usage.Errorf("access denied")
		}}
		p.serve(h, worker.Options{})
		p.hosts(1)
		f := p.start(6, fleet.Options{Workers: 2})
		everySecond := func(count int) {
			for range count {
				run(t, f, 6)
				time.Sleep(time.Second)
			}
		}
		everySecond(60)
		require.Len(t, h.history(), 3, "at the start, 10 seconds later, and 20 after that")
		mended.Store(true)
		everySecond(30)
		require.Greater(t, len(h.history()), 15)
	})
}

func TestWithNoFitWorkerTheCauseIsReported(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		w := p.serve(&host{openErr: errTooLittleMemory}, worker.Options{Once: true})
		f, began := p.start(6, fleet.Options{JobID: "job", Epoch: 1}), time.Now()
		_, err := f.Run(t.Context(), request())
		require.Regexp(t, `^no worker can serve this job: worker .*: too little memory$`, err.Error())
		require.Equal(t, fault.Usage, fault.KindOf(err))
		require.LessOrEqual(t, time.Since(began), wire.MaxSilence)

		f.Close(fmt.Errorf("load: %w", err))
		time.Sleep(time.Minute)
		require.False(t, w.ended(), "the job can go on once a fit worker has been started")
	})
}

func TestALostWorkerIsAwaitedThoughTheOthersAreUnfit(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		p.serve(&host{openErr: errTooLittleMemory}, worker.Options{})
		fit := p.serve(&host{}, worker.Options{})
		f := p.start(6, fleet.Options{Workers: 2})
		run(t, f, 6)
		fit.stop()
		<-fit.done
		_, err := f.Run(t.Context(), request())
		require.Regexp(t, `no worker was in reach for 2m0s; .*too little memory`, err.Error())
		require.Equal(t, fault.Unavailable, fault.KindOf(err))
	})
}

func TestBadDataEndsAPassAtOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		p.serve(failing(fault.Data.Errorf("bad row")), worker.Options{})
		p.hosts(1)
		_, err := p.start(6, fleet.Options{Workers: 2}).Run(t.Context(), request())
		require.EqualError(t, err, "bad row")
	})
}

// newOutput returns an output folder with a claim in it.
func newOutput(t *testing.T, st store.Store) wire.Output {
	folder := t.TempDir()
	output := wire.Output{Claim: folder + "/claim.json", Scratch: folder + "/scratch", Model: folder + "/model.json"}
	touch(t, st, output.Claim)
	return output
}

func touch(t *testing.T, st store.Store, location string) {
	_, err := st.Put(t.Context(), location, func(w io.Writer) error {
		_, err := fmt.Fprint(w, time.Now())
		return err
	})
	require.NoError(t, err)
}

func TestAWorkerChecksTheOutputInTheFirstPass(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		st := store.New(store.Options{})
		p.serve(&host{}, worker.Options{Store: st})
		output := newOutput(t, st)
		run(t, p.start(2, fleet.Options{JobID: "sound", Output: output}), 2)

		unmounted, unwritable := output, output
		unmounted.Claim += ".absent"
		unwritable.Scratch = output.Claim + "/scratch"
		for message, output := range map[string]wire.Output{"is not there for this worker": unmounted, "not a directory": unwritable} {
			_, err := p.start(2, fleet.Options{JobID: message, Output: output}).Run(t.Context(), request())
			require.ErrorContains(t, err, message)
		}
	})
}

func TestOnceNoticesAResultWhoseNoticeWasLost(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *pool) {
		st := store.New(store.Options{})
		w := p.serve(&host{}, worker.Options{Once: true, Store: st})
		output, conn := newOutput(t, st), p.connect()
		touch(t, st, output.Model)
		run(t, p.startOn(conn, 2, fleet.Options{Output: output}), 2)
		synctest.Wait()
		conn.Close()
		time.Sleep(5 * time.Minute)
		require.False(t, w.ended(), "that model.json is an earlier job's")
		touch(t, st, output.Model)
		time.Sleep(2 * wire.MaxSilence)
		require.True(t, w.ended())
	})
}
