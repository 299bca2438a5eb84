package coordinator

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/kmeans/kmeans/coordinator/outdir"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/result"
)

// A job stays on the snapshots and the date with which it first started, so a commit to a table neither restarts it
// nor unfinishes it. While the job is unfinished, its pin lies in the claim on OUT. Afterwards it is in model.json.

// pinning is what a run knows about its pin.
type pinning struct {
	// command identifies the job in the claim.
	command string
	// earlier gives the pin of the job's earlier runs. It is nil in a dry run, which shows the newest snapshots.
	earlier func() (dataset.Pin, error)
}

// findPin arranges for the run to follow the earlier ones of its job. OUT is read only if the input proves to need
// a pin. Published is the job's result in OUT, or nil. Overwriting asks for a result to be brought up to date, so
// only an unfinished run counts then.
func (r *run) findPin(ctx context.Context, published *result.Model) {
	r.pin.command = digest(struct {
		Command, Model string
		Inputs         []string
		Settings       result.Settings
	}{r.model.Command, r.model.FittedIn, r.Inputs, r.Settings})

	r.pin.earlier = sync.OnceValues(func() (dataset.Pin, error) {
		pin, err := outdir.ReadPin(ctx, r.Store, r.Out, r.pin.command)
		if err == nil && pin.IsEmpty() && published != nil && !r.Overwrite {
			return dataset.Pin{Tables: published.Tables, Today: published.Today}, nil
		}
		return pin, err
	})
}

// pinTo makes every later plan of this run follow a pin.
func (r *run) pinTo(pin dataset.Pin) {
	r.pin.earlier = func() (dataset.Pin, error) { return pin, nil }
}

// pinToClaim gives the pin for the claim on OUT, or nil if the input left nothing to settle.
func (r *run) pinToClaim() *outdir.Pin {
	if r.plan.Pin.IsEmpty() {
		return nil
	}
	return &outdir.Pin{Command: r.pin.command, Pin: r.plan.Pin}
}

func (r *run) tableOptions() dataset.TableOptions {
	return dataset.TableOptions{
		Snapshot: r.Settings.Snapshot, Where: r.Settings.Where, Catalog: r.Catalog, Patience: r.Patience, Pinned: r.pin.earlier,
	}
}

// planPinned plans the input at the job's snapshots. If one has expired, --overwrite starts afresh on the newest.
func (r *run) planPinned(ctx context.Context, selection dataset.Selection) (*dataset.Plan, error) {
	plan, err := dataset.Open(ctx, r.Store, r.Inputs, r.readOptions(selection))
	if errors.Is(err, dataset.ErrNoSnapshot) && r.followsEarlierRun() {
		if !r.Overwrite {
			return nil, fmt.Errorf("%w; the job in %s started on an earlier snapshot: pass --overwrite to start again on the newest", err, r.Out)
		}
		r.Log.Warn("starting again, because the snapshot of the unfinished job has expired", "error", err)
		r.pinTo(dataset.Pin{})
		plan, err = dataset.Open(ctx, r.Store, r.Inputs, r.readOptions(selection))
	}
	if err != nil {
		return nil, err
	}
	r.pinTo(plan.Pin)
	r.model.Tables, r.model.Today = plan.Pin.Tables, plan.Pin.Today
	return plan, nil
}

// followsEarlierRun reports whether the snapshots that this run is about to plan were chosen by another.
func (r *run) followsEarlierRun() bool {
	if r.pin.earlier == nil || r.plan != nil {
		return false
	}
	pin, _ := r.pin.earlier() // An error has failed the planning already.
	return len(pin.Tables) > 0
}
