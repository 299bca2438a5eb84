package coordinator

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/kmeans/kmeans/shared/cluster"
)

const (
	// checkpointEvery bounds the work that a rerun repeats, but for the pass under way.
	checkpointEvery = 10 * time.Second
	// A checkpoint that is slow to write comes less often, so that writing takes only one part in so many of the time.
	checkpointShare = 100
)

// checkpoint is how far the search has come. All else is computed again, since the input must be read anyway.
type checkpoint struct {
	// Trials counts the starts that have ended, and Best holds the best of them for each k.
	Trials int
	Best   []outcome
	// Current is the start that is being iterated, and Tree one that is still being made.
	Current *cluster.Fit
	Tree    cluster.TreeState
	Series  *seriesState

	// next is when the next one is due.
	next time.Time
}

// Due implements cluster.Checkpoint.
func (f *fitting) Due() bool { return time.Now().After(f.saved.next) }

// Save implements cluster.Checkpoint.
func (f *fitting) Save(ctx context.Context) error {
	began := time.Now()
	data, err := encodeCheckpoint(f.saved)
	if err != nil {
		return err
	}
	err = f.dir.SaveCheckpoint(ctx, data)
	f.scheduleCheckpoint(time.Since(began))
	return err
}

func (f *fitting) saveIfDue(ctx context.Context) error {
	if !f.Due() {
		return nil
	}
	return f.Save(ctx)
}

func (f *fitting) scheduleCheckpoint(lastTook time.Duration) {
	wait := min(checkpointEvery, f.Patience/12)
	if wait == checkpointEvery {
		wait = max(wait, checkpointShare*lastTook)
	}
	f.saved.next = time.Now().Add(wait)
}

func (f *fitting) resume(ctx context.Context) error {
	data, err := f.dir.LoadCheckpoint(ctx)
	if data != nil {
		var unsound error
		f.saved, unsound = decodeCheckpoint(data)
		if unsound != nil {
			f.Log.Warn("starting over, as the checkpoint cannot be used", "error", unsound)
		} else if f.saved.Current != nil {
			f.Log.Info("resuming", "iteration", len(f.saved.Current.History), "starts_done", f.saved.Trials)
		} else {
			f.Log.Info("resuming", "starts_done", f.saved.Trials)
		}
	}
	f.scheduleCheckpoint(0)
	return err
}

func encodeCheckpoint(c checkpoint) ([]byte, error) {
	mode, err := cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode()
	if err != nil {
		return nil, err
	}
	return mode.Marshal(c)
}

func decodeCheckpoint(data []byte) (checkpoint, error) {
	mode, err := cbor.DecOptions{MaxArrayElements: math.MaxInt32}.DecMode()
	if err != nil {
		return checkpoint{}, err
	}
	var c checkpoint
	if err := mode.Unmarshal(data, &c); err != nil {
		return checkpoint{}, err
	}
	sound := c.Trials >= len(c.Best) && (c.Trials == 0) == (len(c.Best) == 0) &&
		(c.Current == nil || wholeFit(c.Current)) && c.Tree.Valid() && (c.Series == nil || c.Series.Latest == nil || c.Series.Latest.Validate() == nil) &&
		!slices.ContainsFunc(c.Best, func(o outcome) bool { return !wholeFit(&o.Fit) || len(o.Sizes) != o.Fit.Centroids.Len() })
	if !sound {
		return checkpoint{}, errors.New("its parts do not fit together")
	}
	return c, nil
}

func wholeFit(fit *cluster.Fit) bool {
	m := fit.Centroids
	return m.Dims > 0 && m.Len() > 0 && len(m.Values) == m.Len()*m.Dims && fit.Pricing.Fits(m.Len())
}
