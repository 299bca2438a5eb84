package coordinator

import (
	"context"
	"slices"

	"github.com/kmeans/kmeans/coordinator/outdir"
	"github.com/kmeans/kmeans/shared/dataset"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// algorithmVersion changes whenever the same input and settings could give other bits. A checkpoint of an earlier
// version is not used, but a result of one stays finished.
const algorithmVersion = 2

// fingerprints identifies the job as each version of the algorithm would, the current one first. Given identifies
// what the job has read beside its input. Finished results hold these, so the encoding must never change.
func (r *run) fingerprints(inputs []store.Object, given uint64) []string {
	var all []string
	for version := algorithmVersion; version >= 1; version-- {
		all = append(all, digest(struct {
			Algorithm int
			Command   string
			Settings  result.Settings
			Inputs    []store.Object
			Given     uint64
		}{version, r.model.Command, r.Settings, inputs, given}))
	}
	return all
}

// checkFinished returns outdir.ErrFinished if OUT holds this job's whole result, from any version of kmeans. It comes
// before the input is planned, because today's rules may choose other columns than that version did, or refuse a file.
//
// It returns no other error: whatever is wrong with OUT or the input, planning and claiming will meet it and say so.
func (r *run) checkFinished(ctx context.Context, given func(*result.Model) (uint64, error)) error {
	published, err := result.ReadModel(ctx, r.Store, r.Out)
	if err != nil {
		return nil //nolint:nilerr // see above
	}
	identity, err := given(published)
	finished := err == nil && slices.Contains(r.fingerprints(published.Inputs, identity), published.Fingerprint)
	if finished {
		finished, _ = dataset.Unchanged(ctx, r.Store, r.Inputs, r.readOptions(dataset.Selection{}), published.Inputs, nil)
	}
	if finished {
		finished, _ = outdir.IsWhole(ctx, r.Store, r.Out, published, r.Overwrite)
	}
	if finished {
		return outdir.ErrFinished
	}
	return nil
}
