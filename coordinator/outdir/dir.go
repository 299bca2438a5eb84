package outdir

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/store"
)

// cleanUpTimeout bounds the tidying up, which must not hold up an exit when the store is out of reach.
const cleanUpTimeout = 5 * time.Second

// Dir is a claimed OUT.
type Dir struct {
	folder
	log      hclog.Logger
	warnings func() []string
	initial  record // as first written
	resumed  bool   // An earlier run of the job left a checkpoint.

	ctx    context.Context
	cancel context.CancelCauseFunc
	// background is the context of the renewals and the probe, which end before the claim is given up.
	background        context.Context
	stopBackground    context.CancelFunc
	renewing, probing sync.WaitGroup
	probed            bool // The probe has ended, and has left no file.
	unlock            func()
	ending            sync.Once

	mu    sync.Mutex
	claim storedClaim // as last written
	// renewed is when the last successful write of the claim began.
	renewed atomic.Pointer[time.Time]
}

// Context ends with Claim's, with Release, or with a fault.Unavailable cause if the claim is lost or cannot be renewed.
func (d *Dir) Context() context.Context { return d.ctx }

// Epoch is higher for each later owner of OUT.
func (d *Dir) Epoch() uint64 { return d.initial.Epoch }

// Previous is what --previous resolved to when this job first claimed OUT, so that a resumed run keeps to it.
func (d *Dir) Previous() string { return d.initial.Previous }

// Staging is the folder in which to write the result's files, under their final relative names.
func (d *Dir) Staging() string { return d.inEpoch(d.Epoch(), stagingName) }

// ClaimFile exists for as long as the claim is held.
func (d *Dir) ClaimFile() string { return d.at(workFolder, claimName) }

// acquire locks before it writes the claim, so that a running claim with a free lock has a dead owner.
func (d *Dir) acquire(ctx context.Context) (err error) {
	d.unlock, err = d.st.Lock(ctx, d.inEpoch(d.Epoch(), lockName))
	if errors.Is(err, errors.ErrUnsupported) {
		d.unlock = func() {}
	} else if err != nil {
		return err
	}
	if err := d.write(ctx, d.initial); err != nil {
		d.unlock()
		return err
	}
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	d.background, d.stopBackground = context.WithCancel(d.ctx)
	d.renewing.Go(func() { d.renew(d.background) })
	return nil
}

func (d *Dir) renew(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(d.initial.Lease / renewalsPerLease):
		}
		if err := d.update(ctx, func(*record) {}); err != nil && ctx.Err() == nil {
			d.cancel(fault.Unavailable.Errorf("cannot renew the claim on %s: %s", d.out, err.Error()))
		}
	}
}

func (d *Dir) write(ctx context.Context, r record) error {
	r.Renewals++
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	began := time.Now()
	object, err := d.st.Swap(ctx, d.ClaimFile(), data, d.claim.etag)
	if err == nil {
		d.claim = storedClaim{record: r, etag: object.ETag}
		d.renewed.Store(&began)
	}
	return err
}

// update changes the claim, if it is still this process's.
func (d *Dir) update(ctx context.Context, change func(*record)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for retried := false; ; retried = true {
		r := d.claim.record
		change(&r)
		err := d.write(ctx, r)
		if retried || !errors.Is(err, store.ErrConflict) {
			return err
		}
		// The other writer may be this process, in a write that was cancelled but landed.
		current, err := d.confirmOwnership(ctx)
		if err != nil {
			return err
		}
		d.claim = current
	}
}

// confirmOwnership returns the claim if it is still this process's.
func (d *Dir) confirmOwnership(ctx context.Context) (storedClaim, error) {
	current, err := d.readClaim(ctx)
	if err == nil && current.Owner != d.initial.Owner {
		err = fault.Unavailable.Errorf("the claim on %s was lost: another coordinator took it over, or it was deleted", d.out)
		d.cancel(err)
	}
	return current, err
}

// confirmIfOverdue fails if the claim is lost. It sends no request while renewals are on time, because no other
// coordinator takes over a claim that was written less than a lease ago.
func (d *Dir) confirmIfOverdue(ctx context.Context) error {
	if time.Since(*d.renewed.Load()) < d.initial.Lease/2 {
		return context.Cause(d.ctx)
	}
	_, err := d.confirmOwnership(ctx)
	return err
}

// Release gives up the claim, so that the next run need not wait for the lease. cause is the error that ended
// the job, if any. A checkpoint is always kept, since more memory or other credentials may mend the cause.
// It reserves OUT for the rerun, except after bad data or usage, when the corrected command may be another job.
// Release may be called again, and after Publish.
func (d *Dir) Release(cause error) {
	d.endOwnership(func(ctx context.Context) (bool, error) { return d.settleUnpublished(ctx, fault.KindOf(cause)) })
	d.cancel(nil)
}

// endOwnership ends the ownership, once. settle writes the claim's last state.
// Failures cost only time and space, which the next owner recovers.
func (d *Dir) endOwnership(settle func(context.Context) (keepCheckpoints bool, err error)) {
	d.ending.Do(func() {
		d.stopBackground()
		d.renewing.Wait()
		d.probing.Wait()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(d.ctx), cleanUpTimeout)
		defer cancel()
		var probeErr error
		if !d.probed {
			probeErr = d.st.Delete(ctx, d.probes()...)
		}
		keepCheckpoints, settleErr := settle(ctx)
		deleteErr := d.deleteWorkFiles(ctx, d.Epoch(), func(file workFile) bool {
			return file.name == lockName && file.epoch == d.Epoch() || file.isCheckpoint() && keepCheckpoints
		})
		d.unlock()
		if err := errors.Join(probeErr, settleErr, deleteErr, d.st.Prune(ctx, d.at(workFolder))); err != nil {
			d.log.Debug("the output folder was not tidied", "out", d.out, "error", err)
		}
	})
}

// settleUnpublished settles the claim of a job that was not published.
func (d *Dir) settleUnpublished(ctx context.Context, cause fault.Kind) (keepCheckpoints bool, err error) {
	freeForOthers := cause == fault.Usage || cause == fault.Data
	files, err := d.workFiles(ctx, d.Epoch())
	if err != nil {
		return true, err
	}
	current, err := d.confirmOwnership(ctx)
	hasCheckpoint := slices.ContainsFunc(files, workFile.isCheckpoint)
	switch {
	case err != nil:
		return true, err // A successor may want them.
	case hasCheckpoint && !freeForOthers:
		return true, d.update(ctx, func(r *record) { r.State = stopped })
	case hasCheckpoint && cause == fault.Data:
		// The rerun must see any commit that mends the data.
		return true, d.update(ctx, func(r *record) { r.State, r.Pin = closed, nil })
	case hasCheckpoint, current.Pin != nil && !freeForOthers:
		return true, d.update(ctx, func(r *record) { r.State = closed })
	case len(current.Files) > 0:
		return false, d.update(ctx, func(r *record) { r.State, r.Fingerprint, r.Previous, r.Pin = closed, "", "", nil })
	default:
		return false, d.st.Delete(ctx, d.ClaimFile())
	}
}
