package coordinator

import (
	"context"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kmeans/kmeans/coordinator/report"
	"github.com/kmeans/kmeans/shared/cluster"
	"github.com/kmeans/kmeans/shared/hashrand"
	"github.com/kmeans/kmeans/shared/op"
	"github.com/kmeans/kmeans/shared/pass"
	"github.com/kmeans/kmeans/shared/result"
	"github.com/kmeans/kmeans/shared/store"
)

// labelOperation is the last pass, as far as the settings and the plan decide it.
func (r *run) labelOperation() *op.Label {
	m := r.model
	// The sample is for the report and the baseline. It depends on the rows alone, and not on --seed.
	shown := hashrand.Strata{Seed: hashrand.Seed(0).Fork(seedReport), Count: min(m.Rows, int64(report.SampleRows(m.Dims))), Total: m.Rows}
	return &op.Label{
		Folder: r.dir.Staging(), Format: m.Settings.Format, Fuzziness: m.Settings.Fuzziness, NearestCount: m.Settings.Nearest,
		Fetch: op.Fetch{Positions: slices.Collect(shown.Between(0, m.Rows)), WithInputs: true}, Summarize: r.summarize(),
		ByCluster: m.Settings.ByCluster, MarksDuplicates: m.Settings.Similarity != 0, Marks: r.marks,
	}
}

// lastOperations lists the operations that write the assignments.
func (r *run) lastOperations() []pass.Operation {
	label := r.labelOperation()
	if label.ByCluster {
		return []pass.Operation{label, label.Arrange(nil)}
	}
	return []pass.Operation{label}
}

// label is the last pass of both fit and predict. It has the workers write the assignments by the model's rules,
// and completes the model with what they found. Ranks, which may be nil, leads from centroids to the model's order.
func (r *run) label(ctx context.Context, data cluster.Data, centroids cluster.Matrix, ranks []int32, moves op.Moves) (*op.Labelled, error) {
	m := r.model
	label := r.labelOperation()
	label.Centroids, label.IDs, label.Moves = centroids.InOrder(ranks), m.Clusters, moves
	if m.Outliers != nil {
		label.Radii, label.Threshold = m.Outliers.Radii, m.Outliers.Threshold
	}
	if m.Tree != nil {
		label.Groups = m.Tree.Groups
	}
	labelled, err := data.Run(ctx, label)
	if err != nil {
		return nil, err
	}
	m.Sizes, m.Radii, m.Inertia = labelled.Sizes, cluster.Radii(&labelled.Measured), data.Inertia(&labelled.Measured)
	if m.Outliers != nil {
		m.Outliers.Flagged = labelled.Flagged
	}
	if m.Baseline == nil {
		r.measureBaseline(&labelled.Fetched)
	}
	if m.Duplicates != nil {
		m.Duplicates.Count = labelled.Duplicates
	}
	err = r.count(labelled.Census)
	if err == nil && label.ByCluster {
		labelled.Parts, err = r.arrange(ctx, data, label.Arrange(labelled.Sent))
	}
	return labelled, err
}

// arrange has the workers sort the rows that the last pass sent, and returns the files that they wrote.
func (r *run) arrange(ctx context.Context, data cluster.Data, arrange *op.Arrange) ([]store.Object, error) {
	r.enter("arrange")
	arranged, err := data.Run(ctx, arrange)
	if err != nil {
		return nil, err
	}
	r.exchange().Delete(ctx, arrange.Sent)
	return arranged.Parts, nil
}

// publish writes the centroids, which are in input units and in the model's order, the table of clusters and
// the report. It then moves them and the assignments into OUT.
func (r *run) publish(ctx context.Context, centroids cluster.Matrix, labelled *op.Labelled) error {
	r.enter("report")
	descriptions := r.describe(labelled)
	r.model.Warnings = r.warnings.all()
	page := report.Input{
		Model: new(*r.model), Scaled: toSpace(centroids, r.model.Preprocessing).Values,
		Sample: sampleOf(labelled, centroids.Dims), Nearest: r.locate(labelled.Nearest), Farthest: r.locate(labelled.Farthest),
		Descriptions: descriptions,
	}
	var (
		group errgroup.Group
		files [3]store.Object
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
	stage(&files[2], result.ClustersName, func(w io.Writer) error { return result.WriteClusters(w, page.Model, descriptions) })
	if err := group.Wait(); err != nil {
		return err
	}
	r.enter("publish")
	r.model.Finished = time.Now().UTC()
	r.published = &result.Snapshot{Folder: r.Out, Model: r.model, Centroids: centroids.Values}
	return r.dir.Publish(ctx, r.model, append(labelled.Parts, files[:]...))
}

func sampleOf(labelled *op.Labelled, dims int) report.Sample {
	var sample report.Sample
	for _, row := range labelled.Fetched.Rows {
		sample.Positions = append(sample.Positions, row.Position)
	}
	ranks := cluster.Ranks(sample.Positions)
	slices.Sort(sample.Positions)
	sample.Values, sample.Clusters = cluster.Matrix{Values: labelled.Fetched.Values, Dims: dims}.Ranked(ranks).Values, make([]int32, len(ranks))
	sample.Weights = make([]float64, len(ranks))
	for i, row := range labelled.Fetched.Rows {
		sample.Clusters[ranks[i]], sample.Weights[ranks[i]] = row.Cluster, row.Weight
	}
	return sample
}

// locate names rows by their files.
func (r *run) locate(rows []op.Extreme) []report.Row {
	located := make([]report.Row, len(rows))
	for c, row := range rows {
		if 0 <= row.Position && row.Position < r.plan.Rows {
			located[c].File, located[c].Row = r.plan.Locate(row.Position)
			located[c].Distance = row.Distance
		}
	}
	return located
}
