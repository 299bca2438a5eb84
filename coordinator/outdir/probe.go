package outdir

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/kmeans/kmeans/shared/fault"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// probeName is hidden, so readers of the result pass over one that a killed run has left. The next run removes it.
const probeName = ".kmeans-probe"

// probes returns the places in which to try writing: OUT, and its assignments if an earlier result has some.
func (d *Dir) probes() []string {
	locations := []string{d.at(probeName)}
	if slices.ContainsFunc(d.initial.Files, isPart) {
		locations = append(locations, d.at(result.AssignmentsFolder, probeName))
	}
	return locations
}

// probe finds out at the start of a job whether its result could be published. The claim shows only that the work
// folder can be written. The probe runs beside the job, so it costs no time, and it ends the job if it fails.
func (d *Dir) probe(ctx context.Context) {
	err := d.tryWriting(ctx)
	d.probed = err == nil
	if err != nil && ctx.Err() == nil {
		d.cancel(err)
	}
}

// tryWriting publishes an empty file as it would a part, and deletes it.
func (d *Dir) tryWriting(ctx context.Context) error {
	locations := d.probes()
	for _, location := range locations {
		staged, err := d.st.PutTemporary(ctx, d.inEpoch(d.Epoch(), probeName), func(io.Writer) error { return nil })
		if err != nil {
			return err
		}
		_, err = d.st.Place(ctx, staged, location)
		if errors.Is(err, store.ErrChanged) {
			return fault.Unavailable.Errorf("the claim on %s was lost: its work folder has been cleared", d.out)
		}
		if err != nil {
			return err
		}
	}
	atomic, err := d.st.SwapIsAtomic(ctx, locations[0])
	if err != nil {
		return err
	}
	if !atomic {
		d.log.Warn(store.NoConditionsWarning, "out", d.out)
	}
	return d.st.Delete(ctx, append(locations, d.inEpoch(d.Epoch(), probeName))...)
}
