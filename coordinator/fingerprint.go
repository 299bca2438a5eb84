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

// fingerprints identifies the job as each version of the algorithm would, the current one first. The model
// lists the files and snapshots of the input, and given identifies what the job has read beside those.
// Finished results hold these, so the encoding must never change.
func (r *run) fingerprints(m *result.Model, given uint64) []string {
	var all []string
	for version := algorithmVersion; version >= 1; version-- {
		all = append(all, digest(struct {
			Algorithm int
			Command   string
			Settings  result.Settings
			Inputs    []store.Object
			Given     uint64
			Tables    []dataset.Table `json:",omitempty"`
		}{version, r.model.Command, r.Settings, m.Inputs, given, m.Tables}))
	}
	return all
}

// checkFinished returns outdir.ErrFinished if OUT holds this job's whole result, from any version of kmeans. It comes
// before the input is planned, because today's rules may choose other columns than that version did, or refuse a file.
// It also ties the run to the snapshots of the job's earlier runs.
//
// It returns no other error: whatever is wrong with OUT or the input, planning and claiming will meet it and say so.
func (r *run) checkFinished(ctx context.Context, given func(*result.Model) (uint64, error)) error {
	published := r.ownResult(ctx, given)
	r.findPin(ctx, published)
	if published == nil {
		return nil
	}
	finished, _ := dataset.Unchanged(ctx, r.Store, r.Inputs, r.readOptions(dataset.Selection{}), published.Inputs, published.Tables)
	if finished {
		finished, _ = outdir.IsWhole(ctx, r.Store, r.Out, published, r.Overwrite)
	}
	if !finished {
		return nil
	}
	if len(published.Tables) > 0 && !r.Overwrite {
		r.Log.Info("a finished job stays on its snapshot; pass --overwrite to read any later commits")
	}
	return outdir.ErrFinished
}

// ownResult returns the model in OUT if the same command made it, from whatever input. Otherwise it returns nil.
func (r *run) ownResult(ctx context.Context, given func(*result.Model) (uint64, error)) *result.Model {
	published, err := result.ReadModel(ctx, r.Store, r.Out)
	if err != nil {
		return nil
	}
	identity, err := given(published)
	if err != nil || !slices.Contains(r.fingerprints(published, identity), published.Fingerprint) {
		return nil
	}
	return published
}
