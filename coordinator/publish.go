package coordinator

import (
	"context"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/coordinator/cluster"
	"github.com/kmeans/kmeans/coordinator/report"
	"github.com/kmeans/kmeans/shared/chance"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// label is the last pass of both fit and predict. It has the workers write the assignments by the model's rules,
// and completes the model with what they found. Ranks, which may be nil, leads from centroids to the model's order.
func (r *run) label(ctx context.Context, data cluster.Data, centroids cluster.Matrix, ranks []int32) (*pass.Summary, error) {
	m := r.model
	output := &pass.Output{Folder: r.dir.Staging(), Format: m.Settings.Format, IDs: m.Clusters, Fuzziness: m.Settings.Fuzziness}
	if m.Outliers != nil {
		output.Radii, output.Threshold = m.Outliers.Radii, m.Outliers.Threshold
	}
	if m.Tree != nil {
		output.Groups = m.Tree.Groups
	}
	shown := chance.Strata{Seed: r.seed(seedReport), Count: min(m.Rows, int64(report.SampleRows(m.Dims))), Total: m.Rows}
	labelled, err := data.Run(ctx, pass.Request{Centroids: centroids.Values, Ranks: ranks, Label: &pass.Label{
		Output: output, Fetch: pass.Fetch{Positions: slices.Collect(shown.Between(0, m.Rows))},
	}})
	if err != nil {
		return nil, err
	}
	m.Sizes, m.Radii, m.Inertia = labelled.Sizes, cluster.Radii(labelled), data.Inertia(labelled)
	if m.Outliers != nil {
		m.Outliers.Flagged = labelled.Flagged
	}
	return labelled, r.count(labelled)
}

// publish writes the centroids, which are in input units and in the model's order, and the report. It then moves
// them and the assignments into OUT.
func (r *run) publish(ctx context.Context, centroids cluster.Matrix, labelled *pass.Summary) error {
	r.enter("report")
	page := report.Input{
		Model: new(*r.model), Centroids: centroids.Values, Scaled: toSpace(centroids, r.model.Preprocessing).Values,
		Sample: sampleOf(labelled, centroids.Dims), Nearest: r.locate(labelled.Nearest, -1), Farthest: r.locate(labelled.Farthest, 1),
	}
	var (
		group errgroup.Group
		files [2]store.Object
	)
	stage := func(file *store.Object, name string, write func(io.Writer) error) {
		group.Go(func() (err error) {
			*file, err = r.Store.Put(ctx, store.Join(r.dir.Staging(), name), write)
			return err
		})
	}
	stage(&files[0], result.CentroidsName(r.Settings.Format), func(w io.Writer) error {
		return result.WriteCentroids(w, r.model, centroids.Values)
	})
	stage(&files[1], result.ReportName, func(w io.Writer) error { return report.Write(w, page) })
	if err := group.Wait(); err != nil {
		return err
	}
	r.enter("publish")
	r.model.Finished = time.Now().UTC()
	return r.dir.Publish(ctx, r.model, append(labelled.Parts, files[:]...))
}

func sampleOf(labelled *pass.Summary, dims int) report.Sample {
	var sample report.Sample
	for _, row := range labelled.Fetched {
		sample.Positions = append(sample.Positions, row.Position)
	}
	ranks := cluster.Ranks(sample.Positions)
	slices.Sort(sample.Positions)
	sample.Values, sample.Clusters = cluster.Matrix{Values: labelled.Values, Dims: dims}.Ranked(ranks).Values, make([]int32, len(ranks))
	for i, row := range labelled.Fetched {
		sample.Clusters[ranks[i]] = row.Cluster
	}
	return sample
}

// locate names rows whose priority is their distance times sign.
func (r *run) locate(rows []pass.Row, sign float64) []report.Row {
	located := make([]report.Row, len(rows))
	for c, row := range rows {
		if 0 <= row.Position && row.Position < r.plan.Rows {
			located[c].File, located[c].Row = r.plan.Locate(row.Position)
			located[c].Distance = sign * row.Priority
		}
	}
	return located
}
